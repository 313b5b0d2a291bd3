"""What is particular to each network."""

import re
import time

import samples
from channels import synapse
from channels.fake_discord import BOT_ROLE, OTHER_ROLE
from channels.fake_telegram import Refused
from channels.mail import VOUCHED
from channels.network import File, on
from fakes import Answer
from fakes.http import as_json
from server.running import until


@on("telegram")
def test_an_album_is_one_turn_and_a_repeated_update_none(network, bot, model):
    chat = network.direct("owner")
    for number, colour in enumerate(["red", "green", "blue", "black", "white"]):
        photo = File("", "image/png", samples.picture(colour=colour))
        last = chat.say("Which?" if number == 0 else "", file=photo, media_group_id="7")
    network.deliver({"message": last})
    network.deliver({"unheard_of": {}})
    network.deliver({"message": [None]})
    chat.say(poll={})
    chat.say(new_chat_title="Ignored")
    still = network.keep(samples.picture("WEBP"))
    chat.say(sticker={"file_id": "moving", "is_animated": True, "emoji": "👍", "thumbnail": still})
    bot()
    album, poll, sticker = chat.wait("👍")
    assert (album.text, len(model.chats[0].parts("image"))) == (
        "re Which?",
        5,
    ) and "cannot read" in poll.text
    assert sticker.text == "re [a sticker] 👍" and len(network.called("getFile")) == 6


@on("telegram")
def test_a_429_is_waited_out_refused_markup_goes_plain_and_a_lost_reply_is_on_record(
    network, bot, model, damda
):
    refusals = [
        Refused("Forbidden: bot was blocked", 403),
        Refused("Too Many Requests", 429, retry_after=2),
    ]
    network.scripted["sendMessage"] = [*refusals, Refused("Bad Request: can't parse entities")]
    model.script("lost", "**Bold** [link](https://example.org)")
    bot()
    chat = network.direct("owner")
    chat.say("one")
    chat.say("two")
    assert [heard.markup for heard in chat.wait("Bold")] == ["Bold link (https://example.org)"]
    times = [time for method, _, time in network.calls if method == "sendMessage"]
    assert times[2] - times[1] >= 2 and times[3] - times[2] >= 1
    assert "blocked" in damda.lines("doctor", "channels", "--json")[0]["detail"]


@on("telegram")
def test_links_and_rich_messages_keep_their_content(network, bot, model):
    bot()
    chat, url = network.direct("owner"), "https://example.org/menu"
    chat.say(
        "😀 이 메뉴 봐", entities=[{"type": "text_link", "offset": 5, "length": 2, "url": url}]
    )
    photo = network.keep(samples.picture()) | {"width": 9, "height": 9}
    blocks = [
        {"type": "photo", "photo": [photo]},
        {"type": "paragraph", "text": ["Is it ", "red?"]},
    ]
    chat.say(rich_message={"blocks": blocks})
    assert chat.wait("re Is it red?")[0].text == f"re 😀 이 메뉴 ({url}) 봐"
    assert len(model.chats[1].parts("image")) == 1


@on("telegram")
def test_a_group_that_becomes_a_supergroup_keeps_its_approval_and_memory(network, bot, model):
    old, new, stranger = (network.group("owner") for _ in range(3))
    bot({"allow": [old.id]})
    old.say("The picnic is on Friday.", mention=True)
    old.wait("re The picnic")
    old.say(migrate_to_chat_id=int(new.id))
    new.say(migrate_from_chat_id=int(old.id))
    stranger.say(migrate_from_chat_id=-1)
    new.say("When?", mention=True)
    stranger.say("When?", mention=True)
    assert len(new.wait("re When?")) == len(stranger.wait("code")) == 1
    assert len(model.chats[1].turns) == 3


@on("telegram")
def test_a_leftover_webhook_fails_doctor_and_is_removed_and_menus_are_set(network, bot, damda):
    network.webhook = "https://example.org/a-secret-path"
    damda.configure(channels={"telegram": network.table()})
    (row,) = damda.lines("doctor", "channels", "--json", status=1)
    assert "webhook" in row["detail"] and "secret-path" not in row["detail"]
    chat = network.direct("owner")
    chat.say("Hello")
    bot()
    chat.wait("re Hello")
    until(lambda: len(network.menus) == 2)
    assert "conversation" in network.menus[""]["new"] and "대화" in network.menus["ko"]["new"]


