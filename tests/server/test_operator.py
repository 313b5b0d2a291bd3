"""What an operator sets and does: limits for keys and users, quotas, retention and erasure."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from fakes import Answer, Usage
from load.talk import stored_bytes
from server.running import Caller, refusal, until, with_file


def statuses(app, count, **more):
    return [app.complete("Hi", **more).status_code for _ in range(count)]


@pytest.fixture
def costly(upstream):
    upstream.defaults["chat"] = Answer("Fine.", usage=Usage(prompt=300, completion=100))


def test_a_keys_own_limit_outranks_the_configurations_and_can_change(costly, serve, damda):
    other = serve(limits={"daily_tokens": 400})
    app = Caller(
        other.server, damda.run("keys", "create", "big", "--daily-tokens", "800").stdout.strip()
    )
    assert (statuses(app, 3), statuses(other, 2)) == ([200, 200, 429], [200, 429])
    assert "800 tokens a day (`damda keys set`)" in refusal(app.complete("Hi"), 429)["message"]
    damda.run("keys", "set", "big", "--daily-tokens", "1200", "--requests-per-minute", "99")
    assert statuses(app, 2) == [200, 429]
    damda.run("keys", "set", "big", "--daily-tokens", "none")
    assert "limits.daily_tokens" in refusal(app.complete("Hi"), 429)["message"]
    assert "99 requests a minute" in damda.run("keys", "list").stdout
    for wrong in (["--daily-cost-usd", "0"], ["--daily-tokens", "many"], []):
        damda.run("keys", "set", "big", *wrong, status=2)


def test_each_end_user_has_a_share_and_all_have_the_keys(costly, app):
    admin, path = app.server.admin, "/api/admin/keys/app1"
    limits = {"limits": {"daily_tokens": 1200}, "user_limits": {"daily_tokens": 800}}
    assert admin.request("PATCH", path, json=limits).status_code == 204
    assert statuses(app, 3, user="one") == [200, 200, 429]
    assert refusal(app.complete("Hi", user="one"), 429)["message"].startswith("this user")
    assert statuses(app, 2, user="two") == [200, 429]
    assert refusal(app.complete("Hi", user="two"), 429)["message"].startswith("this key")
    admin.request("PATCH", path, json={"limits": {}, "user_limits": {"requests_per_minute": 2}})
    assert (statuses(app, 3, user="three"), statuses(app, 1, user="four")) == (
        [200, 200, 429],
        [200],
    )
    assert admin.get("/api/admin/keys")["data"][0]["user_limits"]["requests_per_minute"] == 2
    refusal(app.request("PATCH", path, json=limits), 403)
    refusal(admin.request("PATCH", path, json={"limits": {"daily_cost_usd": 0}}), 400)


def test_an_end_user_is_listed_exported_and_erased(app, damda):
    app.chat(with_file(b"The vault code is QX7-4419.", "note.txt"), "a", user="leaver-17")
    app.chat("I live in Gunsan.", "b", user="leaver-17")
    app.chat("Keep this.", "a", user="stayer")
    stranger = app.server.caller("stranger")
    page = app.get("/api/users", limit=1)
    assert (page["data"][0]["user"], page["data"][0]["conversations"]) == ("leaver-17", 2)
    assert [row["user"] for row in app.get("/api/users", after=page["next"])["data"]] == ["stayer"]
    listed = app.server.admin.get("/api/users", key="app1")["data"]
    assert listed == damda.lines("users", "list", "--key", "app1", "--json")
    assert stranger.get("/api/users")["data"] == []
    refusal(stranger.request("DELETE", "/api/users/leaver-17"), 404)
    refusal(stranger.request("DELETE", "/api/users/leaver-17?key=app1"), 403)
    exported = app.request("GET", "/api/users/leaver-17/export").text.splitlines()
    texts = [json.loads(line)["text"] for line in exported]
    assert texts == ["What is this?", "Fine.", "I live in Gunsan.", "Fine."]
    assert [
        row["text"] for row in damda.lines("users", "export", "leaver-17", "--key", "app1")
    ] == texts

    assert app.request("DELETE", "/api/users/leaver-17").status_code == 204
    left = stored_bytes(damda)
    assert not [word for word in (b"QX7-4419", b"Gunsan", b"leaver-17") if word in left]
    assert sum(row["calls"] for row in app.get("/api/usage")["data"]) == 3
    damda.run("users", "erase", "stayer", "--key", "app1")
    assert app.get("/api/users")["data"] == []
    # The server has yet to learn of that erasure.
    app.chat("I am back.", "a", user="stayer")
    assert [row["text"] for row in app.messages("a", user="stayer")] == ["I am back.", "Fine."]


def test_an_owner_at_the_quota_is_refused_and_loses_nothing(upstream, serve, damda):
    app = serve(storage={"max_owner_bytes": 10_000})
    first, second = (with_file(letter * 6000, "note.txt") for letter in (b"a", b"b"))
    app.chat(first, "one", user="u")
    app.chat(first, "one", user="u")
    error = refusal(app.complete(second, "two", user="u"), 413, "storage_quota_exceeded")
    assert "max_owner_bytes" in error["message"]
    refusal(app.complete("word " * 1000, "two", user="u"), 413)
    app.chat(second, "two", user="other")
    assert len(app.messages("one", user="u")) == 4
    damda.configure(storage={"max_owner_bytes": 6000})
    assert "app1/u has 6 kB" in damda.run("storage", "prune").stdout
    app.request("DELETE", "/api/conversations/one?user=u")
    app.chat(second, "two", user="u")


def import_aged(damda, conversation, days_and_texts):
    now = datetime.now(UTC)
    lines = [
        {
            "conversation": conversation,
            "id": f"m{number}",
            "role": ("user", "assistant")[number % 2],
            "text": text,
            "created_at": (now - timedelta(days=days)).isoformat(),
        }
        for number, (days, text) in enumerate(days_and_texts)
    ]
    (damda.folder / "aged.jsonl").write_text("\n".join(map(json.dumps, lines)))
    damda.run("conversations", "import", "aged.jsonl")


def test_old_messages_expire_with_all_that_was_made_from_them(upstream, damda, serve):
    upstream.defaults["chat"] = lambda call: (
        "They live in Gunsan."
        if "Gunsan" in call.text and "ummar" in call.text and "Hello" not in call.text
        else "Fine."
    )
    damda.configure(memory={"embedding_model": "none"})
    old = [(40, "I live in Gunsan.")] + [(40, f"Old {number}") for number in range(449)]
    import_aged(damda, "endless", old + [(29, f"Recent {number}") for number in range(30)])
    import_aged(damda, "finished", [(32, "Gunsan is by the sea.")])
    damda.ask("-c", "endless", "Hello")
    assert "not set" in damda.run("storage", "prune").stdout
    damda.configure(storage={"retention_days": 30})
    assert "Would erase 451 messages" in damda.run("storage", "prune", "--dry-run").stdout
    assert b"They live in Gunsan" in stored_bytes(damda)
    assert "Erased 451 messages" in damda.run("storage", "prune").stdout
    assert b"Gunsan" not in stored_bytes(damda)
    assert [row["name"] for row in damda.lines("conversations", "list", "--json")] == ["endless"]
    damda.ask("-c", "endless", "Hello, what is Recent 3?")
    assert "Recent 3" in upstream.chats[-1].text
    shown = damda.lines("conversations", "show", "endless", "--json")
    assert sum(row["text"].startswith("Recent") for row in shown) == 30

    import_aged(damda, "later", [(32, "A server does this by itself.")])
    admin = serve().server.admin
    until(lambda: len(admin.get("/api/conversations")["data"]) == 1)
