"""A turn waits for no one else's work, and background work outlives its process."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fakes import Silence
from load.talk import metric
from server.conftest import serve
from server.running import until, with_file

__all__ = ["serve"]

MANUAL = "".join(f"Clause {number} says that valve {number} stays shut. " for number in range(900))


@pytest.fixture
def app(model, serve):
    model.defaults["chat"] = "Fine."
    return serve(memory={"embedding_model": "embedder"})


def notes(app, conversation, **query):
    last = app.messages(conversation, **query)[-1]["id"]
    return str(app.get(f"/api/conversations/{conversation}/messages/{last}/report", **query))


def test_a_query_that_is_not_embedded_in_time_is_recalled_by_keyword(app, model):
    app.chat("The locker code is 4419.", "one", user="u")
    model.defaults["embed"] = Silence()
    app.chat("What is the locker code?", "two", user="u")
    assert "4419" in model.chats[-1].text
    assert "keywords alone: the embedding model gave no answer" in notes(app, "two", user="u")


def test_turns_go_on_while_a_long_file_is_indexed(app, model):
    released = threading.Event()
    model.defaults["embed"] = lambda call: (
        (len(call.body["input"]) < 10 or released.wait(120)) and ""
    )
    app.chat("The locker code is 4419.", "one", user="u")
    app.chat(with_file(MANUAL.encode(), "manual.txt"), "two", user="u")
    until(lambda: any(len(call.body["input"]) > 10 for call in model.on("embed") if call.body))
    app.chat("What is the locker code?", "three", user="u")
    assert "4419" in model.chats[-1].text
    found = notes(app, "three", user="u")
    assert "1 message is found by keyword alone" in found and "no answer" not in found
    assert metric(app, "unindexed_messages") > 0
    released.set()
    until(lambda: "keyword" not in str(app.get("/api/memory/search", q="valve", user="u")))


def test_what_a_stopped_server_left_is_done_without_a_turn(app, model, damda):
    model.defaults["embed"] = Silence()
    lines = (
        {"conversation": "old", "id": f"m{n}", "role": "user", "text": f"Note {n}"}
        for n in range(100)
    )
    (damda.folder / "old.jsonl").write_text("\n".join(map(json.dumps, lines)))
    app.server.stop()
    damda.configure(memory={"embedding_model": "none"})
    damda.run("conversations", "import", "old.jsonl")
    damda.configure(memory={"embedding_model": "embedder"})
    app.server.start()
    until(lambda: model.on("embed"))
    app.server.stop()
    model.defaults["embed"] = ""
    checks = {row["check"]: row["detail"] for row in damda.lines("doctor", "memory", "--json")}
    assert checks["Background work"].startswith("100 messages are to be indexed")
    app.server.start()
    until(lambda: metric(app, "unindexed_messages") == 0)


def test_a_provider_whose_list_hangs_is_asked_once(model, serve):
    released = threading.Event()
    listing = model.list_models
    model.list_models = lambda call: released.wait(120) and listing(call)
    app = serve()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(app.chat, ["Hello"] * 6))
    app.chat("Hello")
    released.set()
    assert len(model.on("models")) == 1
