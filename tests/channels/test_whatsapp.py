"""What is particular to WhatsApp."""

import sqlite3
from contextlib import closing

import requests

import samples
from channels.fake_whatsapp import BUSINESS_ID, batch, error
from channels.network import File, on
from fakes import Answer
from fakes.http import Server
from server.running import until

pytestmark = on("whatsapp")
PHOTO = File("cat.png", "image/png", samples.picture())


def count(damda, table):
    with closing(sqlite3.connect(damda.home / "damda.db")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_forged_call_stores_nothing_and_a_true_one_is_on_disk_before_its_200(network, bot, damda):
    server, chat = bot(), network.direct("owner")
    body, url = batch(chat.write("Hello")), network.webhook()
    for signature in (
        None,
        "",
        "sha256=",
        "sha256=zz",
        network.signature(body + b" "),
        network.signature(body)[:-2],
    ):
        forged = requests.post(url, body, headers={"X-Hub-Signature-256": signature}, timeout=60)
        assert forged.status_code == 403
    for query in (
        {},
        {"hub.mode": "subscribe", "hub.verify_token": "open", "hub.challenge": "<b>"},
    ):
        assert requests.get(url, query, timeout=60).status_code == 403
    assert requests.post(f"{server.url}/webhooks/other", body, timeout=60).status_code == 404
    assert network.post(b" " * 4_000_001).status_code == 413
    for junk in (
        b"{",
        b"[]",
        b'{"entry": [{"changes": [7, {"field": "calls"}]}]}',
        batch({"messages": [{}, 1]}),
    ):
        assert network.post(junk).status_code == 200
    assert network.post(batch(chat.write("For another number"), number_id="5")).status_code == 200
    assert count(damda, "inbox") == 0
    assert network.post(body).status_code == 200 and count(damda, "inbox") == 1


def test_a_batch_is_answered_in_order_and_once_across_a_restart(network, bot):
    server, chat = bot(), network.direct("owner")
    place = {"latitude": 37.5, "longitude": 127.0, "name": "Station"}
    body = batch(
        chat.write("second", age=8),
        chat.write("first", age=9),
        chat.write(type="reaction", reaction={"emoji": "👍"}, age=7),
        {"statuses": [{"id": "wamid.x", "status": "read"}]},
        chat.write(type="contacts", contacts=[], age=6),
        chat.write(type="location", location=place, age=5),
    )
    assert network.post(body).ok and network.post(body).ok
    chat.wait("Station")
    server.process.terminate()
    server.process.wait()
    server.start()
    network.subscribe()
    assert network.post(body).ok
    chat.say("last")
    first, second, unreadable, location, _ = (heard.text for heard in chat.wait("re last"))
    assert (first, second, location) == (
        "re first",
        "re second",
        "re [a location] 37.5, 127.0 Station",
    )
    assert "cannot read" in unreadable


def test_people_are_listed_by_number_or_id_and_answered_without_a_number(network, bot):
    number = network.phone_of("guest")
    bot({"allow": [f"+{number[0]} {number[1:4]}-{number[4:]}", network.id_of("hidden")]})
    for name in ("guest", "hidden"):
        chat = network.direct(name)
        chat.say("Hello")
        chat.wait("re Hello")
    by_number, by_id = network.bodies
    assert (by_number["to"], by_id["recipient"]) == (number, network.id_of("hidden"))


def test_the_token_goes_to_no_other_host(network, bot):
    calls = []
    with closing(Server(calls.append)) as other:
        network.media_url = f"http://127.0.0.1:{other.server_port}"
        bot()
        chat = network.direct("owner")
        chat.say("Look", file=PHOTO)
        assert "not WhatsApp's own" in chat.wait("re Look")[0].text and not calls


def test_the_bots_own_words_can_be_quoted_until_they_are_forgotten(network, bot, model, damda):
    bot({"allow": [network.id_of("guest")]})
    chat, other = network.direct("owner"), network.direct("guest")
    model.script("The code is QX7.")
    chat.say("Hello")
    chat.wait("QX7")
    answer = network.bodies[0]
    chat.say("Why that?", quote=answer)
    chat.wait("re Why that?")
    assert "<in_reply_to>\nThe code is QX7." in model.chats[-1].turns[-1].text
    other.say("And mine?", quote=answer)
    other.wait("re And mine?")
    chat.say("/forget yes")
    chat.say("And now?", quote=answer)
    chat.wait("re And now?")
    for call in model.chats[-2:]:
        assert "QX7" not in call.text and "can no longer be read" in call.text


def test_a_picture_is_shrunk_to_its_own_limit_and_a_slow_answer_shows_typing(network, bot, model):
    def slowly(_):
        until(lambda: network.typing)
        return Answer(file=samples.noise(1500))

    model.defaults["image"] = slowly
    bot(image_model="painter")
    chat = network.direct("owner")
    asked = chat.say("/image noise")
    assert len(until(chat.heard)[0].file) <= 5_000_000 and network.typing[0] == asked["id"]


def test_a_reply_that_cannot_be_delivered_is_on_record_once(network, bot, damda):
    def doctor():
        return damda.lines("doctor", "channels", "--json")[0]["detail"]

    server, chat = bot(), network.direct("owner")
    chat.say("From yesterday", age=25 * 3600)
    until(lambda: "lately: 1" in doctor())
    assert "24 hours" in doctor() and not chat.heard()
    network.scripted.append(error(130429, "Rate limit hit"))
    chat.say("Today")
    assert len(chat.wait("re Today")) == 1 and len(network.sends) == 3
    errors = [{"code": 131026, "title": "Message undeliverable"}]
    failed = {
        "id": network.bodies[0]["id"],
        "status": "failed",
        "recipient_id": "1555",
        "errors": errors,
    }
    assert network.post(batch({"statuses": [failed]}, {"statuses": [failed]})).ok
    assert "lately: 2" in doctor() and "Message undeliverable" in doctor()
    until(lambda: "a reply did not arrive" in server.log)


def test_an_app_that_is_not_subscribed_fails_doctor_until_the_server_starts(network, bot, damda):
    network.is_subscribed, table = False, {"business_account_id": BUSINESS_ID}
    damda.configure(channels={"whatsapp": network.table() | table})
    assert "subscribed" in damda.lines("doctor", "channels", "--json", status=1)[0]["detail"]
    bot(table)
    until(lambda: network.is_subscribed)
    damda.run("doctor", "channels")
