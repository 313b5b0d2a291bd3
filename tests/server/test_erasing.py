"""A deletion leaves nothing, takes nothing else, and is finished whatever gets in its way."""

import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import samples
from fakes import Failure, Silence
from server.running import Server, refusal, until, with_file

SECRET = b"The vault code is QX7-4419."


def stored(damda):
    folders = [damda.home / "media", damda.home / "derived"]
    return [file for folder in folders for file in folder.rglob("*") if file.is_file()]


def delete(app, conversation):
    assert app.request("DELETE", f"/api/conversations/{conversation}").status_code == 204


def held_until(event, text):
    return lambda _: event.wait(60) and text


def test_a_deletion_in_a_running_turn_leaves_nothing(app, upstream, damda):
    upstream.script(Silence())
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(app.complete, with_file(SECRET, "note.txt"), "c")
        until(lambda: upstream.chats)
        delete(app, "c")
        refusal(turn.result(), 409)
    assert stored(damda) == []


def test_a_deletion_during_a_description_leaves_nothing(app, upstream, damda):
    deleted = threading.Event()
    upstream.defaults["describe"] = held_until(deleted, SECRET.decode())
    app.chat(with_file(samples.picture(), "photo.png"), "c")
    until(lambda: upstream.on("describe"))
    delete(app, "c")
    deleted.set()
    until(lambda: app.get("/api/usage")["data"][0]["calls"] == 2)
    app.server.process.terminate()
    app.server.process.wait()
    app.server.start()
    until(lambda: stored(damda) == [])


def test_what_a_killed_turn_wrote_before_it_was_stored_is_erased(app, listener, damda):
    listener.script(Silence(), route="transcribe")
    [message] = with_file(SECRET, "note.txt")
    message["content"] += with_file(samples.speech("wav"), "voice.wav")[0]["content"]
    with ThreadPoolExecutor() as pool:
        app.server.restart()
        pool.submit(app.complete, [message], "c")
        until(lambda: listener.on("transcribe"))
        assert stored(damda)
        app.server.restart()
    until(lambda: stored(damda) == [])


def test_a_deletion_that_could_not_remove_a_file_is_finished_later(app, damda):
    app.chat(with_file(SECRET, "note.txt"), "c")
    [original] = [file for file in stored(damda) if file.parent.parent.name == "media"]
    app.server.stop()
    original.unlink()
    original.mkdir()
    damda.run("conversations", "delete", "--key", "app1", "c", status=1)
    original.rmdir()
    original.write_bytes(SECRET)
    with closing(sqlite3.connect(damda.home / "damda.db")) as database, database:
        database.execute("UPDATE file_holds SET lease_until = 0")
    damda.run("conversations", "list")
    files = [file for file in damda.home.rglob("*") if file.is_file()]
    assert not [file for file in files if b"QX7-4419" in file.read_bytes()]


def test_files_that_nothing_refers_to_are_swept(app, damda):
    app.chat(with_file(b"Kept", "kept.txt"), "c")
    kept = set(stored(damda))
    [folder] = (damda.home / "media").glob("[!.]*")
    strays = [folder / ("a" * 64), folder / ".tmpAbCdEf", damda.home / "derived" / ("b" * 64) / "c"]
    for stray in strays:
        stray.parent.mkdir(exist_ok=True)
        stray.write_bytes(SECRET)
        os.utime(stray, (1, 1))
        os.utime(stray.parent, (1, 1))
    app.server.restart()
    until(lambda: not any(stray.exists() for stray in strays))
    assert kept <= set(stored(damda))


def test_what_a_killed_server_was_writing_does_not_outlive_the_deletion(app, damda):
    app.chat(with_file(SECRET, "note.txt"), "c")
    halves = [damda.home / "media/.partial/.tmpAbCdEf", damda.home / "uploads/.tmpAbCdEf"]
    for half in halves:
        half.write_bytes(SECRET)
    app.server.restart()
    delete(app, "c")
    assert not any(half.exists() for half in halves)


def test_a_server_that_starts_leaves_a_running_ones_uploads(app, damda):
    upload = damda.home / "uploads/.tmpAbCdEf"
    upload.write_bytes(SECRET)
    Server(damda).stop()
    assert upload.exists()


def test_a_file_that_is_attached_again_outlives_the_deletion(app):
    with ThreadPoolExecutor() as pool:
        for number in range(25):
            data = b"Note %d" % number
            app.chat(with_file(data, "note.txt"), "old")
            turn = pool.submit(app.chat, with_file(data, "note.txt"), f"new{number}")
            delete(app, "old")
            turn.result()
            [media] = app.messages(f"new{number}")[0]["media"]
            assert app.request("GET", media["url"].removeprefix(app.server.url)).content == data


def test_every_attachment_of_a_message_becomes_searchable(damda, upstream):
    files = [samples.save(damda.folder, f"{n}.txt", b"Code AB%d-77." % n) for n in range(50)]
    damda.ask(*(word for file in files for word in ("-a", file)), "Keep these.")
    for number in (0, 25, 49):
        assert (
            f"AB{number}-77"
            in damda.lines("memory", "search", f"AB{number}-77", "--json")[0]["text"]
        )


def test_an_attachment_is_read_again_after_a_passing_failure(damda, upstream):
    photo = samples.save(damda.folder, "photo.png", samples.picture())
    upstream.script(Failure("quota"), "A kingfisher.", route="describe")
    damda.ask("-a", photo, "Keep this.")
    assert damda.lines("memory", "search", "kingfisher", "--json") == []
    [original] = [file for file in stored(damda) if file.parent.parent.name == "media"]
    away = original.rename(damda.folder / "away")
    damda.ask("Hello")
    away.rename(original)
    damda.ask("Hello again")
    assert damda.lines("memory", "search", "kingfisher", "--json")
