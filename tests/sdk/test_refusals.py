"""Each fake refuses what its vendor refuses, and takes the nearest valid request."""

import json

import pytest

import fakes
import samples
from fakes import Answer, Anthropic, Bedrock, Compatible, Gemini, Ollama, OpenAi, ToolCall
from sdk import bodies, clients

ALL = fakes.CHAT_FAKES
PNG, PDF = "image/png", "application/pdf"


def writer(fake):
    return getattr(bodies, type(fake).__name__)()


def accepted(fake, request):
    status, text = bodies.post(fake, *request)
    assert status == 200, text


def refused(fake, request, reason, key=None):
    status, text = bodies.post(fake, *request, key)
    (refusal,) = fake.take_refusals()
    assert reason in refusal.message
    assert 400 <= status < 500 and json.loads(text) == json.loads(fake.error(refusal).body)


def cases(*rows):
    """Each row is (vendors, ...), and becomes a case for each vendor."""
    return [
        pytest.param(vendor, *rest, id=f"{vendor.name}-{rest[-1]}")
        for vendors, *rest in rows
        for vendor in vendors
    ]


def test_a_wrong_key_an_unknown_field_and_an_unknown_model(fake):
    write = writer(fake)
    turns = [("user", [write.text("Hi")])]
    path, body = write.request(fake.seeing, turns)
    accepted(fake, (path, body))
    refused(fake, (path, body), "", key="wrong")
    refused(fake, (path, body | {"colour": 1}), "colour")
    nested = [("user", [write.text("Hi") | {"colour": 1}])]
    refused(fake, write.request(fake.seeing, nested), "colour")
    refused(fake, write.request("absent", turns), "not found")


def test_a_picture_for_a_blind_model_and_a_prompt_over_the_window(fake):
    write = writer(fake)
    shown = [("user", [write.file(PNG, samples.picture()), write.text("Hi")])]
    accepted(fake, write.request(fake.seeing, shown))
    refused(fake, write.request(fake.blind, shown), "does not support image")
    refused(fake, write.request(fake.blind, [("user", [write.text("word " * 200_000)])]), "maximum")


def test_tool_calls_and_results_must_pair(fake):
    write = writer(fake)
    start = [("user", [write.text("Hi")]), ("assistant", [write.call("a")])]
    accepted(fake, write.request(fake.seeing, [*start, ("user", [write.result("a")])]))
    orphan, unanswered = ("user", [write.result("b")]), ("user", [write.text("And?")])
    refused(fake, write.request(fake.seeing, [*start, orphan]), "result without a call")
    refused(fake, write.request(fake.seeing, [*start, unanswered]), "call without a result")


@pytest.mark.parametrize(
    ("vendor", "files", "reason"),
    cases(
        ([Anthropic, Bedrock], lambda: [("image/bmp", samples.picture("BMP"))], ""),
        ([OpenAi, Gemini, Ollama], lambda: [("image/bmp", samples.picture("BMP"))], "format bmp"),
        ([Ollama, Compatible], lambda: [("image/webp", samples.picture("WEBP"))], "format webp"),
        ([Gemini], lambda: [("image/gif", samples.picture("GIF"))], "format gif"),
        ([Ollama, Compatible], lambda: [(PDF, samples.blank_pdf())], "format pdf"),
        (
            [v for v in ALL if v is not Ollama],
            lambda: [("image/jpeg", samples.picture())],
            "data is image/png",
        ),
        (ALL, lambda: [(PNG, samples.noise(40)[:900])], "Could not process image"),
        ([Anthropic], lambda: [(PNG, samples.noise(1600))], "exceeds 10 MB"),
        ([Anthropic], lambda: [(PNG, samples.noise(1500))] * 4, "Request too large"),
        ([Bedrock], lambda: [(PNG, samples.noise(1130))], "exceeds 3.75 MB"),
        ([Bedrock], lambda: [(PNG, samples.noise(1100))] * 5, "Request too large"),
        ([Anthropic, Bedrock], lambda: [(PNG, samples.picture(size=(8001, 8)))], "8000 pixels"),
        ([Anthropic], lambda: [(PNG, samples.picture(size=(2001, 8)))] * 21, "2000 pixels"),
        ([OpenAi], lambda: [(PNG, samples.picture(size=(960_032, 1)))], "30000 patches"),
        ([Anthropic], lambda: [(PNG, samples.picture())] * 101, "maximum is 100"),
        ([Bedrock], lambda: [(PNG, samples.picture())] * 21, "maximum is 20"),
        ([Bedrock], lambda: [(PDF, samples.blank_pdf())] * 6, "more than 5 documents"),
        ([Anthropic], lambda: [(PDF, samples.blank_pdf(101))], "100 PDF pages"),
        ([Gemini], lambda: [(PDF, samples.blank_pdf(1001))], "PDF is too large"),
    ),
)
def test_files_outside_the_limits(start, vendor, files, reason):
    fake = start(vendor)
    write = writer(fake)
    parts = [write.file(*file) for file in files()]
    refused(fake, write.request(fake.seeing, [("user", [*parts, write.text("Hi")])]), reason)


