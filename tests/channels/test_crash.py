"""`kill -9` at seeded moments. DAMDA_LONG=1 runs it at full length; add `-s` for the counts."""

import itertools
import os
import random
import time

from server.running import until

CHATS, MESSAGES_EACH, KILLS = (20, 25, 50) if os.environ.get("DAMDA_LONG") else (4, 5, 6)


def test_nothing_is_lost_and_each_chat_stays_in_order(network, bot, model):
    chance, names = random.Random(7), [f"person{number}" for number in range(CHATS)]

    def answer(call):
        time.sleep(0.05)
        return "re " + call.text.splitlines()[-1][:20]

    model.defaults["chat"] = answer
    network.lift_limits()
    server = bot({"allow": list(map(network.id_of, names))}, memory={"recall_tokens": 0})
    chats = list(map(network.direct, names))
    sends = list(itertools.product(range(MESSAGES_EACH), chats))
    kills = chance.sample(range(len(sends)), KILLS)
    for at, (number, chat) in enumerate(sends):
        chat.say(f"m{number}")
        time.sleep(chance.random() * (0.6 if at in kills else 0.08))
        if at in kills:
            server.restart()

    repeats = 0
    for chat in chats:
        chat.say("last")
    for chat in chats:
        until(lambda chat=chat: "re last" in chat.texts(), 300)
        texts = chat.texts()[:-1]
        answers = [text for text, _ in itertools.groupby(texts)]
        assert answers == [f"re m{number}" for number in range(MESSAGES_EACH)]
        repeats += len(texts) - len(answers)
    print(f"{network.name}: {len(sends)} messages, {KILLS} kills, {repeats} repeats")
    assert repeats <= (KILLS * CHATS if network.repeats_after_a_crash else 0)
