"""Two people with two chats each in a real Open WebUI. It is too large to install in CI.

pip install open-webui in an environment of its own, and then:
OPEN_WEBUI=that/bin/open-webui pytest tests/clients/open_webui.py
"""

import os
import subprocess
import uuid

import pytest
import requests

from channels.network import is_open
from fakes import Compatible
from server.conftest import serve
from server.running import events, fixed_port, until

__all__ = ["serve"]

CODES = {"ana": "QX7-4419", "ben": "ZK2-8800"}


@pytest.fixture
def model(start, damda):
    fake = start(Compatible)
    fake.describe_apart()
    damda.use(fake)
    fake.defaults["chat"] = "Noted."
    return fake


@pytest.fixture
def app(model, serve):
    return serve()


@pytest.fixture
def webui(app, damda, tmp_path):
    port = fixed_port()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "DATA_DIR": str(tmp_path),
        "OPENAI_API_BASE_URL": f"{app.server.url}/v1",
        "OPENAI_API_KEY": damda.run("keys", "create", "webui", "--remember").stdout.strip(),
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
        # It must reach nothing but Damda.
        "OFFLINE_MODE": "true",
        "ENABLE_OLLAMA_API": "false",
        "RAG_EMBEDDING_ENGINE": "openai",
        "BYPASS_MODEL_ACCESS_CONTROL": "true",
    }
    command = [os.environ["OPEN_WEBUI"], "serve", "--host", "127.0.0.1", "--port", str(port)]
    log = tmp_path / "webui.log"
    with log.open("w") as out:
        process = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=out, stderr=out)
    try:
        until(lambda: is_open(port) or process.poll() is not None, 600)
        assert process.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


class Person:
    def __init__(self, url, name, administrator=None):
        self.url, self.token = url, administrator.token if administrator else ""
        account = {"name": name, "email": f"{name}@example.org", "password": "Pass-word-1"}
        route = "v1/auths/add" if administrator else "v1/auths/signup"
        self.token = self.call(route, account | {"role": "user"}).json()["token"]
        self.model = self.call("models").json()["data"][0]["id"]

    def call(self, route, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        method, url = "POST" if body else "GET", f"{self.url}/api/{route}"
        response = requests.request(method, url, json=body, headers=headers, timeout=120)
        assert response.ok, response.text
        return response

    def chat(self, *questions):
        """Resends the history with each question, and then has a title made, as its page does."""
        asking = {"model": self.model, "messages": []}
        for question in questions:
            asking["messages"].append({"role": "user", "content": question})
            *chunks, _ = events(self.call("chat/completions", asking | {"stream": True}))
            deltas = [choice["delta"] for _, chunk in chunks for choice in chunk["choices"]]
            assert "".join(delta.get("content") or "" for delta in deltas) == "Noted."
            asking["messages"].append({"role": "assistant", "content": "Noted."})
        self.call("v1/tasks/title/completions", asking | {"chat_id": str(uuid.uuid4())})


def test_each_person_is_remembered_and_kept_apart(webui, app, model, damda):
    ana = Person(webui, "ana")
    people = {"ana": ana, "ben": Person(webui, "ben", ana)}
    for name, person in people.items():
        person.chat("Hello", f"My locker code is {CODES[name]}.")
    for name, person in people.items():
        person.chat("Hello", "What is my locker code?")
        prompt = [call.text for call in model.chats if call.text.endswith("locker code?")][-1]
        assert [code for code in CODES.values() if code in prompt] == [CODES[name]]
    users = damda.lines("users", "--key", "webui", "list", "--json")
    assert [user["conversations"] for user in users] == [2, 2]
