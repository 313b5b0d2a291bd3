"""What every adapter must do."""

import re

import pytest
import requests

import samples
from channels.network import File
from fakes import Answer, Failure
from fakes.files import sniff
from server.running import until

STREAMING = ["telegram", "discord", "slack", "matrix", "matrix-encrypted", "lark"]
streaming = pytest.mark.parametrize("network", STREAMING, indirect=True)
chats = pytest.mark.parametrize(
    "network", [*STREAMING, "whatsapp", "line", "qq", "dingtalk"], indirect=True
)
# For what the engine does alone.
once = pytest.mark.parametrize("network", ["matrix"], indirect=True)
PHOTO = File("cat.png", "image/png", samples.picture())


def test_words_and_every_kind_of_file_are_answered_and_remembered(
    network, bot, model, listener, damda
):
    bot()
    chat = network.direct("owner")
    chat.say("안녕")
    chat.say("photo", file=PHOTO)
    chat.say("voice", file=File("a.ogg", "audio/ogg", samples.speech("ogg")))
    chat.say("video", file=File("a.mp4", "video/mp4", samples.video("mp4")))
    chat.say("table", file=File("a.csv", "text/csv", b"code,QX7"))
    texts = [heard.text for heard in chat.wait("re table")]
    # There a recording has no caption, so it is a turn of its own.
    if network.name in ("dingtalk", "lark", "line"):
        assert texts.pop(2).startswith("re </")
    assert texts == ["re 안녕", "re photo", "re voice", "re video", "re table"]
    last = next(call for call in model.chats if call.text.endswith("table"))
    assert len(last.parts("image")) > 1 and last.text.count("Spoken words.") == 2
    assert "QX7" in last.text and "안녕" in last.text
    assert [row["state"] for row in damda.lines("doctor", "channels", "--json")] == ["ok"]


def test_a_stranger_costs_nothing_until_the_code_is_approved(network, bot, model, damda):
    bot()
    chat, owner = network.direct("stranger"), network.direct("owner")
    chat.say("Hello", file=PHOTO)
    code = re.search(r"[A-Z2-9]{8}", chat.wait("code")[0].text)[0]
    assert not model.calls and not list(damda.home.glob("[mu][ep]*/*"))
    assert damda.lines("people", "list", "--json")[0]["code"] == code
    owner.say(f"/approve {code.lower()}")
    owner.wait("may talk now")
    chat.say("Again")
    assert len(chat.wait("re Again")) == 2
    assert "expired" in damda.run("people", "approve", code, status=1).stderr


def test_a_long_hostile_reply_arrives_whole_and_harmless(network, bot, model):
    code = "\n".join(f"line_{number} = a < b && '@x'" for number in range(200))
    prose = (
        "An *open star 😀 **bold** @everyone <script>alert(1)</script> ![x](https://example.org/x.png). "
        * 45
    )
    model.script(f"{prose}\n\n```python\n{code}\n```\n\nThe end.")
    bot()
    chat = network.direct("owner")
    chat.say("Go")
    heard = chat.wait("The end.")
    text, markup = "".join(part.text for part in heard), "".join(part.markup for part in heard)
    assert (len(heard) > 1) == (network.name != "email")
    assert [text.count(piece) for piece in ("*open", "😀", "alert(1)", "everyone")] == [45] * 4
    assert re.findall(r"line_(\d+) = a < b && '@x'", text) == list(map(str, range(200)))
    assert "<img" not in markup and "@everyone" not in text
    # These two know no HTML.
    assert network.name in ("whatsapp", "qq") or not re.search(r"(?<!\\)<script>", markup)
    assert re.search(network.bold, markup)


def test_made_files_are_fitted_to_the_network(network, bot, model):
    model.script(Answer(file=samples.picture("BMP")), route="image")
    model.script(Answer(file=samples.speech("flac")), route="speech")
    model.script(Answer(file=samples.video("webm")), route="image")
    bot(image_model="painter", speech_model="speaker")
    chat = network.direct("owner")
    chat.say("/image a cat")
    chat.say("/voice hello")
    chat.say("/image a moving one")
    until(lambda: len(chat.heard()) == 3)
    picture, sound, video = (sniff(heard.file) for heard in chat.heard())
    assert video.startswith("video/")
    assert picture in ("image/png", "image/jpeg") and sound.startswith("audio/")


