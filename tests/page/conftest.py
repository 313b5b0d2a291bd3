import pytest

from extraction.conftest import ocr
from page.browser import PATIENCE_MILLIS, WIDE, chromium
from server.conftest import app, serve, upstream

__all__ = ["app", "ocr", "serve", "upstream"]


# The driver runs an event loop in this thread, which must end before other folders' tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Any script error, breach of the policy or request to another origin fails the test."""
    context, faults = browser.new_context(viewport=WIDE, locale="en-US"), []
    context.set_default_timeout(PATIENCE_MILLIS)
    opened = context.new_page()
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("dialog", lambda dialog: faults.append(dialog.message))
    opened.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    own = ("http://127.0.0.1:", "blob:", "data:")
    opened.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    yield opened
    context.close()
    assert not faults
