"""What is particular to LINE."""

import requests

import samples
from channels.fake_line import batch
from channels.network import File, on
from fakes import Answer
from server.running import until

pytestmark = on("line")


def test_a_forged_call_is_refused_and_an_unused_webhook_is_found(network, bot, model, damda):
    bot()
    chat = network.direct("owner")
    body = batch(chat.write(chat.text("Forged")))
    for headers in ({}, {"X-Line-Signature": network.signature(body + b" ")}):
        assert (
            requests.post(network.webhook(), body, headers=headers, timeout=60).status_code == 403
        )
    assert network.post(b"[not JSON").ok
    chat.say("Real")
    assert len(chat.wait("re Real")) == len(model.chats) == 1
    network.is_webhook_active = False
    assert "webhook" in damda.lines("doctor", "channels", "--json", status=1)[0]["detail"]


def test_a_reply_is_free_a_late_one_is_pushed_and_a_spent_quota_holds_up_nothing(
    network, bot, damda
):
    network.pushes_left = 1
    bot()
    chat = network.direct("owner")
    chat.say("one")
    chat.wait("re one")
    assert network.pushes == 0
    chat.say("two", age=90)
    chat.say("three", age=90)
    chat.say("four")
    assert [heard.text for heard in chat.wait("re four")] == ["re one", "re two", "re four"]
    assert "monthly limit" in damda.lines("doctor", "channels", "--json")[0]["detail"]


def test_a_quote_of_the_bot_addresses_it_and_a_video_is_waited_for(network, bot, model):
    group = network.group("owner")
    bot({"allow": [group.id]})
    network.converting = 1
    group.say("😀 Look", mention=True, file=File("a.txt", "text/plain", b"QX7"))
    group.wait("re 😀 Look")
    group.say("Why?", quote=group.last_answer())
    group.wait("re Why?")
    assert "QX7" in model.chats[0].text and "re 😀 Look" in model.chats[1].turns[-1].text


def test_a_file_is_served_in_ranges_until_its_conversation_is_deleted(network, bot, model):
    model.script(Answer(file=samples.noise(1000)), route="image")
    bot(image_model="painter")
    chat = network.direct("owner")
    chat.say("/image noise")
    (heard,) = until(chat.heard)
    part = network.fetch(network.last_file_url, Range="bytes=2-9")
    assert (part.status_code, part.content) == (206, heard.file[2:10])
    assert not network.fetch(network.last_file_url[:-1] + "x").ok
    chat.say("/forget yes")
    chat.wait("deleted")
    assert not network.fetch(network.last_file_url).ok


def test_without_a_public_address_a_file_becomes_a_notice(network, bot, model):
    model.script(Answer(file=samples.picture()), route="image")
    bot(image_model="painter", server={})
    chat = network.direct("owner")
    chat.say("/image a cat")
    chat.wait("no public address")
