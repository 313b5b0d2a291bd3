"""Damda's own routes."""

import base64
import json
import time

import pytest
import requests

import samples
from fakes import Failure
from server.running import events, refusal, until

TURN = "/api/conversations/trip/messages"


@pytest.fixture
def trip(app):
    created = app.post("/api/conversations", {"name": "trip"})
    assert created.status_code == 201
    return created.json()


def pages(app, path, **query):
    found, after = [], None
    while True:
        page = app.get(path, after=after, **query)
        found.append(page["data"])
        if not (after := page["next"]):
            return found


def upload(app, name, data, mime):
    assert app.post(TURN, data={"text": "Look"}, files={"file": (name, data, mime)}).ok
    return app.messages("trip")[-2]["media"][0]


def test_a_conversation_is_created_renamed_and_erased(app, trip, damda):
    assert app.get(f"/api/conversations/{trip['id']}") == app.get("/api/conversations/trip") == trip
    refusal(app.post("/api/conversations", {"name": "trip"}), 409, "name_taken")
    other = app.post("/api/conversations").json()
    refusal(app.request("PATCH", f"/api/conversations/{other['id']}", json={"name": "trip"}), 409)
    link = upload(app, "code.txt", b"The code is QX7-4419.", "text/plain")["url"]
    until(lambda: app.get("/api/memory/search", q="QX7-4419")["data"])

    renamed = app.request(
        "PATCH", "/api/conversations/trip", json={"name": "a/b 여행", "title": "Seoul"}
    ).json()
    assert (renamed["id"], renamed["title"], renamed["messages"]) == (trip["id"], "Seoul", 2)
    assert app.request("DELETE", "/api/conversations/a%2Fb 여행").status_code == 204
    refusal(app.request("GET", f"/api/conversations/{trip['id']}"), 404)
    refusal(app.post(TURN, {"text": "Hello?"}), 404)
    refusal(requests.get(link, timeout=60), 404)
    assert not [
        path for path in damda.home.rglob("*") if path.is_file() and b"QX7" in path.read_bytes()
    ]


def test_lists_come_in_pages(app, trip):
    for number in range(4):
        app.post("/api/conversations", {"name": f"c{number}"})
        app.post(TURN, {"text": f"q{number}"})
    names = [[row["name"] for row in page] for page in pages(app, "/api/conversations", limit=2)]
    assert names == [["trip", "c3"], ["c2", "c1"], ["c0"]]
    for order, expected in {
        "asc": [[1, 2, 3, 4], [5, 6, 7, 8]],
        "desc": [[8, 7, 6, 5], [4, 3, 2, 1]],
    }.items():
        assert [
            [row["seq"] for row in page] for page in pages(app, TURN, limit=4, order=order)
        ] == expected
    for query in (
        {"limit": 0},
        {"limit": "many"},
        {"order": "up"},
        {"status": "lost"},
        {"after": "x"},
    ):
        refusal(app.request("GET", TURN, params=query), 400)


def test_a_turn_is_taken_as_a_form_or_as_json(app, trip, upstream):
    schema = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
    upstream.defaults["chat"] = '{"total": 2}'
    files = [("file", ("big.png", samples.noise(700))), ("file", ("메모.txt", b"paid"))]
    form = {"text": "Total?", "schema": "\ufeff" + json.dumps(schema), "model": "small-vl"}
    answer, again = (
        app.post(TURN, data=form, files=files, headers={"Idempotency-Key": "k"}).json()
        for _ in range(2)
    )
    assert answer == again and len(upstream.chats) == 1
    assert (answer["conversation"], answer["text"], answer["usage"]["total_tokens"]) == (
        "trip",
        '{"total":2}',
        129,
    )
    assert [file["name"] for file in answer["report"]["attachments"]] == ["big.png", "메모.txt"]
    for message in app.messages("trip"):
        assert app.get(f"{TURN}/{message['id']}/report") == answer["report"]

    attached = [{"name": "a.txt", "base64": base64.b64encode(b"zebra").decode()}]
    assert (
        app.post(TURN, {"attachments": attached, "schema": schema}).json()["text"] == '{"total":2}'
    )
    assert "zebra" in upstream.chats[-1].text
    assert "txet" in refusal(app.post(TURN, {"txet": "Hi"}), 400)["message"]
    assert (
        refusal(app.post(TURN, files={"photo": ("a.png", samples.picture())}), 400)["param"]
        == "photo"
    )


def test_a_streamed_turn_ends_with_done_or_error(app, trip, upstream):
    upstream.script("Rather fine.", Failure("invalid"))
    *deltas, (name, answer) = events(app.post(TURN, {"text": "Hi"}, params={"stream": "true"}))
    assert {name for name, _ in deltas} == {"delta"} and len(deltas) > 1
    assert (
        name == "done"
        and "".join(delta["text"] for _, delta in deltas) == answer["text"] == "Rather fine."
    )
    ((name, failure),) = events(app.post(TURN, {"text": "Hi", "stream": True}))
    assert (name, failure["error"]["code"]) == ("error", "provider_refused")


def test_a_link_gives_the_original_and_its_ranges_without_a_key(app, trip):
    picture = samples.noise(64)
    url = upload(app, "cat.png", picture, "text/html")["url"]
    app.server.restart()
    whole = requests.get(url, timeout=60)
    assert (whole.content, whole.headers["content-type"]) == (picture, "image/png")
    part = requests.get(url, headers={"Range": "bytes=10-19"}, timeout=60)
    assert (part.status_code, part.content) == (206, picture[10:20])
    refusal(requests.get(url, headers={"Range": "bytes=99999-"}, timeout=60), 416)

    path, token = url.split("?token=")
    owner, issued, expiry, signature = token.split(".")
    other = upload(app, "b.txt", b"other", "text/plain")["url"].split("?")[0]
    extended = f"{owner}.{issued}.{int(expiry) + 1}.{signature}"
    for forged in (f"{path}?token={extended}", f"{other}?token={token}"):
        refusal(requests.get(forged, timeout=60), 403, "invalid_link")
    refusal(requests.get(path, timeout=60), 401)
    assert app.request("GET", path.removeprefix(app.server.url)).content == picture


def test_a_link_expires(upstream, serve):
    app = serve(server={"link_lifetime_secs": 1, "public_url": "https://example.org/damda/"})
    app.post("/api/conversations", {"name": "trip"})
    url = upload(app, "a.txt", b"words", "text/plain")["url"]
    assert url.startswith("https://example.org/damda/api/media/")
    time.sleep(2.1)
    refusal(requests.get(url.replace("https://example.org/damda", app.server.url), timeout=60), 403)


def test_an_upload_is_never_a_live_page(app, trip):
    script = b"<script>alert(1)</script>"
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">%s</svg>' % script
    for name, data, mime in [
        ("a.svg", svg, "image/svg+xml"),
        ("a;b.html", b"<html>" + script, "text/html"),
    ]:
        served = requests.get(upload(app, name, data, mime)["url"], timeout=60)
        assert served.content == data and served.headers["x-content-type-options"] == "nosniff"
        assert served.headers["content-type"] in ("application/octet-stream", "text/plain")
        assert (
            served.headers["content-disposition"]
            == f"attachment; filename*=UTF-8''{name.replace(';', '%3B')}"
        )
        assert "sandbox" in served.headers["content-security-policy"]
