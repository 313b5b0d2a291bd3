"""What a turn leaves when it is stopped or fails, and what a later one may replace."""

import sqlite3
from contextlib import closing

import pytest

import samples
from fakes import Answer, Failure, Silence
from server.running import events, refusal, said, until, with_file


def stop_after_text(app, upstream, conversation, text, partial):
    upstream.script(Answer(partial, breaks="stall"))
    with app.leave_open(text, conversation, stream=True) as connection:
        received = b""
        while partial[-2:].encode() not in received:
            received += connection.recv(4096)
    until(lambda: app.messages(conversation)[-1]["interrupted"])


def test_a_failed_question_stays_with_its_file(app, upstream):
    upstream.script(Failure("quota"))
    refusal(app.complete(with_file(samples.picture(), "bird.png", "Which bird?"), "c"), 502)
    app.chat("Try again", "c")
    assert "Which bird?" in upstream.chats[-1].text and upstream.chats[-1].parts("image")
    assert [message["interrupted"] for message in app.messages("c")] == [True, False, False]


def test_a_question_that_is_sent_again_is_there_once(app, upstream):
    upstream.script(Failure("quota"), Failure("quota"))
    assert [app.complete("Which bird?", "c").ok for _ in range(3)] == [False, False, True]
    assert [call.text.count("Which bird?") for call in upstream.chats] == [1, 1, 1]
    assert app.history("c", "active,failed") == ["Which bird?", "Fine."]


def test_only_what_was_refused_stays_out(app, upstream):
    upstream.script(Answer(finish="refused"))
    error = refusal(app.complete("Forbidden words", "c"), 400, "content_policy_violation")
    assert "stays out of later prompts" in error["message"]
    app.chat("Hello", "c")
    assert "Forbidden" not in upstream.chats[-1].text


def test_a_stopped_reply_is_kept_and_marked(app, upstream):
    stop_after_text(app, upstream, "c", "Count", "One, two, QZ")
    app.chat("Go on", "c")
    asked, partial, last = upstream.chats[-1].turns
    assert (asked.text, partial.text) == ("Count", "One, two, QZ")
    assert last.text.startswith("[The reply above was interrupted.]")


@pytest.mark.parametrize("copy", ["One, two, QZ", "One, t", "One, two, QZ, four"])
def test_a_client_may_send_back_as_much_of_it_as_it_got(app, upstream, copy):
    stop_after_text(app, upstream, "c", "Count", "One, two, QZ")
    app.chat(said("Count", copy, "Go on"), "c")
    assert app.history("c") == ["Count", copy, "Go on", "Fine."]
    assert app.messages("c", status="active")[1]["interrupted"]


def test_nothing_is_superseded_until_its_replacement_is_stored(app, upstream):
    upstream.script("Good answer", "Later answer", Silence(), Failure("quota"), "Better answer")
    app.chat("First", "c")
    app.chat("Later", "c")
    before, path = app.history("c"), "/api/conversations/c/messages"
    retry = {"replaces": app.messages("c")[0]["id"]}
    body = f'{{"replaces": "{retry["replaces"]}"}}'.encode()
    with app.begin(path, len(body), "Content-Type: application/json\r\n") as connection:
        connection.sendall(body)
        until(lambda: len(upstream.chats) == 3)
        assert app.history("c")[:4] == before
    assert "answer" not in upstream.chats[-1].text and "Later" not in upstream.chats[-1].text
    assert events(app.post(path, retry | {"stream": True}))[-1][0] == "error"
    assert app.history("c") == before
    assert app.post(path, retry).ok
    assert app.history("c", "active,failed") == ["First", "Better answer"]


def test_chats_under_one_name_do_not_hide_each_other(app, upstream):
    upstream.defaults["chat"] = lambda call: f"Reply {len(upstream.chats)}"
    trip, locker = ["I fly to Busan."], ["My locker code is QX7-4419."]
    for chat, follow_up in [(trip, "When?"), (locker, "Why?"), (trip, "And then?"), (locker, "")]:
        chat += [app.chat(said(*chat), "fixed")["choices"][0]["message"]["content"], follow_up]
    assert app.history("fixed", "superseded") == []
    assert upstream.chats[-1].turns[-2].text == "Reply 2"
    app.chat(said(*trip[:2], "What is my locker code?"), "fixed")
    assert "QX7-4419" in upstream.chats[-1].text and "When?" not in upstream.chats[-1].text
    assert app.history("fixed", "superseded") == ["When?", "Reply 3"]
    app.chat(said("Begun elsewhere", "Yes", "Go on"), "fixed")
    assert len(app.history("fixed", "superseded")) == 2


def test_a_lease_from_before_the_clock_was_set_back_lapses(app, upstream, damda):
    upstream.script(Silence())
    with app.leave_open("First", "c"):
        until(lambda: upstream.chats)
        app.server.stop()
    with closing(sqlite3.connect(damda.home / "damda.db")) as database, database:
        database.execute("UPDATE turns SET lease_until = lease_until + 86400000000")
    assert damda.ask("--key", "app1", "-c", "c", "Second")["text"] == "Fine."
