"""Usage, administration and getting in."""

import os
import pty
import re
import sqlite3
import subprocess
from contextlib import closing

import requests
from playwright.sync_api import expect

from channels.fake_telegram import Refused, Telegram
from page.browser import NARROW, downloaded, press, sign_in
from program import BINARY, ROOT
from server.running import refusal, until

PRICES = {"server/small-vl": {"prices": {"input": 1000, "output": 1000}}}


def test_usage_is_charted_by_model_and_is_the_persons_own(page, upstream, serve):
    app = serve(models=PRICES)
    app.chat("Hello", user="web")
    app.chat("Hello", user="web", model="small")
    app.chat("Hello", user="another")
    sign_in(page, app, "#/usage")
    expect(page.locator(".totals dd")).to_have_text(["258", "2", "$0.1290 + unknown"])
    expect(page.get_by_role("img", name="Tokens by day").locator("rect")).to_have_count(2)
    expect(page.get_by_role("img", name="Cost by day").locator("rect")).to_have_count(1)


def test_a_year_has_a_bar_for_every_day_and_a_tiny_cost_is_not_nothing(
    page, upstream, serve, damda
):
    app = serve(models={"server/small-vl": {"prices": {"input": 0.1, "output": 0.1}}})
    app.chat("Hello", user="web")
    page.set_viewport_size(NARROW)
    sign_in(page, app, "#/usage")
    expect(page.locator(".totals dd").last).to_have_text("$0.000013")
    with closing(sqlite3.connect(damda.home / "damda.db", timeout=60)) as database, database:
        owner, model, time = database.execute(
            "SELECT owner_id, model, created_at FROM calls"
        ).fetchone()
        database.executemany(
            "INSERT INTO calls (owner_id, purpose, model, prompt_tokens, completion_tokens, "
            "cached_tokens, cache_write_tokens, created_at) VALUES (?, 'answer', ?, ?, 0, 0, 0, ?)",
            [(owner, model, 10 ** (day % 7), time - day * 86_400_000_000) for day in range(1, 364)],
        )
    page.get_by_label("Period").select_option("365")
    expect(page.locator("tbody tr")).to_have_count(364)
    bars = page.get_by_role("img", name="Tokens by day").locator("rect")
    sizes = bars.evaluate_all(
        "(bars) => bars.map((bar) => bar.getBBox().width * bar.getBBox().height)"
    )
    assert len(sizes) == 364 and min(sizes) >= 1


def test_the_administrator_sets_limits_and_exports_and_erases_end_users(page, app):
    app.chat("Hello from one", "talk", user="a/1")
    app.chat("Hello from two", "talk", user="b")
    sign_in(page, app.server.admin, "#/admin")
    row = page.get_by_role("row", name="app1")
    expect(row).to_contain_text("258 tokens")
    press(page, "Limits")
    page.get_by_role("group", name="The whole key").get_by_label("Requests a minute").fill("500")
    page.get_by_role("group", name="Each end user").get_by_label("Tokens a day").fill("100")
    press(page, "Save")
    expect(row).to_contain_text("500 requests a minuteEach end user: 100 tokens a day")
    refusal(app.complete("More", user="b"), 429, "daily_limit_exceeded")

    press(page, "End users")
    users = page.get_by_role("dialog").locator("tbody tr")
    expect(users).to_contain_text(["129 tokens", "129 tokens"])
    assert b"Hello from two" in downloaded(page, "Export")[1]
    users.first.get_by_role("button", name="Erase").click()
    page.get_by_role("dialog", name="Erase").get_by_role("button", name="Erase").click()
    expect(users).to_have_count(1)
    assert [it["user"] for it in app.get("/api/users")["data"]] == ["b"]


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
    page.get_by_role("row", name="shop").get_by_role("button", name="Revoke").click()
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
