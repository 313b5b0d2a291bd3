"""Times `damda serve` beside the LiteLLM proxy and nginx, on loopback, with an instant provider.

Needs Linux, wrk, nginx, `pip install 'litellm[proxy]'` with `litellm` on the PATH, and:
cargo build --release && target/release/damda models pull

Arguments choose among: text, proxy, doors, durable, embeddings, streams, media, idle. The default
is all of them. `proxy` also times the binary that DAMDA_EARLIER names, if it is set.
"""

import asyncio
import base64
import json
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchlib import BINARY, ROOT, timed
from instant_provider import SLOW_WORDS

CHAT = "/v1/chat/completions"
CONVERSATIONS, STORED_TURNS, STREAMS = 1000, 15, 1000
WORDS = [
    "ticket",
    "hotel",
    "museum",
    "dinner",
    "harbour",
    "market",
    "temple",
    "beach",
    "festival",
    "bridge",
    "garden",
    "station",
]
# With a number of conversations, each request is a new message in the next of them.
WRK_SCRIPT = """
local words, sent = {%s}, 0
wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
function init(args) conversations, users = tonumber(args[1]), tonumber(args[2]) end
function request()
  sent = sent + 1
  local text = "What did I say about the " .. words[math.random(#words)] .. " on day " .. sent .. "?"
  local user = ""
  if conversations > 0 then wrk.headers["X-Conversation-Id"] = "c" .. sent %% conversations end
  if users > 0 then user = '"user":"u' .. sent %% users .. '",' end
  local messages = '"messages":[{"role":"user","content":"' .. text .. '"}]'
  if wrk.path == "/v1/responses" then messages = '"store":false,"input":"' .. text .. '"' end
  return wrk.format(nil, nil, nil, '{"model":"instant",' .. user .. messages .. '}')
end
function done(all, latency)
  local e = all.errors
  print("RESULT", all.requests / all.duration * 1e6, latency:percentile(50) / 1000,
        latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout)
end
""" % ", ".join(map(json.dumps, WORDS))  # noqa: UP031 - Lua is full of braces.


