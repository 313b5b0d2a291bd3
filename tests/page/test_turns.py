"""A turn outlasts whatever the person does meanwhile, and says why if it fails."""

import pytest
from playwright.sync_api import expect

import samples
from fakes import Answer, Failure
from page.browser import (
    Held,
    ask,
    attach,
    composer,
    edit,
    files_kept,
    press,
    said,
    send,
    settled,
    sign_in,
    stored,
)
from server.running import refusal, until


def test_a_turn_goes_on_across_a_reload(page, app, upstream):
    held = Held("The whole answer.")
    upstream.script(held)
    sign_in(page, app)
    attach(page, "notes.txt", b"The code is QX7.")
    send(page, "Tell me")
    held.wait()
    composer(page).fill("And next")
    page.reload()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    expect(said(page)).to_have_text(["Tell me", ""])
    held.release()
    settled(page)
    expect(said(page)).to_have_text(["Tell me", "The whole answer."])
    expect(composer(page)).to_have_value("And next")
    assert len(upstream.chats) == 1
    until(lambda: files_kept(page) == [])


def test_another_tab_follows_a_turn_and_stops_it_but_another_key_cannot(page, app, upstream):
    upstream.script(Answer("**Half** of", breaks="stall"))
    sign_in(page, app)
    send(page, "Tell me")
    expect(said(page).last).to_contain_text(" of")
    path = f"/api/conversations/{page.url.rpartition('/')[2]}"
    for method in ("GET", "DELETE"):
        refusal(app.server.admin.request(method, f"{path}/turn"), 404)
    query = {"user": "web", "background": "true"}
    refusal(app.post(f"{path}/messages", {"text": "Too"}, params=query), 409, "conversation_busy")
    other = page.context.new_page()
    other.goto(page.url)
    expect(said(other).last).to_contain_text(" of")
    press(other, "Stop")
    expect(page.get_by_text("Interrupted")).to_be_visible()
    until(upstream.chats[0].was_left.is_set)
    assert stored(app) == ["Tell me", "**Half** of"]


def test_a_message_sent_while_another_tabs_turn_runs_is_kept(page, app, upstream):
    held = Held("The other tab's answer.")
    upstream.script("Hello.", held)
    sign_in(page, app)
    ask(page, "Hi")
    other = page.context.new_page()
    other.goto(page.url)
    send(other, "Same words")
    held.wait()
    ask(page, "Same words")
    expect(page.locator(".composer .problem")).not_to_be_empty()
    held.release()
    expect(said(page).last).to_have_text("The other tab's answer.")
    expect(composer(page)).to_have_value("Same words")


def test_retrying_an_edit_that_failed_still_replaces_the_question(page, app, upstream):
    upstream.script("One.", Failure("quota"), "Two.")
    sign_in(page, app)
    ask(page, "First")
    edit(page, "Second")
    expect(said(page)).to_have_text(["First", "One.", "Second"])
    press(page, "Retry")
    expect(said(page)).to_have_text(["Second", "Two."])
    assert "First" not in upstream.chats[2].text


def test_a_turn_that_a_program_began_is_shown_as_running_until_it_ends(page, app, upstream):
    held = Held("Done at last.")
    upstream.script(held)
    with app.leave_open("From a script", "shared", user="web"):
        held.wait()
        sign_in(page, app, "#/chat/shared")
        expect(page.get_by_text("still being written")).to_be_visible()
        held.release()
        expect(said(page)).to_have_text(["From a script", "Done at last."])


@pytest.mark.parametrize(
    "failure",
    [Failure("quota", "out of credit"), Answer("Half", breaks="error")],
    ids=["at once", "midway"],
)
def test_a_failure_keeps_its_cause_across_a_reload(page, app, upstream, failure):
    upstream.script(failure)
    sign_in(page, app)
    ask(page, "Hello")
    problem = page.locator(".message.user .problem")
    expect(problem).to_contain_text(
        "out of credit" if isinstance(failure, Failure) else "broke off"
    )
    cause = problem.inner_text()
    page.reload()
    expect(problem).to_have_text(cause)
    assert page.get_by_text("Stopped before an answer").count() == 0


def test_the_korean_page_explains_the_servers_errors_in_korean(page, app, upstream):
    upstream.script(Failure("invalid", "no such thing"))
    sign_in(page, app)
    page.get_by_label("Language").select_option("ko")
    ask(page, "안녕")
    expect(page.locator(".message .problem")).to_contain_text("제공자가 요청을 거절했습니다")
    ask(page, "/remember")
    expect(page.locator(".composer .problem")).to_contain_text("값이 올바르지 않습니다")


def test_a_double_click_on_send_sends_once_and_stops_nothing(page, app, upstream):
    held = Held("Once.")
    upstream.script("Hello.", held)
    sign_in(page, app)
    ask(page, "Hi")
    composer(page).fill("Twice?")
    page.get_by_role("button", name="Send").dblclick(delay=50)
    held.wait()
    held.release()
    settled(page)
    assert stored(app) == ["Hi", "Hello.", "Twice?", "Once."]


def test_a_drafts_files_outlast_a_reload_and_not_a_sign_out(page, app, upstream):
    sign_in(page, app)
    attach(page, "cat.png", samples.picture(), "image/png")
    attach(page, "notes.txt", b"The code is QX7.")
    until(lambda: len(files_kept(page)) == 2)
    page.reload()
    expect(page.locator(".composer .chip .clip")).to_have_text(["cat.png", "notes.txt"])
    ask(page, "Read them")
    assert "QX7" in upstream.chats[0].text and upstream.chats[0].parts("image")
    attach(page, "private.txt", b"Private.")
    until(lambda: files_kept(page) == ["private.txt"])
    press(page, "Sign out")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert files_kept(page) == []


def test_changing_the_language_disturbs_neither_an_answer_nor_a_recording(page, app, upstream):
    held = Held("Still here.")
    upstream.script(held)
    sign_in(page, app)
    send(page, "Hello")
    held.wait()
    press(page, "Record a voice note")
    expect(page.locator(".recording")).to_contain_text("0:01")
    page.get_by_label("Language").select_option("ko")
    expect(page.get_by_role("button", name="중지")).to_be_visible()
    held.release()
    expect(page.get_by_role("button", name="살펴보기")).to_be_visible()
    expect(said(page)).to_have_text(["Hello", "Still here."])
    press(page, "녹음 끝내기")
    expect(page.locator(".composer audio")).to_have_count(1)


def test_send_while_recording_sends_the_recording(page, upstream, listener, serve):
    sign_in(page, serve())
    press(page, "Record a voice note")
    expect(page.locator(".recording")).to_contain_text("0:02")
    press(page, "Send")
    expect(page.get_by_role("button", name="Inspect")).to_be_visible()
    assert "Spoken words." in upstream.chats[0].text
    expect(page.locator(".recording, .composer audio")).to_have_count(0)


def test_new_chats_that_come_to_nothing_leave_no_pile(page, app):
    app.post("/api/conversations", {"user": "web"})
    sign_in(page, app)
    attach(page, "odd.bin", bytes(range(256)))
    for _ in range(3):
        ask(page, "")
        expect(page.locator(".composer .problem")).to_contain_text("odd.bin")
        page.get_by_role("link", name="New chat").click()
        expect(page.locator(".composer .chip")).to_have_count(1)
    expect(page.get_by_text("No conversations yet.")).to_be_visible()
    assert len(app.get("/api/conversations", user="web")["data"]) == 1
