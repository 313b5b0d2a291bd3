"""The routes against their OpenAPI document, the JavaScript SDK, and the manual's examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import samples
from fakes import Answer, ToolCall
from program import ROOT, missing
from server.running import with_file

JS = Path(__file__).parent / "js"
EXAMPLES = re.findall(
    r"^```(sh|python|js)\n(.*?)^```", (ROOT / "docs/api.md").read_text(), re.MULTILINE | re.DOTALL
)


def run(app, command, folder, typed=""):
    if command[0] == "node" and not (shutil.which("node") and (JS / "node_modules").exists()):
        missing("Node.js with npm")
    environment = {
        "PATH": os.environ["PATH"],
        "OPENAI_API_KEY": app.key,
        "OPENAI_BASE_URL": f"{app.server.url}/v1",
    }
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        input=typed,
        capture_output=True,
        text=True,
        timeout=500,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


@pytest.fixture
def full(upstream, listener, serve):
    """A server with a model for every route."""
    upstream.defaults["image"] = Answer(file=samples.picture())
    upstream.defaults["speech"] = Answer(file=samples.speech("mp3"))
    memory = {"embedding_model": "embedder"}
    return serve(image_model="painter", speech_model="speaker", memory=memory)


def test_the_routes_keep_to_their_document(full, upstream, tmp_path):
    full.chat(with_file(samples.picture(), "a.png"), "trip", user="u")
    full.post("/api/conversations", {"name": "spare", "user": "u"})
    full.chat("Hello", "c", user="leaver")
    message = full.messages("trip", user="u")[0]
    # Known names get the generated requests past the 404.
    (tmp_path / "schemathesis.toml").write_text(
        f"""[parameters]
"query.user" = "u"
"path.message" = "{message["id"]}"
"path.hash" = "{message["parts"][0]["hash"]}"
"path.model" = "small"
"path.user" = "leaver"
[[operations]]
include-path-regex = "/messages|/chart|/export"
parameters = {{ "path.id" = "trip" }}
[[operations]]
include-path = "/api/conversations/{{id}}"
parameters = {{ "path.id" = "spare" }}
"""
    )
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{full.server.url}/openapi.json",
        f"--header=Authorization: Bearer {full.key}",
        # It takes a link's code, and the 401s would soon become 429s.
        "--exclude-operation-id=open_session",
        "--seed=1",
        "--max-examples=60",
        "--phases=coverage,fuzzing",
        "--generation-database=none",
        # A request may name an embedded model, or one that needs a picture described by it.
        "--request-timeout=120",
        # A schema cannot say that a model must exist, or that a message must have words.
        # Wrong keys soon get a 429, so test_access.py tries each route's lock instead.
        "--exclude-checks=positive_data_acceptance,ignored_auth",
        "--suppress-health-check=all",
    ]
    assert "Tested: 58" in run(full, command, tmp_path)
    upstream.take_refusals()


def test_the_javascript_sdk_works_on_every_route(full, upstream):
    upstream.script(
        "Hello there.",
        Answer(tool_calls=[ToolCall("call_a", "weather", {"city": "Busan"})]),
        "Warm.",
    )
    assert "# fail 0" in run(full, ["node", "--test-reporter=tap", "sdk.test.js"], JS)
    assert full.history("trip") == ["Weather?", "", "", "Warm."]


@pytest.mark.parametrize(("language", "code"), EXAMPLES, ids=[language for language, _ in EXAMPLES])
def test_the_manuals_examples_run(full, upstream, tmp_path, language, code):
    (tmp_path / "examples").symlink_to(samples.EXAMPLES)
    (tmp_path / "node_modules").symlink_to(JS / "node_modules")
    commands = {
        "sh": ["bash", "-e"],
        "python": [sys.executable],
        "js": ["node", "--input-type=module"],
    }
    upstream.defaults["chat"] = "A fine answer."
    printed = run(
        full, commands[language], tmp_path, code.replace("127.0.0.1:7878", full.server.address)
    )
    assert "A fine answer." in printed and '"error":{' not in printed
