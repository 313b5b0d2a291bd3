"""Strict stand-ins for the hosted providers, written from the vendors' SDKs.

    fake.script(Answer(reasoning="Hm.", tool_calls=[ToolCall("call_1", "weather", {})]), "Sunny.")
    ...
    assert fake.chats[-1].parts("tool_result")

Each request becomes a `Call` that reads the same for every vendor. A request that the vendor
would refuse is refused in the vendor's error shape, and noted in `fake.refusals`.
"""

from .anthropic import Anthropic
from .bedrock import Bedrock
from .calls import Call, Part, Turn
from .compatible import Compatible
from .deepgram import Deepgram
from .fake import Fake, Model
from .gemini import Gemini
from .ollama import Ollama
from .openai import OpenAi
from .script import Answer, Failure, Silence, ToolCall, Usage

CHAT_FAKES = [Anthropic, OpenAi, Gemini, Ollama, Bedrock, Compatible]

__all__ = [
    "CHAT_FAKES",
    "Answer",
    "Anthropic",
    "Bedrock",
    "Call",
    "Compatible",
    "Deepgram",
    "Failure",
    "Fake",
    "Gemini",
    "Model",
    "Ollama",
    "OpenAi",
    "Part",
    "Silence",
    "ToolCall",
    "Turn",
    "Usage",
]
