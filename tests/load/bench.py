"""Whether one owner's heavy work stalls others' turns, at default settings with an instant provider.

Usage: PYTHONPATH=tests python -m load.bench [stalls] [rate] [deletion] [recall]
It needs `scripts/test` run once. DAMDA_BIN names another binary to measure.
"""

import asyncio
import itertools
import json
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import aiohttp
from aiohttp import web

import samples
from documents.book import book
from load.talk import sentence
from program import Damda
from server.running import ADMIN_KEY, Server, said, with_file

OWNERS, TURNS_A_SEC = 64, 10
chance = random.Random(1)


async def instant_answer(request):
    await request.read()
    choice = {"index": 0, "delta": {"content": sentence(chance)}, "finish_reason": "stop"}
    body = f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"
    return web.Response(text=body, content_type="text/event-stream")


class Bench:
    def __init__(self, damda, server, session):
        self.damda, self.server, self.session = damda, server, session

    async def request(self, method, path, **more):
        """Gives the milliseconds that it took."""
        began = time.monotonic()
        async with self.session.request(method, self.server.url + path, **more) as response:
            assert response.ok, await response.text()
            await response.read()
        return (time.monotonic() - began) * 1000

    def turn(self, user, messages=None):
        body = {"messages": messages or said(sentence(chance)), "user": user}
        headers = {"X-Conversation-Id": "talk"}
        return self.request("POST", "/v1/chat/completions", json=body, headers=headers)

    def add_history(self, user, messages, conversations=1):
        path = self.damda.folder / "history.jsonl"
        with path.open("w") as out:
            for n in range(messages):
                name = f"old{n * conversations // messages}"
                role = ("user", "assistant")[n % 2]
                line = {"conversation": name, "id": f"m{n}", "role": role, "text": sentence(chance)}
                print(json.dumps(line), file=out)
        # The import would otherwise do the embedding, which is to be left to the server.
        self.damda.configure(memory={"embedding_model": "none"})
        self.damda.run("conversations", "import", "--user", user, path)
        self.damda.configure(memory=None)

    def unindexed(self, user="%"):
        sql = """SELECT count(*) FROM owners o CROSS JOIN search_entries e
                 WHERE e.owner_id = o.id AND end_user LIKE ? AND method NOT LIKE '% local/%'"""
        with closing(sqlite3.connect(self.damda.home / "damda.db")) as database:
            return database.execute(sql, (user,)).fetchone()[0]

    async def until_indexed(self, user):
        while await asyncio.to_thread(self.unindexed, user):
            await asyncio.sleep(0.5)
            # The last few messages would otherwise wait for the owner's next batch.
            if self.unindexed(user) < 10:
                await self.request("GET", f"/api/memory/search?user={user}&q=folio")

    async def warm_up(self, owners):
        """Each owner gets more history than a prompt holds, so that every turn recalls."""

        async def talk(user):
            for _ in range(14):
                await self.turn(user)

        await asyncio.gather(*(talk(f"u{number}") for number in range(owners)))
        await asyncio.sleep(3)

    async def short_turns_during(self, work, rate=TURNS_A_SEC):
        """They start at a fixed rate, whether or not earlier ones have ended."""
        began, heavy, turns = time.monotonic(), asyncio.ensure_future(work), []
        for number in itertools.count():
            turns.append(asyncio.ensure_future(self.turn(f"u{number % 8}")))
            await asyncio.sleep(began + (number + 1) / rate - time.monotonic())
            if heavy.done():
                break
        await heavy
        secs = time.monotonic() - began
        return await asyncio.gather(*turns), secs


@asynccontextmanager
async def started():
    provider = web.Application(client_max_size=1 << 30)
    provider.router.add_post("/v1/chat/completions", instant_answer)
    runner = web.AppRunner(provider)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    with tempfile.TemporaryDirectory() as folder:
        damda = Damda(Path(folder))
        damda.environment["DAMDA_API_KEY"] = ADMIN_KEY
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        damda.configure(
            model="bench/instant",
            providers={"bench": {"kind": "openai-compatible", "base_url": url}},
            models={"bench/instant": {"context_tokens": 128_000, "input": ["text"]}},
        )
        server = Server(damda)
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        timeout = aiohttp.ClientTimeout(total=1800)
        try:
            async with aiohttp.ClientSession(headers=headers, timeout=timeout) as session:
                yield Bench(damda, server, session)
        finally:
            server.stop()
            await runner.cleanup()


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


