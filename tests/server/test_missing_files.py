"""One lost original costs nothing else, and is named."""

import json

import pytest

import samples


@pytest.fixture
def lost(damda, upstream):
    """Of two attachments, one has no original any longer."""
    for name in ("lost", "kept"):
        damda.ask(
            "-c", "c", "-a", samples.save(damda.folder, f"{name}.txt", name.encode()), "Keep it."
        )
    files = [file for file in (damda.home / "media").rglob("*") if file.is_file()]
    next(file for file in files if file.read_bytes() == b"lost").unlink()


def test_a_backup_saves_the_rest_and_can_be_restored(damda, lost):
    done = damda.run("storage", "backup", "backup", status=1)
    assert "4 messages and 1 files" in done.stdout
    assert "lost.txt" in done.stderr and "kept.txt" not in done.stderr
    damda.run("conversations", "delete", "c")
    assert "lost.txt" in damda.run("storage", "restore", "backup", status=1).stderr
    assert len(damda.lines("conversations", "show", "c", "--json")) == 4


def test_an_export_has_the_rest_and_can_be_imported(damda, lost):
    done = damda.run("conversations", "export", "c", status=1)
    first, _, third, _ = map(json.loads, done.stdout.splitlines())
    assert "lost.txt" in done.stderr and first["missing"][0]["text"] == "lost"
    assert third["attachments"][0]["name"] == "kept.txt"
    path = samples.save(damda.folder, "c.jsonl", done.stdout.encode())
    assert "Imported 4" in damda.run("conversations", "import", path, "--user", "guest").stdout


def test_the_doctor_finds_it(damda, lost):
    *_, files, _ = damda.lines("doctor", "memory", "--json", status=1)
    assert files["state"] == "failed" and "lost.txt" in files["detail"]
