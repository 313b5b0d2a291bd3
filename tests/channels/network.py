"""What the shared suite needs of every network."""

import email
import email.policy
import os
import socket
from dataclasses import dataclass, field

import pytest

from server.running import until


@dataclass
class File:
    name: str
    mime: str
    data: bytes = field(repr=False)


@dataclass
class Heard:
    """A message of the bot's, as it reads now."""

    text: str = ""
    file: bytes | None = field(default=None, repr=False)
    markup: str = ""
    thread: str | None = None
    edits: int = 0


class Chat:
    """A network's chat gives `id`, `say(text, by, file, quote, mention, thread)` and `heard()`.

    `say` gives what a later message may quote.
    """

    def wait(self, words):
        """Everything that the bot has said, once it has said these words."""
        until(lambda: any(words in heard.text for heard in self.heard()))
        return self.heard()

    def texts(self):
        return [heard.text for heard in self.heard()]


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def read_form(call):
    """A multipart body's fields; a file's value is its bytes."""
    head = f"Content-Type: {call.headers['content-type']}\r\n\r\n".encode()
    form = {}
    for part in email.message_from_bytes(head + call.raw, policy=email.policy.HTTP).iter_parts():
        value = part.get_payload(decode=True)
        form[part.get_param("name", header="content-disposition")] = (
            value if part.get_filename() else value.decode()
        )
    return form


def units(text):
    return len(text.encode("utf-16-le")) // 2
