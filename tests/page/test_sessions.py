"""Signing out is whole, and one person's words are not shown to the next."""

from playwright.sync_api import expect

from fakes import Failure
from page.browser import ask, composer, press, said, sign_in
from server.running import refusal


def signed_out(page):
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_signing_out_signs_out_every_tab(page, app):
    sign_in(page, app)
    other = page.context.new_page()
    other.goto(app.server.url)
    composer(other).fill("A private draft")
    press(page, "Sign out")
    signed_out(other)
    assert other.evaluate("sessionStorage.length") == 0


def test_a_sign_out_that_fails_does_not_look_done(page, app):
    session = app.server.session()
    sign_in(page, session)
    page.route("**/api/session*", lambda route: route.abort(), times=1)
    press(page, "Sign out")
    expect(page.locator(".toasts")).to_contain_text("You are still signed in")
    press(page, "Sign out")
    signed_out(page)
    refusal(session.request("GET", "/api/session"), 401)


def test_a_revoked_persons_draft_is_not_shown_to_the_next(page, app, damda):
    sign_in(page, app)
    damda.run("keys", "revoke", "app1")
    composer(page).fill("A private draft")
    composer(page).press("Enter")
    page.locator("input[type=password]").fill(app.server.caller("next").key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(composer(page)).to_have_value("")
    assert "private" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_retrying_an_older_question_asks_first(page, app, upstream):
    upstream.script(Failure("quota"), "Later answer", "First answer")
    sign_in(page, app)
    ask(page, "First")
    ask(page, "Later")
    retry = page.locator(".message.user").first.get_by_role("button", name="Retry")
    retry.click()
    press(page, "Cancel")
    expect(said(page)).to_have_text(["First", "Later", "Later answer"])
    retry.click()
    page.get_by_role("dialog").get_by_role("button", name="Retry").click()
    expect(said(page)).to_have_text(["First", "First answer"])
