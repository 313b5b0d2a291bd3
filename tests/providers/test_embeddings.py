"""Hosted embeddings."""

import json

import pytest

import samples
from fakes import Compatible, Gemini, Ollama, OpenAi


@pytest.mark.parametrize(
    ("vendor", "model"),
    [
        (OpenAi, "text-embedding-3-small"),
        (Gemini, "gemini-embedding-001"),
        (Ollama, "all-minilm:22m"),
        (Compatible, "embedder"),
    ],
)
def test_search_finds_a_paraphrase_among_more_texts_than_one_request_takes(
    damda, start, vendor, model
):
    damda.configure(memory={"embedding_model": damda.connect(start(vendor), model)})
    texts = [f"Invoice {n} was paid." for n in range(130)]
    texts[77] = "The dog is ill."
    rows = [
        {"conversation": "a", "id": f"m{n}", "role": "user", "text": t} for n, t in enumerate(texts)
    ]
    lines = "\n".join(map(json.dumps, rows)).encode()
    damda.run("conversations", "import", samples.save(damda.folder, "a.jsonl", lines))
    assert damda.lines("memory", "search", "sick puppy", "--json")[0]["id"] == "m77"
    assert damda.lines("doctor", "memory", "--json")[-1]["state"] == "ok"
