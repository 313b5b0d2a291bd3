"""What the page says that the model saw is what the model saw."""

import base64

from playwright.sync_api import expect

import samples
from page.browser import ask, attach, press, sign_in
from server.running import until


def test_a_photo_a_video_and_a_recorded_voice_note_are_shown_as_the_model_got_them(
    page, upstream, listener, serve
):
    sign_in(page, serve(multimodal={"images": {"max_resolution": "400x400"}}))
    attach(page, "large.png", samples.picture(size=(1600, 1200)), "image/png")
    expect(page.locator(".composer .chip img")).to_have_js_property("naturalWidth", 1600)
    attach(page, "clip.mp4", samples.video("mp4"), "video/mp4")
    press(page, "Record a voice note")
    expect(page.locator(".recording")).to_contain_text("0:02")
    press(page, "Stop recording")
    expect(page.locator(".composer audio")).to_be_visible()
    ask(page, "What is this?")
    press(page, "Inspect")
    photo, video, voice = (page.locator(".inspector .card").nth(at) for at in range(3))
    expect(photo.locator(".picture img")).to_have_js_property("naturalWidth", 1600)
    expect(photo.locator("figcaption")).to_contain_text("400 × 300")
    expect(video.locator("figure")).to_have_count(2)
    expect(voice).to_contain_text("voice.webm")
    expect(voice.locator(".words")).to_have_text("Spoken words.")
    sources = [image.get_attribute("src") for image in page.locator(".inspector figure img").all()]
    shown = [base64.b64decode(source.partition(",")[2]) for source in sources]
    assert shown == [part.data for part in upstream.chats[0].parts("image")]
    # One for the video and one for the note: inspecting transcribes nothing again.
    assert len(listener.calls) == 2


def test_the_summary_and_what_was_recalled_lead_to_their_sources(page, upstream, serve):
    app = serve(memory={"max_recent_messages": 4})
    upstream.defaults["chat"] = lambda call: (
        "Noted." if "Today is" in call.text else "They spoke of lunch."
    )
    sign_in(page, app)
    ask(page, "My locker code is QX7-4419.")
    source = page.url.rpartition("/")[2]
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
    for number in range(3):
        ask(page, f"Lunch number {number}")
    asked_in = page.url.rpartition("/")[2]
    until(lambda: "summary" in [row["role"] for row in app.messages(asked_in, user="web")])
    ask(page, "What is my locker code?")
    press(page, "Inspect")
    inspector = page.locator(".inspector")
    expect(inspector.locator(".words")).to_have_text("They spoke of lunch.")
    expect(inspector.locator("li.card").first).to_contain_text("My locker code is QX7-4419.")
    expect(
        inspector.get_by_role("img", name="Prompt tokens by turn").locator("circle")
    ).to_have_count(8)
    inspector.locator("li.card a").first.click()
    expect(page.locator(".is-found")).to_contain_text("QX7-4419")

    app.request("DELETE", f"/api/conversations/{source}", params={"user": "web"})
    page.go_back()
    expect(page.get_by_role("button", name="Inspect")).to_have_count(4)
    press(page, "Inspect")
    expect(inspector).to_contain_text("deleted since")
    expect(inspector).not_to_contain_text("QX7")


def test_a_photo_that_was_sent_again_is_shown(page, app, upstream):
    sign_in(page, app)
    attach(page, "harbour.png", samples.picture(size=(80, 60)), "image/png")
    ask(page, "Here is the harbour of Tongyeong.")
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
    ask(page, "What was in my photo of the harbour of Tongyeong?")
    assert len(upstream.chats[1].parts("image")) == 1
    press(page, "Inspect")
    again = page.locator(".inspector section", has_text="sent again")
    expect(again.get_by_role("img", name="harbour.png")).to_have_js_property("naturalWidth", 80)
