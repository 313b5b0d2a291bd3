"""Seeded small talk, and what a server's process and files hold."""

import re
from pathlib import Path

from documents.book import ENDINGS, OBJECTS, SUBJECTS, VERBS


def sentence(chance):
    return " ".join(map(chance.choice, (SUBJECTS, VERBS, OBJECTS, ENDINGS))) + "."


def stored_bytes(damda):
    files = [file for file in damda.home.rglob("*") if file.is_file()]
    return b"\n".join(file.read_bytes() for file in files)


def megabytes(server):
    """The memory that is the process's own. Mapped files come and go with the system's cache."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+)", status)[1]) / 1000


def open_files(server):
    return len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))


def metric(caller, name):
    return float(
        re.search(rf"^damda_{name} (\S+)", caller.request("GET", "/metrics").text, re.MULTILINE)[1]
    )
