"""What holds on one server holds on all."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import requests

import samples
from channels.fake_telegram import Telegram
from channels.fake_whatsapp import WhatsApp, batch
from fakes import Answer
from server.running import refusal, said, until, with_file

HOLDS = "this server holds a channel"


def test_a_conversation_its_files_keys_and_deletion_are_everywhere(
    fleet, model, storage, s3, redis, damda
):
    fleet.start(3)
    one, two, three = fleet.callers()
    photo = samples.picture("BMP")
    one.chat(with_file(photo, "cat.bmp", "My code is QX7."), "trip", user="u")
    two.chat("Again", "trip", user="u")
    again = next(call for call in model.chats if call.text.endswith("Again"))
    assert "QX7" in again.text and again.parts("image")
    assert three.chat("What is my code?", "other", user="u")["damda"]["recalled"]
    assert not three.chat("What is my code?", "other", user="stranger")["damda"]["recalled"]
    link = one.messages("trip", user="u")[0]["media"][0]["url"]
    assert requests.get(link.replace(one.server.url, three.server.url), timeout=60).content == photo
    assert len(s3.keys(storage["media_url"])) == 1

    def copies():
        return [
            path
            for kind in ("derived", "cache/originals")
            for path in damda.folder.glob(f"machine*/home/{kind}/*/*")
        ]

    # A picture is described in the background, which makes copies too.
    until(lambda: three.get("/api/memory/search", q="plain picture", user="u")["data"])
    trip = one.get("/api/conversations/trip", user="u")["id"]
    assert copies()
    assert two.request("DELETE", "/api/conversations/trip?user=u").status_code == 204
    until(lambda: not copies())
    assert not s3.keys(storage["media_url"]) and trip not in redis.ask("KEYS", "*")
    assert not three.get("/api/memory/search", q="QX7", user="u")["data"]
    refusal(requests.get(link, timeout=60), 404)
    damda.run("keys", "revoke", "shop")
    for caller in (one, two, three):
        refusal(caller.complete("Hello"), 401)


def test_a_recording_is_transcribed_once_and_its_words_go_with_it(
    fleet, model, listener, postgres, storage
):
    def readings():
        return postgres.sql("SELECT count(*) FROM readings", storage["database_url"])

    fleet.start(2)
    one, two = fleet.callers()
    note = with_file((samples.EXAMPLES / "question.ogg").read_bytes(), "note.ogg")
    listener.script("Buy lemons.", "Buy melons.", route="transcribe")
    one.chat(note, "c", user="u")
    two.chat("Again", "c", user="u")
    assert "Buy lemons." in model.chats[-1].text and len(listener.on("transcribe")) == 1
    # Another owner's turn does not use it, and one without a conversation keeps nothing.
    two.chat(note, user="stranger")
    assert "Buy melons." in model.chats[-1].text and readings() == "1"
    assert two.request("DELETE", "/api/conversations/c?user=u").status_code == 204
    assert readings() == "0"


def test_turns_sent_to_all_servers_at_once_take_their_turn(fleet, model):
    fleet.start(3, memory={"max_recent_messages": 6})
    callers = fleet.callers()
    with ThreadPoolExecutor(12) as pool:
        # Each is sent twice, to two servers, under one idempotency key.
        def ask(n):
            return until(lambda: callers[n % 3].complete(f"m{n // 2}", "one", f"key{n // 2}"))

        answers = [
            response.json()["choices"][0]["message"]["content"]
            for response in pool.map(ask, range(24))
        ]
    assert answers == [f"re m{n // 2}" for n in range(24)]
    history = callers[0].history("one")
    assert (
        history[1::2] == [f"re {text}" for text in history[::2]]
        and len(set(history)) == len(history) == 24
    )
    until(lambda: "summary" in [row["role"] for row in callers[1].messages("one")])


def test_a_rate_limit_is_shared(fleet):
    fleet.start(2, limits={"requests_per_minute": 2})
    one, two = fleet.callers()
    for server in fleet.servers:
        until(
            lambda server=server: (
                requests.get(f"{server.url}/readyz", timeout=60).json().get("cache") == "ok"
            )
        )
    one.get("/api/session")
    one.get("/api/session")
    assert int(two.request("GET", "/api/session").headers["retry-after"]) <= 30


def test_turns_are_right_when_redis_is_stale_spoilt_frozen_or_gone(fleet, model, redis):
    fleet.start(2)
    one, two = fleet.callers()

    def prompt_after(text):
        two.chat(text, "c")
        return [turn.text.splitlines()[-1] for turn in model.chats[-1].turns if turn.role == "user"]

    one.chat("first", "c")
    wrong = said("first", "re first", "wrong")
    key = until(lambda: two.chat(wrong, "c") and redis.ask("KEYS", "damda:window:*"))
    stale = redis.ask("GET", key)
    one.chat(said("first", "re first", "edited"), "c")
    redis.ask("SET", key, stale)
    assert "wrong" in stale and prompt_after("a") == ["first", "edited", "a"]
    redis.ask("SET", key, json.dumps([1, "junk"]))
    assert prompt_after("b") == ["first", "edited", "a", "b"]
    redis.process.send_signal(signal.SIGSTOP)
    assert prompt_after("c")[-2:] == ["b", "c"]
    redis.stop()
    assert prompt_after("d")[-2:] == ["c", "d"]
    ready = {"status": "degraded", "database": "ok", "cache": "down", "media": "ok"}
    until(lambda: two.get("/readyz") == ready)
    redis.start()
    until(lambda: two.get("/readyz")["status"] == "ok")
    assert len(prompt_after("e")) == 7


def test_a_paused_server_cannot_overwrite_its_successor(fleet, model):
    def pause_it(_):
        paused.server.process.send_signal(signal.SIGSTOP)
        model.defaults["chat"] = "fresh"
        return Answer("stale")

    fleet.start(2)
    paused, other = fleet.callers()
    model.defaults["chat"] = pause_it
    with ThreadPoolExecutor() as pool:
        first = pool.submit(paused.complete, "question", "c", "key")
        until(lambda: model.defaults["chat"] == "fresh")
        other.chat("question", "c", "key")
        paused.server.process.send_signal(signal.SIGCONT)
        refusal(first.result(), 409, "turn_given_up")
    assert paused.history("c") == ["question", "fresh"]


def test_a_channel_has_one_holder_and_a_paused_one_is_replaced_in_mid_answer(fleet, model):
    def pause_holder(_):
        model.defaults["chat"] = usual
        holder.process.send_signal(signal.SIGSTOP)
        return Answer("stale")

    with closing(Telegram()) as network:
        chat, usual = network.direct("owner"), model.defaults["chat"]
        servers = fleet.start(2, channels={"telegram": network.table() | {"allow": [chat.id]}})
        chat.say("one")
        chat.wait("re one")
        (holder,) = until(lambda: [server for server in servers if HOLDS in server.log])
        (other,) = set(servers) - {holder}
        assert other.admin.get("/api/admin/channels")["data"][0]["state"] == "standby"
        model.defaults["chat"] = pause_holder
        chat.say("two")
        chat.wait("re two")
        holder.process.send_signal(signal.SIGCONT)
        chat.say("three")
        chat.wait("re three")
        other.process.terminate()
        other.process.wait()
        chat.say("four")
        assert [heard.text for heard in chat.wait("re four")] == [
            "re one",
            "re two",
            "re three",
            "re four",
        ]


def test_any_server_takes_a_webhook_and_none_does_without_the_database(fleet, postgres):
    with closing(WhatsApp()) as network:
        chat = network.direct("owner")
        servers = fleet.start(2, channels={"whatsapp": network.table() | {"allow": [chat.id]}})
        callers = fleet.callers()
        for number, server in enumerate(servers):
            network.attach(server)
            chat.say(f"at {number}")
            chat.wait(f"re at {number}")
        # A reply whose record is lost with the database may be sent again.
        until(
            lambda: (
                postgres.sql(
                    "SELECT count(*) FROM outbox", fleet.damda.settings["storage"]["database_url"]
                )
                == "0"
            )
        )
        postgres.stop()
        body = batch(chat.write("meanwhile"))
        assert network.post(body).status_code == 503
        for caller in callers:
            refused = caller.complete("Hello", "c")
            assert refusal(refused, 503, "storage_unavailable") and refused.headers["retry-after"]
            refusal(caller.request("GET", "/readyz"), 503)
        postgres.start()
        until(lambda: network.post(body).ok)
        assert len(chat.wait("re meanwhile")) == 3
