"""Records the present version's data, configuration, export and surface in a folder named after it.

Run it once for each release, and never change what an earlier one recorded:
cd tests && ../target/python/bin/python -m promises.record
"""

import json
import re
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import samples
from channels.fake_telegram import Refused, Telegram
from fakes import Compatible
from program import ROOT, Damda
from promises.surface import surface
from server.running import Server, said, until, with_file

WHO = ("--key", "shop", "--user", "customer")
LISTINGS = [
    ("keys", "list"),
    ("people", "list"),
    ("usage", "--days", "65000"),
    ("conversations", "list", *WHO),
]


def live(damda, model, network):
    """Gives the key that it made."""
    chat = network.direct("member")
    damda.use(model)
    damda.configure(
        channels={"telegram": network.table() | {"allow": [chat.id]}},
        memory={"max_recent_messages": 4},
    )
    with ExitStack() as running:
        server = Server(damda)
        running.callback(server.stop)
        shop = server.caller("shop")
        shop.chat(
            with_file(b"The locker code is QX7-4419.", "note.txt"), "trip", "first", user="customer"
        )
        shop.chat(with_file(samples.picture(), "photo.png", "부산 사진"), "trip", user="customer")
        shop.chat("A mistake", "trip", user="customer")
        until(lambda: "summary" in [row["role"] for row in shop.messages("trip", user="customer")])
        shop.chat(said("부산 사진", "Fine.", "An edit"), "trip", user="customer")
        shop.get("/api/memory/search", q="code", user="customer")
        network.scripted["sendMessage"] = [
            Refused("Forbidden: bot was blocked", 403),
            Refused("Wait", 429, retry_after=900),
        ]
        chat.say("one")
        chat.say("two")
        until(lambda: not network.scripted["sendMessage"])
        chat.say("still waiting")
        until(lambda: not network.updates)
    return shop.key


def record(damda, key):
    folder = Path(__file__).parent / damda.run("--version").stdout.split()[1]
    folder.mkdir()
    server = Server(damda)
    offered = surface(damda, server)
    server.stop()
    listed = {" ".join(command): damda.lines(*command, "--json") for command in LISTINGS}
    (folder / "expected.json").write_text(
        json.dumps({"key": key, "listings": listed}, indent=1, ensure_ascii=False)
    )
    (folder / "surface.json").write_text(json.dumps(offered, indent=1))
    (folder / "export.jsonl").write_text(damda.run("conversations", "export", *WHO).stdout)
    blocks = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL
    )
    (folder / "config.toml").write_text("\n".join(blocks))
    shutil.copytree(damda.home / "media", folder / "data/media")
    with closing(sqlite3.connect(damda.home / "damda.db")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "data/damda.db")])


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Compatible()) as fake,
        closing(Telegram()) as telegram,
    ):
        program = Damda(Path(home))
        program.configure(memory={"embedding_model": "none"})
        made = live(program, fake, telegram)
        program.configure(channels=None, timezone="UTC")
        record(program, made)
