"""The embedded models beside their peers, in turn and on the same cores.

Usage: bench_models.py speed SPEECH | accuracy [RECORDING=WORDS]...
Needs espeak-ng, FFmpeg, and: pip install torch torchvision transformers sentence-transformers
faster-whisper jiwer num2words pillow requests. Damda's times include HTTP and decoding the file.
"""

import base64
import io
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctranslate2
import faster_whisper
import jiwer
import numpy
import requests
import sentence_transformers
import torch
import transformers
from PIL import Image

from benchlib import RELEASE, ROOT, medians

CHAT = "HuggingFaceTB/SmolVLM-256M-Instruct"
SPEECH = "openai/whisper-base"
EMBEDDING = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KEY, RATE, CORES = "the-benchmarks-own-key-of-some-length", 16_000, os.cpu_count() or 1
QUESTION, REPLY_TOKENS = "Describe this image in detail.", 30
SENTENCES = [
    "The ferry leaves at nine, so please bring both tickets and a warm coat.",
    "We moved the meeting to Thursday because the large room was already taken.",
    "Add the flour slowly, and keep stirring until the sauce begins to thicken.",
    "My neighbour lent me a ladder, but it was too short to reach the roof.",
    "The museum is closed on Mondays, and the garden opens only in summer.",
    "Could you remind me to call the dentist before I leave the office?",
    "After the storm the road was blocked, and the children stayed at home.",
    "She found the missing key under a pile of letters on the kitchen table.",
]
VOICES = ["en-us", "en-gb", "en-us+f3"]

Post = Callable[..., Any]
# Damda keeps what it has made of a file, so each is a little different from the last.
changes = itertools.count(1)


@contextmanager
def server() -> Iterator[Post]:
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w+") as log:
        environment = {**os.environ, "DAMDA_HOME": home, "DAMDA_API_KEY": KEY}
        command = [
            str(RELEASE / "damda"),
            "--config",
            os.devnull,
            "serve",
            "--listen",
            "127.0.0.1:0",
        ]
        with subprocess.Popen(command, env=environment, stderr=log) as process:
            while not (found := re.search(r"http://[\d.:]+", Path(log.name).read_text())):
                time.sleep(0.1)
            url, session = found[0], requests.Session()
            session.headers["Authorization"] = f"Bearer {KEY}"

            def post(route: str, **request: Any) -> Any:
                response = session.post(f"{url}/v1/{route}", **request)
                response.raise_for_status()
                return response.json()

            try:
                yield post
            finally:
                process.kill()


def decoded(recording: bytes) -> Any:
    command = ["ffmpeg", "-v", "error", "-i", "-", "-ac", "1", "-ar", str(RATE), "-f", "s16le", "-"]
    return numpy.frombuffer(subprocess.check_output(command, input=recording), numpy.int16).copy()


def transcribed(post: Post, samples: Any) -> str:
    samples[-1], file = next(changes), io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        out.writeframes(samples.tobytes())
    return str(post("audio/transcriptions", files={"file": ("a.wav", file.getvalue())})["text"])


def compare(work: str, rounds: int, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    def timer(side: Callable[[], object]) -> Callable[[], float]:
        def secs() -> float:
            # The other side's threads spin for a moment after its work.
            time.sleep(0.3)
            began = time.perf_counter()
            side()
            return time.perf_counter() - began

        side()
        return secs

    damda, other = medians(rounds, timer(ours), timer(peer))
    print(
        f"{work}: {damda * 1000:.0f} ms against {other * 1000:.0f} ms, {damda / other:.2f} of the peer's time"
    )


def speech(post: Post, recording: Path) -> None:
    samples = decoded(recording.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(
            SPEECH, copy_files=["tokenizer.json"]
        )
        converter.convert(folder, quantization="int8", force=True)
        model = faster_whisper.WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=CORES)

    def peer(language: str | None) -> object:
        sound = samples.astype(numpy.float32) / 32768
        return list(model.transcribe(sound, language, beam_size=1, without_timestamps=True)[0])

    work = f"Whisper, {len(samples) / RATE:.0f} s"
    compare(work, 7, lambda: transcribed(post, samples), lambda: peer(None))
    compare(
        f"{work}, with the peer told the language",
        7,
        lambda: transcribed(post, samples),
        lambda: peer("en"),
    )


def vision(post: Post) -> None:
    photo = Image.open(ROOT / "examples/receipt.jpg").resize((512, 512))
    processor = transformers.AutoProcessor.from_pretrained(CHAT, do_image_splitting=False)
    model = transformers.AutoModelForImageTextToText.from_pretrained(CHAT, dtype=torch.float32)

    def ours() -> None:
        file = io.BytesIO()
        photo.putpixel((0, 0), (next(changes) % 256, 0, 0))
        photo.save(file, "PNG", compress_level=0)
        url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": url}},
            {"type": "text", "text": QUESTION},
        ]
        body = {"messages": [{"role": "user", "content": content}], "max_tokens": REPLY_TOKENS}
        assert post("chat/completions", json=body)["usage"]["completion_tokens"] == REPLY_TOKENS

    def peer() -> object:
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": QUESTION}]}
        prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = processor(text=prompt, images=[photo], return_tensors="pt")
        return model.generate(
            **inputs, min_new_tokens=REPLY_TOKENS, max_new_tokens=REPLY_TOKENS, do_sample=False
        )

    compare("SmolVLM", 5, ours, peer)


def embedding(post: Post) -> None:
    model = sentence_transformers.SentenceTransformer(EMBEDDING, device="cpu")
    query = ["Where did I leave the spare key?"]
    batch = [" ".join(pair) for pair in itertools.permutations(SENTENCES, 2)][:32]
    compare(
        "a query",
        21,
        lambda: post("embeddings", json={"input": query}),
        lambda: model.encode(query),
    )
    compare(
        "a batch of 32",
        9,
        lambda: post("embeddings", json={"input": batch}),
        lambda: model.encode(batch),
    )


def accuracy(post: Post, given: list[str]) -> None:
    cases = [
        (Path(path).read_bytes(), words) for path, words in (one.split("=", 1) for one in given)
    ]
    for voice, words in itertools.product(VOICES, SENTENCES):
        cases.append(
            (subprocess.check_output(["espeak-ng", "--stdout", "-v", voice, words]), words)
        )
    processor = transformers.WhisperProcessor.from_pretrained(SPEECH)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(SPEECH)

    def unquantized(samples: Any) -> str:
        features = processor(
            samples / 32768, sampling_rate=RATE, return_tensors="pt"
        ).input_features
        return str(
            processor.batch_decode(
                model.generate(features, task="transcribe"), skip_special_tokens=True
            )[0]
        )

    plain = processor.tokenizer.normalize
    right = [plain(words) for _, words in cases]
    sides: dict[str, Callable[[Any], str]] = {
        "Damda": lambda samples: transcribed(post, samples),
        "unquantized": unquantized,
    }
    for name, hear in sides.items():
        rate = jiwer.wer(right, [plain(hear(decoded(recording))) for recording, _ in cases])
        print(f"{name}: {rate:.1%} of {len(' '.join(right).split())} words wrong")


if __name__ == "__main__":
    torch.set_num_threads(CORES)
    with server() as call, torch.inference_mode():
        if sys.argv[1] == "accuracy":
            accuracy(call, sys.argv[2:])
        else:
            speech(call, Path(sys.argv[2]))
            vision(call)
            embedding(call)
