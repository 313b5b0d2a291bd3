"""The project's example schema, which two of the sets share."""

import json
from pathlib import Path

from .sample import Json

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "receipt.json"


def receipt_schema() -> Json:
    schema: Json = json.loads(EXAMPLE.read_text(encoding="utf-8"))
    return schema
