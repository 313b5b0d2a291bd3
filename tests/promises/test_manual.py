"""The manual's links lead somewhere, and its guide runs."""

import os
import re
import subprocess

import pytest

from channels.conftest import model
from program import BINARY, ROOT

__all__ = ["model"]
PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
        ], f"{path}#{anchor}"


def test_the_guides_commands_run(damda, model, listener):
    receipt = '{"storeName": "Corner Market", "date": "2026-03-14", "totalAmount": 23.4}'
    model.defaults["chat"] = lambda call: receipt if call.schema else "Fine."
    (damda.folder / "examples").symlink_to(ROOT / "examples")
    (damda.folder / "damda").symlink_to(BINARY)
    script = "".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL)
    )
    environment = damda.environment | {"PATH": f"{damda.folder}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-euc", script],
        cwd=damda.folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert all(
        words in done.stdout for words in ("Corner Market", "QX7-4419", "Imported", "Backed up")
    )


def test_completions_and_man_pages_need_no_configuration(damda):
    (damda.home / "config.toml").write_text("broken")
    subprocess.run(
        ["bash", "-n"], input=damda.run("completions", "bash").stdout, text=True, check=True
    )
    assert "--dry-run" in damda.run("completions", "zsh").stdout
    damda.run("man", "pages")
    assert "schema" in (damda.folder / "pages/damda-ask.1").read_text()
