"""Each folder here was recorded by a release."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from channels.conftest import model
from channels.fake_telegram import Telegram
from program import ROOT
from promises.record import WHO
from promises.surface import settings, surface
from server.conftest import serve
from server.running import Caller, until
from storage.backends import Postgres

__all__ = ["model", "serve"]
releases = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_holds(found, expected):
    """A later version may add fields."""
    assert [
        {key: row[key] for key in old} for row, old in zip(found, expected, strict=True)
    ] == expected


def assert_opens_whole(release, damda, model, serve):
    shutil.copytree(release / "data", damda.home, dirs_exist_ok=True)
    expected, export = (
        json.loads((release / "expected.json").read_text()),
        lines((release / "export.jsonl").read_text()),
    )
    damda.configure(timezone="UTC")
    assert_holds(damda.lines("conversations", "export", *WHO), export)
    for command, rows in expected["listings"].items():
        assert rows
        assert_holds(damda.lines(*command.split(), "--json"), rows)
    for query in ("QX7-4419", "부산"):
        assert damda.lines("memory", "search", query, *WHO, "--json")

    with closing(Telegram()) as network:
        chat = network.direct("member")
        shop = Caller(
            serve(channels={"telegram": network.table() | {"allow": [chat.id]}}).server,
            expected["key"],
        )
        until(lambda: chat.texts() == ["Fine.", "re still waiting"])
    seen = shop.get(
        f"/api/conversations/trip/messages/{export[0]['id']}/inspection", user="customer"
    )
    assert "QX7-4419" in seen["files"][0]["parts"][0]["text"]
    shop.chat("Go on", "trip", user="customer")
    prompt = next(call.text for call in model.chats if call.text.endswith("Go on"))
    assert "An edit" in prompt and "A mistake" not in prompt


@releases
def test_its_data_opens_whole_and_its_waiting_work_is_done(release, damda, model, serve):
    assert_opens_whole(release, damda, model, serve)


@releases
def test_its_postgres_database_does_so_too(release, damda, model, serve):
    recorded = release.parent / "postgres" / release.name
    with closing(Postgres()) as postgres:
        url = postgres.new_database()
        restore = [postgres.psql, "-Xq", "-vON_ERROR_STOP=1", "-f", recorded / "dump.sql", url]
        subprocess.run(restore, check=True)
        damda.configure(storage={"database_url": url})
        assert_opens_whole(recorded, damda, model, serve)


@releases
def test_its_export_and_its_configuration_are_read(release, damda):
    damda.run("conversations", "import", release / "export.jsonl")
    assert_holds(
        damda.lines("conversations", "export"), lines((release / "export.jsonl").read_text())
    )
    photo = ROOT / "examples/receipt.jpg"
    damda.run(
        "--config",
        release / "config.toml",
        "media",
        "fit",
        photo,
        "--for",
        "example/small",
        "--out",
        "out",
    )


@releases
def test_nothing_that_it_offered_is_gone(release, damda, model, serve):
    now = surface(damda, serve().server)
    for kind, names in json.loads((release / "surface.json").read_text()).items():
        assert names and not set(names) - set(now[kind]), kind


@releases
def test_data_from_a_later_version_is_refused_and_untouched(release, damda):
    shutil.copytree(release / "data", damda.home, dirs_exist_ok=True)
    with closing(sqlite3.connect(damda.home / "damda.db")) as database:
        database.execute("PRAGMA user_version = 999")
    before = sha256((damda.home / "damda.db").read_bytes()).digest()
    for command in (
        ["conversations", "list"],
        ["serve", "--listen", "127.0.0.1:0"],
        ["storage", "backup", "copy"],
    ):
        assert "upgrade Damda" in damda.run(*command, status=1).stderr
    assert sha256((damda.home / "damda.db").read_bytes()).digest() == before


def test_the_reference_names_every_setting(damda):
    words = set(re.findall(r"\w+", (ROOT / "docs/configuration.md").read_text()))
    assert [name for name in settings(damda) if name.rpartition(".")[2] not in words] == []


def test_the_reference_has_no_setting_that_the_code_lacks(damda):
    for block in re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL
    ):
        (damda.folder / "block.toml").write_text(block)
        damda.run(
            "--config",
            "block.toml",
            "media",
            "fit",
            ROOT / "examples/receipt.jpg",
            "--for",
            "qq",
            "--out",
            "out",
        )
