"""Every screen, in each language and size, is accessible and works by keyboard alone."""

import json

import pytest
from playwright.sync_api import expect

import samples
from documents.files import lines, pdf
from fakes import Answer, Failure
from page.browser import NARROW, WIDE, attach, composer, settled
from program import ROOT, missing

AXE = ROOT / "tests/server/js/node_modules/axe-core/axe.min.js"
REPLY = Answer(
    "See [this](https://example.org), **합계(부가세 포함)**는 $x^2$:\n\n| a |\n|---|\n| 1 |\n\n"
    "$$\\frac{1}{2}$$\n\n```python\ndef f(a=1):\n    return 'b'  # c\n```",
    reasoning="The sum comes first.",
)
VALUES = json.dumps({"store": "Corner Shop", "date": None, "total": 23.4, "currency": None})
SMALL_TARGETS = """() => [...document.querySelectorAll("button, input, select, summary, a.item, a.button")]
    .filter((it) => it.checkVisibility())
    .filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44)
    .map((it) => it.outerHTML)"""


class Tour:
    """Uses the page by keyboard, and finds its controls by the keys of their words."""

    def __init__(self, page, size):
        self.page, self.size = page, size

    def word(self, key, *values):
        script = "([key, values]) => import('./page/words.js').then(({ t }) => t(key, ...values))"
        return self.page.evaluate(script, [key, values])

    def reach(self, target):
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("(it) => it === document.activeElement"):
                return
            is_later = target.evaluate(
                "(it) => document.activeElement.compareDocumentPosition(it) & 4"
            )
            self.page.keyboard.press("Tab" if is_later else "Shift+Tab")
        pytest.fail(f"the keyboard does not reach {target}")

    def use(self, key, *values, role="button"):
        target = self.page.get_by_role(role, name=self.word(key, *values), exact=True).last
        self.reach(target)
        self.page.keyboard.press("Enter")
        return target

    def write(self, target, text):
        self.reach(target)
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def go(self, key):
        if self.size == NARROW:
            self.use("menu")
        self.use(key, role="link")
        expect(self.page.get_by_role("heading", level=1)).to_have_text(self.word(key))

    def check(self, ready):
        page = self.page
        page.locator(ready).first.wait_for()
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text() if AXE.exists() else missing("axe-core"))
        found = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
        assert [(rule["id"], [node["html"] for node in rule["nodes"]]) for rule in found] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= self.size["width"]
        if self.size == NARROW:
            assert page.evaluate(SMALL_TARGETS) == []

    def check_dialog(self, opener, ready):
        self.check(f"dialog {ready}")
        self.page.keyboard.press("Escape")
        expect(opener).to_be_focused()


@pytest.mark.parametrize(
    ("size", "language", "theme"),
    [(WIDE, "en", "light"), (WIDE, "ko", "dark"), (NARROW, "en", "dark"), (NARROW, "ko", "light")],
    ids=["wide-en-light", "wide-ko-dark", "narrow-en-dark", "narrow-ko-light"],
)
def test_every_screen(page, upstream, serve, size, language, theme):
    app = serve(models={"server/small-vl": {"prices": {"input": 1000, "output": 1000}}})
    app.chat("Hello", "talk", user="someone")
    upstream.script(Failure("quota"), REPLY, REPLY, VALUES)
    tour = Tour(page, size)
    page.set_viewport_size(size)
    page.add_init_script(
        f"Object.assign(localStorage, {json.dumps({'language': language, 'theme': theme})})"
    )
    page.goto(app.server.url)
    tour.check("form")
    tour.write(page.locator("input[type=password]"), app.server.admin.key)

    tour.check(".welcome")
    attach(page, "cat.png", samples.picture(), "image/png")
    attach(page, "blank.pdf", samples.blank_pdf())
    tour.write(composer(page), "I live in Oslo.")
    tour.check(".message .problem")
    settled(page)
    tour.use("retry")
    page.locator(".markdown .code").wait_for()
    settled(page)
    tour.write(composer(page), "Again")
    settled(page)
    tour.check(".shortfall")
    tour.check_dialog(tour.use("versions"), ".card")
    tour.check_dialog(tour.use("inspect"), ".chart")
    tour.check_dialog(tour.use("rename"), "input")
    if size == NARROW:
        tour.use("menu")
    tour.write(page.get_by_role("searchbox"), "Oslo")
    tour.check(".match mark")
    if size == NARROW:
        tour.use("close")

    tour.go("memory")
    tour.write(page.get_by_label(tour.word("newFact")), "I am vegan.")
    attach(page, "log.txt", b"14/03/2025, 10:00 - B: Hello\n")
    page.locator("[role=status] .warn").wait_for()
    tour.check(".fact")
    tour.check_dialog(tour.use("editFact", "I am vegan."), "textarea")

    tour.go("extract")
    attach(page, "bill.pdf", pdf(lines("Corner Shop, on the high street")), "application/pdf")
    tour.check(".unfounded")
    tour.reach(page.locator(".value.found"))
    page.keyboard.press("Enter")
    tour.check_dialog(page.locator(".value.found"), ".place")

    tour.go("usage")
    tour.check(".chart")
    tour.go("admin")
    tour.check("table")
    tour.check_dialog(tour.use("limits"), "input")
    tour.check_dialog(tour.use("endUsers"), "table")
