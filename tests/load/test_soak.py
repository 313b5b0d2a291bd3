"""Mixed load leaves memory and open files level. DAMDA_LONG=1 runs an hour; add `-s` for the figures."""

import itertools
import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import samples
from documents.files import lines, pdf
from load.talk import megabytes, open_files, sentence
from server.conftest import serve
from server.running import with_file

__all__ = ["serve"]

ROUNDS, USERS = 6, 8
# A short run counts its steps, so that it does the same work on any machine.
ROUND_STEPS = 20
ROUND_SECS = int(os.environ.get("DAMDA_ROUND_SECS", "600")) if os.environ.get("DAMDA_LONG") else 0


def one_step(app, chance, user):
    """Conversations are deleted as fast as they grow, so the data is level too."""
    name, text, kind = f"c{chance.randrange(3)}", sentence(chance), chance.random()
    if kind < 0.05:
        app.request("DELETE", f"/api/conversations/{name}?user={user}")
    elif kind < 0.10:
        picture = samples.picture(size=(chance.randrange(64, 900), 400))
        app.chat(with_file(picture, "photo.png", text), name, user=user)
    elif kind < 0.15:
        app.chat(with_file(pdf(lines(text)), "page.pdf", text), name, user=user)
    elif kind < 0.20:
        app.leave_open(text, name, user=user, stream=True).close()
    elif kind < 0.35:
        assert app.complete(text, stream=True, user=user).ok
    else:
        app.chat(text, name, user=user)


def test_memory_and_open_files_stay_level(model, serve):
    model.defaults["chat"] = "That is noted, and nothing else has changed."
    app, memory, files = serve(), [], []
    chances = {f"u{number}": random.Random(number) for number in range(USERS)}

    def one_round(user):
        end = time.monotonic() + ROUND_SECS
        for step in itertools.count():
            if step >= ROUND_STEPS and time.monotonic() > end:
                return step
            one_step(app, chances[user], user)
            model.calls.clear()

    with ThreadPoolExecutor(USERS) as pool:
        for _ in range(ROUNDS):
            steps = sum(pool.map(one_round, chances))
            memory.append(megabytes(app.server))
            files.append(open_files(app.server))
            print(f"{steps} steps: {memory[-1]:.0f} MB, {files[-1]} open files")
    # A client that leaves takes its request to the model with it.
    model.take_refusals()
    early, late = slice(1, 3), slice(-2, None)
    assert statistics.mean(memory[late]) < 1.15 * statistics.mean(memory[early])
    assert min(files[late]) <= max(files[early]) + USERS
