"""Starts Chromium, and the steps that the page's tests and its benchmark share."""

import json
import shutil
import threading
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from program import missing

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # A tone in place of a microphone.
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
PATIENCE_MILLIS = 60_000

expect.set_options(timeout=PATIENCE_MILLIS)


@contextmanager
def chromium():
    program = shutil.which("chromium") or missing("Chromium")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def composer(page):
    return page.locator(".composer textarea")


def sign_in(page, caller, place=""):
    page.goto(f"{caller.server.url}/{place}")
    page.locator("input[type=password]").fill(caller.key)
    page.keyboard.press("Enter")
    page.locator(".view").wait_for()


def attach(page, name, data, mime="application/octet-stream"):
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": mime, "buffer": data}
    )


def send(page, text):
    composer(page).fill(text)
    composer(page).press("Enter")


def settled(page):
    expect(page.locator(".composer button.primary").first).to_be_visible()


def ask(page, text):
    send(page, text)
    settled(page)


def edit(page, text):
    """Changes the last question."""
    press(page, "Edit")
    page.get_by_role("textbox", name="Edit").fill(text)
    page.keyboard.press("Enter")
    settled(page)


def said(page):
    return page.locator(".message .said, .message .markdown")


def stored(app, status="active,summarized"):
    (conversation,) = app.get("/api/conversations", user="web")["data"]
    return [row["text"] for row in app.messages(conversation["id"], user="web", status=status)]


def downloaded(page, button):
    with page.expect_download() as saved:
        press(page, button)
    return saved.value.suggested_filename, saved.value.path().read_bytes()


def files_kept(page):
    """The names of the files in the browser's database."""
    return page.evaluate("""async () => {
        const { transact } = await import("./page/database.js");
        const records = await transact("kept", (store) => store.getAll());
        return records.flatMap(({ files }) => files.map(({ name }) => name));
    }""")


class Held:
    """A step of a fake's script that answers only once the test lets it."""

    def __init__(self, answer):
        self.answer, self.is_asked, self.may_answer = answer, threading.Event(), threading.Event()

    def __call__(self, _call):
        self.is_asked.set()
        self.may_answer.wait(120)
        return self.answer

    def wait(self):
        assert self.is_asked.wait(60)

    def release(self):
        self.may_answer.set()


def import_conversation(damda, name, count, *who):
    lines = (
        {
            "conversation": name,
            "id": f"m{number}",
            "role": ("user", "assistant")[number % 2],
            "text": f"Message **{number}** of an ordinary length, about the week's plans.",
        }
        for number in range(count)
    )
    path = damda.folder / f"{name}.jsonl"
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    damda.run("conversations", "import", path, *who)
