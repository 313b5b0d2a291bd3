"""Embeddings with just enough sense to tell a paraphrase from another subject."""

import math
import re
import zlib

DIMENSIONS = 64
SYNONYMS = {"puppy": "dog", "sick": "ill", "automobile": "car"}


def embed(text):
    vector = [0.01] * DIMENSIONS
    for word in re.findall(r"\w{3,}", text.lower()):
        vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % DIMENSIONS] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]
