"""Fixtures: a file as a model would get it."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from extraction.conftest import ocr  # noqa: F401
from fakes import Ollama
from server.conftest import serve  # noqa: F401


@dataclass
class Seen:
    text: str
    pictures: list[Path]
    notes: str


@pytest.fixture
def fit(damda):
    """Fits bytes to a model that sees and takes no PDF."""

    def fit_one(name, data, status=0):
        (damda.folder / name).write_bytes(data)
        command = ["media", "fit", name, "--for", "ollama", "--out", f"{name}.out", "--json"]
        row = json.loads(damda.run(*command, status=status).stdout)
        if status:
            return row["error"]
        parts = row["parts"]
        return Seen(
            "\n".join(part["text"] for part in parts if part["type"] == "text"),
            [damda.folder / part["path"] for part in parts if part["type"] == "image"],
            json.dumps(row["notes"], ensure_ascii=False),
        )

    return fit_one


@pytest.fixture
def fake_with_ocr(start, damda, ocr):  # noqa: F811
    """A chat model that cannot see, beside the embedded OCR."""
    fake = start(Ollama)
    damda.use(fake, fake.blind)
    damda.configure(vision_model=f"{fake.name}/{fake.seeing}")
    return fake
