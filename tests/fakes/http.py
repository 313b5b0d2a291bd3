"""The loopback server under every fake."""

import itertools
import json
import select
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .calls import Call


@dataclass
class Response:
    # Anything but bytes is sent as a stream, one chunk an item.
    body: bytes | Iterable[bytes]
    content_type: str = "application/json"
    status: int = 200
    headers: dict = field(default_factory=dict)
    # "drop" or "stall" in place of a stream's clean end.
    breaks: str | None = None


def encode(value):
    return json.dumps(value, ensure_ascii=False).encode()


def as_json(value, status=200, headers=None):
    return Response(encode(value), status=status, headers=headers or {})


def sse(value, name=None, newline=b"\n"):
    head = b"event: " + name.encode() + newline if name else b""
    return head + b"data: " + encode(value) + newline * 2


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond):
        """`respond` takes a `Call`, and gives a `Response`, or `None` to stay silent."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.closing = respond, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # A client may leave at any time.

    def read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_POST(self):
        call = Call(self.command, self.path, self.headers, self.read_body())
        reply = self.server.respond(call)
        if reply is not None:
            self.send(reply)
        if reply is None or reply.breaks == "stall":
            while not (self.server.closing.is_set() or call.was_left.is_set()):
                if select.select([self.connection], [], [], 0.05)[0]:
                    call.was_left.set()
        self.close_connection |= reply is None or reply.breaks is not None

    do_GET = do_PUT = do_PATCH = do_POST

    def send(self, reply):
        self.send_response(reply.status)
        for name, value in {"content-type": reply.content_type, **reply.headers}.items():
            self.send_header(name, value)
        if isinstance(reply.body, bytes):
            self.send_header("content-length", len(reply.body))
            self.end_headers()
            self.wfile.write(reply.body)
            return
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in itertools.chain(reply.body, [] if reply.breaks else [b""]):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
