"""What is particular to Slack."""

from channels.fake_slack import MANIFEST
from channels.network import on
from server.running import until

pytestmark = on("slack")


def test_a_private_channel_and_a_direct_chat_feed_no_other(network, bot, model):
    private, public = network.group("owner"), network.group("owner")
    bot({"allow": [private.id, public.id]})
    direct = network.direct("owner")
    direct.say("My locker code is QX7-4419.")
    private.say("Our locker code is ZK2-8800.", mention=True)
    direct.wait("re My")
    private.wait("re Our")
    public.say("What is the locker code?", mention=True)
    public.command("/damda-memory")
    said = "".join(heard.text for heard in public.wait("nothing lasting"))
    prompt = next(call.text for call in model.chats if call.text.endswith("code?"))
    assert not [code for code in ("QX7", "ZK2") if code in prompt + said]


def test_each_command_of_the_manifest_works_and_a_foreign_chat_sees_no_answer(network, bot):
    bot()
    chat, foreign = network.direct("owner"), network.direct("owner")
    foreign.is_joined = False
    chat.command("/damda-remember", "I like <https://example.org|tea>.")
    chat.command("/damda-help")
    listed = [line.split()[0] for line in chat.wait("/forget")[-1].text.splitlines()]
    offered = [one["command"] for one in MANIFEST["features"]["slash_commands"]]
    assert [name.replace("damda-", "") for name in offered] == [*listed, "/help"]
    foreign.command("/damda-memory")
    assert "I like tea (https://example.org)" in until(lambda: foreign.private)[0]
    assert not foreign.heard() and not network.unacked


def test_a_thread_knows_its_start_and_is_caught_up_with_a_new_chat(network, bot, model):
    group = network.group("owner")
    server, thread = bot({"allow": [group.id]}), group.thread()
    group.say("one", mention=True, thread=thread)
    group.wait("re one")
    server.stop()
    until(lambda: not network.socket)
    group.say("two", mention=True, thread=thread)
    direct = network.direct("owner")
    direct.say("three")
    server.start()
    direct.wait("re three")
    assert [heard.thread for heard in group.wait("re two")] == [thread] * 2
    prompt = next(call.text for call in model.chats if call.text.endswith("two"))
    assert prompt.count("A thread's start") == 1

    network.send({"type": "disconnect", "reason": "refresh_requested"})
    direct.say("four")
    assert len(direct.wait("re four")) == 2 and "is down" not in server.log


def test_doctor_names_a_missing_scope_and_a_wrong_app_token(network, damda):
    def problem(**changes):
        damda.configure(channels={"slack": network.table() | changes})
        return damda.lines("doctor", "channels", "--json", status=1)[0]["detail"]

    assert "check app_token" in problem(app_token="xapp-wrong")
    assert "xoxb-" in problem(token=network.app_token, app_token=network.token)
    network.scopes.remove("files:read")
    assert "files:read" in problem()
