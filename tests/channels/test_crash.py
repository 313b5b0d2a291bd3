"""`kill -9` at seeded moments. DAMDA_LONG=1 runs it at full length; add `-s` for the counts."""

import itertools
import os
import random
import time

from server.running import until

CHATS, MESSAGES_EACH, KILLS = (20, 25, 50) if os.environ.get("DAMDA_LONG") else (4, 5, 6)
GAVE_UP = "three attempts"


def test_nothing_is_lost_and_each_chat_stays_in_order(network, bot, model):
    chance, names = random.Random(7), [f"person{number}" for number in range(CHATS)]

    def answer(call):
        time.sleep(0.05)
        return "re " + call.text.splitlines()[-1][:20]

    model.defaults["chat"] = answer
    server = bot({"allow": list(map(network.id_of, names))}, memory={"recall_tokens": 0})
    chats = list(map(network.direct, names))
    sends = list(itertools.product(range(MESSAGES_EACH), chats))
    kills = chance.sample(range(len(sends)), KILLS)
    for at, (number, chat) in enumerate(sends):
        chat.say(f"m{number}")
        time.sleep(chance.random() * (0.6 if at in kills else 0.08))
        if at in kills:
            server.restart()

    repeats = notices = 0
    for chat in chats:
        chat.say("last")
    for chat in chats:
        until(lambda chat=chat: "re last" in chat.texts(), 300)
        texts = chat.texts()[:-1]
        # A notice stands for the message in its place.
        answers = [
            text
            for text, before in zip(texts, [None, *texts], strict=False)
            if text != before or GAVE_UP in text
        ]
        assert [GAVE_UP in text or text == f"re m{n}" for n, text in enumerate(answers)] == [
            True
        ] * MESSAGES_EACH, texts
        repeats += len(texts) - len(answers)
        notices += sum(GAVE_UP in text for text in answers)
    print(
        f"{network.name}: {len(sends)} messages, {KILLS} kills, {notices} notices, {repeats} repeats"
    )
    assert repeats <= (KILLS * CHATS if network.repeats_after_a_crash else 0)
