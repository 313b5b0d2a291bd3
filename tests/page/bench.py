"""How large is the page's first load, and how soon does a long conversation open beside a short one?

It needs `scripts/test` run once: cd tests && ../target/python/bin/python -m page.bench
"""

import json
import sqlite3
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from fakes import Compatible
from page.browser import chromium, import_conversation, sign_in
from program import Damda
from server.running import ADMIN_KEY, Server

SIZES, RUNS = (50, 5000), 31
LOADED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"
# Milliseconds from following a link until its last message is drawn.
OPENING = """async (size) => {
    const [began, frame] = [performance.now(), () => new Promise((next) => setTimeout(next))];
    location.hash = `#/chat/c${size}`;
    while (document.querySelector(".message:last-child strong")?.textContent !== `${size - 1}`) await frame();
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


def add_turns(damda):
    """An import has none, and opening a conversation looks among them."""
    report = json.dumps({"notes": ["A report has about a kilobyte."] * 30})
    with closing(sqlite3.connect(damda.home / "damda.db")) as database, database:
        database.execute(
            "INSERT INTO turns (id, conversation_id, state, lease_until, question_id, report, "
            "created_at, first_seq) SELECT serial, conversation_id, 'done', 0, id, ?, created_at, "
            "seq FROM messages WHERE role = 'user'",
            [report],
        )


def measure(damda, page):
    for size in SIZES:
        import_conversation(damda, f"c{size}", size)
    add_turns(damda)
    damda.environment["DAMDA_API_KEY"] = ADMIN_KEY
    server = Server(damda)
    try:
        sign_in(page, server.admin)
        page.wait_for_load_state("networkidle")
        print(f"the first load, signed in: {page.evaluate(LOADED) / 1000:.0f} kB")
        runs = [[page.evaluate(OPENING, size) for size in SIZES] for _ in range(RUNS)]
    finally:
        server.stop()
    short, long = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{SIZES[0]} messages: {short:.0f} ms; {SIZES[1]}: {long:.0f} ms, {long / short:.2f} times"
    )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Compatible()) as model,
        chromium() as browser,
    ):
        program = Damda(Path(folder))
        program.use(model)
        measure(program, browser.new_page())
