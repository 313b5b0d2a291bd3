"""A real OpenAI-compatible server, with a real model."""

import http.client
import json
import shutil
import socket
import subprocess
import time

import pytest

import samples
from program import missing
from providers import llama

WINDOW = 2048


def is_ready(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program = shutil.which("llama-server")
    if not program:
        missing("llama-server")
    folder = tmp_path_factory.mktemp("llama")
    llama.convert(folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c {WINDOW} -np 1 -n 80 --temp 0 --api-key local-key"
    with (folder / "log").open("w") as log:
        command = [program, "-m", folder / "model.gguf", *options.split()]
        process = subprocess.Popen(command, stdout=log, stderr=log, env={"HOME": str(folder)})
    try:
        deadline = time.monotonic() + 120
        while not is_ready(port):
            assert process.poll() is None, (folder / "log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@pytest.fixture(autouse=True)
def connected(damda, server):
    table = {"kind": "openai-compatible", "base_url": server, "api_key": "local-key"}
    damda.configure(model="home/smol", providers={"home": table})


def test_it_answers_and_reuses_its_cache(damda):
    assert "Paris" in damda.run("ask", "-c", "a", "What is the capital of France?").stdout
    usage = damda.ask("-c", "a", "And of Italy?")["usage"]
    assert 0 < usage["cached_tokens"] < usage["prompt_tokens"]
    assert damda.lines("models", "list", "--json")[0]["context_tokens"] == WINDOW


def test_it_follows_a_schema(damda):
    schema = {"properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
    path = samples.save(damda.folder, "city.json", json.dumps(schema).encode())
    value = json.loads(damda.run("ask", "--schema", path, "Name a city.").stdout)
    assert value in ({"city": "Paris"}, {"city": "Rome"})


def test_its_refusal_of_a_picture_leads_to_a_description(damda):
    answer = damda.ask("-a", samples.EXAMPLES / "receipt.jpg", "What is this?")
    assert any("describ" in action for action in answer["report"]["attachments"][0]["actions"])


def test_its_overflow_is_understood(damda):
    damda.configure(models={"home/smol": {"context_tokens": 100_000}})
    path = samples.save(damda.folder, "long.txt", b"The ferry leaves at noon. " * 500)
    notes = damda.ask("-a", path, "When does it leave?")["report"]["notes"]
    assert any("shorter prompt" in note for note in notes)