def test_a_file_too_large_to_fetch_is_explained_with_both_sizes(network, bot, model):
    bot({"max_download_bytes": 1000})
    chat = network.direct("owner")
    chat.say("Read this", file=File("long.txt", "text/plain", b"x" * 5000))
    (heard,) = chat.wait("re Read this")
    assert re.search(
        r"long.txt: (at least )?5(\.0)? kB is over the limit of 1(\.0)? kB", heard.text
    )


def test_what_comes_while_the_server_is_down_is_answered_once(network, bot):
    server, chat = bot(), network.direct("owner")
    chat.say("one")
    chat.wait("re one")
    server.process.terminate()
    assert server.process.wait(60) == 0
    meanwhile = ["two"] if network.keeps_messages_while_down else []
    for text in meanwhile:
        chat.say(text)
    server.start()
    chat.say("three")
    texts = [heard.text for heard in chat.wait("re three")]
    assert texts == [f"re {text}" for text in ("one", *meanwhile, "three")]


def test_a_wrong_secret_is_one_message_and_stops_no_other_channel(network, bot, damda):
    server = bot(
        channels={
            "broken": network.table() | {"kind": network.name, network.secret: "1:wrong-secret"}
        }
    )
    chat = network.direct("owner")
    chat.say("Hello")
    chat.wait("re Hello")
    until(lambda: "a channel is down" in server.log)
    assert server.log.count("a channel is down") == 1 and "wrong-secret" not in server.log
    states = {
        row["check"]: row["state"] for row in damda.lines("doctor", "channels", "--json", status=1)
    }
    assert states == {"broken": "failed", network.name: "ok"}


@chats
def test_a_photo_and_its_question_or_a_quoted_one_make_one_turn(network, bot, model):
    bot()
    chat = network.direct("owner")
    photo = chat.say(file=PHOTO)
    chat.say("What is it?")
    assert len(chat.wait("re What is it?")) == 1 and len(model.chats[0].parts("image")) == 1
    chat.say("/new")
    words = chat.say("/help")
    chat.say("And this?", quote=photo)
    chat.say("Why that?", quote=words)
    chat.wait("re Why that?")
    again, quoting = (
        next(call for call in model.chats if call.text.endswith(end)) for end in ("this?", "that?")
    )
    assert len(again.turns) == len(again.parts("image")) == 1 and "/help" in quoting.turns[-1].text


@chats
def test_a_group_has_its_own_memory_and_knows_who_said_what(network, bot, model):
    group, other = network.group("owner", "guest"), network.group("owner", "guest")
    bot({"allow": [group.id]})
    private = network.direct("owner")
    private.say("My locker code is QX7-4419.")
    private.wait("re My")
    other.say("Not for the bot")
    group.say("The picnic is on Friday.", by="guest")
    group.say("What is my locker code?", mention=True)
    thread = group.thread() if network.has_threads else None
    group.say("In a thread", by="guest", mention=True, thread=thread)
    group.wait("re In a thread")
    heard = {heard.text: heard.thread for heard in group.wait("re What")}
    assert heard == {"re What is my locker code?": None, "re In a thread": thread}
    prompt = next(call.text for call in model.chats if call.text.endswith("code?"))
    assert f"{network.name_of('owner')} writes" in prompt and "QX7" not in prompt
    # DingTalk delivers only mentions.
    overheard = re.search(rf"{network.name_of('guest')} writes\]\s+The picnic", prompt)
    assert overheard or network.name == "dingtalk"
    other.say("Hello", mention=True)
    assert len(other.wait("code")) == 1 and len(model.chats) == 3


@streaming
def test_an_answer_is_shown_as_it_is_written(network, bot, model):
    def slowly(chunks):
        yield from chunks[:4]
        until(
            lambda: (
                chat.heard() or network.name == "telegram" and network.called("sendMessageDraft")
            )
        )
        yield from chunks[4:]

    model.script("Once upon a **time**.")
    model.tamper = slowly
    bot()
    chat = network.direct("owner")
    chat.say("A story")
    (heard,) = chat.wait("Once upon a time.")
    assert heard.edits or network.called("sendMessageDraft")[0]["text"] == "Once upon"

    model.tamper = lambda chunks: chunks
    answer = chat.last_answer()
    chat.say("Why?", quote=answer)
    chat.wait("re Why?")
    asked = next(call for call in model.chats if call.text.endswith("Why?"))
    assert re.search(r"<in_reply_to>\nOnce upon a \**time", asked.turns[-1].text)


