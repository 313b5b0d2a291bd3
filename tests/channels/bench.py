"""A thousand Telegram chats write at once: are all answered, in how much memory, and how soon?

It is here, and not in scripts/, since it needs the fakes. It needs Linux, and `scripts/test` run once:
cd tests && ../target/python/bin/python -m channels.bench
"""

import json
import re
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from channels.fake_telegram import Telegram
from fakes import Compatible
from program import Damda
from server.running import Server, until

CHATS, ALONE = 1000, 50
EMBEDDER = "local/sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def delays(network, chats, at_once):
    """Seconds from each message to its answer, in ascending order."""
    first, written = len(network.calls), {}
    for chat in chats:
        written[chat.id] = time.monotonic()
        chat.say(f"Where did I leave parcel {chat.id}?")
        if not at_once:
            until(chat.texts)
            time.sleep(0.1)
    until(lambda: all(chat.sent for chat in chats), 300)
    assert all(chat.texts() == [f"re {chat.id}"] for chat in chats)
    sends = [call for call in network.calls[first:] if call[0] == "sendMessage"]
    return sorted(at - written[str(fields["chat_id"])] for _, fields, at in sends)


def give_a_past(damda, chat):
    """With nothing to recall, no search would run."""
    text = f"I left parcel {chat.id} at the station."
    past = damda.folder / "past.jsonl"
    past.write_text(
        json.dumps({"conversation": "past", "id": chat.id, "role": "user", "text": text})
    )
    damda.run("conversations", "import", past, "--key", "@chat", "--user", f"telegram:{chat.id}")


def measure(folder, embedding_model):
    damda = Damda(Path(folder))
    with closing(Telegram()) as network, closing(Compatible()) as model:
        damda.use(model)
        model.defaults["chat"] = lambda call: "re " + re.findall(r"parcel (\d+)", call.text)[-1]
        chats = [network.direct(f"person{number}") for number in range(CHATS + ALONE)]
        for chat in chats:
            give_a_past(damda, chat)
        damda.configure(
            channels={"telegram": network.table() | {"allow": [chat.id for chat in chats]}},
            memory={"embedding_model": embedding_model},
        )
        server = Server(damda)
        try:
            alone = delays(network, chats[:ALONE], at_once=False)
            crowd = delays(network, chats[ALONE:], at_once=True)
            status = Path(f"/proc/{server.process.pid}/status").read_text()
        finally:
            server.stop()
        recalled = sum("at the station" in call.text for call in model.calls)
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
    print(
        f"embeddings {embedding_model}: alone {statistics.median(alone) * 1000:.0f} ms; "
        f"{len(crowd)} at once: median {statistics.median(crowd):.1f} s, last {crowd[-1]:.1f} s; "
        f"peak {peak_mb:.0f} MB; {recalled} turns recalled"
    )


if __name__ == "__main__":
    for name in ("none", EMBEDDER):
        with tempfile.TemporaryDirectory() as temporary:
            measure(temporary, name)
