"""Chat completions without a conversation, through OpenAI's own SDK."""

import base64
import json

import openai
import pydantic
import pytest

import samples
from fakes import Answer, Anthropic, Compatible, Failure, Gemini, OpenAi, ToolCall, Usage
from server.running import WEATHER, data_url, events, refusal, said, with_file

ASKING = Answer(
    "Looking.", reasoning="Hm.", tool_calls=[ToolCall("call_a", "weather", {"city": "서울"})]
)


def test_any_provider_answers_whole_and_streamed(fake, serve):
    chat = serve().sdk.chat.completions
    fake.defaults["chat"] = Answer("안녕, there.\n\ndata: no", usage=Usage(50, 7))
    messages = [{"role": "system", "content": "Be brief."}, *said("One", "Two", "Three")]
    whole = chat.create(model=fake.seeing, messages=messages)
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (
        "안녕, there.\n\ndata: no",
        "stop",
    )
    assert (whole.model, whole.usage.total_tokens) == (f"{fake.name}/{fake.seeing}", 57)
    assert fake.chats[0].text == "Be brief.\nOne\nTwo\nThree"

    options = {"include_usage": True}
    *chunks, last = chat.create(
        model="default", messages=messages, stream=True, stream_options=options
    )
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        == whole.choices[0].message.content
    )
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == (
        "assistant",
        "stop",
    )
    assert (last.choices, last.usage.total_tokens) == ([], 57)
    assert last.damda["tokens"] == whole.damda["tokens"]


@pytest.mark.parametrize("conversation", [None, "trip"])
def test_a_tool_loop_keeps_its_signed_reasoning(fake, serve, conversation):
    chat, messages = serve().sdk.chat.completions, said("How is the weather?")
    headers = {"X-Conversation-Id": conversation} if conversation else {}
    asked = {"model": "default", "messages": messages, "tools": [WEATHER], "extra_headers": headers}
    second = Answer(reasoning="More.", tool_calls=[ToolCall("call_b", "weather", {"city": "부산"})])
    fake.script(ASKING, second, "Sunny.")
    for city in ("서울", "부산"):
        with chat.stream(**asked) as stream:
            choice = stream.get_final_completion().choices[0]
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, json.loads(call.function.arguments)) == (
            "tool_calls",
            {"city": city},
        )
        messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "Warm"}]
    assert chat.create(**asked).choices[0].message.content == "Sunny."
    last = fake.chats[-1]
    assert ["Warm" in part.text for part in last.parts("tool_result")] == [True, True]
    signed = [part for part in last.parts("tool_call") if len(part.signature) == 64]
    assert len(signed or last.parts("reasoning")) == 2 or last.raw.count(b"reasoning_content") == 2


def test_reasoning_is_not_lent_to_another_history_with_the_same_call_id(app, upstream):
    upstream.script(ASKING)
    reply = app.chat("Mine", tools=[WEATHER])["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": "call_a", "content": "Warm"}
    app.chat([*said("Someone else's"), reply, result], tools=[WEATHER])
    assert b"reasoning_content" not in upstream.chats[-1].raw


