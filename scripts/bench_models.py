"""The embedded models beside their peers, in turn and on the same cores.

Usage: bench_models.py speech RECORDING... | embedding | vision | accuracy [RECORDING=WORDS]...
Needs espeak-ng, FFmpeg, and: pip install torch torchvision transformers faster-whisper onnx
onnxruntime jiwer num2words pillow && cargo build --release --workspace --bins --examples
But for the embedding library's, Damda's times include HTTP and decoding the file.
"""

import base64
import http.client
import io
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import jiwer
import numpy
import urllib3
from huggingface_hub.constants import HF_HUB_CACHE
from PIL import Image

from benchlib import BINARY, RELEASE, ROOT, medians
from model_peers import CORES, EMBEDDING, SPEECH, faster_whisper_int8, onnx_runtime_int8

CHAT = "HuggingFaceTB/SmolVLM-256M-Instruct"
KEY, RATE = "the-benchmarks-own-key-of-some-length", 16_000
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
        command = [str(BINARY), "--config", os.devnull, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=environment, stderr=log) as process:
            while not (found := re.search(r"http://([\d.:]+)", Path(log.name).read_text())):
                time.sleep(0.1)
            # A query takes less time than `requests` would add to it.
            connection = http.client.HTTPConnection(found[1])

            def post(route: str, body: bytes, kind: str = "application/json") -> Any:
                headers = {"Authorization": f"Bearer {KEY}", "Content-Type": kind}
                # The server closes a connection that stays idle, as it may while a peer works.
                if route != "embeddings":
                    connection.close()
                connection.request("POST", f"/v1/{route}", body, headers)
                response = connection.getresponse()
                answer = json.load(response)
                assert response.status == 200, answer
                return answer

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
    form = urllib3.encode_multipart_formdata({"file": ("a.wav", file.getvalue())})
    return str(post("audio/transcriptions", *form)["text"])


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
        f"{work}: {damda * 1000:.1f} ms against {other * 1000:.1f} ms, {damda / other:.2f} of the peer's time"
    )


def speech(post: Post, recordings: list[str]) -> None:
    model = faster_whisper_int8()

    def peer(samples: Any) -> object:
        sound = samples.astype(numpy.float32) / 32768
        return list(model.transcribe(sound, beam_size=1, without_timestamps=True)[0])

    for recording in recordings:
        samples = decoded(Path(recording).read_bytes())
        secs = len(samples) / RATE
        sides = partial(transcribed, post, samples), partial(peer, samples)
        compare(f"Whisper, {secs:.0f} s", 7 if secs < 30 else 3, *sides)


def vision(post: Post) -> None:
    import torch
    import transformers

    torch.set_num_threads(CORES)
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
        answer = post("chat/completions", json.dumps(body).encode())
        assert answer["usage"]["completion_tokens"] == REPLY_TOKENS

    def peer() -> object:
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": QUESTION}]}
        prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = processor(text=prompt, images=[photo], return_tensors="pt")
        return model.generate(
            **inputs, min_new_tokens=REPLY_TOKENS, max_new_tokens=REPLY_TOKENS, do_sample=False
        )

    compare("SmolVLM", 5, ours, peer)


def embedding(post: Post) -> None:
    peer = onnx_runtime_int8()
    pairs = [" ".join(pair) for pair in itertools.permutations(SENTENCES, 2)]
    works = {"a query": ["Where did I leave the spare key?"], "32 texts": pairs[:32]}
    for work, texts in works.items():
        # OpenAI's SDKs ask for this format.
        body = json.dumps({"input": texts, "encoding_format": "base64"}).encode()
        compare(f"{work}, over HTTP", 15, partial(post, "embeddings", body), partial(peer, texts))

    command = [str(RELEASE / "examples/embed_each_line"), HF_HUB_CACHE, EMBEDDING]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def library(texts: list[str]) -> None:
            assert child.stdin and child.stdout
            os.write(child.stdin.fileno(), ("\t".join(texts) + "\n").encode())
            assert int(child.stdout.readline()) == len(texts)

        for work, texts in works.items():
            compare(work, 15, partial(library, texts), partial(peer, texts))


def accuracy(post: Post, given: list[str]) -> None:
    import transformers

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
    with server() as call:
        match sys.argv[1:]:
            case ["speech", *files]:
                speech(call, files)
            case ["embedding"]:
                embedding(call)
            case ["vision"]:
                vision(call)
            case ["accuracy", *files]:
                accuracy(call, files)
            case _:
                sys.exit(__doc__)
