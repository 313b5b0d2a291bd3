"""Setting up, moving, backing up and restoring."""

import sqlite3
import threading
from contextlib import closing

import pytest

import samples
from server.conftest import serve
from server.running import Caller, fixed_port, until, with_file

__all__ = ["serve"]


def checks(damda, status=0):
    rows = damda.lines("doctor", "memory", "--json", status=status)
    assert "p%40ss" not in str(rows)
    return {row["check"]: f"{row['state']}: {row['detail']}" for row in rows}


def test_the_doctor_names_each_backend_and_each_remedy(storage, postgres, damda):
    def database_is(url, status=1):
        damda.configure(storage={"database_url": url})
        return checks(damda, status)["Database"]

    url = storage["database_url"]
    damda.configure(storage=storage)
    found = checks(damda)
    assert "pgvector" in found["Database"] and "without TLS" in found["Database"]
    assert found["Cache"].startswith("ok: Redis") and found["Media files"].startswith(
        "ok: s3://media"
    )
    assert "over TLS" in database_is(f"{url}?sslrootcert={postgres.authority}&pool_size=2", 0)
    assert "certificate" in database_is(f"{url}?sslmode=require")
    assert "password authentication failed" in database_is(url.replace("word", "wrong"))
    assert "postgres://USER" in database_is("mysql://a:p%40ss@b/c")
    postgres.sql("CREATE ROLE plain LOGIN PASSWORD 'p@ss/word'")
    postgres.sql("CREATE DATABASE plain OWNER plain")
    assert "CREATE EXTENSION vector" in database_is(
        f"{postgres.url}/plain".replace("//damda", "//plain")
    )
    postgres.sql("CREATE EXTENSION vector", f"{postgres.url}/plain")
    assert "pgvector" in database_is(f"{postgres.url}/plain".replace("//damda", "//plain"), 0)
    postgres.sql("UPDATE damda_format SET version = 99", url)
    assert "upgrade Damda" in database_is(url)

    damda.configure(
        storage={
            "cache_url": f"redis://:p%40ss@127.0.0.1:{fixed_port()}",
            "media_url": "s3://absent",
        }
    )
    found = checks(damda, 1)
    assert "does not answer" in found["Cache"] and found["Media files"].startswith("failed")


@pytest.fixture
def lived_in(serve, model, damda):
    """An embedded installation whose server is running, with a summary and a file."""
    app = serve(memory={"max_recent_messages": 4})
    app.chat(with_file(b"The code is QX7.", "a.txt", "odd \0\x01 text"), "trip", user="u")
    for number in range(3):
        app.chat(f"m{number}", "trip", user="u")
    until(lambda: "summary" in [row["role"] for row in app.messages("trip", user="u")])
    return app


def exported(damda):
    return damda.run("conversations", "export", "--key", "app1", "--user", "u").stdout


def test_a_move_that_was_cut_off_goes_on_and_is_checked(lived_in, storage, postgres, s3, damda):
    def sql(statement):
        return postgres.sql(statement, storage["database_url"])

    lived_in.server.process.terminate()
    lived_in.server.process.wait()
    before, usage = exported(damda), damda.lines("usage", "--json")
    damda.configure(storage=storage)
    checks(damda)
    sql("ALTER TABLE keys ADD CONSTRAINT broken CHECK (false)")
    damda.run("storage", "migrate", status=1)
    assert sql("SELECT count(*) FROM messages") != "0"
    assert "unfinished" in damda.run("conversations", "list", status=1).stderr
    sql("ALTER TABLE keys DROP CONSTRAINT broken")
    sql("UPDATE messages SET seq = seq + 100 WHERE seq = 1")
    assert "messages does not match" in damda.run("storage", "migrate", status=1).stderr
    sql("UPDATE messages SET seq = 1 WHERE seq = 101")
    (key,) = s3.keys(storage["media_url"])
    s3.client.put_object(Bucket="media", Key=key, Body=b"spoilt")
    assert "and 1 files" in damda.run("storage", "migrate").stdout
    assert "in use already" in damda.run("storage", "migrate", "--restart", status=1).stderr

    for path in [*damda.home.glob("media/*/*"), *damda.home.glob("damda.db*")]:
        path.unlink()
    assert (exported(damda), damda.lines("usage", "--json")) == (before, usage)
    lived_in.server.start()
    assert lived_in.chat("What is the code?", "other", user="u")["damda"]["recalled"]
    assert "pg_dump" in damda.run("storage", "backup", "copy", status=2).stderr


def test_a_shared_folder_serves_in_place_of_a_bucket(fleet, model, tmp_path):
    fleet.start(2, storage={"media_url": (tmp_path / "shared folder").as_uri()})
    one, two = fleet.callers()
    one.chat(with_file(samples.picture(), "a.png"), "c")
    two.chat("Again", "c")
    assert next(call for call in model.chats if call.text.endswith("Again")).parts("image")
    assert len(list(tmp_path.glob("shared folder/*/*"))) == 1


def test_a_backup_under_load_is_restored_under_a_running_server(lived_in, model, damda):
    def keep_busy():
        while not is_over.is_set():
            busy.chat(
                with_file(samples.picture(size=(8, len(model.chats) + 8)), "a.png"),
                "busy",
                user="busy",
            )

    busy, is_over = Caller(lived_in.server, lived_in.key), threading.Event()
    loading = threading.Thread(target=keep_busy)
    loading.start()
    until(lambda: list(damda.home.glob("media/*/*"))[2:])
    try:
        assert "Backed up" in damda.run("storage", "backup", "backups/one").stdout
    finally:
        is_over.set()
        loading.join()
    assert "exists" in damda.run("storage", "backup", "backups/one", status=1).stderr

    lived_in.chat(with_file(b"Later words.", "b.txt", "Later"), "trip", user="u")
    assert "--force" in damda.run("storage", "restore", "backups/one", status=1).stderr
    damda.run("storage", "restore", "backups/one", "--force")
    lived_in.chat("Now", "trip", user="u")
    assert "Later" not in next(call for call in model.chats if call.text.endswith("Now")).text
    assert "VGhlIGNvZGU" in exported(damda) and "Later" not in exported(damda)
    assert damda.lines("conversations", "export", "--key", "app1", "--user", "busy")


def test_a_damaged_backup_is_refused_and_a_damaged_database_is_replaced(lived_in, damda):
    lived_in.server.stop()
    before = exported(damda)
    damda.run("storage", "backup", "copy")
    (file,) = damda.folder.glob("copy/media/*/*")
    whole = file.read_bytes()
    file.write_bytes(b"spoilt")
    assert "damaged" in damda.run("storage", "restore", "copy", "--force", status=1).stderr
    assert "damda.db" in damda.run("storage", "restore", "nowhere", "--force", status=1).stderr
    assert exported(damda) == before
    file.write_bytes(whole)
    (damda.home / "damda.db").write_bytes(b"junk" * 1000)
    damda.run("storage", "restore", "copy", "--force")
    assert exported(damda) == before and (damda.home / "damda.db.damaged").exists()
    with closing(sqlite3.connect(damda.home / "damda.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
