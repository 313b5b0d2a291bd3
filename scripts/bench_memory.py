"""Measures prompt size, caching, cost and recall through the binary, at default settings.

Usage: bench_memory.py tokens [CHART.svg] | facts [held-back] | bm25 locomo10.json
`tokens` needs pip install "tokenizers>=1"; it counts with GPT-2's tokenizer, not Damda's estimate.
"""

import json
import os
import random
import re
import sqlite3
import statistics
import sys
import tempfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from benchlib import damda
from planted_facts import HELD_BACK, TUNED_ON, UNRELATED

# US dollars for a million tokens.
INPUT, CACHED, OUTPUT = 3.0, 0.3, 15.0
WHO = ["The neighbour", "Our team", "A customer", "The council", "My cousin", "The teacher"]
DID = ["asked about", "complained about", "wrote about", "is planning", "forgot", "praised"]
WHAT = [
    *["the new bridge", "a soup recipe", "the football match", "the garden fence", "a train delay"],
    *["the museum", "an old laptop", "the school play", "a hotel bill", "the spring festival"],
]
WHEN = ["yesterday", "last week", "this morning", "after lunch", "again", "on the phone"]
KOREAN = [
    ["이웃이", "동료가", "손님이", "사촌이", "선생님이"],
    ["어제", "지난주에", "오늘 아침에", "점심 먹고"],
    ["새 다리를", "국 끓이는 법을", "축구 경기를", "박물관을", "호텔 요금을", "봄 축제를"],
    ["물어봤어요", "칭찬했어요", "잊어버렸어요", "이야기했어요"],
]


def sentences(count: int, slots: list[list[str]] | None = None) -> str:
    choices = slots or [WHO, DID, WHAT, WHEN]
    return " ".join(" ".join(map(random.choice, choices)) + "." for _ in range(count))


def serve(home: Path, answer: Callable[[str, bool], tuple[str, int]]) -> None:
    """`answer` gets the prompt and whether it asks for a summary; it gives text and a count."""

    class Provider(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 404 Not Found\r\n\r\n")

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = "".join(f"{turn['role']}: {turn['content']}\n" for turn in body["messages"])
            text, tokens = answer(prompt, "max_tokens" in body)
            usage = {"prompt_tokens": tokens, "completion_tokens": 0}
            reply = json.dumps({"choices": [{"message": {"content": text}}], "usage": usage})
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply.encode())

    server = HTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (home / "config.toml").write_text(
        'model = "bench/any"\n[providers.bench]\nkind = "openai-compatible"\n'
        f'base_url = "http://127.0.0.1:{server.server_port}/v1"\n'
    )


def chat(home: Path, lines: list[str]) -> None:
    """One process for the whole conversation, so that the embedding model loads once."""
    damda("chat", "-c", "bench", home=home, typed="".join(f"{line}\n" for line in lines))


def tokens(home: Path, chart: Path | None) -> None:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()

    def count(text: str) -> int:
        return len(tokenizer.encode(text).ids)

    def prose(length: int) -> str:
        return str(tokenizer.decode(tokenizer.encode(sentences(length)).ids[:length]))

    sizes: list[int] = []
    shares: list[float] = []
    costs: list[float] = []
    previous = [""]

    def answer(prompt: str, is_summary: bool) -> tuple[str, int]:
        size = count(prompt)
        if is_summary:
            costs[-1] += size * INPUT + 500 * OUTPUT
            return prose(500), size
        shared = os.path.commonprefix([previous.pop(), prompt])
        previous.append(prompt)
        sizes.append(size)
        shares.append(len(shared) / len(prompt))
        costs.append(count(shared) * (CACHED - INPUT) + size * INPUT + 250 * OUTPUT)
        return prose(250), size

    serve(home, answer)
    chat(home, [prose(250) for _ in range(1000)])
    early, late = statistics.mean(sizes[40:100]), statistics.mean(sizes[940:])
    print(f"prompt tokens: turns 41-100 {early:.0f}, 941-1000 {late:.0f} ({late / early - 1:+.1%})")
    print(f"prefix shared with the prompt before: {statistics.mean(shares):.0%}")
    resent = [
        max(500 * turn - 250, 0) * CACHED + 500 * INPUT + 250 * OUTPUT for turn in range(1000)
    ]
    for turn in (100, 1000):
        ours, theirs = sum(costs[:turn]) / 1e6, sum(resent[:turn]) / 1e6
        print(f"cost of {turn} turns: ${ours:.2f}; resending with a warm cache ${theirs:.2f}")
    dearer = [turn for turn in range(1, 1001) if sum(costs[:turn]) >= sum(resent[:turn])]
    print(f"cheaper in total from turn {max(dearer, default=0) + 1}")
    if chart:
        chart.write_text(draw(sizes[:200]))


