"""`kill -9` at seeded moments, among turns, attachments and deletions.

DAMDA_LONG=1 runs it at full length; add `-s` for the counts.
"""

import itertools
import os
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import requests

from channels.fake_telegram import Telegram
from load.talk import sentence
from server.running import Server, until, with_file

KILLS = 1000 if os.environ.get("DAMDA_LONG") else 15
CLIENTS, CHATS = 4, 3


def persistently(send, *arguments, **more):
    """Sends a request again until a server answers it."""
    while True:
        with suppress(requests.RequestException):
            if (response := send(*arguments, **more)).status_code not in (409, 503):
                return response
        time.sleep(0.05)


def use_the_api(app, user, is_over):
    """Gives the words of each conversation that is kept, and those that were deleted."""
    chance, kept, deleted = random.Random(user), {}, []
    for number in itertools.count():
        if is_over.is_set():
            return kept, deleted
        name, word = f"c{number // 3}", f"WORD-{user}-{number}-END"
        body = f"{word} {sentence(chance) * chance.randrange(1, 9)}"
        sent = with_file(body.encode(), "note.txt", word) if chance.random() < 0.4 else body
        response = persistently(app.complete, sent, name, word, user=user)
        assert response.ok, response.text
        kept.setdefault(name, []).append(word)
        if number % 3 == 2 and chance.random() < 0.5:
            name = chance.choice(sorted(kept))
            path = f"/api/conversations/{name}?user={user}"
            assert persistently(app.request, "DELETE", path).status_code in (204, 404)
            deleted += kept.pop(name)


def use_a_chat(chat, is_over):
    """Gives how many messages were sent."""
    for number in itertools.count():
        if is_over.is_set():
            return number
        chat.say(f"m{number}")
        until(lambda number=number: len(set(chat.texts())) > number, 300)


def files_with(words, damda):
    found = {}
    for file in damda.home.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            inside = re.findall(r"WORD-u\d+-\d+-END", file.read_text("latin-1"))
            found[file] = words.intersection(inside)
    return {file: left for file, left in found.items() if left}


def test_nothing_accepted_is_lost_and_nothing_deleted_is_left(model, damda):
    chance, is_over = random.Random(1), threading.Event()
    model.defaults["chat"] = lambda call: "re " + call.text.splitlines()[-1][:40]
    with closing(Telegram()) as network:
        names = [f"person{number}" for number in range(CHATS)]
        table = network.table() | {"allow": list(map(network.id_of, names))}
        # Recall would copy words to other conversations' prompts, and the model would repeat them.
        damda.configure(channels={"telegram": table}, memory={"recall_tokens": 0})
        server = Server(damda)
        app, chats = server.caller("app"), list(map(network.direct, names))
        network.attach(server)
        with ThreadPoolExecutor(CLIENTS + CHATS) as pool:
            users = {
                f"u{n}": pool.submit(use_the_api, app, f"u{n}", is_over) for n in range(CLIENTS)
            }
            counts = [pool.submit(use_a_chat, chat, is_over) for chat in chats]
            for _ in range(KILLS):
                time.sleep(chance.random() * 0.8)
                server.restart()
                model.calls.clear()
            is_over.set()
        try:
            for chat, count in zip(chats, counts, strict=True):
                answers = [text for text, _ in itertools.groupby(chat.texts())]
                assert answers == [f"re m{number}" for number in range(count.result())]
            kept_words, deleted_words = 0, set()
            for user, outcome in users.items():
                kept, deleted = outcome.result()
                deleted_words |= set(deleted)
                for name, words in kept.items():
                    rows = app.messages(name, user=user, status="active,summarized")
                    asked = [row for row in rows if row["role"] == "user"]
                    assert [row["text"].split()[0] for row in asked] == words
                    for word, row in zip(words, asked, strict=True):
                        for file in row["media"]:
                            assert word in requests.get(file["url"], timeout=60).text
                    kept_words += len(words)

            # A killed process's hold on a file has to lapse first.
            with suppress(AssertionError):
                until(lambda: not files_with(deleted_words, damda), 90)
            assert not files_with(deleted_words, damda)
            assert kept_words and deleted_words
            chatted = sum(count.result() for count in counts)
            print(
                f"{KILLS} kills: {kept_words} kept, {len(deleted_words)} deleted, {chatted} in chats"
            )
        finally:
            server.stop()
