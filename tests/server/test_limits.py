"""Daily limits hold, however the calls come."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import samples
from fakes import Answer, Compatible, Silence, Usage
from server.running import refusal, until, with_file

CALL = Usage(prompt=300, completion=100)
LIMITS = {"daily_tokens": 1000}
PRICES = {"prices": {"input": 1, "output": 1}}


def spent(app):
    return sum(row["total_tokens"] for row in app.get("/api/usage")["data"])


@pytest.mark.parametrize("conversation", [None, "c", "c{}"], ids=["relayed", "queued", "apart"])
def test_turns_sent_together_pass_the_limit_by_one_at_most(upstream, serve, conversation):
    upstream.defaults["chat"] = Answer("Fine.", usage=CALL)
    app = serve(limits=LIMITS)

    def status(number):
        return app.complete(
            f"Turn {number}", conversation and conversation.format(number)
        ).status_code

    with ThreadPoolExecutor(30) as pool:
        assert sorted(pool.map(status, range(30))) == [200] * 3 + [429] * 27
    assert (len(upstream.chats), spent(app)) == (3, 1200)


def test_two_servers_share_a_limit(upstream, serve):
    upstream.defaults["chat"] = Answer("Fine.", usage=CALL)
    one, two = serve(limits=LIMITS), serve()
    two.key = one.key
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda app: app.complete("Hi"), [one, two] * 10))
    assert sum(answer.ok for answer in answers) == len(upstream.chats) == 3


def test_values_that_fail_their_schema_count(upstream, serve):
    upstream.defaults["chat"] = Answer("No JSON", usage=CALL)
    app = serve(limits=LIMITS)
    answers = [app.complete("Hi", response_format={"type": "json_object"}) for _ in range(5)]
    assert [answer.status_code for answer in answers] == [422, 429, 429, 429, 429]
    assert len(upstream.chats) == 3


@pytest.mark.parametrize("streams", [False, True])
def test_answers_that_break_off_count(upstream, serve, streams):
    upstream.defaults["chat"] = Answer("Many words. " * 500, breaks="drop")
    app = serve(limits=LIMITS)
    app.complete("Hi", stream=streams)
    refusal(app.complete("Hi", stream=streams), 429, "daily_limit_exceeded")


def test_a_client_that_leaves_early_counts(upstream, serve):
    upstream.script(Silence())
    app = serve(limits=LIMITS)
    with app.leave_open("Many words. " * 500, None):
        until(lambda: upstream.chats)
    refusal(app.complete("Hi"), 429, "daily_limit_exceeded")
    assert len(upstream.chats) == 1 and until(lambda: spent(app)) > 1000


def test_a_model_with_no_price_is_refused_under_a_cost_limit(upstream, serve, damda):
    app, model = serve(limits={"daily_cost_usd": 5.0}), damda.settings["model"]
    error = refusal(app.complete("Hi"), 403, "model_has_no_price")
    assert f'[models."{model}"]' in error["message"] and not upstream.chats
    assert serve(models={model: PRICES}).complete("Hi").ok


def test_transcription_and_embeddings_count(start, damda, listener, serve):
    chat = start(Compatible)
    damda.use(chat)
    embedder = f"{chat.name}/embedder"
    app = serve(memory={"embedding_model": embedder})
    app.chat(with_file(samples.speech("wav"), "note.wav"), "c")
    app.get("/api/memory/search", q="words")
    tokens = {row["model"]: row["prompt_tokens"] for row in app.get("/api/usage")["data"]}
    assert tokens["deepgram/nova-3"] > 0 and tokens[embedder] > 0


def test_a_schema_of_many_large_patterns_is_refused(app, upstream):
    def ask(count):
        fields = {f"f{n}": {"pattern": f"^{n}\\p{{L}}{{1,100}}$"} for n in range(count)}
        wanted = {"type": "json_schema", "json_schema": {"schema": {"properties": fields}}}
        return app.complete("Hi", response_format=wanted)

    upstream.defaults["chat"] = "{}"
    assert "too large" in refusal(ask(400), 400)["message"]
    assert ask(4).ok
