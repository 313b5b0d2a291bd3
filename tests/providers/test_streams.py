"""A stream may be split, or end, at any byte."""

from fakes import Answer, ToolCall

ANSWER = Answer("가😀\r\né", reasoning="Hm", tool_calls=[ToolCall("call_a", "weather", {})])


def test_a_stream_of_single_bytes_reads_the_same(fake, converse):
    fake.defaults["chat"] = ANSWER
    whole = converse(fake, "Hello")
    assert (whole["shown"], whole["calls"]) == (ANSWER.text, [("weather", {})])
    fake.tamper = lambda chunks: [bytes([byte]) for byte in b"".join(chunks)]
    assert converse(fake, "Hello", afresh=True) == whole


def test_a_stream_that_ends_at_any_byte_is_whole_or_a_failure(fake, converse):
    fake.defaults["chat"], sent = ANSWER, []
    fake.tamper = lambda chunks: sent.extend(chunks) or chunks
    whole, stream = converse(fake, "Hello"), b"".join(sent)
    # At most three events follow the content: the reason for stopping, the usage and the end.
    content = len(b"".join(sent[:-3]))
    for length in range(1, len(stream)):
        fake.tamper = lambda _, length=length: [stream[:length]]
        outcome = converse(fake, "Hello", afresh=True)
        if "error" in outcome:
            assert "broke off its answer" in outcome["error"], length
        else:
            assert length > content
            assert (outcome["text"], outcome["calls"]) == (whole["text"], whole["calls"]), length
