"""Three servers under load, while they and their backends fail at seeded moments.

DAMDA_LONG=1 runs it at full length; add `-s` for the counts.
"""

import itertools
import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import requests

from channels.fake_lark import Lark
from server.running import until

USERS, ROUNDS = (24, 8) if os.environ.get("DAMDA_LONG") else (6, 1)
# Longer than a lease.
PAUSE_SECS = 12


def test_nothing_acknowledged_is_lost_repeated_disordered_or_shown_to_another(
    fleet, model, postgres, redis
):
    chance, is_over, statuses = random.Random(10), threading.Event(), Counter()

    def answer(call):
        time.sleep(0.03)
        return "re " + call.text.splitlines()[-1][:30]

    def talk(user):
        """A client sends each message to any server, until one answers."""
        sent, choose = [], random.Random(user).choice
        while not is_over.is_set():
            text = f"{user} says {len(sent)}"

            def is_answered(text=text):
                with suppress(requests.ConnectionError):
                    status = choose(callers).complete(text, "talk", text, user=user).status_code
                    statuses[status] += 1
                    return status == 200 or time.sleep(0.1)

            until(is_answered, 300)
            sent.append(text)
            time.sleep(0.1)
        return sent

    def write_in_chat():
        for number in itertools.count():
            if is_over.wait(1):
                return [f"chat says {n}" for n in range(number)]
            chat.say(f"chat says {number}")

    def kill():
        chance.choice(servers).restart()

    def pause():
        process = chance.choice(servers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(PAUSE_SECS)
        process.send_signal(signal.SIGCONT)

    def restart(backend):
        backend.stop()
        time.sleep(1.5)
        backend.start()

    model.defaults["chat"], users = answer, [f"user{number}" for number in range(USERS)]
    with closing(Lark()) as network, ThreadPoolExecutor(USERS + 1) as pool:
        chat = network.direct("owner")
        channels = {"lark": network.table() | {"allow": [network.id_of("owner")]}}
        servers, callers = fleet.start(3, channels=channels), fleet.callers()
        talks, chatting = [pool.submit(talk, user) for user in users], pool.submit(write_in_chat)
        faults = [kill, kill, pause, lambda: restart(postgres), lambda: restart(redis)] * ROUNDS
        try:
            for fault in chance.sample(faults, len(faults)):
                time.sleep(1 + chance.random())
                fault()
        finally:
            is_over.set()
        written = chatting.result()
        until(lambda: len(chat.heard()) >= len(written), 300)
        heard, talks = chat.texts(), [talk.result() for talk in talks]

    for user, sent in zip(users, talks, strict=True):
        stored = fleet.damda.lines("conversations", "export", "--key", "shop", "--user", user)
        kept = [
            line["text"]
            for line in stored
            if line["role"] != "summary" and line["status"] in ("active", "summarized")
        ]
        assert sent and kept == [text for question in sent for text in (question, f"re {question}")]
    assert len(heard) == len(written)
    assert all(
        text == f"re {asked}" or "three attempts" in text
        for asked, text in zip(written, heard, strict=True)
    ), heard
    assert all(len(set(re.findall(r"(user\d+|chat) says", call.text))) <= 1 for call in model.chats)
    assert set(statuses) <= {200, 409, 503}
    notices = sum("three attempts" in text for text in heard)
    print(
        f"{len(faults)} faults, statuses {dict(statuses)}, {len(written)} chat messages, {notices} notices"
    )
