"""Extraction, usage, administration, getting in, and access for everyone."""

import csv
import json
import os
import pty
import re
import subprocess
from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect

import samples
from channels.fake_telegram import Refused, Telegram
from page.browser import NARROW, WIDE, ask, attach, press, sign_in
from program import BINARY, ROOT, missing
from server.running import refusal, until

AXE = ROOT / "tests/server/js/node_modules/axe-core/axe.min.js"
PRICES = {"server/small-vl": {"prices": {"input": 1000, "output": 1000}}}


def test_files_become_rows_and_a_formula_stays_text(page, app, upstream):
    values = {
        "store": '=HYPERLINK("http://a.org","가게")',
        "date": " @now",
        "total": -3.5,
        "currency": None,
    }
    upstream.defaults["chat"] = json.dumps(values)
    sign_in(page, app, "#/extract")
    attach(page, "+one.png", samples.picture())
    attach(page, "odd.bin", bytes(range(256)))
    expect(page.locator(".results td").nth(1)).to_have_text(values["store"])
    expect(page.locator(".results .bad")).to_contain_text("odd.bin")
    with page.expect_download() as saved:
        press(page, "Download CSV")
    with saved.value.path().open(encoding="utf-8-sig", newline="") as file:
        heads, row, _ = csv.reader(file)
    assert heads == ["File", *values, "Notes"]
    assert row[:-1] == ["'+one.png", f"'{values['store']}", "' @now", "-3.5", ""]
    assert row[-1].startswith("not found in what could be read")
    with page.expect_download() as saved:
        press(page, "Download JSON")
    first = json.loads(saved.value.path().read_text())[0]
    assert (first["file"], first["value"]) == ("+one.png", values)

    schema = page.get_by_role("textbox", name="JSON Schema")
    schema.fill("{")
    press(page, "Extract again")
    expect(page.locator(".columns .problem")).to_contain_text("not a JSON object")
    upstream.defaults["chat"] = '{"shop": {"city": "Busan"}}'
    schema.fill('{"type": "object"}')
    press(page, "Extract again")
    expect(page.locator(".results th")).to_have_text(["File", "shop.city", "Notes"])
    assert app.get("/api/conversations", user="web")["data"] == []


def test_usage_is_charted_by_model_and_is_the_persons_own(page, upstream, serve):
    app = serve(models=PRICES)
    app.chat("Hello", user="web")
    app.chat("Hello", user="web", model="small")
    app.chat("Hello", user="another")
    sign_in(page, app, "#/usage")
    expect(page.locator(".totals dd")).to_have_text(["258", "2", "$0.1290 + unknown"])
    expect(page.get_by_role("img", name="Tokens by day").locator("rect")).to_have_count(2)
    expect(page.get_by_role("img", name="Cost by day").locator("rect")).to_have_count(1)


def test_the_administrator_sees_channels_codes_keys_and_checks(page, upstream, serve):
    with closing(Telegram()) as network:
        wrong = network.table() | {"kind": "telegram", "token": "1:wrong"}
        app = serve(channels={"telegram": network.table(), "second": wrong, "qq": {"app_id": 1}})
        network.scripted["sendMessage"] = [Refused("Forbidden: bot was blocked", 403)]
        stranger = network.direct("<b>stranger</b>")
        stranger.say("Hello")

        def channels():
            return app.server.admin.get("/api/admin/channels")["data"]

        until(lambda: channels()[2]["failed"] and channels()[1]["state"] == "down")
        sign_in(page, app.server.admin, "#/admin")
        expect(page.locator(".state")).to_have_text(["Misconfigured", "Down", "Running"])
        expect(page.get_by_text("bot was blocked")).to_be_visible()
        expect(page.get_by_text("<b>stranger</b>")).to_be_visible()
        press(page, "Approve")
        expect(page.get_by_text("Nobody is waiting.")).to_be_visible()
        press(page, "Run the checks")
        expect(page.get_by_role("row", name="Database")).to_contain_text("OK")

    page.get_by_label("Name for a new key").fill("shop")
    press(page, "Create a key")
    app.key = page.locator(".card code").inner_text()
    assert app.get("/api/session")["key"] == "shop"
    for method, path in [
        ("GET", "keys"),
        ("POST", "checks"),
        ("GET", "channels"),
        ("GET", "pairings"),
        ("POST", "pairings/X"),
        ("POST", "keys"),
        ("DELETE", "keys/shop"),
    ]:
        refusal(app.request(method, f"/api/admin/{path}"), 403)
    page.get_by_role("row", name="shop").get_by_role("button").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("row", name="shop")).to_contain_text("Revoked")
    refusal(app.request("GET", "/api/session"), 401)


def test_a_terminal_is_given_a_link_that_works_once(page, app, damda):
    assert "damda-link" not in app.server.log
    reading, writing = pty.openpty()
    server = subprocess.Popen(
        [BINARY, "serve", "--listen", "127.0.0.1:0"], env=damda.environment, stderr=writing
    )
    try:
        with os.fdopen(reading, closefd=False) as terminal:
            link = next(line.strip() for line in terminal if "damda-link" in line)
        page.goto(link)
        expect(page.get_by_role("link", name="Administration")).to_be_visible()
        assert "damda-link" not in page.url
        session = app.server.admin
        session.key = page.evaluate("localStorage.getItem('key')")
        assert session.get("/api/session")["key"] is None
        press(page, "Sign out")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        refusal(session.request("GET", "/api/session"), 401)
        page.goto(link)
        expect(page.get_by_role("alert")).to_contain_text("has been used")
    finally:
        server.kill()
        server.wait()
        os.close(reading)
        os.close(writing)


def test_the_pages_files_are_small_and_under_a_strict_policy(app):
    def fetch(path, **headers):
        return requests.get(f"{app.server.url}/{path}", headers=headers, timeout=60)

    front, sources = fetch(""), (ROOT / "crates/server/page").iterdir()
    files = [
        fetch(f"page/{file.name}") for file in sources if file.suffix in (".js", ".css", ".svg")
    ]
    assert all(file.ok for file in files)
    assert sum(len(file.content) for file in [front, *files]) < 300_000
    assert not re.search(r"unsafe|\*|http", front.headers["content-security-policy"])
    assert fetch("", **{"If-None-Match": front.headers["etag"]}).status_code == 304


@pytest.mark.parametrize(
    ("size", "theme"), [(WIDE, "light"), (NARROW, "dark")], ids=["wide", "narrow"]
)
def test_every_view_passes_the_accessibility_check(page, upstream, serve, size, theme):
    def check():
        page.evaluate(AXE.read_text() if AXE.exists() else missing("axe-core"))
        found = page.evaluate("axe.run()")["violations"]
        assert [(rule["id"], [node["html"] for node in rule["nodes"]]) for rule in found] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]

    app = serve(models=PRICES)
    upstream.defaults["chat"] = (
        "See [this](https://example.org):\n\n| a |\n|---|\n| 1 |\n\n```sh\nls\n```"
    )
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=theme)
    page.goto(app.server.url)
    page.locator("form").wait_for()
    check()
    sign_in(page, app.server.admin)
    attach(page, "cat.png", samples.picture(), "image/png")
    check()
    ask(page, "Hello")
    ask(page, "Again")
    check()
    page.get_by_role("button", name="Inspect").first.focus()
    page.keyboard.press("Enter")
    page.locator(".inspector .chart").wait_for()
    check()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Inspect").first).to_be_focused()
    for name, ready in [("Usage", ".chart"), ("Extract", ".schema"), ("Administration", "table")]:
        if size == NARROW:
            press(page, "Menu")
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        page.locator(ready).first.wait_for()
        check()
