"""A key made with `--remember` keeps conversations for clients that cannot set a header."""

import pytest
import requests

from server.running import Caller, refusal, said, until


def key(app, *flags):
    return Caller(
        app.server, app.server.damda.run("keys", "create", "phone", *flags).stdout.strip()
    )


def titles(caller, **query):
    return sorted(row["title"] for row in caller.get("/api/conversations", **query)["data"])


def test_a_resent_history_is_one_conversation_and_other_keys_keep_nothing(app):
    phone = key(app, "--remember")
    for caller in (phone, app):
        caller.chat(said("Hello"))
        caller.chat(said("Hello", "Fine.", "I am in Busan."))
    assert (titles(phone), titles(app)) == (["Hello"], [])
    (row,) = phone.get("/api/conversations")["data"]
    assert phone.history(row["id"]) == ["Hello", "Fine.", "I am in Busan.", "Fine."]


def test_two_people_who_open_alike_never_share_a_history(app, upstream):
    phone = key(app, "--remember")
    phone.chat(said("Hello"))
    phone.chat(said("Hello", "Fine.", "My door code is 4417."))
    phone.chat(said("Hello"))
    for _ in range(2):
        phone.chat(said("Hello", "Fine.", "What is my door code?"))
        assert "4417" not in upstream.chats[-1].text


NAMING = {
    "user": lambda name: ("/v1/chat/completions", {"user": name}, {}),
    "safety_identifier": lambda name: ("/v1/chat/completions", {"safety_identifier": name}, {}),
    "metadata": lambda name: ("/v1/messages", {"metadata": {"user_id": name}}, {}),
    "forwarded": lambda name: ("/v1/chat/completions", {}, {"X-OpenWebUI-User-Id": name}),
}


@pytest.mark.parametrize("way", NAMING)
def test_each_end_user_is_recalled_apart(app, upstream, way):
    phone = key(app, "--remember")

    def prompt(name, text):
        path, fields, headers = NAMING[way](name)
        assert phone.post(path, {"messages": said(text), **fields}, headers=headers).ok
        return upstream.chats[-1].text

    prompt("ana", "The code of my bicycle lock is 4417.")
    until(lambda: "4417" in prompt("ana", "What is the code of my bicycle lock?"))
    assert "4417" not in prompt("ben", "What is the code of my bicycle lock?")


def test_a_personal_key_recalls_without_an_end_user(app, upstream):
    phone = key(app, "--remember", "--personal")
    phone.chat("The code of my bicycle lock is 4417.")
    until(
        lambda: (
            phone.chat("What is the code of my bicycle lock?") and "4417" in upstream.chats[-1].text
        )
    )


def test_only_listed_origins_get_cors_headers(upstream, serve):
    app = serve(server={"cors_origins": ["https://chat.example"]})

    def allowed(origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        answer = requests.options(f"{app.server.url}/v1/messages", headers=headers, timeout=60)
        return answer.headers.get("access-control-allow-origin")

    assert [allowed(it) for it in ("https://chat.example", "https://other.example")] == [
        "https://chat.example",
        None,
    ]


def test_tokens_are_embedded_as_their_text(app):
    def vectors(given):
        return [
            row.embedding for row in app.sdk.embeddings.create(model="default", input=given).data
        ]

    assert vectors([[15339, 1917]]) == vectors([15339, 1917]) == vectors("hello world")
    refusal(app.post("/v1/embeddings", {"input": [[4_000_000]]}), 400)
