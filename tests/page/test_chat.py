"""Talking, and what happens when that goes wrong."""

import json
import re

from playwright.sync_api import expect

import samples
from fakes import Answer, Failure
from page.browser import (
    ask,
    attach,
    composer,
    downloaded,
    edit,
    import_conversation,
    press,
    said,
    settled,
    sign_in,
    stored,
)
from server.running import until

HOSTILE = """<img src=x onerror=alert(1)><script>alert(2)</script>"'&amp;"""


def test_markdown_streams_and_a_question_can_be_stopped_retried_and_edited(page, app, upstream):
    table = "| a | b |\n|---|--:|\n| 1 | 2 |\n\n```python\nx = 1 < 2\n```"
    upstream.script(Answer("**So** it begins", breaks="stall"), table, "Once more.", "Edited.")
    sign_in(page, app)
    composer(page).fill("First")
    composer(page).press("Shift+Enter")
    page.keyboard.type("line")
    page.keyboard.press("Enter")
    expect(page.locator(".message.assistant")).to_contain_text("it begins")
    press(page, "Stop")
    expect(page.get_by_text("Stopped before an answer").first).to_be_visible()
    until(upstream.chats[0].was_left.is_set)
    settled(page)
    press(page, "Retry")
    expect(page.locator(".markdown .code pre")).to_have_text("x = 1 < 2")
    settled(page)
    expect(page.locator(".markdown td[align=right]")).to_have_text("2")
    press(page, "Retry")
    expect(said(page)).to_have_text(["First\nline", "Once more."])
    settled(page)
    edit(page, "Second")
    expect(said(page)).to_have_text(["Second", "Edited."])
    assert stored(app, "active,failed") == ["Second", "Edited."]
    assert upstream.chats[2].text.endswith("First\nline") and "First" not in upstream.chats[3].text


def test_enter_sends_nothing_while_an_input_method_composes(page, app, upstream):
    sign_in(page, app)
    page.get_by_label("Language").select_option("ko")
    expect(page.locator("html")).to_have_attribute("lang", "ko")
    composer(page).focus()
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.insertText", {"text": "안"})
    keyboard.send("Input.imeSetComposition", {"text": "녕", "selectionStart": 1, "selectionEnd": 1})
    keyboard.send(
        "Input.dispatchKeyEvent",
        {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13},
    )
    keyboard.send("Input.insertText", {"text": "녕"})
    composer(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(composer(page)).to_have_value("안녕")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="살펴보기")).to_be_visible()
    assert stored(app)[0] == "안녕" and len(upstream.chats) == 1


def test_hostile_text_stays_text(page, app, upstream):
    links = "![cat](https://example.org/cat.png) [go](javascript:alert(3))"
    upstream.defaults["chat"] = f"Look {HOSTILE} {links}\n\n{HOSTILE}"
    sign_in(page, app)
    attach(page, "<img src=x onerror=alert(4)>.txt", HOSTILE.encode())
    ask(page, HOSTILE)
    press(page, "Inspect")
    expect(page.locator(".inspector .words")).to_have_text(HOSTILE)
    expect(said(page).first).to_have_text(HOSTILE)
    expect(said(page).last).to_contain_text("<script>alert(2)</script>")
    expect(page.locator(".list .item")).to_contain_text("<img src=x")
    page.get_by_role("searchbox").fill("alert")
    expect(page.locator(".excerpt").first).to_contain_text("alert(")
    assert page.locator("body script, img[src=x], main img, [onerror]").count() == 0
    assert [link.get_attribute("href") for link in page.locator(".markdown a[href]").all()] == [
        "https://example.org/cat.png"
    ]


