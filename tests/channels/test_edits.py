"""An edit of the latest question is answered again, and an older edit corrects memory."""

import samples
from channels.network import File, on
from server.running import until

editing = on("telegram", "discord", "slack", "matrix", "matrix-encrypted", "whatsapp", "line")


def prompt_for(model, question):
    return next(call for call in model.chats if call.text.endswith(question))


@editing
def test_the_latest_question_is_answered_again_and_an_older_one_is_corrected(network, bot, model):
    model.script("Noted.")
    bot()
    chat = network.direct("owner")
    first = chat.say("My locker code is QX7-4419.")
    second = chat.say("What is 2 + 3?")
    chat.wait("re What is 2 + 3?")
    chat.edit(second, "What is 2 + 4?")
    chat.edit(second, "What is 2 + 5?")
    chat.edit(second, "What is 2 + 5?")
    chat.edit(first, "My locker code is ZK2-8800.")
    chat.say("Done")
    answers = [heard.text for heard in chat.wait("re Done")]
    assert answers == ["Noted.", *(f"re What is 2 + {n}?" for n in (3, 4, 5)), "re Done"]
    prompt = prompt_for(model, "Done").text
    assert "ZK2-8800" in prompt and "2 + 5" in prompt
    assert not [old for old in ("QX7", "2 + 3", "2 + 4") if old in prompt]


@on("telegram")
def test_an_edit_keeps_its_files_and_its_quote_and_runs_no_command(network, bot, model):
    bot()
    chat = network.direct("owner")
    quoted = chat.say("/help")
    chat.say(file=File("cat.png", "image/png", samples.picture()))
    question = chat.say("Waht is it?", quote=quoted)
    chat.wait("re Waht")
    chat.edit(question, "What is it?")
    chat.edit(quoted, "/forget yes")
    chat.edit(question, "/forget yes")
    chat.say("Done")
    assert len(chat.wait("re Done")) == 4
    again = prompt_for(model, "What is it?")
    assert len(again.parts("image")) == 1 and again.text.count("<in_reply_to>\n/help") == 1
    assert "Waht" not in again.text


@on("telegram")
def test_a_correction_reaches_the_profile_and_an_earlier_conversation(network, bot, model, damda):
    def profile():
        whose = "--key", "@chat", "--user", f"telegram:{network.id_of('owner')}"
        return damda.run("memory", "show", *whose).stdout

    model.defaults["chat"] = "Noted."
    bot()
    chat = network.direct("owner")
    message = chat.say("I live in Busan.")
    until(lambda: "Busan" in profile())
    chat.say("/new")
    chat.edit(message, "I live in Seoul.")
    chat.say("Hello")
    until(lambda: "Seoul" in profile())
    assert "Busan" not in profile() and len(chat.heard()) <= 3


@on("matrix")
def test_in_a_group_only_the_writer_edits_and_others_words_stay(network, bot, model):
    group = network.group("owner", "guest")
    bot({"allow": [group.id]})
    question = group.say("Where is Bussan?", mention=True)
    aside = group.say("The picnic is by the river.", by="guest")
    group.wait("re Where")
    group.edit(question, "Forged", mention=True, by="guest")
    group.edit(aside, "The picnic is on the hill.", by="guest")
    group.edit(question, "Where is Busan?", mention=True)
    forgot = group.say("And when?")
    group.edit(forgot, "And when?", mention=True)
    answers = [heard.text for heard in group.wait("re And when?")]
    assert answers == ["re Where is Bussan?", "re Where is Busan?", "re And when?"]
    prompt = prompt_for(model, "And when?").text
    assert "the hill" in prompt and prompt.count("And when?") == 1
    assert not [old for old in ("river", "Bussan", "Forged") if old in prompt]
