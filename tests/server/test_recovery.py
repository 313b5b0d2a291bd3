"""A server names what is wrong around it, and goes on without a restart once that is put right."""

import http.client
import json
import os
import resource
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import samples
from server.running import refusal, until, with_file


def test_a_database_that_cannot_grow_is_not_ready_until_it_can(app, damda):
    app.chat("Before", "c")
    pid, unlimited = app.server.process.pid, resource.RLIM_INFINITY
    resource.prlimit(
        pid, resource.RLIMIT_FSIZE, ((damda.home / "damda.db-wal").stat().st_size, unlimited)
    )
    assert app.complete("During", "c").status_code in (503, 507)
    refusal(app.request("GET", "/readyz"), 503, "not_ready")
    large = with_file(b"word " * 1_000_000, "large.txt")
    assert "disk is full" in refusal(app.complete(large, "c"), 507, "storage_full")["message"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert app.get("/readyz")["status"] == "ok"
    app.chat("After", "c")
    assert app.history("c") == ["Before", "Fine.", "After", "Fine."]


def test_the_folder_for_uploads_is_made_again(app, upstream, damda):
    for sent in (
        with_file(samples.noise(600), "noise.png"),
        with_file(samples.video("mp4"), "a.mp4"),
    ):
        shutil.rmtree(damda.home / "uploads")
        app.chat(sent)
        assert upstream.chats[-1].parts("image")


def test_one_request_on_two_servers_has_one_answer(upstream, serve):
    one, two = serve(), serve()
    two.key = one.key
    upstream.defaults["chat"] = lambda _: f"Answer {len(upstream.chats)}"
    with ThreadPoolExecutor(2) as pool:
        for number in range(10):
            pair = [
                pool.submit(app.chat, "Hi", f"c{number // 2}", f"k{number}") for app in (one, two)
            ]
            texts = {answer.result()["choices"][0]["message"]["content"] for answer in pair}
            assert texts == {f"Answer {number + 1}"}


def test_a_slow_upload_past_the_limit_gets_its_refusal(upstream, serve):
    app, piece, pieces = serve(limits={"max_body_bytes": 1_000_000}), bytes(500_000), 14
    with app.begin("/v1/chat/completions", len(piece) * pieces) as connection:
        for _ in range(pieces):
            connection.sendall(piece)
            time.sleep(0.5)
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert (response.status, json.load(response)["error"]["code"]) == (413, "request_too_large")


def test_downloads_of_one_request_are_bounded_together(upstream, serve):
    picture = samples.noise(600)

    class Pictures(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(picture)

    most = len(picture) * 5 // 2
    limits = {kind: {"max_size_bytes": most} for kind in ("images", "audio", "video", "documents")}
    app = serve(
        server={"allow_private_urls": True}, limits={"max_body_bytes": most}, multimodal=limits
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Pictures) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        part = {
            "type": "image_url",
            "image_url": {"url": f"http://127.0.0.1:{site.server_port}/a.png"},
        }
        for _ in range(2):
            answer = app.chat([{"role": "user", "content": [part] * 3}])
            assert len(upstream.chats[-1].parts("image")) == 2
            assert "with the other downloads in use" in str(answer)
        site.shutdown()


def test_fitted_copies_are_evicted_and_made_again(upstream, serve, damda):
    app = serve(storage={"max_derived_bytes": 1})
    app.chat(with_file(samples.picture("BMP"), "photo.bmp"), "c")
    until(lambda: app.get("/api/usage")["data"][0]["calls"] == 2)
    app.server.stop()
    for file in (damda.home / "derived").rglob("*"):
        os.utime(file, (1, 1))
    app.server.start()
    until(lambda: not any((damda.home / "derived").iterdir()))
    app.chat("And now?", "c")
    assert upstream.chats[-1].parts("image")
