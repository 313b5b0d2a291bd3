"""The facts that are remembered, and imports."""

import json

from playwright.sync_api import expect

from documents.files import archive
from page.browser import ask, attach, composer, press, send, sign_in
from server.running import events, until


def test_facts_are_shown_with_their_sources_and_edited_and_forgotten(page, app, upstream):
    def kept():
        return [fact["text"] for fact in app.get("/api/memory/facts", user="web")["data"]]

    sign_in(page, app)
    ask(page, "I live in Oslo.")
    send(page, "/remember My badge says <b>hi</b>")
    expect(page.locator(".toasts")).to_contain_text("Remembered: My badge says <b>hi</b>")
    expect(composer(page)).to_have_value("")
    until(lambda: len(kept()) == 2)
    send(page, "/memory")
    facts = page.locator(".fact")
    expect(facts).to_have_text(["My badge says <b>hi</b>", "I live in Oslo."])
    page.locator(".card").get_by_role("link", name="I live in Oslo.").click()
    expect(page.locator(".is-found")).to_contain_text("I live in Oslo.")
    page.go_back()

    press(page, "Edit “I live in Oslo.”")
    page.get_by_role("textbox", name="Fact").fill("word " * 500)
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("a sentence or two")
    assert "I live in Oslo." in kept()
    page.get_by_role("textbox", name="Fact").fill("I live in bergen.")
    press(page, "Save")
    press(page, "Edit “I live in bergen.”")
    page.get_by_role("textbox", name="Fact").fill("I live in Bergen.")
    press(page, "Save")
    expect(facts).to_have_text(["I live in Bergen.", "My badge says <b>hi</b>"])
    press(page, "Forget “My badge says <b>hi</b>”")
    press(page, "Forget")
    expect(facts).to_have_text(["I live in Bergen."])
    assert kept() == ["I live in Bergen."] and len(upstream.chats) == 1


def test_exports_are_imported_and_a_doubt_is_settled_by_the_person(page, app):
    sign_in(page, app, "#/memory")
    latest = page.get_by_role("status").locator(".card").first
    attach(page, "notes.txt", b"Just some notes.")
    expect(latest).to_contain_text("no export of")
    attach(page, "Chat with B.txt", b"01/02/2025, 10:00 - A: I live in Oslo.\n")
    expect(latest).to_contain_text("2025-02-01 or 2025-01-02")
    assert app.get("/api/conversations", user="web")["data"] == []
    page.get_by_label("Your name").fill("A")
    page.get_by_role("combobox", name="A date such as").select_option("day")
    latest.get_by_role("button", name="Retry").click()
    expect(latest).to_contain_text("from WhatsApp: 1. Already here: 0.")
    expect(page.locator("li.card")).to_contain_text(["I live in Oslo.Feb 1, 2025"])

    said = {"uuid": "q", "sender": "human", "text": "Hi", "created_at": "2025-03-14T06:00:00Z"}
    export = json.dumps([{"uuid": "c1", "name": "Talk", "chat_messages": [said]}]).encode()
    for known in (0, 1):
        attach(page, "conversations.json", export)
        expect(latest).to_contain_text(f"from Claude: {1 - known}. Already here: {known}.")
    expect(page.locator(".list .item").first).to_have_text("Talk")


def chat_log(count):
    lines = (f"14/03/2025, 10:00 - B: Line {number}\n" for number in range(count))
    return {"file": ("log.txt", "".join(lines))}


def test_an_import_reports_its_progress(app):
    *progress, (last, summary) = events(app.request("POST", "/api/imports", files=chat_log(1200)))
    assert [(data["done"], data["total"]) for _, data in progress] == [
        (done, 1200) for done in (0, 500, 1000, 1200)
    ]
    assert (last, summary["added"], summary["own"]) == ("done", 1200, 0)


def test_an_import_is_held_to_the_storage_quota(upstream, serve):
    app = serve(storage={"max_owner_bytes": 5000})
    name, data = events(app.request("POST", "/api/imports", files=chat_log(400)))[-1]
    assert (name, data["error"]["code"]) == ("error", "storage_quota_exceeded")
    assert app.get("/api/conversations")["data"] == []


def test_an_archive_may_unpack_to_no_more_than_could_be_sent(upstream, serve):
    app = serve(limits={"max_body_bytes": 100_000})
    packed = {"file": ("log.zip", archive(dict([chat_log(5000)["file"]])))}
    ((name, data),) = events(app.request("POST", "/api/imports", files=packed))
    assert name == "error" and "limit of 100 kB" in data["error"]["message"]