@dataclass
class Target:
    port: int
    key: str
    pid: int

    def post(self, body: object) -> bytes:
        url, headers = (
            f"http://127.0.0.1:{self.port}{CHAT}",
            {"Authorization": f"Bearer {self.key}"},
        )
        request = urllib.request.Request(
            url, json.dumps(body).encode(), headers | {"Content-Type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return bytes(response.read())

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


@dataclass
class Load:
    per_sec: float
    median_ms: float
    p99_ms: float


def load(
    target: Target,
    connections: int,
    secs: int,
    conversations: int = 0,
    users: int = 0,
    route: str = CHAT,
) -> Load:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(WRK_SCRIPT, file=script, flush=True)
        options = ["-t1", f"-c{connections}", f"-d{secs}", "--timeout=60", f"-s{script.name}"]
        where = [f"-HAuthorization: Bearer {target.key}", f"http://127.0.0.1:{target.port}{route}"]
        out = subprocess.check_output(
            ["wrk", *options, *where, str(conversations), str(users)], text=True
        )
    *figures, errors = map(float, out.split("RESULT")[1].split())
    assert errors == 0, out
    return Load(*figures)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


@contextmanager
def started(command: list[str], port: int, key: str, variables: dict[str, str]) -> Iterator[Target]:
    """Its log goes to a file, as in production."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in ("PATH", "HOME") or name.startswith("HF_")
    }
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            env=kept | variables,
            stdout=log,
            stderr=log,
        )
        try:
            target = Target(port, key, process.pid)
            while process.poll() is None:
                with suppress(OSError):
                    target.post(
                        {"model": "instant", "messages": [{"role": "user", "content": "Hi"}]}
                    )
                    break
                time.sleep(0.2)
            yield target
        finally:
            process.terminate()
            process.wait()


@contextmanager
def litellm(provider: Target) -> Iterator[Target]:
    model = {
        "model": "openai/instant",
        "api_base": f"http://127.0.0.1:{provider.port}/v1",
        "api_key": "none",
    }
    key = "sk-" + os.urandom(24).hex()
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        models = [{"model_name": "instant", "litellm_params": model}]
        print(
            json.dumps({"model_list": models, "general_settings": {"master_key": key}}),
            file=config,
            flush=True,
        )
        port = free_port()
        command = f"litellm --config {config.name} --host 127.0.0.1 --port {port} --num_workers 1"
        with started(
            command.split(), port, key, {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        ) as target:
            yield target


@contextmanager
def nginx(provider: Target) -> Iterator[Target]:
    """A plain proxy, with a worker for each core, kept connections and an access log."""
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        Path(folder, "nginx.conf").write_text(f"""
            daemon off; worker_processes auto; pid pid; error_log stderr; events {{}}
            http {{
              access_log access.log; keepalive_requests 1000000;
              upstream model {{ server 127.0.0.1:{provider.port}; keepalive 64; keepalive_requests 1000000; }}
              server {{
                listen 127.0.0.1:{port};
                location / {{
                  proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection "";
                }}
              }}
            }}""")
        with started(["nginx", "-p", folder, "-c", "nginx.conf"], port, "none", {}) as target:
            yield target


@contextmanager
def server(provider: Target, embeds: bool = False, binary: Path = BINARY) -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.toml").write_text(
            'model = "bench/instant"\n[providers.bench]\nkind = "openai-compatible"\n'
            f'base_url = "http://127.0.0.1:{provider.port}/v1"\n'
            + ("" if embeds else '[memory]\nembedding_model = "none"\n')
        )
        key = timed([binary, "keys", "create", "bench"], Path(folder)).out.strip()
        port = free_port()
        command = [str(binary), "serve", "--listen", f"127.0.0.1:{port}"]
        with started(command, port, key, {"DAMDA_HOME": folder}) as target:
            yield target


def with_file(path: Path) -> list[object]:
    file = {"filename": path.name, "file_data": base64.b64encode(path.read_bytes()).decode()}
    return [{"role": "user", "content": [{"type": "file", "file": file}]}]


def text(provider: Target) -> float:
    """Gives LiteLLM's requests a second."""
    with server(provider, embeds=True) as ours, litellm(provider) as theirs:
        print(f"LiteLLM, idle: {theirs.megabytes():.0f} MB")
        load(theirs, 32, 5)
        rounds = [[load(side, 32, 8).per_sec for side in (ours, theirs)] for _ in range(3)]
        fast, slow = map(statistics.median, zip(*rounds, strict=True))
        print(f"32 connections: {fast:.0f}/s against {slow:.0f}/s, {fast / slow:.0f} times")
        rounds = [
            [load(side, 1, 4).median_ms for side in (provider, ours, theirs)] for _ in range(3)
        ]
        bare, quick, late = map(statistics.median, zip(*rounds, strict=True))
        added = f"{quick - bare:.2f} ms against {late - bare:.1f} ms"
        print(f"one connection adds {added}, 1/{(late - bare) / (quick - bare):.0f}")
    return float(slow)


def proxy(provider: Target) -> None:
    """Stateless requests beside programs that do less with them."""
    with ExitStack() as running:
        ours = running.enter_context(server(provider, embeds=True))
        sides = {"Damda": ours, "nginx": running.enter_context(nginx(provider))}
        if earlier := os.environ.get("DAMDA_EARLIER"):
            sides["earlier"] = running.enter_context(server(provider, True, Path(earlier)))
        rounds = [[load(side, 32, 3).per_sec for side in sides.values()] for _ in range(5)]
    rates = [statistics.median(rates) for rates in zip(*rounds, strict=True)]
    for name, rate in zip(sides, rates, strict=True):
        print(f"{name}: {rate:.0f}/s; Damda has {rates[0] / rate:.2f} times that")


def idle(provider: Target) -> None:
    """It takes a quarter of an hour, since a model is unloaded after ten idle minutes."""
    with server(provider, embeds=True) as ours:

        def report(when: str) -> None:
            own = ours.megabytes("RssAnon")
            print(f"{when}: {ours.megabytes():.0f} MB, of which {own:.0f} MB are not files' pages")

        time.sleep(5)
        report("idle at the start")
        load(ours, 32, 5)
        load(ours, 4, 5, conversations=8)
        ours.post({"messages": with_file(ROOT / "examples/question.ogg")})
        report("with the embedding and speech models")
        time.sleep(780)
        report("idle after they are unloaded")


def doors(provider: Target) -> None:
    """The same stateless question, in each protocol."""
    routes = [CHAT, "/v1/responses", "/v1/messages"]
    with server(provider, embeds=True) as ours:
        rounds = [[load(ours, 32, 4, route=route).per_sec for route in routes] for _ in range(5)]
    rates = [statistics.median(rates) for rates in zip(*rounds, strict=True)]
    for route, rate in zip(routes, rates, strict=True):
        print(f"{route}: {rate:.0f}/s, {rate / rates[0]:.0%} of Chat Completions")


def durable(provider: Target, peer_rate: float, embeds: bool) -> None:
    """Every conversation is filled past its first summary, so that each turn recalls."""
    shapes = {"a user for each": CONVERSATIONS, "no user": 0, "one user for all": 1}
    for shape, users in list(shapes.items())[: 1 if embeds else None]:
        with server(provider, embeds) as ours:
            done, conversations = 0.0, 100 if embeds else CONVERSATIONS
            while done < conversations * STORED_TURNS:
                done += 3 * load(ours, 32, 3, conversations, min(users, conversations)).per_sec
            result = load(ours, 32, 20, conversations, min(users, conversations))
            times = f", {result.per_sec / peer_rate:.1f} times LiteLLM" if peer_rate else ""
            recall = "embeddings" if embeds else "keywords"
            print(
                f"durable, {recall}, {conversations} conversations, {shape}: {result.per_sec:.0f}/s{times}; "
                f"p99 {result.p99_ms:.0f} ms, {ours.megabytes('VmHWM'):.0f} MB"
            )


def streams(provider: Target) -> None:
    body = json.dumps(
        {"model": "slow", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    )

    async def is_whole(ours: Target, header: str) -> bool:
        reader, writer = await asyncio.open_connection("127.0.0.1", ours.port)
        head = (
            f"POST {CHAT} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {ours.key}\r\n{header}"
        )
        writer.write(
            f"{head}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        answer = await reader.read()
        writer.close()
        return answer.count(b"word ") == SLOW_WORDS and b"[DONE]" in answer

    async def whole(ours: Target, header: str) -> int:
        return sum(
            await asyncio.gather(*(is_whole(ours, header.format(n)) for n in range(STREAMS)))
        )

    for name, header in {"without conversations": "", "with": "X-Conversation-Id: c{}\r\n"}.items():
        with server(provider) as ours:
            finished = asyncio.run(whole(ours, header))
            print(
                f"slow streams {name}: {finished} of {STREAMS} whole, {ours.megabytes('VmHWM'):.0f} MB"
            )


def media(provider: Target) -> None:
    """Each request has a new end user, so nothing comes from a cache."""
    with tempfile.TemporaryDirectory() as folder, server(provider) as ours:
        photo, stop, sent = Path(folder, "photo.jpg"), threading.Event(), [0, 0]
        pattern = "-v error -f lavfi -i testsrc2=size=4000x3000,noise=alls=12 -frames:v 1 -q:v 5"
        subprocess.run(["ffmpeg", *pattern.split(), photo], check=True)

        def keep_sending(kind: int, path: Path) -> None:
            messages = with_file(path)
            for sent[kind] in count():
                if stop.is_set():
                    return
                ours.post({"user": f"u{sent[kind]}", "messages": messages})

        idle = load(ours, 1, 10)
        files = enumerate([photo, ROOT / "examples/question.ogg"])
        senders = [threading.Thread(target=keep_sending, args=pair) for pair in files]
        for sender in senders:
            sender.start()
        busy = load(ours, 1, 20)
        stop.set()
        for sender in senders:
            sender.join()
    print(
        f"text beside {sent[0]} photos and {sent[1]} voice notes in 20 s: median {busy.median_ms:.2f} ms, "
        f"p99 {busy.p99_ms:.2f} ms; idle {idle.median_ms:.2f} and {idle.p99_ms:.2f} ms"
    )


def main() -> None:
    wanted = sys.argv[1:] or [
        "text",
        "proxy",
        "doors",
        "durable",
        "embeddings",
        "streams",
        "media",
        "idle",
    ]
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    command = [sys.executable, str(ROOT / "scripts/instant_provider.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        provider = Target(int(process.stdout.readline()), "none", process.pid)
        try:
            peer_rate = text(provider) if "text" in wanted else 0
            for name in ("durable", "embeddings"):
                if name in wanted:
                    durable(provider, peer_rate, embeds=name == "embeddings")
            for bench in (proxy, doors, streams, media, idle):
                if bench.__name__ in wanted:
                    bench(provider)
        finally:
            process.kill()


if __name__ == "__main__":
    main()
