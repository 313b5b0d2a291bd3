"""What the shared suite needs of every network."""

import email
import email.policy
import re
import socket
import sqlite3
from contextlib import closing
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


class Network:
    """A network gives `name`, `token`, `table()`, `id_of(name)`, `direct(name)` and `group(*names)`."""

    # The setting that holds `token`.
    secret = "token"
    bold = r"<b>bold</b>|\*\*bold\*\*"
    has_threads = True
    keeps_messages_while_down = True
    # What else the configuration needs.
    settings = {}

    def name_of(self, name):
        """What the model is told that a person is called."""
        return name

    def lift_limits(self):
        """Lets the bot send as fast as it can, where the network is real and would slow it."""

    def attach(self, server):
        """Is told of a server that has started, and returns once that would get a message."""

        def has_place():
            with closing(sqlite3.connect(server.damda.home / "damda.db")) as database:
                return database.execute("SELECT 1 FROM places").fetchone()

        until(has_place)


class Chat:
    """A network's chat gives `id`, `say(text, by, file, quote, mention, thread)` and `heard()`.

    `say` gives what a later message may quote, and what `edit(message, text, mention)` takes. Where
    answers are streamed, `last_answer()` gives the same for the bot's last message.
    """

    def wait(self, words):
        """Everything that the bot has said, once it has said these words."""
        until(lambda: any(words in heard.text for heard in self.heard()))
        return self.heard()

    def texts(self):
        return [heard.text for heard in self.heard()]


def on(*names):
    """Runs a test on these networks alone."""
    return pytest.mark.parametrize("network", names, indirect=True)


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def read_form(call):
    """A multipart body's fields; a file's value is its bytes."""
    head = f"Content-Type: {call.headers['content-type']}\r\n\r\n".encode()
    form = {}
    for part in email.message_from_bytes(head + call.raw, policy=email.policy.HTTP).iter_parts():
        value = part.get_payload(decode=True)
        name = part.get_param("name", header="content-disposition")
        # Lark's SDK gives its files no file name.
        form[name] = value if part.get_filename() or name in ("file", "image") else value.decode()
    return form


def readable(markdown):
    """Without escapes, and without the marks that the tests' replies use."""
    pieces = re.split(r"```\w*\n(.*?)\n```", markdown, flags=re.DOTALL)
    pieces[::2] = [
        re.sub(r"\\(.)|[*`]", lambda found: found[1] or "", piece) for piece in pieces[::2]
    ]
    return "".join(pieces)


def units(text):
    return len(text.encode("utf-16-le")) // 2