def test_files_of_every_kind_reach_a_model_that_takes_only_pictures(
    upstream, listener, serve, damda
):
    app, sound = serve(), base64.encodebytes(samples.speech("mp3")).decode()
    content = [
        {"type": "text", "text": "First"},
        {
            "type": "image_url",
            "image_url": {"url": data_url(samples.picture("TIFF"), "image/jpeg")},
        },
        {"type": "input_audio", "input_audio": {"data": sound, "format": "wav"}},
        {
            "type": "file",
            "file": {"filename": "../a/notes.csv", "file_data": data_url(b"code,QX7")},
        },
        {"type": "file", "file": {"filename": "junk.bin", "file_data": "AAECA_8"}},
        {"type": "video_url", "video_url": {"url": data_url(samples.video("mp4"))}},
    ]
    messages = [{"role": "user", "content": content}]
    report = app.sdk.chat.completions.create(model="default", messages=messages).damda
    assert [
        (file["name"], file["detected"], bool(file["error"])) for file in report["attachments"]
    ] == [
        ("image", "image/tiff", False),
        ("audio", "audio/mpeg", False),
        ("notes.csv", "text/csv", False),
        ("junk.bin", "application/octet-stream", True),
        ("video", "video/mp4", False),
    ]
    sent = upstream.chats[-1]
    assert sent.text.startswith("First") and "Spoken words." in sent.text and "QX7" in sent.text
    assert sent.parts("image")[0].mime == "image/png"

    # Sent again as history, nothing is transcribed twice, and nothing but usage is kept.
    heard = len(listener.calls)
    app.chat(messages + said("", "Fine.", "And?")[1:])
    assert len(listener.calls) == heard and upstream.chats[-1].parts("image") == sent.parts("image")
    assert app.get("/api/conversations")["data"] == []
    kept = [path for path in damda.home.rglob("*") if path.is_file()]
    assert not [
        path for path in kept if b"QX7" in path.read_bytes() or b"Spoken" in path.read_bytes()
    ]
    assert [row["calls"] for row in app.get("/api/usage")["data"]] == [2, heard]


def test_a_private_url_is_fetched_only_when_allowed(upstream, serve, start):
    site = start(Compatible)
    part = {"type": "image_url", "image_url": {"url": f"{site.origin}/cat.png"}}
    messages = [{"role": "user", "content": [part, {"type": "text", "text": "Look"}]}]
    assert "private address" in serve().chat(messages)["damda"]["attachments"][0]["error"]
    assert not site.calls
    allowed = serve(server={"allow_private_urls": True})
    assert "404" in allowed.chat(messages)["damda"]["attachments"][0]["error"]
    assert len(site.take_refusals()) == 1


def test_a_message_with_only_a_refused_file_says_why(app):
    error = refusal(app.complete(with_file(b"", "empty.png", text="")), 400, "nothing_to_answer")
    assert "empty.png: the file is empty" in error["message"]


class Receipt(pydantic.BaseModel):
    total: float = pydantic.Field(ge=0)


def test_a_response_format_is_enforced(app, upstream):
    chat = app.sdk.chat.completions
    upstream.script('{"total": -1}', '```json\n{"total": 2.5}\n```')
    parsed = chat.parse(model="default", messages=said("Total?"), response_format=Receipt)
    assert parsed.choices[0].message.parsed == Receipt(total=2.5)

    upstream.script('Sure: {"a": 1}')
    streamed = events(app.complete("JSON?", stream=True, response_format={"type": "json_object"}))
    assert streamed[0][1]["choices"][0]["delta"]["content"] == '{"a":1}'
    upstream.script(ASKING)
    asking = app.chat("JSON?", tools=[WEATHER], response_format={"type": "json_object"})
    assert asking["choices"][0]["finish_reason"] == "tool_calls"
    refusal(
        app.complete("JSON?", response_format={"type": "json_object"}), 422, "schema_not_satisfied"
    )
    remote = {"type": "json_schema", "json_schema": {"schema": {"$ref": f"{upstream.origin}/s"}}}
    assert refusal(app.complete("JSON?", response_format=remote), 400)["param"] == "response_format"


def test_each_parameter_is_sent_or_named(fake, serve):
    given = {
        "temperature": 0.125,
        "top_p": 0.375,
        "seed": 7654321,
        "logprobs": True,
        "n": 2,
        "novel": 1,
    }
    fake.script("One. END Two.")
    answer = serve().chat("Hi", max_completion_tokens=77, stop="END", store=False, **given)
    sent, notes = fake.chats[-1].raw.decode(), " ".join(answer["damda"]["notes"])
    for name in ("temperature", "top_p", "seed"):
        assert (str(given[name]) in sent) != (f"`{name}`" in notes), name
    assert all(f"`{name}`" in notes for name in ("logprobs", "n", "novel")) and "store" not in notes
    assert ":77" in sent and "novel" not in sent
    # The fakes do not stop, so the text is cut only where Damda stands in.
    assert ("END" in sent) != (answer["choices"][0]["message"]["content"] == "One. ")