def test_what_was_typed_outlasts_a_refusal_a_lost_server_and_a_revoked_key(
    page, upstream, serve, damda
):
    app, problem = serve(limits={"max_body_bytes": 100_000}), page.locator(".composer .problem")
    sign_in(page, app)
    attach(page, "large.bin", bytes(200_000))
    expect(problem).to_contain_text("large.bin: together the files may be 100 kB")
    attach(page, "odd.bin", bytes(range(256)))
    ask(page, "")
    expect(problem).to_contain_text("odd.bin")
    expect(page.locator(".composer .chip")).to_contain_text("odd.bin")
    ask(page, "With words")
    expect(page.locator(".message.user .problem")).to_contain_text("odd.bin was not read")

    upstream.script(Failure("invalid", "no such thing"))
    ask(page, "Refused")
    expect(page.locator(".message.user").last).to_contain_text("no such thing")
    expect(page.locator(".message.user").last).to_contain_text("Retry")

    app.server.stop()
    ask(page, "Kept")
    expect(problem).to_contain_text("connection to the server was lost")
    expect(composer(page)).to_have_value("Kept")

    app.server.start(app.server.address)
    damda.run("keys", "revoke", "app1")
    composer(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no longer works")
    page.locator("input[type=password]").fill(app.server.caller("app1").key)
    page.keyboard.press("Enter")
    expect(composer(page)).to_have_value("Kept")
    expect(said(page).first).to_have_text("With words")


def test_conversations_are_renamed_exported_and_deleted_and_stay_their_keys_own(page, app, damda):
    app.server.admin.chat("The administrator's secret", "private")
    sign_in(page, app, "#/chat/private")
    expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
    ask(page, "Plans for Busan")
    expect(page.locator(".list .item")).to_have_text(["Plans for Busan"])
    assert page.get_by_text("Administration").count() == 0
    press(page, "Rename")
    page.get_by_label("Title").fill("Trip")
    page.keyboard.press("Enter")
    expect(page.locator(".list .item")).to_have_text(["Trip"])
    _, saved = downloaded(page, "Export")
    exported = damda.run("conversations", "export", "--key", "app1", "--user", "web").stdout
    assert saved.decode() == exported
    assert json.loads(exported.splitlines()[0])["text"] == "Plans for Busan"
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No conversations yet.")).to_be_visible()


def test_files_are_dropped_and_pasted_and_made_ones_are_shown_in_place(page, upstream, serve):
    upstream.script(Answer(file=samples.picture()), route="image")
    upstream.script(Answer(file=samples.speech("mp3")), route="speech")
    sign_in(page, serve(image_model="painter", speech_model="speaker"))
    composer(page).evaluate("""(input) => {
        const holding = (name) => { const data = new DataTransfer(); data.items.add(new File(["QX7"], name)); return data; };
        input.dispatchEvent(new DragEvent("drop", { dataTransfer: holding("a.txt"), bubbles: true }));
        input.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("b.txt"), bubbles: true }));
    }""")
    expect(page.locator(".composer .chip .clip")).to_have_text(["a.txt", "b.txt"])
    press(page, "Remove a.txt")
    page.get_by_label("Model").select_option("server/small")
    ask(page, "Read it")
    assert upstream.chats[0].model == "small" and re.findall(
        r"\w\.txt", upstream.chats[0].text
    ) == ["b.txt"]
    press(page, "Make a picture")
    page.keyboard.type("a cat\n")
    expect(page.locator(".assistant img")).to_have_js_property("naturalWidth", 64)
    settled(page)
    ask(page, "/voice hello")
    expect(page.locator(".assistant audio")).to_have_js_property("readyState", 4)


def test_a_long_conversation_loads_a_page_at_a_time(page, app, damda):
    import_conversation(damda, "long", 300, "--key", "app1", "--user", "web")
    sign_in(page, app, "#/chat/long")
    expect(said(page)).to_have_count(40)
    expect(said(page).last).to_be_in_viewport()
    press(page, "Show earlier messages")
    expect(said(page)).to_have_count(80)
    page.goto(f"{app.server.url}/#/chat/long/m100")
    expect(page.locator(".is-found")).to_contain_text("Message **100**")
    expect(page.locator(".is-found")).to_be_in_viewport()
    press(page, "Show later messages")
    expect(said(page).last).to_contain_text("Message **180**")


def test_replies_have_korean_bold_formulas_highlighted_code_and_folded_reasoning(
    page, app, upstream
):
    code = "def f():\n\treturn '가'  # 끝\n"
    deep = "$" + "{" * 250 + "x" + "}" * 250 + "$"
    text = (
        "**합계(부가세 포함)**는 $5 or $10, and \\(x^2\\).\n\n"
        f"$$\\begin{{aligned}} a &= \\frac{{1}}{{2}} \\end{{aligned}}$$\n\n```python\n{code}```\n{deep}"
    )
    upstream.script(Answer(text, reasoning="First <b>think</b>."))
    sign_in(page, app)
    ask(page, "Sum it")
    expect(page.locator(".markdown strong")).to_have_text("합계(부가세 포함)")
    expect(page.locator(".markdown p").first).to_contain_text("$5 or $10")
    expect(page.locator("math msup")).to_have_text("x2")
    expect(page.locator("math[display=block] mfrac")).to_be_visible()
    expect(page.locator("mtd").first).to_have_css("justify-items", "end")
    expect(page.locator(".code .keyword")).to_have_text(["def", "return"])
    assert page.locator(".code pre").text_content() == code
    expect(page.get_by_text("First <b>think</b>.")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text("First <b>think</b>.")).to_be_visible()


def test_earlier_versions_of_a_turn_can_be_read(page, app, upstream):
    upstream.script("Opening.", "One.", "Two.", "Three.")
    sign_in(page, app)
    ask(page, "Hello")
    ask(page, "First")
    assert page.get_by_role("button", name="Earlier versions").count() == 0
    press(page, "Retry")
    expect(said(page).last).to_have_text("Two.")
    settled(page)
    edit(page, "Second")
    page.reload()
    press(page, "Earlier versions")
    expect(said(page.get_by_role("dialog"))).to_have_text(["First", "Two.", "First", "One."])
