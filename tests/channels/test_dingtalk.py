"""What is particular to DingTalk."""

from contextlib import closing

import samples
from channels.fake_dingtalk import error
from channels.network import on
from fakes import Answer
from fakes.http import Server, as_json
from server.running import until

pytestmark = on("dingtalk")


def test_frames_are_acknowledged_and_a_routine_disconnect_is_no_error(network, bot):
    server, chat = bot(), network.direct("owner")
    for junk in ("{", "[]", b"\xff", {"type": "NEW"}):
        network.send(junk)
    network.send(network.frame("SYSTEM", "ping", {"opaque": "123"}))
    network.send(network.frame("EVENT", "*", {}))
    network.push(7)
    first = chat.say("one")
    chat.wait("re one")
    until(lambda: not network.unacked)
    assert network.acks == [{"opaque": "123"}, {"status": "SUCCESS"}, *[{"response": None}] * 2]
    network.send(network.frame("SYSTEM", "disconnect", {"reason": "routine"}))
    until(lambda: network.connections == 2)
    network.push(first)
    chat.say(msgtype="unknownMsgType")
    chat.say("two")
    _, unreadable, _ = chat.wait("re two")
    assert "cannot read" in unreadable.text and "a channel is down" not in server.log


def test_rich_text_is_one_turn_and_an_undecodable_voice_is_its_transcript(network, bot, model):
    bot()
    chat = network.direct("owner")
    pictures = [network.downloadable(samples.picture(colour=colour)) for colour in ("red", "blue")]
    pieces = [
        {"text": "Which "},
        *({"type": "picture"} | one for one in pictures),
        {"text": "one?"},
    ]
    chat.say(msgtype="richText", content={"richText": pieces})
    assert len(chat.wait("re Which one?")) == 1 and len(model.chats[0].parts("image")) == 2
    chat.say(
        msgtype="audio", content=network.downloadable(bytes(range(256))) | {"recognition": "明天见"}
    )
    until(lambda: len(chat.heard()) == 2)
    assert any("明天见" in call.turns[-1].text for call in model.chats)


def test_without_a_usable_webhook_the_robot_api_answers(network, bot, damda):
    group, calls = network.group("owner"), []
    bot({"allow": [group.id, "$:LWCP_v1:$outsider"]})
    chat = network.direct("owner")
    chat.say("expired", age=91 * 60)
    group.say("in a group", mention=True, age=91 * 60)
    chat.say("expired early", age=91 * 60, sessionWebhookExpiredTime=4 * 10**12)
    with closing(Server(calls.append)) as other:
        chat.say("elsewhere", sessionWebhook=f"http://127.0.0.1:{other.server_port}/")
        assert len(chat.wait("re elsewhere")) == 3 and not calls
    group.wait("re in a group")
    assert len(network.templates) == 4
    network.direct("outsider").say("late", age=91 * 60, senderStaffId=None)
    until(lambda: "only to staff" in damda.lines("doctor", "channels", "--json")[0]["detail"])


def test_throttling_is_waited_out_and_voice_has_its_length(network, bot, model):
    held_back = as_json({"flowControlledStaffIdList": [network.id_of("owner")]})
    network.scripted += [
        error("Forbidden.AccessDenied.QpsLimitForApi", "slow down", 403),
        held_back,
    ]
    model.script(
        Answer(file=samples.ffmpeg("mp3", "-f", "lavfi", "-i", "sine=d=2")), route="speech"
    )
    bot(speech_model="speaker")
    chat = network.direct("owner")
    chat.say("/voice hello")
    ((template, content),) = until(lambda: network.templates)
    assert template == "sampleAudio" and abs(int(content["duration"]) - 2000) < 100
    assert len(network.sends) == 3