async def stalls():
    document = with_file(book(300), "book.pdf")
    looped = ["-stream_loop", "-1", "-i", samples.EXAMPLES / "question.ogg", "-t", "1800"]
    sound = samples.ffmpeg("mp3", *looped, "-ac", "1", "-ar", "16000")
    recording = aiohttp.FormData({"text": "Sum this up."})
    recording.add_field("file", sound, filename="meeting.mp3")
    async with started() as bench:
        await bench.warm_up(8)

        async def index_a_pdf():
            await bench.turn("reader", document)
            await bench.turn("reader")
            await bench.request("GET", "/api/memory/search?user=reader&q=folio")
            await bench.turn("reader")
            await bench.until_indexed("reader")

        async def rebuild_an_index():
            await bench.turn("veteran")
            await bench.until_indexed("veteran")

        async def transcribe():
            # The administrator's own uploads may be this long.
            await bench.request("POST", "/api/conversations", json={"name": "meeting"})
            await bench.request("POST", "/api/conversations/meeting/messages", data=recording)

        works = {
            "alone": lambda: asyncio.sleep(20),
            "a 300-page PDF": index_a_pdf,
            "an index of 10,000 messages": rebuild_an_index,
            "a 30-minute recording": transcribe,
        }
        alone = None
        for name, work in works.items():
            if work is rebuild_an_index:
                await asyncio.to_thread(bench.add_history, "veteran", 10_000, 100)
            times, secs = await bench.short_turns_during(work())
            alone = alone or p95(times)
            figures = f"p95 {p95(times):.0f} ms, {p95(times) / alone:.1f} times; longest {max(times):.0f} ms"
            print(f"{name}: {figures}; it took {secs:.0f} s", flush=True)


async def rate():
    async with started() as bench:
        await bench.warm_up(OWNERS)
        secs, backlog = 30, []
        end = time.monotonic() + secs

        async def talk(user):
            for count in itertools.count():
                if time.monotonic() > end:
                    return count
                await bench.turn(user)

        async def watch():
            for _ in range(5):
                await asyncio.sleep(secs / 5)
                backlog.append(await asyncio.to_thread(bench.unindexed))

        *counts, _ = await asyncio.gather(*(talk(f"u{n}") for n in range(OWNERS)), watch())
        print(f"{sum(counts) / secs:.0f} turns a second; unindexed messages meanwhile: {backlog}")
        body = {"input": [sentence(chance) for _ in range(1024)]}
        body["model"] = "local/sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        await asyncio.sleep(5)
        each_sec = 1024_000 / await bench.request("POST", "/v1/embeddings", json=body)
        print(f"the model alone embeds {each_sec:.0f} such sentences a second; a turn has three")


async def deletion():
    for size in (20_000, 200_000):
        async with started() as bench:
            await bench.warm_up(8)
            await asyncio.to_thread(bench.add_history, "many", size // 2, size // 200)
            await asyncio.to_thread(bench.add_history, "long", size // 2)

            async def delete(user, count, bench=bench):
                for number in range(count):
                    await asyncio.sleep(0.3)
                    await bench.request("DELETE", f"/api/conversations/old{number}?user={user}")
                await asyncio.sleep(0.3)

            works = {
                "no deletion": lambda: asyncio.sleep(4),
                "ten conversations of 100": lambda: delete("many", 10),
                f"one of {size // 2}": lambda: delete("long", 1),
            }
            for name, work in works.items():
                times, secs = await bench.short_turns_during(work(), rate=30)
                print(
                    f"{size} messages, {name}: the longest turn took {max(times):.0f} ms ({secs:.1f} s)"
                )


async def recall():
    async with started() as bench:
        await asyncio.to_thread(bench.add_history, "veteran", 10_000, 100)
        await bench.turn("veteran")
        await bench.until_indexed("veteran")
        times = [await bench.turn("veteran") for _ in range(200)]
        print(f"a whole turn among 10,000 messages: {p95(times):.0f} ms at p95")


if __name__ == "__main__":
    benchmarks = {one.__name__: one for one in (stalls, rate, deletion, recall)}
    for chosen in sys.argv[1:] or benchmarks:
        asyncio.run(benchmarks[chosen]())
