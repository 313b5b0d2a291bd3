"""Files to send: the project's fixtures, and others made on the spot."""

import functools
import io
import random
import subprocess
import tempfile
from pathlib import Path

import pypdf
from PIL import Image

from program import ROOT

FIXTURES = ROOT / "crates/media/tests/fixtures"
EXAMPLES = ROOT / "examples"


def picture(form="PNG", size=(64, 48), colour="teal"):
    out = io.BytesIO()
    Image.new("RGB", size, colour).save(out, form)
    return out.getvalue()


@functools.cache
def noise(side, seed=0):
    """A PNG that does not compress: three bytes a pixel."""
    out, pixels = io.BytesIO(), random.Random(seed).randbytes(3 * side * side)
    Image.frombytes("RGB", (side, side), pixels).save(out, "PNG", compress_level=0)
    return out.getvalue()


def blank_pdf(pages=1, width=200):
    out, writer = io.BytesIO(), pypdf.PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(width, 200)
    writer.write(out)
    return out.getvalue()


def ffmpeg(extension, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"made.{extension}")
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *arguments, path], check=True)
        return path.read_bytes()


@functools.cache
def speech(extension):
    raw = ["-f", "s16le", "-ar", "24000"] if extension == "pcm" else []
    return ffmpeg(extension, "-i", EXAMPLES / "question.ogg", "-ac", "1", *raw)


@functools.cache
def video(extension):
    """Seven seconds, so two keyframes, with speech."""
    frames = ["-f", "lavfi", "-i", "testsrc=duration=7:size=96x64:rate=2"]
    return ffmpeg(extension, *frames, "-i", EXAMPLES / "question.ogg", "-pix_fmt", "yuv420p")


def save(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name
