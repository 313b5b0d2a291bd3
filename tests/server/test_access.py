"""Keys, owners and their limits."""

import pytest
import requests

from fakes import Answer, Usage
from server.running import Caller, refusal, with_file

OPEN = {"/healthz", "/readyz"}


def test_every_other_route_needs_a_key(app):
    url = app.server.url
    paths = requests.get(f"{url}/openapi.json", timeout=60).json()["paths"]
    assert len(paths) == 46
    for path, operations in paths.items():
        for method in operations:
            response = requests.request(method, url + path, timeout=60)
            assert response.status_code == (200 if path in OPEN else 401), path
    refusal(app.request("GET", "/nowhere"), 404)
    refusal(app.request("PUT", "/v1/models"), 405)


def test_a_key_is_stored_hashed_and_revoked_at_once_and_its_name_keeps_its_memory(app, damda):
    app.chat("Hello", "c")
    assert not [
        path
        for path in damda.home.rglob("*")
        if path.is_file() and app.key.encode() in path.read_bytes()
    ]
    assert "revoke" in damda.run("keys", "create", "app1", status=1).stderr
    app.chat("Again", "c")
    damda.run("keys", "revoke", "app1")
    refusal(app.complete("Hello"), 401, "invalid_api_key")
    assert [
        (key["name"], bool(key["revoked_at"])) for key in damda.lines("keys", "list", "--json")
    ] == [("app1", True)]

    assert app.server.caller("app1").history("c")[0] == "Hello"
    refusal(app.complete("Hello"), 401)
    assert "app1" in damda.run("keys", "list").stdout
    assert "no key named `app2`" in damda.run("keys", "revoke", "app2", status=1).stderr


def test_the_command_line_shares_each_memory(app, damda):
    app.server.admin.chat("The administrator's", "c")
    app.chat("The key's", "c")
    app.chat("The customer's", "c", user="u")
    for flags, text in [
        ((), "administrator"),
        (("--key", "app1"), "key"),
        (("--key", "app1", "--user", "u"), "customer"),
    ]:
        assert (
            damda.lines("conversations", "show", "c", "--json", *flags)[0]["text"]
            == f"The {text}'s"
        )
    damda.ask("-c", "c", "--key", "app1", "From the terminal")
    assert app.history("c")[2] == "From the terminal"
    assert [row["person"] for row in damda.lines("usage", "--json", "--key", "app1")] == [
        "app1",
        "app1/u",
    ]
    assert "no key named" in damda.run("memory", "search", "x", "--key", "ap1", status=2).stderr


def test_anothers_id_is_a_404_on_every_route(app):
    app.chat(with_file(b"My code is QX7-4419.", "code.txt"), "secret", user="u")
    conversation = app.get("/api/conversations", user="u")["data"][0]["id"]
    message = app.messages("secret", user="u")[0]
    base, file = f"/api/conversations/{conversation}", message["parts"][0]["hash"]
    routes = [
        ("GET", f"{base}/messages"),
        ("GET", f"{base}/messages/{message['id']}/report"),
        ("GET", f"/api/media/{file}"),
        ("POST", f"{base}/messages"),
        *((method, base) for method in ("GET", "PATCH", "DELETE")),
    ]
    others = [
        (app, None),
        (app, "v"),
        (app.server.caller("other"), "u"),
        (app.server.admin, "u"),
        (app.server.admin, None),
    ]
    for caller, user in [*others, (app, "u")]:
        for method, path in routes:
            body = {"POST": {"text": "Hi"}, "PATCH": {"title": "Mine"}}.get(method)
            response = caller.request(method, path, json=body, params={"user": user})
            assert response.status_code == 404 if (caller, user) != (app, "u") else response.ok, (
                method,
                path,
            )
        assert caller.get("/api/conversations", user=user)["data"] == []
        assert caller.get("/api/memory/search", q="QX7-4419", user=user)["data"] == []
    assert [len(caller.get("/api/usage", user=user)["data"]) for caller, user in others] == [
        1,
        0,
        0,
        0,
        1,
    ]
    refusal(app.post("/api/conversations", {"user": "u"}, params={"user": "v"}), 400)
    refusal(app.complete("Hi", "c", user=" "), 400)


def test_recall_crosses_conversations_only_for_one_person(upstream, serve):
    app = serve(memory={"max_recent_messages": 2})
    for caller, user, crosses in [
        (app, None, False),
        (app, "u", True),
        (app.server.admin, None, False),
    ]:
        caller.chat("My booking code is QX7-4419.", "first", user=user)
        for text in ("My booking code is ZZ9-1234.", "Nice weather.", "Good night."):
            caller.chat(text, "second", user=user)
        recalled = caller.chat("What is my booking code?", "second", user=user)["damda"]["recalled"]
        assert {found["conversation"] for found in recalled} == (
            {"first", "second"} if crosses else {"second"}
        )


def test_failed_logins_are_limited_without_shutting_others_out(app):
    statuses = [Caller(app.server, f"guess-{n}").complete("Hi") for n in range(12)]
    assert [response.status_code for response in statuses] == [401] * 10 + [429] * 2
    assert 0 < int(statuses[-1].headers["retry-after"]) <= 60
    assert app.complete("Hi").ok
    # A guess at the short key is not even looked at.
    refusal(app.server.admin.complete("Hi"), 429, "too_many_failed_logins")


def test_requests_a_minute_are_counted_for_each_key(upstream, serve):
    app = serve(limits={"requests_per_minute": 2})
    assert app.complete("Hi", user="a").ok and app.complete("Hi", user="b").ok
    refused = app.complete("Hi", user="c")
    refusal(refused, 429, "rate_limit_exceeded")
    assert 0 < int(refused.headers["retry-after"]) <= 30
    assert app.server.caller("other").complete("Hi").ok and len(upstream.chats) == 3


@pytest.mark.parametrize("limit", [{"daily_tokens": 1500}, {"daily_cost_usd": 0.0015}])
def test_a_daily_limit_outlasts_a_restart(upstream, serve, limit):
    app = serve(limits=limit, models={"server/small-vl": {"prices": {"input": 1.0, "output": 1.0}}})
    upstream.defaults["chat"] = Answer("Fine.", usage=Usage(990, 10))
    assert app.complete("Hi", user="a").ok and app.complete("Hi", "c").ok
    for _ in range(2):
        refused = app.complete("Hi", user="b")
        assert next(iter(limit)) in refusal(refused, 429, "daily_limit_exceeded")["message"]
        assert 0 < int(refused.headers["retry-after"]) <= 86_400
        assert sum(row["total_tokens"] for row in app.get("/api/usage")["data"]) == 2000
        app.server.restart()
    assert app.server.caller("other").complete("Hi").ok
