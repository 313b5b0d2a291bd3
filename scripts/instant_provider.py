"""A Chat Completions server that answers at once, for bench_server.py. It prints its port.

The model `slow` streams a word every half second, for ten seconds.
"""

import asyncio
import json
import re

SLOW_WORDS = 20
TEXT = "The train to Busan leaves at nine."
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "instant"}
USAGE = {"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 28}
STREAMS = re.compile(rb'"stream":\s*true')


def event(delta: dict[str, str], finish: str | None = None) -> bytes:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    chunk = {**HEAD, "object": "chat.completion.chunk", "choices": choices}
    return b"data: %s\n\n" % json.dumps(chunk | ({"usage": USAGE} if finish else {})).encode()


def head(content_type: bytes, length: int) -> bytes:
    return b"HTTP/1.1 200 OK\r\ncontent-type: %s\r\ncontent-length: %d\r\n\r\n" % (
        content_type,
        length,
    )


def whole(value: object) -> bytes:
    body = json.dumps(value).encode()
    return head(b"application/json", len(body)) + body


CHOICE = {"index": 0, "message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}
COMPLETION = whole({**HEAD, "object": "chat.completion", "choices": [CHOICE], "usage": USAGE})
WORD, END = event({"content": "word "}), event({}, "stop") + b"data: [DONE]\n\n"
EVENTS = event({"role": "assistant", "content": TEXT}) + END
STREAM = head(b"text/event-stream", len(EVENTS)) + EVENTS


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport, self.received, self.wanted = transport, bytearray(), 0

    def data_received(self, data: bytes) -> None:
        self.received += data
        if not self.wanted and (end := self.received.find(b"\r\n\r\n")) >= 0:
            length = re.search(rb"(?i)content-length: (\d+)", self.received[:end])
            self.wanted = end + 4 + (int(length[1]) if length else 0)
        if not self.wanted or len(self.received) < self.wanted:
            return
        request, self.received, self.wanted = self.received, bytearray(), 0
        if request.startswith(b"GET"):
            self.transport.write(whole({"data": []}))
        elif b'"model":"slow"' in request:
            self.transport.write(head(b"text/event-stream", SLOW_WORDS * len(WORD) + len(END)))
            self.trickle(SLOW_WORDS)
        else:
            self.transport.write(STREAM if STREAMS.search(request) else COMPLETION)

    def trickle(self, words: int) -> None:
        self.transport.write(WORD if words else END)
        if words:
            asyncio.get_running_loop().call_later(0.5, self.trickle, words - 1)


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(
        Connection, "127.0.0.1", 0, backlog=4096
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
