"""Titles, search and notices."""

import json

from playwright.sync_api import expect

from page.browser import ask, edit, press, sign_in


def rename(page, title):
    press(page, "Rename")
    page.get_by_label("Title").fill(title)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def test_a_search_has_the_present_titles_however_old(page, app, damda):
    titles = ["École trip", "Second trip", *(f"Note {number}" for number in range(1100))]
    lines = (
        {"conversation": f"c{at}", "title": title, "id": "m", "role": "assistant", "text": "Hi"}
        for at, title in enumerate(titles)
    )
    (damda.folder / "all.jsonl").write_text("\n".join(map(json.dumps, lines)))
    damda.run("conversations", "import", "all.jsonl", "--key", "app1", "--user", "web")
    sign_in(page, app)
    found = page.locator(".list .item:not(.match)")
    expect(found).to_have_count(50)
    page.get_by_role("searchbox").fill("TRIP écol")
    expect(found).to_have_text(["École trip"])
    page.get_by_role("searchbox").fill("trip")
    expect(found).to_have_text(["Second trip", "École trip"])
    found.last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("École trip")
    rename(page, "Lyon trip")
    expect(found).to_have_text(["Second trip", "Lyon trip"])
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(found).to_have_text(["Second trip"])


def test_matches_are_dated_and_marked_and_loose_ones_are_set_apart(page, app, upstream):
    upstream.script(f"{'Words come first. ' * 5}The **locker code** is 7.", "A code of conduct.")
    app.chat("Gym", "gym", user="web")
    app.chat("Rules", "rules", user="web")
    sign_in(page, app)
    page.get_by_role("searchbox").fill("locker code")
    match = page.locator(".list > ul .match")
    expect(match.locator("mark")).to_have_text(["locker", "code"])
    expect(match.locator(".excerpt")).to_have_text(
        "…first. Words come first. The locker code is 7."
    )
    expect(match.locator("time")).to_have_attribute(
        "datetime", app.messages("gym", user="web")[1]["created_at"]
    )
    expect(match).to_contain_text("Gym")
    expect(page.get_by_text("of conduct")).to_be_hidden()
    page.get_by_text("Related").click()
    expect(page.get_by_text("of conduct")).to_be_visible()


def test_a_title_follows_the_first_question_unless_it_was_set_by_hand(page, app):
    sign_in(page, app)
    listed = page.locator(".list .item")
    ask(page, "Plans for Busan")
    edit(page, "Plans for Jeju")
    expect(page.get_by_role("heading", level=1)).to_have_text("Plans for Jeju")
    expect(listed).to_have_text(["Plans for Jeju"])
    rename(page, "Trip")
    edit(page, "Plans for Seoul")
    assert [row["title"] for row in app.get("/api/conversations", user="web")["data"]] == ["Trip"]


def test_a_notice_stays_until_it_is_dismissed(page, app):
    page.clock.install()
    sign_in(page, app, "#/chat/gone")
    notice = page.get_by_text("That conversation is not there.")
    expect(notice).to_be_visible()
    page.clock.fast_forward("10:00")
    expect(notice).to_be_visible()
    press(page, "Dismiss")
    expect(notice).to_be_hidden()