@on("telegram")
def test_ones_own_server_gives_files_from_its_disk(network, bot, model, tmp_path):
    network.folder = tmp_path / "bot-api"
    bot()
    chat = network.direct("owner")
    chat.say("Read", file=File("a.txt", "text/plain", b"QX7" + b" " * 21_000_000))
    assert chat.wait("re Read")[0].text == "re Read" and "QX7" in model.chats[0].text


@on("discord")
def test_the_bots_role_and_slash_commands_address_it(network, bot, model):
    group = network.group("owner")
    bot({"allow": [group.id]})
    until(lambda: network.commands)
    assert "대화" in network.commands["new"]["description_localizations"]["ko"]
    group.say("Not you", role=OTHER_ROLE)
    message = group.say("Hello", role=BOT_ROLE)
    network.dispatch("MESSAGE_UPDATE", message | {"content": "With a link's preview"})
    group.command("remember", "We meet on Fridays.")
    direct = network.direct("owner")
    direct.command("help")
    direct.wait("/forget")
    assert group.wait("I will remember")[0].text == "re Hello" and len(group.heard()) == 2
    assert not network.unanswered


@on("discord")
def test_what_an_ended_session_missed_is_read_from_the_history(network, bot, model):
    group, direct = network.group("owner"), network.direct("owner")
    server, thread = bot({"allow": [group.id]}), group.thread()
    direct.say("My locker code is QX7-4419.")
    group.say("one", mention=True, thread=thread)
    direct.wait("re My")
    group.wait("re one")
    server.stop()
    direct.say("two")
    for number in range(110):
        group.say(f"aside {number}", thread=thread)
    group.say("What is my locker code?", mention=True, thread=thread)
    network.session = None
    server.start()
    assert len(direct.wait("re two")) == 2
    assert [heard.thread for heard in group.wait("re What")] == [thread] * 2
    assert "QX7" not in next(call.text for call in model.chats if call.text.endswith("code?"))


@on("discord")
def test_the_gateway_resumes_and_starts_afresh_when_it_must(network, bot):
    network.has_content_intent = False
    server, chat = bot(), network.direct("owner")
    assert "Message Content" in server.log
    network.send("not JSON")
    network.send({"op": 7})
    chat.say("one")
    chat.wait("re one")
    network.answers_beats = False
    until(lambda: len(network.sign_ins) >= 3)
    network.answers_beats = True
    assert network.sign_ins[:3] == [2, 6, 6]

    network.session = None
    network.socket.close(4000)
    until(lambda: network.sign_ins[-1] == 2)
    network.scripted += [
        as_json({"message": "Slow down", "retry_after": 0.1}, 429),
        as_json({}, 502),
    ]
    chat.say("two")
    assert [heard.text for heard in chat.wait("re two")] == ["re one", "re two"]


@on("matrix")
def test_a_gap_in_the_timeline_is_filled(network, bot):
    server, chat = bot(), network.direct("owner")
    chat.say("first")
    chat.wait("re first")
    server.process.terminate()
    server.process.wait()
    chat.say("oldest")
    for _ in range(60):
        chat.send({"msgtype": "m.notice", "body": "noise"})
    chat.say("newest")
    server.start()
    assert [heard.text for heard in chat.wait("re newest")] == [
        "re first",
        "re oldest",
        "re newest",
    ]


@on("matrix")
def test_an_undecryptable_message_is_told_and_the_servers_upload_limit_is_kept(network, bot, model):
    model.script(Answer(file=samples.noise(1000)), route="image")
    bot(image_model="painter")
    chat = network.direct("owner")
    chat.send({"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x"}, kind="m.room.encrypted")
    chat.say("/image noise")
    until(lambda: len(chat.heard()) == 2)
    notice, picture = chat.heard()
    assert "decrypt" in notice.text and len(picture.file) <= synapse.MAX_UPLOAD_BYTES < len(
        samples.noise(1000)
    )


