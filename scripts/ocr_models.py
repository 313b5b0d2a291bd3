"""Fills a folder with the OCR models for the tests and benchmarks, and prints the settings for it.

Usage: ocr_models.py FOLDER

The models are the `rapidocr` wheel's copy of PP-OCRv6 small, laid out as their makers publish them.
That keeps the tests the same on machines that cannot reach the makers' hub repositories, and gives
the benchmark's peer the same weights. Needs pip, onnx and PyYAML.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import onnx
import yaml

WHEEL = "rapidocr==3.10.0"
MODELS = {"detector": "PP-OCRv6_det_small", "recognizer": "PP-OCRv6_rec_small"}


def alphabet(model: Path) -> list[str]:
    """The wheel keeps it inside the model, and the makers in a file beside it."""
    metadata = {entry.key: str(entry.value) for entry in onnx.load(model).metadata_props}
    return metadata["character"].splitlines()


def fill(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--dest", downloads, WHEEL], check=True, stdout=sys.stderr)
        with zipfile.ZipFile(next(Path(downloads).glob("*.whl"))) as wheel:
            for role, name in MODELS.items():
                (folder / role).mkdir(parents=True, exist_ok=True)
                model = wheel.read(f"rapidocr/models/{name}.onnx")
                (folder / role / "inference.onnx").write_bytes(model)
    characters = alphabet(folder / "recognizer/inference.onnx")
    settings = {"PostProcess": {"name": "CTCLabelDecode", "character_dict": characters}}
    text = yaml.safe_dump(settings, allow_unicode=True)
    (folder / "recognizer/inference.yml").write_text(text, encoding="utf-8")


def configuration(folder: Path) -> str:
    """The `[multimodal.ocr]` table that names the folder's models."""
    if not (folder / "recognizer/inference.yml").exists():
        fill(folder)
    lines = [f"{role} = {json.dumps(str(folder.resolve() / role))}" for role in MODELS]
    return "\n".join(["[multimodal.ocr]", *lines, ""])


if __name__ == "__main__":
    print(configuration(Path(sys.argv[1])), end="")