@pytest.mark.parametrize(
    ("vendor", "turns", "reason"),
    cases(
        ([Anthropic, Bedrock], "assistant:Hi user:Hi", "first message"),
        ([Anthropic, Bedrock], "user:Hi assistant:Hi", "end with a user"),
        ([Gemini], "user:Hi assistant:Hi", "last turn"),
        ([Bedrock, Compatible], "user:Hi user:Hi", "alternate"),
        ([Compatible], "user:Hi system:Hi", "at the beginning"),
        ([Gemini], "system:Hi user:Hi", "valid role"),
        ([OpenAi], "user:Hi assistant:Hi user:Hi", "'input_text'"),
        ([Anthropic, Bedrock], "user:\t", "non-whitespace"),
        ([Gemini], "user:", "initialized field"),
    ),
)
def test_role_order_and_empty_text(start, vendor, turns, reason):
    fake = start(vendor)
    write, pairs = writer(fake), [turn.split(":") for turn in turns.split(" ")]
    refused(fake, write.request(fake.seeing, [(r, [write.text(t)]) for r, t in pairs]), reason)


def closed(field, **changes):
    fields = {"properties": {"a": field}, "required": ["a"], "additionalProperties": False}
    return {"type": "object", **fields, **changes}


@pytest.mark.parametrize(
    ("vendor", "schema", "reason"),
    cases(
        ([Anthropic, Bedrock], closed({"type": "number", "minimum": 0}), "minimum"),
        ([Anthropic, Bedrock], closed({"$ref": "#"}), "recursive"),
        ([Anthropic, Bedrock, OpenAi], closed({"oneOf": [{"type": "null"}]}), "oneOf"),
        ([Anthropic, Bedrock, OpenAi], closed({"type": "object"}), "additionalProperties"),
        ([Anthropic, Bedrock, OpenAi, Gemini], closed({"type": "string", "maxLength": 9}), "maxL"),
        ([OpenAi], closed({"type": "string"}, required=[]), "every property"),
        ([OpenAi], {"type": "array", "items": {"type": "string"}}, "root"),
        ([Gemini], closed({"const": 1}), "const"),
        ([Ollama, Compatible], closed({"type": "string", "pattern": "a+"}), "Pattern"),
    ),
)
def test_schema_keywords(start, vendor, schema, reason):
    fake = start(vendor)
    write = writer(fake)
    turns = [("user", [write.text("Hi")])]
    accepted(fake, write.request(fake.seeing, turns, closed({"type": "string"})))
    refused(fake, write.request(fake.seeing, turns, schema), reason)


def drop_thinking(replay):
    del replay[0]["content"][0]


@pytest.mark.parametrize(
    ("vendor", "spoil", "reason"),
    cases(
        ([Anthropic, Bedrock], drop_thinking, "Expected `thinking`"),
        (
            [Anthropic],
            lambda r: r[0]["content"][0].update(thinking="Other."),
            "Invalid `signature`",
        ),
        (
            [Bedrock],
            lambda r: r[0]["content"][0]["reasoningContent"]["reasoningText"].pop("signature"),
            "Invalid `signature`",
        ),
        ([Anthropic], lambda r: r.insert(0, {"role": "user", "content": "Edit"}), "`signature` in"),
        ([OpenAi], lambda r: r.pop(0), "required 'reasoning' item"),
        ([OpenAi], lambda r: r[0].pop("encrypted_content"), "not persisted"),
        ([OpenAi], lambda r: r[0].update(encrypted_content="x"), "could not be verified"),
        ([Gemini], lambda r: setattr(r[0]["parts"][-1], "thought_signature", None), "missing a"),
        ([Gemini], lambda r: setattr(r[0]["parts"][-1], "thought_signature", b"x"), "Corrupted"),
    ),
)
def test_reasoning_must_come_back_as_it_was_given(start, vendor, spoil, reason):
    fake = start(vendor)
    fake.script(Answer(reasoning="Hm.", tool_calls=[ToolCall("call_1", "weather", {})]))
    replay = clients.ask(fake).replay
    spoil(replay)
    with pytest.raises(Exception, match=reason):
        clients.ask(fake, replay=replay)
    assert len(fake.take_refusals()) == 1


def test_openai_media_routes(start):
    fake = start(OpenAi)
    image = {"model": "gpt-image-2.6-flare", "prompt": "A cat", "response_format": "b64_json"}
    refused(fake, ("/images/generations", image), "response_format")
    speech = {"model": "gpt-4o-mini-tts", "voice": "ash", "input": "a" * 4097}
    refused(fake, ("/audio/speech", speech), "4096")
    refused(fake, ("/embeddings", {"model": "text-embedding-3-small", "input": [""]}), "non-empty")
    text_alone = bodies.Compatible().request(
        fake.hearing, [("user", [{"type": "text", "text": "Hi"}])]
    )
    refused(fake, text_alone, "contain audio")
    create = clients.openai_client(fake).audio.transcriptions.create
    for name, fields, reason in [
        ("a.mp3", {}, "not audio/mp3"),
        ("a.wav", {"language": "en"}, "language"),
    ]:
        with pytest.raises(Exception, match=reason):
            create(model="gpt-transcribe", file=(name, samples.speech("wav")), **fields)
    assert len(fake.take_refusals()) == 2


def test_ollama_drops_old_messages_unless_told_not_to(start):
    fake, write = start(Ollama), bodies.Ollama()
    turns = [(role, [write.text("word " * 2000)]) for role in ("user", "assistant", "user")]
    path, body = write.request(fake.blind, turns)
    accepted(fake, (path, body | {"truncate": True}))
    accepted(fake, (path, body | {"options": {"num_ctx": 16_000}}))
    assert [len(call.turns) for call in fake.chats] == [1, 3]
