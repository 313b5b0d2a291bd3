"""Memory reaches only those whose it is, and a revocation lasts."""

import json

import requests

from server.running import refusal, said, with_file


def test_the_administrators_key_recalls_across_conversations_only_if_asked(app, upstream, damda):
    admin, question = app.server.admin, "What is my locker code?"
    admin.chat("My locker code is QX7-4419.", "first")
    admin.chat(question, "second")
    assert "QX7-4419" not in upstream.chats[-1].text

    def with_header(value):
        headers = {"X-Conversation-Id": "third", "X-Damda-Recall": value}
        return admin.post("/v1/chat/completions", {"messages": said(question)}, headers=headers)

    refusal(with_header("some"), 400)
    assert with_header("all").ok and "QX7-4419" in upstream.chats[-1].text
    admin.post("/api/conversations", {"name": "page"})
    assert admin.post("/api/conversations/page/messages", {"text": question}).ok
    assert "QX7-4419" in upstream.chats[-1].text
    damda.ask(question)
    assert "QX7-4419" in upstream.chats[-1].text


def test_a_restore_brings_back_no_revoked_key(app, damda):
    replaced, untouched = app.server.caller("replaced"), app.server.caller("untouched")
    damda.run("storage", "backup", "backup")
    for name in ("app1", "replaced"):
        damda.run("keys", "revoke", name)
    successor = app.server.caller("replaced")
    damda.run("storage", "restore", "backup", "--force")
    app.server.restart()
    for revoked in (app, replaced):
        refusal(revoked.request("GET", "/api/session"), 401)
    assert [caller.get("/api/session")["key"] for caller in (untouched, successor)] == [
        "untouched",
        "replaced",
    ]


def test_a_revoked_keys_links_stop_working(app, damda):
    app.chat(with_file(b"Private", "note.txt"), "c")
    url = app.messages("c")[0]["media"][0]["url"]
    assert requests.get(url, timeout=60).content == b"Private"
    damda.run("keys", "revoke", "app1")
    refusal(requests.get(url, timeout=60), 403, "invalid_link")
    damda.run("keys", "create", "app1")
    refusal(requests.get(url, timeout=60), 403, "invalid_link")


def test_excerpts_are_dated_in_the_configured_zone(upstream, damda):
    damda.configure(timezone="Asia/Seoul")
    line = {"conversation": "old", "id": "1", "role": "user", "text": "My code is QX7-4419."}
    path = damda.folder / "old.jsonl"
    path.write_text(json.dumps(line | {"created_at": "2026-03-03T23:30:00Z"}))
    damda.run("conversations", "import", path)
    damda.ask("What is my code?")
    assert "[2026-03-04, user] My code" in upstream.chats[-1].text
