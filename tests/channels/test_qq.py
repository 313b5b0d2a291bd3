"""What is particular to QQ."""

import pytest

import samples
from channels.fake_qq import SILK, error
from channels.network import on
from fakes import Answer
from server.running import until

pytestmark = on("qq")


def test_the_session_is_resumed_while_it_can_be_and_junk_is_skipped(network, bot):
    server, chat = bot(), network.direct("owner")
    for junk in ("{", "[]", b"\xff", {"op": 0, "t": "C2C_MESSAGE_CREATE", "d": 5}, {"op": 99}):
        network.send(junk)
    network.dispatch("FRIEND_ADD", {"openid": "1"})
    network.dispatch("C2C_MESSAGE_CREATE", chat.say('one <faceType=1,faceId="5",ext="eyJ0">'))
    chat.wait("re one [an emoji]")
    network.send({"op": 7})
    until(lambda: network.sign_ins == [2, 6])
    network.access_tokens.clear()
    network.socket.close(4004)
    chat.say("two")
    chat.wait("re two")
    assert (network.sign_ins, network.logins) == ([2, 6, 6], 2)
    network.socket.close(4006)
    until(lambda: network.sign_ins[-1] == 2)
    chat.say("three")
    assert len(chat.wait("re three")) == 3 and "meanwhile may be lost" in server.log


def test_what_is_past_five_replies_comes_as_a_file(network, bot, model):
    lines = [f"Line {number} of the answer." for number in range(1500)]
    model.script("\n\n".join(lines))
    bot()
    chat = network.direct("owner")
    asked = chat.say("Go")
    until(lambda: len(chat.heard()) == 5)
    *texts, rest = chat.heard()
    assert ("".join(heard.text for heard in texts) + rest.file.decode()).split("\n\n") == lines
    assert network.windows[asked["id"]][2] == {1, 2, 3, 4, 5}


def test_a_reply_whose_answer_was_lost_is_sent_under_the_same_number(network, bot, damda):
    answer = network._messages

    def garbled_once(*arguments):
        network._messages, response = answer, answer(*arguments)
        response.body = b"{"
        return response

    network._messages = garbled_once
    network.scripted.append(error(22009, "msg limit exceed", 429))
    bot()
    chat = network.direct("owner")
    chat.say("one")
    chat.say("two")
    assert [heard.text for heard in chat.wait("re two")] == ["re one", "re two"]
    assert len(network.sends) == 4
    assert "given up" not in damda.lines("doctor", "channels", "--json")[0]["detail"]


def test_a_late_reply_is_offered_unasked_or_else_recorded(network, bot, damda):
    group = network.group("owner")
    bot({"allow": [group.id]})
    group.say("one", mention=True, age=301)
    until(lambda: "window for replies" in damda.lines("doctor", "channels", "--json")[0]["detail"])
    network.takes_unasked = True
    group.say("two", mention=True, age=301)
    assert len(group.wait("re two")) == 1


@pytest.mark.parametrize("copy", [None, "broken"])
def test_voice_without_a_wav_copy_is_read_from_its_transcript(network, bot, model, copy):
    bot()
    chat = network.direct("owner")
    voice = {"content_type": "voice", "filename": "a.amr", "url": network.keep(SILK)}
    chat.say(attachments=[voice])
    assert "SILK" in until(chat.heard)[0].text
    voice |= {"voice_wav_url": f"{network.url}/files/gone"} if copy else {}
    chat.say(attachments=[voice | {"asr_refer_text": "明天见"}])
    until(lambda: len(chat.heard()) == 2)
    assert "明天见" in model.chats[-1].turns[-1].text


def test_a_large_file_goes_in_parts(network, bot, model):
    picture = samples.noise(1900)
    model.script(Answer(file=picture), route="image")
    bot(image_model="painter")
    chat = network.direct("owner")
    chat.say("/image noise")
    assert until(chat.heard)[0].file == picture
    assert [len(plan["finished"]) for plan in network.plans.values()] == [6]


def test_a_refused_address_and_a_tag_stay_readable(network, bot, model):
    network.takes_urls = False
    model.script("It is 2.5 at example.org. `<qqbot-at-everyone />`")
    bot()
    chat = network.direct("owner")
    chat.say("Where?")
    assert until(chat.texts) == ["It is 2.5 at example．org. <\u2060qqbot-at-everyone />"]


def test_a_spent_quota_for_unasked_messages_holds_up_no_reply(network, bot, damda):
    network.scripted.append(error(22009, "msg limit exceed", 429))
    network.takes_unasked = True
    bot()
    chat = network.direct("owner")
    chat.say("one", age=4000)
    chat.say("two")
    assert [heard.text for heard in chat.wait("re two")] == ["re two"]
    assert "22009" in damda.lines("doctor", "channels", "--json")[0]["detail"]