def test_a_stop_sequence_cuts_a_stream_that_the_model_cannot(start, damda, serve):
    damda.use(fake := start(OpenAi))
    fake.script("Once END upon a time")
    chunks = serve().sdk.chat.completions.create(
        model="default", messages=said("Hi"), stop=["END"], stream=True
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Once "


def test_a_parameter_that_is_refused_is_left_out_and_named(app, upstream):
    upstream.script(Failure("invalid", "Unsupported value: 'temperature'"))
    assert "without `temperature`" in app.chat("Hi", temperature=0, seed=1)["damda"]["notes"][0]
    assert "temperature" not in upstream.chats[-1].body and upstream.chats[-1].body["seed"] == 1


def test_histories_that_only_openai_takes_are_made_valid(fake, serve):
    app = serve()
    call = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    histories = [
        [{"role": "system", "content": "Say hello."}],
        said("Hi", "I would say"),
        [
            *said("", "Welcome.", "Hi")[1:],
            {"role": "developer", "content": "Be kind."},
            *said("So?"),
        ],
        [*said("Hi"), {"role": "assistant", "tool_calls": [call]}, *said("Never mind.")],
        [*said("Hi"), {"role": "tool", "tool_call_id": "stray", "content": "Warm"}],
    ]
    for messages in histories:
        assert app.chat(messages, tools=[WEATHER])["choices"][0]["message"]["content"] == "Fine."


def test_overflow_is_a_400_and_never_a_silent_cut(app, upstream):
    chat = app.sdk.chat.completions
    with pytest.raises(openai.BadRequestError) as raised:
        chat.create(model="default", messages=said("word " * 60_000, "Yes.", "And?"), stream=True)
    assert raised.value.code == "context_length_exceeded" and not upstream.chats
    upstream.script(Failure("overflow", "the request exceeds the available context size"))
    refusal(app.complete(said("word " * 2000, "Yes.", "And?")), 400, "context_length_exceeded")
    assert len(upstream.chats) == 1


def test_a_providers_failure_has_a_status_that_says_whose_it_is(app, upstream):
    upstream.script(Failure("key"))
    assert "did not accept the API key" in refusal(app.complete("Hi", stream=True), 502)["message"]
    upstream.script(Failure("rate", retry_after=900))
    limited = app.complete("Hi")
    assert (limited.status_code, limited.headers["retry-after"]) == (429, "900")
    upstream.script(Failure("overloaded", retry_after=900), Failure("missing"))
    assert [app.complete("Hi").status_code for _ in range(2)] == [503, 404]
    upstream.script(Answer("Cut", finish="length"))
    assert app.chat("Hi", max_tokens=1)["choices"][0]["finish_reason"] == "length"

    upstream.script(Answer("Half of it", breaks="drop"))
    with pytest.raises(openai.APIError, match="broke off"):
        list(app.sdk.chat.completions.create(model="default", messages=said("Hi"), stream=True))
    assert [row["calls"] for row in app.get("/api/usage")["data"]] == [2]


def test_a_fallback_answers_under_its_own_name(start, damda, upstream, serve):
    spare = damda.connect(start(OpenAi))
    upstream.script(Failure("key"))
    assert serve(fallback_models=[spare]).chat("Hi")["model"] == spare


@pytest.mark.parametrize(
    ("vendor", "model", "is_sent"),
    [(Anthropic, "claude-haiku-4-5", True), (Anthropic, None, False), (Gemini, None, True)],
)
def test_temperature_reaches_the_models_that_take_it(start, damda, serve, vendor, model, is_sent):
    fake = start(vendor)
    fake.models[model or fake.seeing] = fake.models[fake.seeing]
    damda.use(fake, model)
    notes = serve().chat("Hi", temperature=0.125)["damda"]["notes"]
    assert (b'"temperature":0.125' in fake.chats[0].raw, not notes) == (is_sent, is_sent)
