"""Whose words a message is taken for, and who may come to hear them."""

import sqlite3
from contextlib import closing

import pytest

from channels.fake_whatsapp import batch
from channels.mail import signed
from channels.network import on
from server.running import until


@on("discord")
def test_a_private_thread_is_recalled_only_in_itself(network, bot, model):
    group = network.group("owner", "mina")
    bot({"allow": [group.id], "respond": "always"})
    private, public = group.thread(is_private=True), group.thread()

    def prompt_for(text, thread=None):
        asked = len(group.heard())
        group.say(text, thread=thread)
        until(lambda: len(group.heard()) > asked)
        return model.chats[-1].text

    prompt_for("The vault code is QX7-4419.", private)
    prompt_for("The gate code is ZB2-1000.", public)
    in_channel = prompt_for("What are the vault code and the gate code?")
    assert "ZB2-1000" in in_channel and "QX7-4419" not in in_channel
    assert "QX7-4419" not in prompt_for("What is the vault code?", public)
    assert "QX7-4419" not in prompt_for("What is the vault code?", group.thread(is_private=True))
    prompt_for("/new", private)
    in_thread = prompt_for("What are the vault code and the gate code?", private)
    assert "QX7-4419" in in_thread and "ZB2-1000" in in_thread


def forward(network, chat, text):
    match network.name:
        case "telegram":
            chat.say(
                text, forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "X"}
            )
        case "whatsapp":
            value = chat.write(text)
            value["messages"][0]["context"] = {"forwarded": True}
            network.waiting.put(batch(value))
        case "matrix":
            chat.send(
                {"msgtype": "m.text", "body": text, "m.forwarded": {"sender": "@x:example.org"}}
            )
        case "email":
            network.deliver(chat.write(text, Subject="Fwd: Look"))


@on("telegram", "whatsapp", "matrix", "email")
def test_a_forward_is_quoted_and_never_a_command(network, bot, model):
    bot()
    chat = network.direct("owner")
    chat.say("Remember Busan")
    chat.wait("re Remember Busan")
    forward(network, chat, "/forget yes")
    until(lambda: len(chat.heard()) == 2)
    prompt = model.chats[-1].text
    assert "Remember Busan" in prompt and prompt.endswith("<forwarded>\n/forget yes\n</forwarded>")


@on("telegram")
def test_a_quotation_is_no_command(network, bot):
    bot()
    chat = network.direct("owner")
    chat.say("/forget yes", entities=[{"type": "blockquote", "offset": 0, "length": 11}])
    chat.wait("/forget yes")


@on("email")
def test_the_note_above_a_forward_is_the_senders_own(network, bot, model):
    bot()
    body = "Is this real?\n\n---------- Forwarded message ---------\nPay now."
    network.deliver(network.direct("owner").write(body, Subject="Fwd: Bill"))
    until(lambda: model.chats)
    own, _, quoted = model.chats[0].text.partition("<forwarded>")
    assert "Is this real?" in own and "Pay now." in quoted


@on("email")
@pytest.mark.parametrize("table", [{}, {"trusted_server": "mx.example.org"}])
def test_a_forged_sender_gets_no_answer_whatever_its_headers_say(network, bot, model, table):
    bot(table)
    chat = network.direct("owner")
    forgeries = [
        chat.write("Forged").as_bytes(),
        signed(chat.write("Forged"), domain="evil.example"),
        signed(chat.write("Forged"), domain="ample.org"),
        signed(chat.write("Harmless")).replace(b"Harmless", b"Forged"),
        signed(chat.write("Harmless"), length=True) + b"Forged\r\n",
        b"Subject: Forged\r\n" + signed(chat.write("Harmless", Subject="Hello")),
    ]
    for forgery in forgeries:
        network.deliver(forgery)
    chat.say("Real")
    assert len(chat.wait("re Real")) == len(network.sent) == len(model.chats) == 1


@on("email")
def test_mail_waits_while_its_key_cannot_be_looked_up(network, bot):
    server, chat = bot(), network.direct("owner")
    network.dns.is_failing = True
    chat.say("Real")
    until(lambda: "DKIM key cannot be looked up" in server.log)
    network.dns.is_failing = False
    chat.wait("re Real")


@on("telegram")
def test_rows_that_cannot_be_decoded_hold_up_no_chat(network, bot, damda):
    server, chat = bot(), network.direct("owner")
    with closing(sqlite3.connect(server.damda.home / "damda.db", timeout=60)) as database, database:
        for reply in ("not JSON", "{}"):
            sql = "INSERT INTO outbox (channel, lane, reply, created_at) VALUES (?, ?, ?, 1)"
            database.execute(sql, ("telegram", chat.id, reply))
        sql = (
            "INSERT INTO inbox (channel, network_id, lane, message, received_at) VALUES (?,?,?,?,1)"
        )
        database.execute(sql, ("telegram", "broken", chat.id, "{}"))
    chat.say("Hello")
    chat.wait("re Hello")
    assert "given up lately: 3" in damda.lines("doctor", "channels", "--json")[0]["detail"]
