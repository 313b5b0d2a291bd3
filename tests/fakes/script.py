"""What a test can tell a fake to do next."""

from dataclasses import dataclass, field


@dataclass
class Usage:
    """`prompt` includes `cached` and `written`; `completion` includes `reasoning`."""

    prompt: int = 120
    completion: int = 9
    cached: int = 0
    written: int = 0
    reasoning: int = 0

    @property
    def uncached(self):
        return self.prompt - self.cached - self.written


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: dict


@dataclass
class Answer:
    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    # What OpenAI's models say before the answer or a tool call, in a message of that phase.
    commentary: str = ""
    # The addresses that it cites.
    sources: list[str] = field(default_factory=list)
    # A picture or a sound, for the routes and models that make them.
    file: bytes | None = None
    usage: Usage = field(default_factory=Usage)
    # "stop", "length", or "refused" by the content policy.
    finish: str = "stop"
    # After the content, a stream may "end" cleanly without its last event, "drop" its
    # connection, send an "error", or "stall".
    breaks: str | None = None

    @property
    def stop(self):
        return "tools" if self.tool_calls and self.finish == "stop" else self.finish


@dataclass
class Failure(Exception):
    """`kind` is invalid, key, missing, too_large, overflow, rate, quota or overloaded."""

    kind: str
    message: str = "scripted failure"
    retry_after: float | None = None


class Silence:
    """The request is read, and never answered."""


def require(condition, message, kind="invalid"):
    if not condition:
        raise Failure(kind, message)


def pieces(text, size=5):
    return [text[at : at + size] for at in range(0, len(text), size)]
