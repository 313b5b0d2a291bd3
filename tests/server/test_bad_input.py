"""Bodies that are malformed, too large or too slow, and more work than there is room for."""

import http.client
import json

import samples
from fakes import Silence
from server.running import data_url, refusal, said, until, with_file

CHAT = "/v1/chat/completions"


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response)["error"]["code"]


def picture(url):
    return {
        "messages": [
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
        ]
    }


def test_a_malformed_body_names_its_fault(app, upstream):
    hello = said("Hi")
    cases = [
        (b'{"messages": [', 400, "not valid JSON"),
        (b'{"messages": []} x', 400, "trailing"),
        (b'{"messages": "\xff"}', 400, "JSON"),
        (b"[1]", 400, "object"),
        (b'{"a":' * 100_000, 400, "nested"),
        (b'{"a":[' + b"0," * 300_000, 413, "values"),
        (b"", 400, "empty"),
        (b"{}", 400, "missing field `messages`"),
        ({"messages": []}, 400, "no message"),
        ({"messages": [{"role": "wizard", "content": "Hi"}]}, 400, "messages[0].role"),
        ({"messages": [{"role": "user"}]}, 400, "`content`"),
        ({"messages": [{"role": "tool", "content": "x"}]}, 400, "tool_call_id"),
        (
            {
                "messages": [
                    {"role": "user", "content": [{"type": "file", "file": {"file_id": "f"}}]}
                ]
            },
            404,
            "no such file",
        ),
        (
            picture("data:image/png;base64,@@@@"),
            400,
            "messages[0].content[0].image_url.url: it is not valid base64",
        ),
        (picture(data_url(samples.noise(400)) + "!"), 400, "not valid base64"),
        (picture("cat.png"), 400, "neither a URL"),
        ({"messages": hello, "max_tokens": -1}, 400, "max_tokens"),
        ({"messages": hello, "temperature": "hot"}, 400, "temperature"),
        ({"messages": hello, "tool_choice": "required"}, 400, "no such tool"),
        ({"messages": said("x" * 17_000_000)}, 400, "of text"),
    ]
    for body, status, words in cases:
        response = app.post(CHAT, data=body) if isinstance(body, bytes) else app.post(CHAT, body)
        assert words in refusal(response, status)["message"]
    assert not upstream.chats
    assert app.post(CHAT, data=json.dumps({"messages": hello}, indent=1).encode("utf-8-sig")).ok


def test_a_malformed_form_is_refused(app):
    path, form = "/v1/audio/transcriptions", {"Content-Type": "multipart/form-data; boundary=b"}
    cut = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nhalf'
    for body, headers in [(cut, form), (b"x" * 3_000_000, form), (b"{}", {})]:
        refusal(app.post(path, data=body, headers=headers), 400, "invalid_body")


def test_an_oversized_body_is_refused_whether_or_not_it_is_declared(upstream, serve):
    app = serve(limits={"max_body_bytes": 100_000})
    with app.begin(CHAT, 10**12) as connection:
        assert answer_on(connection) == (413, "request_too_large")
    refusal(app.post(CHAT, data=iter([b" " * 60_000] * 3)), 413)
    # A client that sends all of it before it reads still gets the reason.
    refusal(app.post("/v1/audio/transcriptions", files={"file": b" " * 30_000_000}), 413)
    assert app.complete("Hi").ok


def test_a_client_that_stalls_is_told_and_let_go(upstream, serve):
    app = serve(server={"client_timeout_secs": 1})
    with (
        app.server.connect() as silent,
        app.server.connect() as in_head,
        app.begin(CHAT, 50) as in_body,
    ):
        in_head.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nHost:")
        in_body.sendall(b'{"messages"')
        assert answer_on(in_head) == answer_on(in_body) == (408, "request_timeout")
        assert silent.recv(1) == b""


def test_large_bodies_share_a_budget_and_wait_on_disk(upstream, serve, damda):
    app = serve(limits={"max_body_bytes": 3_000_000, "max_bytes_in_flight": 4_000_000})
    large, uploads = with_file(samples.noise(700), "big.png"), damda.home / "uploads"
    with app.begin(CHAT, 2_900_000) as slow:
        slow.sendall(b" " * 1_000_000)
        until(lambda: list(uploads.iterdir()))
        refused = app.complete(large)
        assert "max_bytes_in_flight" in refusal(refused, 429, "server_busy")["message"]
        assert refused.headers["retry-after"] and app.complete("Text still passes").ok
    until(lambda: app.complete(large).ok)
    assert upstream.chats[-1].parts("image") and not list(uploads.iterdir())


def test_turns_past_the_limit_are_refused_not_queued(upstream, serve):
    app = serve(limits={"max_concurrent_turns": 2})
    upstream.script(Silence(), Silence())
    with app.leave_open("One", None), app.leave_open("Two", "c"):
        until(lambda: len(upstream.chats) == 2)
        refused = app.complete("Three")
        refusal(refused, 429, "server_busy")
        assert refused.headers["retry-after"] == "1" and app.request("GET", "/readyz").ok
    until(lambda: app.complete("Four").ok)