@once
def test_a_message_fails_after_three_attempts_and_blocks_no_other(network, bot, model):
    model.script(*[Failure("overloaded", retry_after=900)] * 3, Failure("invalid", "private words"))
    bot(language="ko")
    chat = network.direct("owner")
    for text in ("one", "two", "three"):
        chat.say(text)
    gave_up, refused, _ = chat.wait("re three")
    assert "세 번" in gave_up.text and "400" in refused.text and "private" not in refused.text
    assert len(model.chats) == 5
    chat.say("four", file=File("a.pdf", "application/pdf", b"%PDF-1.7 and no more"))
    note = chat.wait("re four")[-1].text.removeprefix("re four")
    assert "손상" in note and not re.search("[a-z]{4}", note + refused.text)


@once
def test_commands_keep_to_their_ranks(network, bot, model, damda):
    bot({"allow": [network.id_of("guest")]})
    owner, guest = network.direct("owner"), network.direct("guest")
    for text in ("/model small", "secret", "/why", "/usage", "/forget", "/forget yes", "last"):
        owner.say(text)
    for text in ("/model small", "/approve X", "/nothing"):
        guest.say(text)
    said = [heard.text for heard in owner.wait("re last")]
    for text, words in zip(
        said,
        [
            "server/small.",
            "re secret",
            "Prompt:",
            "129 tokens",
            "/forget yes",
            "deleted",
            "re last",
        ],
        strict=True,
    ):
        assert words in text
    assert [call.model for call in model.chats] == [
        "small",
        "small-vl",
    ] and "secret" not in model.chats[1].text
    assert ["administrator" in heard.text for heard in guest.wait("no command")] == [
        True,
        True,
        False,
    ]


@once
def test_limits_apply_to_each_person(network, bot):
    bot({"allow": [network.id_of("guest")]}, limits={"daily_tokens": 100})
    owner, guest = network.direct("owner"), network.direct("guest")
    owner.say("one")
    owner.say("two")
    assert owner.wait("your limit")[0].text == "re one"
    guest.say("three")
    guest.wait("re three")


@once
def test_linked_accounts_share_a_memory_and_are_forgotten_together(network, bot, model, damda):
    server = bot({"allow": [network.id_of("phone")]})
    owner, phone = network.direct("owner"), network.direct("phone")
    accounts = [f"matrix:{network.id_of(name)}" for name in ("owner", "phone")]
    phone.say("My locker code is QX7-4419.", file=PHOTO)
    owner.say("What is my locker code?")
    phone.wait("re My")
    owner.wait("re What")
    damda.run("people", "link", *accounts)
    owner.say("So what is my locker code?")
    owner.wait("re So")
    before, after = (call for call in model.chats if call.text.endswith("code?"))
    assert "QX7" not in before.text and "QX7" in after.text and after.parts("image")

    server.process.terminate()
    server.process.wait()
    damda.run("people", "forget", accounts[1])
    assert damda.lines("people", "list", "--json") == [] and not list(damda.home.glob("media/*/*"))
    assert not [
        path for path in damda.home.rglob("*") if path.is_file() and b"QX7" in path.read_bytes()
    ]
    assert all("forgotten" in row["person"] for row in damda.lines("usage", "--json"))


@once
@pytest.mark.parametrize("is_public", [False, True])
def test_a_file_that_cannot_be_sent_becomes_a_link_or_a_notice(network, bot, model, is_public):
    sound = samples.speech("mp3")
    model.script(Answer(file=sound), route="speech")
    public = {"public_url": "https://example.org"} if is_public else {}
    server = bot({"max_upload_bytes": 100}, speech_model="speaker", server=public)
    chat = network.direct("owner")
    chat.say("/voice hello")
    (heard,) = chat.wait("cannot send")
    link = heard.text.partition("https://example.org")[2]
    assert (
        requests.get(server.url + link, timeout=60).content == sound
        if is_public
        else "no public" in heard.text
    )
