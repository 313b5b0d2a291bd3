import shutil

import pytest

from program import TARGET, missing
from server.conftest import serve, upstream  # noqa: F401


@pytest.fixture
def ocr(damda):
    """The real OCR models, from the folder that `scripts/test` fills."""
    folder = TARGET / "ocr"
    if not folder.exists():
        missing("the OCR models' folder")
    models = {role: str(folder / role) for role in ("detector", "recognizer")}
    damda.configure(multimodal={"ocr": models})


@pytest.fixture
def korean(ocr):
    if not shutil.which("tesseract"):
        missing("Tesseract")
