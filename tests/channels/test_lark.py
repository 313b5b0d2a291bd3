"""What is particular to Lark and Feishu."""

import json

import samples
from channels.fake_lark import BOT, error
from channels.network import on
from fakes import Answer
from server.running import until

pytestmark = on("lark")


def test_junk_is_skipped_and_every_event_is_acknowledged(network, bot):
    server, chat = bot(), network.direct("owner")
    for junk in (b"", b"\xff\xff", "text", b"\x08\x00\x10\x00\x18\x00\x20\x07"):
        network.send(junk)
    network.push("im.chat.updated_v1", {})
    network.push("im.message.receive_v1", {"message": 5})
    network.push_message(chat.say("한" * 2000 + "\none"), "owner")
    chat.say(message_type="sticker", content='{"file_key": "1"}')
    chat.wait("cannot read")
    until(lambda: not network.unacked and network.pings > 1)
    assert network.connections == 1 and "a channel is down" not in server.log
    network.socket.close()
    chat.say("two")
    assert len(chat.wait("re two")) == 3


def test_a_post_keeps_its_links_names_and_code(network, bot, model):
    group = network.group("owner")
    bot({"allow": [group.id]})
    guest = {"key": "@_user_10", "id": {"open_id": "ou_7"}, "name": "guest"}
    rows = [
        [
            {"tag": "at", "user_id": "@_user_1"},
            {"tag": "text", "text": "Ask "},
            {"tag": "at", "user_id": "@_user_10"},
        ],
        [{"tag": "code_block", "text": "a = 1\n"}],
        [{"tag": "a", "text": "this", "href": "https://example.org"}],
    ]
    content = json.dumps({"en_us": {"title": "Plan", "content": rows}})
    group.say(message_type="post", content=content, mentions=[BOT, guest])
    group.wait("re this")
    assert model.chats[0].text.endswith(
        "Plan\nAsk @guest\n```\na = 1\n```\nthis (https://example.org)"
    )


def test_a_limit_is_waited_out_and_a_recalled_question_is_still_answered(network, bot, model):
    def after_recall(_):
        network.messages.clear()
        return "`<at user_id=all></at>` **Yes** <at id=all></at>"

    group = network.group("owner")
    model.defaults["chat"] = after_recall
    network.scripted.append(error(99991400, "too frequent", 400, {"x-ogw-ratelimit-reset": "2"}))
    bot({"allow": [group.id]})
    group.say("Well?", mention=True)
    assert len(group.wait("Yes")) == 1 and network.sends[1] - network.sends[0] >= 2


def test_a_card_is_closed_when_its_answer_is_whole_and_voice_has_its_length(network, bot, model):
    def slowly(chunks):
        yield from chunks[:4]
        until(chat.heard)
        yield from chunks[4:]

    model.script("Once upon a time.")
    model.script(
        Answer(file=samples.ffmpeg("mp3", "-f", "lavfi", "-i", "sine=d=2")), route="speech"
    )
    model.tamper = slowly
    bot({"kind": "feishu"}, speech_model="speaker")
    chat = network.direct("owner")
    chat.say("A story")
    chat.wait("a time.")
    model.tamper = None
    chat.say("/voice hello")
    (duration,) = until(lambda: network.durations)
    assert abs(duration - 2000) < 100
    assert [card["streaming_mode"] for card in network.cards.values()] == [False]
