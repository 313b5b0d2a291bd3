"""What the fakes share: routing, the script, and the record of calls."""

import hashlib
import json
import re
import traceback
from collections import defaultdict, deque
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from .http import Response, Server
from .script import Answer, Failure, Silence, require

DESCRIBE = b"Describe this image in detail."
IMAGE_TOKENS = 700


@dataclass
class Model:
    # Any of image, audio, video and pdf, with spaces between.
    takes: str = ""
    context_tokens: int = 200_000
    # The route that it serves.
    job: str = "chat"


class Fake:
    """A vendor gives `routes`, `catalogue`, `check_key`, `error`, and a method for each route."""

    # The provider's name and kind in Damda's configuration.
    name = kind = ""
    base_path = ""
    key = "test-key-4f9a"
    # Chat models: one that takes pictures, and one that takes only text.
    seeing = blind = ""
    # (method, pattern, route, name of the method that answers)
    routes = ()
    catalogue = {}
    max_request_bytes = 512_000_000
    # Whether a pause is asked for with Retry-After, or in the error's body.
    hints_in_header = True

    def __init__(self):
        self.models = dict(self.catalogue)
        self.calls, self.refusals, self.crashes = [], [], []
        # When a route's script has run out; a function of the call will do too.
        self.defaults = {"chat": "Fine.", "transcribe": "Spoken words.", "embed": ""}
        # Changes a stream's list of chunks on its way out.
        self.tamper = lambda chunks: chunks
        self._scripts = defaultdict(deque)
        self._server = Server(self._respond)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + self.base_path

    def close(self):
        self._server.close()

    def table(self):
        """Its `[providers.NAME]` table."""
        return {"kind": self.kind, "base_url": self.url, "api_key": self.key}

    def script(self, *steps, route="chat"):
        """A step is a text, an `Answer`, a `Failure`, `Silence()`, or a function of the call."""
        self._scripts[route].extend(steps)

    def describe_apart(self):
        """A server describes stored pictures whenever it gets to them, so those calls must not be
        among `chats`, nor take a step of their script."""
        self.defaults["describe"] = "A plain picture."

    def on(self, route):
        return [call for call in self.calls if call.route == route]

    @property
    def chats(self):
        return self.on("chat")

    def take_refusals(self):
        """For a test that expects some; any that are left fail the test."""
        taken, self.refusals = self.refusals, []
        return taken

    def _respond(self, call):
        self.calls.append(call)
        try:
            return self._route(call)
        except Scripted as scripted:
            return None if isinstance(scripted.step, Silence) else self._error(scripted.step)
        except Failure as refusal:
            # Clients probe for lists and models that a server may well not have.
            if (call.route, refusal.kind) != ("models", "missing"):
                self.refusals.append(refusal)
            return self._error(refusal)
        except Exception:  # noqa: BLE001 - the test fails with it at its end.
            self.crashes.append(traceback.format_exc())
            return Response(b"the fake crashed", "text/plain", 418)

    def _error(self, failure):
        response = self.error(failure)
        if failure.retry_after is not None and self.hints_in_header:
            response.headers["retry-after"] = f"{failure.retry_after:g}"
        return response

    def _route(self, call):
        path = urlsplit(call.target).path
        for method, pattern, route, handler in self.routes:
            if method == call.method and (found := re.fullmatch(self.base_path + pattern, path)):
                is_apart = route == "chat" and "describe" in self.defaults and DESCRIBE in call.raw
                call.route = "describe" if is_apart else route
                call.model = unquote(found.groupdict().get("model", ""))
                self.check_key(call)
                size = len(call.raw)
                require(size <= self.max_request_bytes, "Request too large", "too_large")
                if method == "POST" and "json" in call.headers.get("content-type", ""):
                    call.body = parse(call.raw)
                    call.model = call.model or call.body.get("model", "")
                return getattr(self, handler)(call)
        raise Failure("missing", f"no route for {call.method} {path}")

    def model(self, call, *jobs):
        found = self.models.get(call.model)
        require(found, f"model '{call.model}' not found", "missing")
        require(not jobs or found.job in jobs, f"{call.model} does not support this operation")
        return found

    def check_prompt(self, call, context_tokens=None):
        """The rules of every vendor: what the model takes, its window, and paired tool calls."""
        model = self.models[call.model]
        for part in call.parts():
            is_taken = not part.data or part.kind in model.takes.split()
            require(is_taken, f"This model does not support {part.kind} input")
        tokens = len(call.text) // 4 + IMAGE_TOKENS * len(call.parts("image"))
        limit = context_tokens or model.context_tokens
        require(tokens <= limit, f"{tokens} tokens > {limit} maximum", "overflow")
        require(call.turns, "at least one message is required")
        waiting = []
        for turn in call.turns:
            answered = [part.id for part in turn.of("tool_result")]
            require(set(answered) <= set(waiting), f"tool result without a call: {answered}")
            require(sorted(answered) == sorted(waiting), f"tool call without a result: {waiting}")
            waiting = [part.id for part in turn.of("tool_call")]
        require(not waiting, f"tool call without a result: {waiting}")

    def next_answer(self, call):
        steps = self._scripts[call.route]
        step = steps.popleft() if steps else self.defaults[call.route]
        step = step(call) if callable(step) else step
        if isinstance(step, Failure | Silence):
            raise Scripted(step)
        return Answer(step) if isinstance(step, str) else step

    def deliver(self, call, answer, whole, stream):
        """`stream` is (content type, the content's events, the closing events, an error event)."""
        if call.streams:
            content_type, events, closing, error = stream
            ending = {None: closing, "error": [error]}.get(answer.breaks, [])
            breaks = answer.breaks if answer.breaks in ("drop", "stall") else None
            return Response(self.tamper(events + ending), content_type, breaks=breaks)
        if answer.breaks == "error":
            return self.error(Failure("overloaded"))
        if answer.breaks:
            half = whole.body[: len(whole.body) // 2]
            return Response([half], breaks=None if answer.breaks == "end" else answer.breaks)
        return whole


class Scripted(Exception):
    def __init__(self, step):
        self.step = step


def parse(raw):
    try:
        return json.loads(raw)
    except ValueError as error:
        raise Failure("invalid", f"not valid JSON: {error}") from error


def seal(*values):
    """A signature that only a fake can have given out."""
    return hashlib.sha256(repr(values).encode()).hexdigest()
