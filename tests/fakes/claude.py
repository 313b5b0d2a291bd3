"""The rules of Claude itself, which hold at Anthropic and on Bedrock."""

from .fake import seal
from .script import require


class Thoughts:
    """A thinking block's signature covers the system text, the tools and all earlier messages."""

    def __init__(self):
        # The prefix behind each tool call that came after thinking.
        self._prefixes = {}

    def sign(self, call, answer):
        prefix = self._prefix(call, len(call.turns))
        if answer.reasoning:
            self._prefixes |= {tool.id: prefix for tool in answer.tool_calls}
        return seal(prefix, answer.reasoning)

    def check(self, call):
        for index, turn in enumerate(call.turns):
            thoughts, prefix = turn.of("reasoning"), self._prefix(call, index)
            for thought in thoughts:
                is_signed = thought.signature == seal(prefix, thought.text)
                require(is_signed, f"messages.{index}: Invalid `signature` in `thinking` block")
                require(turn.parts[0].kind == "reasoning", "a `thinking` block must come first")
            # Thinking may be stripped after an edit, but not from an unchanged tool loop.
            if index == len(call.turns) - 2 and not thoughts:
                is_owed = any(self._prefixes.get(p.id) == prefix for p in turn.of("tool_call"))
                require(not is_owed, f"messages.{index}: Expected `thinking`, but found `tool_use`")

    @staticmethod
    def _prefix(call, turns):
        return seal(call.model, call.system, call.tools, call.turns[:turns])


def check_turns(call):
    require(call.turns and call.turns[0].role == "user", "the first message must be the user's")
    require(call.turns[-1].role == "user", "the conversation must end with a user message")
    for part in call.parts("text"):
        require(part.text.strip(), "text content blocks must contain non-whitespace text")
    for turn in call.turns:
        results = turn.of("tool_result")
        require(turn.parts[: len(results)] == results, "tool results must come first")
        has_files = any(part.data for part in turn.parts)
        require(turn.role == "user" or not has_files, "files are allowed in user turns only")
    ids = [part.id for part in call.parts("tool_call")]
    require(len(ids) == len(set(ids)), "tool call ids must be unique")
    marks = [part for part in call.parts() if part.is_marked]
    require(len(marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
    require(all(part.kind != "reasoning" for part in marks), "thinking cannot be a cache point")
