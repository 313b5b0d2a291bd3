"""A request, as it reads whichever vendor it was written for."""

import threading
import time
from dataclasses import dataclass, field
from email.message import Message


@dataclass
class Part:
    # text, image, audio, video, pdf, tool_call, tool_result or reasoning
    kind: str
    text: str = ""
    mime: str = ""
    data: bytes = field(default=b"", repr=False)
    id: str = ""
    name: str = ""
    arguments: dict | None = None
    signature: str = ""
    # Whether a cache breakpoint follows it.
    is_marked: bool = field(default=False, repr=False, compare=False)


@dataclass
class Turn:
    # "user" or "assistant"; tool results are the user's.
    role: str
    parts: list[Part]

    def of(self, kind):
        return [part for part in self.parts if part.kind == kind]

    @property
    def text(self):
        return "\n".join(part.text for part in self.of("text"))


@dataclass
class Call:
    method: str
    target: str
    headers: Message = field(repr=False)
    raw: bytes = field(repr=False)
    time: float = field(default_factory=time.monotonic)
    # chat, transcribe, embed, image, speech or models
    route: str = ""
    model: str = ""
    body: dict = field(default_factory=dict, repr=False)
    system: list[Part] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    # Each tool's parameters, by its name.
    tools: dict = field(default_factory=dict)
    schema: dict | None = None
    streams: bool = False
    language: str | None = None
    # Set when the client closes a connection that was left waiting.
    was_left: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)

    def parts(self, kind=None):
        every = self.system + [part for turn in self.turns for part in turn.parts]
        return [part for part in every if kind in (None, part.kind)]

    @property
    def text(self):
        return "\n".join(part.text for part in self.parts("text"))

    def add(self, role, parts):
        """Neighbouring messages of one role become one turn."""
        if self.turns and self.turns[-1].role == role:
            self.turns[-1].parts.extend(parts)
        else:
            self.turns.append(Turn(role, list(parts)))
