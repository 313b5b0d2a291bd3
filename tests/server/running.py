"""A running server, and the ways to call it."""

import base64
import hashlib
import json
import os
import random
import re
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import openai
import requests

from program import BINARY

ADMIN_KEY = "the-administrators-key"
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    },
}


def until(condition, secs=60):
    deadline = time.monotonic() + secs
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return outcome


def fixed_port():
    """Below the range that clients are given, so that it is still free after a restart.

    Each of pytest's workers has ports of its own.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 16
    while True:
        with (
            suppress(OSError),
            socket.create_server(
                ("127.0.0.1", random.randrange(20_000 + worker, 32_000, 16))
            ) as free,
        ):
            return free.getsockname()[1]


def said(*texts):
    """Messages that alternate, from the user's."""
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def data_url(data, mime="application/octet-stream"):
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"


def with_file(data, name, text="What is this?"):
    file = {"type": "file", "file": {"filename": name, "file_data": data_url(data)}}
    return [{"role": "user", "content": [file, {"type": "text", "text": text}]}]


def refusal(response, status, code=None):
    """The error, once it is seen to have OpenAI's shape."""
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    assert code in (None, error["code"]), error
    return error


def events(response):
    """Each server-sent event's name and data."""
    assert response.headers["content-type"].startswith("text/event-stream"), response.text
    found = re.findall(r"^(?:event: (.*)\n)?data: (.*)\n\n", response.text, re.MULTILINE)
    return [(name, data if data == "[DONE]" else json.loads(data)) for name, data in found]


class Caller:
    def __init__(self, server, key):
        self.server, self.key = server, key

    @property
    def sdk(self):
        return openai.OpenAI(base_url=f"{self.server.url}/v1", api_key=self.key, max_retries=0)

    def request(self, method, path, headers=None, **more):
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        return requests.request(
            method, self.server.url + path, headers=headers, timeout=120, **more
        )

    def get(self, path, **query):
        response = self.request("GET", path, params=query)
        assert response.ok, response.text
        return response.json()

    def post(self, path, body=None, **more):
        return self.request("POST", path, json=body, **more)

    def complete(self, messages, conversation=None, retry_key=None, **more):
        """The raw response."""
        headers = {"X-Conversation-Id": conversation, "Idempotency-Key": retry_key}
        messages = said(messages) if isinstance(messages, str) else messages
        return self.post("/v1/chat/completions", {"messages": messages, **more}, headers=headers)

    def chat(self, *arguments, **more):
        response = self.complete(*arguments, **more)
        assert response.ok, response.text
        return response.json()

    def messages(self, conversation, **query):
        return self.get(f"/api/conversations/{conversation}/messages", **{"limit": 1000, **query})[
            "data"
        ]

    def history(self, conversation, status="active,summarized"):
        found = self.messages(conversation, status=status)
        return [message["text"] for message in found if message["role"] != "summary"]

    def begin(self, path, length, headers=""):
        """A socket on which the head of a POST has been sent."""
        connection = self.server.connect()
        head = (
            f"POST {path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {self.key}\r\n{headers}"
        )
        size = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
        connection.sendall(f"{head}{size}\r\n\r\n".encode())
        return connection

    def leave_open(self, text, conversation, **more):
        body = json.dumps({"messages": said(text), **more}).encode()
        header = f"X-Conversation-Id: {conversation}\r\n" if conversation else ""
        connection = self.begin("/v1/chat/completions", len(body), header)
        connection.sendall(body)
        return connection


class Server:
    def __init__(self, damda):
        self.damda, self.log_file = damda, damda.folder / "server.log"
        self.start()

    def start(self, address=None):
        address = address or f"127.0.0.1:{fixed_port()}"
        with self.log_file.open("w") as log:
            command = [BINARY, "serve", "--listen", address]
            # With SIGXFSZ still ignored, a limit on file size acts like a full disk.
            self.process = subprocess.Popen(
                command, env=self.damda.environment, stderr=log, restore_signals=False
            )
        until(lambda: "/v1\n" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.address = re.search(r"http://([\d.]+:\d+)", self.log)[1]
        self.url = f"http://{self.address}"

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start(self.address)

    def connect(self):
        host, port = self.address.split(":")
        return socket.create_connection((host, int(port)), timeout=60)

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def admin(self):
        return Caller(self, ADMIN_KEY)

    def session(self):
        """The administrator, as after a one-time link."""
        token = "damda-session-of-a-test"
        with (
            closing(sqlite3.connect(self.damda.home / "damda.db", timeout=60)) as database,
            database,
        ):
            digest = hashlib.sha256(token.encode()).hexdigest()
            database.execute("INSERT INTO passes VALUES (?, ?)", (digest, 2**62))
        return Caller(self, token)

    def caller(self, name):
        return Caller(self, self.damda.run("keys", "create", name).stdout.strip())
