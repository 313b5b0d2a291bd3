"""Records the present version's data, configuration, export and surface in a folder named after it.

It records the same life on PostgreSQL in `postgres/`. Run it once for each release, and never change
what an earlier one recorded:
cd tests && ../target/python/bin/python -m promises.record
"""

import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import samples
from channels.fake_telegram import Refused, Telegram
from fakes import Compatible
from program import ROOT, Damda
from promises.surface import surface
from server.running import Server, until, with_file
from storage.backends import Postgres

HERE = Path(__file__).parent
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
        [mistake] = [
            row for row in shop.messages("trip", user="customer") if row["text"] == "A mistake"
        ]
        edit = {"text": "An edit", "replaces": mistake["id"]}
        assert shop.post("/api/conversations/trip/messages?user=customer", edit).ok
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


@contextmanager
def lived_in(**storage):
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Compatible()) as model,
        closing(Telegram()) as network,
    ):
        damda = Damda(Path(home))
        damda.configure(memory={"embedding_model": "none"}, storage=storage)
        key = live(damda, model, network)
        damda.configure(channels=None, timezone="UTC")
        yield damda, key


def record_contents(damda, key, parent):
    folder = parent / damda.run("--version").stdout.split()[1]
    folder.mkdir(parents=True)
    listed = {" ".join(command): damda.lines(*command, "--json") for command in LISTINGS}
    (folder / "expected.json").write_text(
        json.dumps({"key": key, "listings": listed}, indent=1, ensure_ascii=False)
    )
    (folder / "export.jsonl").write_text(damda.run("conversations", "export", *WHO).stdout)
    shutil.copytree(damda.home / "media", folder / "data/media")
    return folder


def record_sqlite():
    with lived_in() as (damda, key):
        server = Server(damda)
        offered = surface(damda, server)
        server.stop()
        folder = record_contents(damda, key, HERE)
        with closing(sqlite3.connect(damda.home / "damda.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "data/damda.db")])
    (folder / "surface.json").write_text(json.dumps(offered, indent=1))
    blocks = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL
    )
    (folder / "config.toml").write_text("\n".join(blocks))


def record_postgres():
    with closing(Postgres()) as postgres:
        url = postgres.new_database()
        with lived_in(database_url=url) as (damda, key):
            folder = record_contents(damda, key, HERE / "postgres")
        subprocess.run(["pg_dump", "--no-owner", "--file", folder / "dump.sql", url], check=True)


if __name__ == "__main__":
    record_sqlite()
    record_postgres()
