"""Real clients stream, run a tool loop, get a checked value and send a photo, on two protocols."""

import json
import os
import shutil
import subprocess

import pytest

import samples
from clients.frameworks import CLIENTS
from fakes import Answer, Anthropic, Gemini, ToolCall
from program import ROOT, missing
from server.conftest import serve

__all__ = ["serve"]

TRIP = {"city": "Busan", "days": 3}
GREETING = "Hello there, traveller."


def behave(call):
    """A model that reasons, and gives a value in whichever way it is asked for one."""
    if results := call.parts("tool_result"):
        return "It is sunny." if "Sunny in Busan" in results[0].text else "The result was lost."
    if call.tools:
        name = next(iter(call.tools))
        arguments = {"city": "Busan"} if name == "weather" else TRIP
        return Answer(
            reasoning="A tool is needed.", tool_calls=[ToolCall("call_a", name, arguments)]
        )
    if call.schema:
        return json.dumps(TRIP)
    return "A teal square." if call.parts("image") else Answer(GREETING, reasoning="Be polite.")


@pytest.fixture(params=[Anthropic, Gemini], autouse=True)
def gateway(request, start, damda, serve, monkeypatch):
    fake = start(request.param)
    fake.describe_apart()
    fake.defaults["chat"] = behave
    damda.use(fake)
    app = serve()
    for vendor, path in (("OPENAI", "/v1"), ("ANTHROPIC", "")):
        monkeypatch.setenv(f"{vendor}_BASE_URL", app.server.url + path)
        monkeypatch.setenv(f"{vendor}_API_KEY", app.key)


def check(pieces, after_tool, value, seen):
    assert len(pieces) > 1 and "".join(pieces) == GREETING
    assert (after_tool, value, seen) == ("It is sunny.", TRIP, "A teal square.")


@pytest.mark.parametrize("kind", CLIENTS)
def test_a_python_client(kind):
    client = kind()
    check(
        client.stream(),
        client.tools(),
        client.value().model_dump(),
        client.photo(samples.picture()),
    )


@pytest.mark.parametrize("name", ["openaiSdk", "vercel"])
def test_a_javascript_client(name):
    if not shutil.which("node"):
        missing("Node.js")
    command = ["node", ROOT / "tests/server/js/clients.js", name]
    wanted = {k: v for k, v in os.environ.items() if k == "PATH" or k.startswith("OPENAI_")}
    done = subprocess.run(
        command, input=samples.picture(), env=wanted, capture_output=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    check(*json.loads(done.stdout))