def draw(sizes: list[int]) -> str:
    def line(values: list[int], colour: str) -> str:
        points = " ".join(f"{60 + at * 2.8:.0f},{270 - y / 400:.0f}" for at, y in enumerate(values))
        return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'

    labels = [(4, 274 - y // 400, f"{y:,}") for y in range(0, 100_001, 25_000)]
    labels += [(50 + turn * 28 // 10, 292, str(turn)) for turn in range(0, 201, 50)]
    labels += [(70, 24, "Prompt tokens by turn"), (300, 80, "Resending all"), (560, 246, "Damda")]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 300" font-family="sans-serif" '
        'font-size="13"><rect width="640" height="300" fill="white"/>'
        '<path d="M60 20V270H620" fill="none" stroke="gray"/>'
        + line([500 * turn + 250 for turn in range(len(sizes))], "#b45309")
        + line(sizes, "#1d4ed8")
        + "".join(f'<text x="{x}" y="{y}">{text}</text>' for x, y, text in labels)
        + "</svg>\n"
    )


def facts(home: Path, planted: list[tuple[str, str]]) -> None:
    prompts: list[str] = []

    def answer(prompt: str, is_summary: bool) -> tuple[str, int]:
        if not is_summary:
            prompts.append(prompt)
        return ("They made small talk." if is_summary else sentences(2)), 0

    serve(home, answer)
    turns = [sentences(2, KOREAN if turn % 2 else None) for turn in range(500)]
    for (fact, _), turn in zip(planted, random.sample(range(480), len(planted)), strict=True):
        turns[turn] = f"{sentences(1, None if fact.isascii() else KOREAN)} {fact}"
    chat(home, turns + [question for _, question in planted] + UNRELATED)
    found = [fact in prompt for (fact, _), prompt in zip(planted, prompts[500:550], strict=True)]
    print(f"in the prompt: {sum(found)} of 50; English {sum(found[:25])}, Korean {sum(found[25:])}")
    recalled = [prompt.partition("<recalled")[2] for prompt in prompts[550:]]
    padding = [len(re.findall(r"^\[\d{4}-", text, re.MULTILINE)) for text in recalled]
    print(f"excerpts for each of {len(padding)} unrelated questions: {padding}")


def bm25(data: Path) -> None:
    """The plain baseline for LoCoMo: SQLite's BM25 with Porter stemming, and no stop words."""
    stop = "a an and are as at be did do does for from had has have he her his how in is it of on"
    stop += " or s she that the their they to was were what when where which who why with would"
    shares = []
    for sample in json.loads(data.read_text()):
        sessions = [turns for turns in sample["conversation"].values() if isinstance(turns, list)]
        texts = {turn["dia_id"]: turn["text"] for turns in sessions for turn in turns}
        db = sqlite3.connect(":memory:")
        db.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize = porter)")
        db.executemany("INSERT INTO t VALUES (?, ?)", texts.items())
        for question in sample["qa"]:
            evidence = set(re.split("[; ]", " ".join(question["evidence"]))) & texts.keys()
            if evidence and question["category"] != 5:
                words = set(re.findall(r"\w+", question["question"].lower())) - set(stop.split())
                match = " OR ".join(f'"{word}"' for word in words)
                rows = db.execute("SELECT id FROM t(?) ORDER BY rank LIMIT 10", [match])
                shares.append(len(evidence & {row[0] for row in rows}) / len(evidence))
    print(f"plain BM25: recall@10 {100 * statistics.mean(shares):.1f} over {len(shares)} questions")


if __name__ == "__main__":
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        match sys.argv[1:]:
            case ["tokens", *chart]:
                tokens(Path(folder), Path(chart[0]) if chart else None)
            case ["facts"]:
                facts(Path(folder), TUNED_ON)
            case ["facts", "held-back"]:
                facts(Path(folder), HELD_BACK)
            case ["bm25", data]:
                bm25(Path(data))
            case _:
                sys.exit(__doc__)