@on("email")
def test_automatic_mail_and_what_the_server_does_not_vouch_for_get_no_answer(network, bot, model):
    bot({"trusted_server": "mx.example.org"})
    chat, results = network.direct("owner"), "Authentication-Results"
    unanswered = [
        {"Auto-Submitted": "auto-replied"},
        {"List-Id": "<news.example.org>"},
        {"Precedence": "bulk"},
        {"Return-Path": "<>"},
        {"From": network.address},
        {"From": "owner@example.org, other@example.org"},
        {results: None},
        {results: "evil.example; dmarc=pass header.from=example.org"},
        {
            results: "mx.example.org; dkim=pass header.d=evil.example; dmarc=fail header.from=example.org"
        },
        {results: "mx.example.org; spf=fail (x; dmarc=pass header.from=example.org )"},
        {results: "mx.example.org; none", results.lower(): VOUCHED},
    ]
    for headers in unanswered:
        network.deliver(chat.write("Forged", **headers))
    network.deliver(
        chat.write("Real", **{results: "mx.example.org;\tdkim=pass header.i=@example.org"})
    )
    assert len(chat.wait("re Real")) == len(network.sent) == len(model.chats) == 1


@on("matrix")
def test_long_streamed_answers_stay_within_the_default_rate_limit(network, bot, model):
    def slowly(chunks):
        for chunk in chunks:
            time.sleep(0.25)
            yield chunk

    model.script(*["word " * 40 + "end."] * 3)
    model.tamper = slowly
    bot()
    chats = [network.direct("owner") for _ in range(3)]
    for chat in chats:
        chat.say("A story")
    assert all(len(chat.wait("end.")) == 1 for chat in chats)
    assert 3 < sum(len(chat.events()) for chat in chats) <= 10


@on("email")
def test_fastmails_and_exchanges_headers_vouch_and_the_client_names_itself(network, bot):
    bot({"trusted_server": "messagingengine.com"})
    chat, name = network.direct("owner"), "Authentication-Results"
    mail = chat.write("Fastmail", **{name: None})
    for results in (
        "x-csa=none; x-ptr=pass smtp.helo=mail.example.org",
        "bimi=skipped (DMARC Policy is not at enforcement)",
        "arc=none (no signatures found)",
        "dkim=pass (2048-bit rsa key sha256) header.d=example.org; iprev=pass",
    ):
        mail[name] = f"phl-mx-03.messagingengine.com; {results}"
    network.deliver(mail)
    network.deliver(
        chat.write("Forged", **{name: VOUCHED.replace("mx.example.org", "xmessagingengine.com")})
    )
    exchange = "spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.org;dmarc=pass action=none"
    network.deliver(chat.write("Exchange", **{name: exchange}))
    assert [heard.text for heard in chat.wait("re Exchange")] == ["re Fastmail", "re Exchange"]
    log = network.authority.with_name("log")
    until(lambda: re.search(rf"{network.address}.*ID sent: name=Damda", log.read_text()))


@on("email")
def test_a_thread_is_a_conversation_without_its_quoted_history(network, bot, model):
    bot()
    chat = network.direct("owner")
    first = chat.write("", Subject="부산 여행")
    first.set_content('<p>언제 <b>가요</b>?</p><img src="cid:1">', subtype="html", charset="euc-kr")
    first.add_related(samples.picture(), "image", "png", cid="<1>", disposition="inline")
    network.scripted.append("451 Try later")
    network.deliver(first)
    network.deliver(first)
    chat.wait("가요")
    (reply,) = chat.mails()
    assert (reply["Subject"], reply["In-Reply-To"]) == ("Re: 부산 여행", first["Message-ID"])
    assert "부산 여행" in model.chats[0].text and model.chats[0].parts("image")

    history = (
        "Friday.\n\nOn Monday, Damda\n<bot@example.org> wrote:\n\n> old words\n\n-- \nA signature"
    )
    network.deliver(chat.write(history, References=None, **{"In-Reply-To": reply["Message-ID"]}))
    network.direct("owner").say("Another matter")
    chat.wait("re Friday.")
    assert len(chat.wait("re Another matter")) == 3
    lengths = {call.text.splitlines()[-1]: len(call.turns) for call in model.chats}
    assert (lengths["Friday."], lengths["Another matter"]) == (3, 1)


@on("qq", "dingtalk", "lark")
def test_a_token_is_kept_until_it_is_revoked_or_about_to_end(network, bot):
    def logins_after(text):
        chat.say(text, **late)
        chat.wait(f"re {text}")
        return network.logins

    bot()
    # DingTalk's webhook needs no token.
    chat, late = network.direct("owner"), {"age": 6000} if network.name == "dingtalk" else {}
    assert [logins_after("one"), logins_after("two")] == [1, 1]
    network.token_secs = 30
    network.access_tokens.clear()
    assert [logins_after("three"), logins_after("four")] == [2, 3]
