"""`ask --schema` prints a whole, valid value, or nothing."""

import json

import pytest

import samples
from fakes import Answer, Bedrock, Compatible

RECEIPT = samples.EXAMPLES / "receipt.json"
VALUE = {"storeName": "모퉁이 가게", "date": "2026-03-14", "totalAmount": 23.4}
AWKWARD = {
    "$defs": {"line": {"properties": {"count": {"type": "integer", "minimum": 1}}}},
    "type": "object",
    "properties": {
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}, "minItems": 2},
        "code": {"type": "string", "pattern": "^[A-Z]{3}$"},
        "paid": {"oneOf": [{"const": "cash"}, {"type": "number"}]},
    },
    "required": ["lines"],
}
RECURSIVE = {"properties": {"lines": {"type": "array", "items": {"$ref": "#"}}}}


def extract(damda, schema=RECEIPT, status=0):
    if isinstance(schema, dict):
        schema = samples.save(damda.folder, "schema.json", json.dumps(schema).encode())
    return damda.run("ask", "--schema", schema, "Read it.", status=status)


def test_the_native_mode_is_used_and_only_the_value_printed(damda, fake):
    fake.script(f"<think>{{}}?</think>Here:\n```json\n{json.dumps(VALUE)}\n```")
    assert json.loads(extract(damda).stdout) == VALUE
    assert list(fake.chats[0].schema["properties"]) == list(VALUE)


@pytest.mark.parametrize(("schema", "is_native"), [(AWKWARD, True), (RECURSIVE, False)])
def test_a_provider_gets_only_the_keywords_that_it_takes(damda, fake, schema, is_native):
    value = {"lines": [{"count": 1}, {"count": 2}]}
    fake.script(json.dumps(value))
    assert json.loads(extract(damda, schema).stdout) == value
    assert (fake.chats[0].schema is not None) == is_native


def test_a_wrong_value_is_sent_back_with_its_errors(damda, fake):
    fake.script(json.dumps(VALUE | {"date": "2026-02-30"}), json.dumps(VALUE))
    assert json.loads(extract(damda).stdout) == VALUE
    assert "/date" in fake.chats[1].turns[-1].text
    assert sum(row["calls"] for row in damda.lines("usage", "--json")) == 2


def test_three_bad_answers_print_nothing(damda, fake):
    half = Answer(json.dumps(VALUE), finish="length")
    fake.script("I cannot.", half, json.dumps(VALUE | {"totalAmount": -1}), json.dumps(VALUE))
    done = extract(damda, status=1)
    assert (done.stdout, len(fake.chats)) == ("", 3) and "/totalAmount" in done.stderr


def test_a_model_without_the_native_mode_is_asked_in_words(damda, start):
    fake = start(Bedrock)
    damda.use(fake, fake.blind)
    fake.script(json.dumps(VALUE))
    assert json.loads(extract(damda).stdout) == VALUE
    assert len(fake.take_refusals()) == 1 and "totalAmount" in fake.chats[-1].text


def test_a_reference_fetches_nothing(damda, start):
    fake = start(Compatible)
    damda.use(fake)
    for place in (f"{fake.url}/schema.json", RECEIPT.as_uri(), "receipt.json"):
        assert "reference" in extract(damda, {"$ref": place}, status=2).stderr
    assert not fake.calls


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b"[]", "object"),
        (b'{"type": "text"}', "/type"),
        (b" " * 300_000, "limit"),
    ],
    ids=["empty", "list", "unknown type", "large"],
)
def test_a_bad_schema_is_named(damda, content, cause):
    error = extract(damda, samples.save(damda.folder, "bad.json", content), status=2).stderr
    assert "bad.json" in error and cause in error
