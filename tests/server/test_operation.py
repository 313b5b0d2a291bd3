"""Logs, metrics, stopping and crashing."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import requests
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from fakes import Failure, Silence
from server.running import Caller, refusal, until, with_file


def test_the_log_has_a_line_a_request_and_no_words_or_keys(app, upstream):
    upstream.script("zebra", Failure("invalid", "cannot read 'zebra'"))
    responses = [
        app.complete(with_file(b"zebra", "zebra.txt", "zebra"), "zebra", user="zebra"),
        app.complete("zebra"),
        app.complete("Hi", model="local/zebra"),
        app.complete("Hi", temperature="zebra"),
        app.request("GET", "/api/conversations/zebra/messages?user=zebra"),
        app.request("GET", "/zebra", headers={"X-Request-Id": "from-the-proxy"}),
        Caller(app.server, "zebra").complete("Hi"),
    ]
    ids = [response.headers["x-request-id"] for response in responses]
    until(lambda: ids[-1] in app.server.log)
    lines = [json.loads(line) for line in app.server.log.splitlines() if line.startswith("{")]
    assert [(line["request_id"], line["status"]) for line in lines] == [
        (one, response.status_code) for one, response in zip(ids, responses, strict=True)
    ]
    assert (lines[0]["key"], lines[5]["request_id"]) == ("app1", "from-the-proxy")
    assert "answered 400" in lines[1]["cause"]
    assert not [secret for secret in ("zebra", app.key, upstream.key) if secret in app.server.log]


def test_metrics_count_requests_and_tokens(app):
    app.chat("Hi")
    app.chat("Hi", "c")
    families = text_string_to_metric_families(app.request("GET", "/metrics").text)
    found = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert found["damda_requests_total", "/v1/chat/completions", "200"] == 2
    assert found["damda_prompt_tokens_total", "server/small-vl"] == 240
    assert found["damda_turns_in_flight",] == 0


@pytest.mark.parametrize("streams", [False, True])
def test_sigterm_finishes_running_turns(app, upstream, streams):
    server, release = app.server, Event()
    upstream.script(lambda _: release.wait(60) and "Late")
    with ThreadPoolExecutor() as pool, server.connect():
        running = pool.submit(app.complete, "Hi", "c", stream=streams)
        until(lambda: upstream.chats)
        server.process.terminate()
        until(lambda: "stopping" in server.log)
        with pytest.raises(requests.ConnectionError):
            app.complete("Too late")
        release.set()
        assert "Late" in running.result().text and server.process.wait(10) == 0
    server.start()
    assert app.history("c") == ["Hi", "Late"]


def test_a_turn_that_outlasts_the_shutdown_is_failed_and_its_client_told(upstream, serve):
    app = serve(server={"shutdown_timeout_secs": 0})
    upstream.script(Silence())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(app.complete, "Hi", "c")
        until(lambda: upstream.chats)
        app.server.process.terminate()
        refusal(running.result(), 503, "cancelled")
    assert app.server.process.wait(60) == 0
    app.server.start()
    assert [(kept["text"], kept["interrupted"]) for kept in app.messages("c")] == [("Hi", True)]


def test_after_a_kill_under_load_every_answered_turn_is_there_once(app, upstream):
    upstream.defaults["chat"] = lambda call: "re " + call.text.splitlines()[-1][:20]
    answered = {f"c{number}": [] for number in range(8)}

    def talk(conversation):
        for text in (f"q{number}" for number in itertools.count()):
            try:
                assert (
                    "re " in app.complete(text, conversation, text, stream=conversation < "c4").text
                )
            except requests.RequestException:
                return text
            answered[conversation].append(text)

    with ThreadPoolExecutor(8) as pool:
        cut_off = pool.map(talk, answered)
        until(lambda: min(map(len, answered.values())) > 15)
        app.server.stop()
        cut_off = list(cut_off)
        app.server.start()

        def retry(conversation, text):
            assert app.complete(text, conversation, text, stream=conversation < "c4").ok
            return app.history(conversation)

        histories = list(pool.map(retry, answered, cut_off))
    for asked, last, history in zip(answered.values(), cut_off, histories, strict=True):
        assert history == [said for text in [*asked, last] for said in (text, f"re {text}")]


def test_a_wrong_setting_or_a_taken_port_is_explained(app, damda):
    assert "cannot listen" in damda.run("serve", "--listen", app.server.address, status=1).stderr
    assert "host and a port" in damda.run("serve", "--listen", "7878", status=2).stderr
    damda.configure(limits={"daily_token": 5})
    assert "`daily_tokens`" in damda.run("serve", status=2).stderr
