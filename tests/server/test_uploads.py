"""Uploaded files belong to an owner, serve all three protocols, and go when they are deleted."""

import anthropic

from load.talk import stored_bytes
from server.running import refusal

NOTE = ("note.txt", b"The door code is FILE-WORD.")


def naming(file_id):
    """The same question in each protocol."""
    parts = {
        "/v1/chat/completions": {"type": "file", "file": {"file_id": file_id}},
        "/v1/responses": {"type": "input_file", "file_id": file_id},
        "/v1/messages": {"type": "document", "source": {"type": "file", "file_id": file_id}},
    }
    for path, part in parts.items():
        messages = [{"role": "user", "content": [part]}]
        yield (
            path,
            {"input": messages, "store": False} if "responses" in path else {"messages": messages},
        )


def test_a_file_serves_every_protocol_until_it_is_deleted(app, upstream, damda):
    file = app.sdk.files.create(file=NOTE, purpose="user_data")
    assert (file.filename, file.bytes) == ("note.txt", len(NOTE[1]))
    assert app.sdk.files.content(file.id).read() == NOTE[1]
    other = app.server.caller("other")
    for path, body in naming(file.id):
        assert app.post(f"{path}?user=ana", body).ok and "FILE-WORD" in upstream.chats[-1].text
        assert other.post(path, body).status_code == 404
    assert app.sdk.files.delete(file.id).deleted
    assert b"FILE-WORD" not in stored_bytes(damda)
    refusal(app.post(*next(naming(file.id))), 404)


def test_an_upload_and_a_conversation_each_keep_the_file(app):
    file = app.sdk.files.create(file=NOTE, purpose="user_data")
    _, body = next(naming(file.id))
    for name in ("first", "second"):
        app.chat(body["messages"], name)
    app.request("DELETE", "/api/conversations/first")
    app.sdk.files.delete(file.id)
    media = app.messages("second")[0]["parts"][0]
    assert app.request("GET", f"/api/media/{media['hash']}").content == NOTE[1]
    file = app.sdk.files.create(file=NOTE, purpose="user_data")
    app.request("DELETE", "/api/conversations/second")
    assert app.sdk.files.content(file.id).read() == NOTE[1]


def test_both_sdks_page_through_the_list(app):
    files = anthropic.Anthropic(base_url=app.server.url, api_key=app.key).beta.files
    ids = [files.upload(file=(f"{n}.txt", b"Number %d" % n)).id for n in range(3)]
    assert [file.id for file in files.list(limit=2)] == ids[::-1]
    assert [file.id for file in app.sdk.files.list(limit=2, order="asc")] == ids


def test_files_count_toward_the_quota_and_go_with_their_end_user(upstream, serve, damda):
    app = serve(storage={"max_owner_bytes": 5000})
    sent = [
        app.post("/v1/files?user=ana", files={"file": ("a.txt", word * 300)})
        for word in (b"FILE-WORD ", b"more text ")
    ]
    refusal(sent[1], 413, "storage_quota_exceeded")
    refusal(app.post("/v1/chat/completions?user=ben", next(naming(sent[0].json()["id"]))[1]), 404)
    assert app.request("DELETE", "/api/users/ana").ok
    assert b"FILE-WORD" not in stored_bytes(damda)
    refusal(app.post("/v1/files", files={"file": ("a.txt", b"")}), 400)
