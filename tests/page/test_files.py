"""Files that are long, partly read, old, or shared from another app."""

import functools
import io
import re
import unicodedata
from urllib.parse import urljoin

import requests
from PIL import Image
from playwright.sync_api import expect

import samples
from documents.files import lines, pdf, printed
from page.browser import Held, ask, attach, composer, downloaded, press, send, settled, sign_in
from server.running import events, until


@functools.cache
def long_recording():
    source = ["-stream_loop", "-1", "-i", samples.EXAMPLES / "question.ogg"]
    return samples.ffmpeg("wav", *source, "-t", "130", "-ac", "1", "-ar", "8000")


def test_a_partly_read_file_is_marked_and_a_whole_one_is_not(page, upstream, serve):
    sign_in(page, serve())
    whole = pdf(lines("The first page is plain enough."))
    attach(page, "whole.pdf", whole)
    attach(page, "blank.pdf", samples.blank_pdf())
    ask(page, "Read them")
    page.reload()
    expect(page.locator(".marked .chip")).to_contain_text(["blank.pdf"])
    page.get_by_text("Partly read").click()
    expect(page.locator(".shortfall")).to_contain_text("no text found")


def test_the_inspector_has_the_pages_of_a_long_file_that_the_model_got(page, upstream, serve):
    sign_in(page, serve(models={"server/small-vl": {"context_tokens": 8000}}))
    filler = ["The committee met and went through its ordinary business of the day."] * 30
    pages = [lines(*filler, f"Sheet {number} ends.") for number in range(1, 41)]
    pages[32] = lines("The zeppelin hangar costs 7,300 euros.")
    attach(page, "minutes.pdf", pdf(*pages))
    ask(page, "What does the zeppelin hangar cost?")
    page.get_by_text("Partly read").click()
    expect(page.locator(".shortfall")).to_contain_text("page 33")
    press(page, "Inspect")
    words = page.locator(".inspector section", has_text="Parts of long files").locator(".words")
    expect(words).to_contain_text("[page 33]\nThe zeppelin hangar costs 7,300 euros.")
    assert words.text_content() in upstream.chats[0].text


def test_a_long_recording_shows_progress_and_plays_from_a_timestamp(
    page, upstream, listener, serve
):
    held = Held("The second minute.")
    listener.script("The first minute.", held, route="transcribe")
    sign_in(page, serve())
    attach(page, "talk.wav", long_recording(), "audio/wav")
    send(page, "What is said?")
    held.wait()
    progress = re.compile(r"Transcribing talk.wav: (0:[1-5]\d|1:00) of 2:10")
    expect(page.locator(".progress")).to_have_text(progress)
    page.reload()
    expect(page.locator(".progress")).to_have_text(progress)
    held.release()
    settled(page)
    expect(composer(page)).to_have_value("")
    press(page, "Inspect")
    stamp = page.locator(".inspector .stamp").nth(1)
    minutes, secs = map(int, stamp.inner_text().split(":"))
    start = minutes * 60 + secs
    player = page.locator(".inspector audio")
    player.evaluate("(player) => player.onplaying = () => window.began ??= player.currentTime")
    stamp.click()
    assert start > 10 and start <= until(lambda: page.evaluate("window.began")) < start + 10


def test_a_scans_pages_are_counted_as_they_are_read(upstream, ocr, serve):
    app, scan = serve(), io.BytesIO()
    sheets = [Image.open(io.BytesIO(printed(text))) for text in ("First page", "Second page")]
    sheets[0].save(scan, "PDF", save_all=True, append_images=sheets[1:])
    app.post("/api/conversations", {"name": "scan"})
    sent = {"files": {"file": ("scan.pdf", scan.getvalue())}, "data": {"model": "small"}}
    heard = events(app.request("POST", "/api/conversations/scan/messages?background=true", **sent))
    last = [data for name, data in heard if name == "reading"][-1]
    assert last == {"name": "scan.pdf", "unit": "pages", "done": 2, "total": 2}


def test_files_open_after_their_links_have_expired(page, upstream, listener, serve):
    app = serve(server={"link_lifetime_secs": 2})
    sign_in(page, app)
    name = "영수증.txt"
    attach(page, unicodedata.normalize("NFD", name), b"The code is QX7.")
    attach(page, "cat.png", samples.picture(), "image/png")
    attach(page, "note.mp3", samples.speech("mp3"), "audio/mpeg")
    ask(page, "Keep these")
    player = page.locator(".message audio")
    link = player.evaluate("(player) => player.src")
    until(lambda: requests.get(link, timeout=60).status_code == 403)
    assert downloaded(page, f"{name} 16 B") == (name, b"The code is QX7.")
    # A short file is kept whole, so another address makes the player go back to the server.
    player.evaluate("(player) => player.src += '&again'")
    until(lambda: not player.evaluate("(player) => player.src").startswith(link))
    expect(player).to_have_js_property("readyState", 4)
    press(page, "cat.png")
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 64)
    path = re.search(r"/api/media/\w+", link)[0]
    assert app.server.admin.request("GET", f"{path}/link").status_code == 404


def test_the_page_can_be_installed_and_a_shared_photo_becomes_a_draft(page, app, upstream):
    sign_in(page, app)
    manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert manifest["errors"] == [] and manifest["manifest"]["startUrl"] == f"{app.server.url}/"
    assert all(requests.get(icon["url"], timeout=60).ok for icon in manifest["manifest"]["icons"])
    worker = "navigator.serviceWorker.getRegistration('page/').then((it) => it?.active?.state)"
    until(lambda: page.evaluate(worker) == "activated")
    # A phone's share sheet submits such a form, from outside the page and its policy.
    target = requests.get(manifest["url"], timeout=60).json()["share_target"]
    page.goto("about:blank")
    page.set_content(
        f"""<form action="{urljoin(manifest["url"], target["action"])}" method="{target["method"]}"
        enctype="{target["enctype"]}"><input name="{target["params"]["text"]}" value="Look">
        <input type="file" name="{target["params"]["files"][0]["name"]}"><button>Share</button></form>"""
    )
    attach(page, "cat.png", samples.picture(), "image/png")
    press(page, "Share")
    expect(page.locator(".composer .chip")).to_contain_text("cat.png")
    expect(composer(page)).to_have_value("Look")
    assert upstream.chats == []
    ask(page, "What is it?")
    assert len(upstream.chats[0].parts("image")) == 1
