"""Opens the files in a request, as a vendor does."""

import base64
import io
import re

import pypdf
from PIL import Image

from .calls import Part
from .script import Failure, require

SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM",
    "application/pdf": rb"%PDF-",
    "audio/wav": rb"RIFF....WAVE",
    "audio/aac": rb"\xff[\xf1\xf9]",
    "audio/mpeg": rb"ID3|\xff[\xe0-\xff]",
    "audio/ogg": rb"OggS",
    "audio/flac": rb"fLaC",
    "audio/mp4": rb"....ftypM4A",
    "video/quicktime": rb"....ftypqt",
    "video/mp4": rb"....ftyp(?:iso|mp4|avc)",
    "video/webm": rb"\x1a\x45\xdf\xa3",
}
# What vendors and file names call those formats.
ALIASES = {
    "mp3": "mpeg",
    "mpga": "mpeg",
    "m4a": "mp4",
    "opus": "ogg",
    "oga": "ogg",
    "mov": "quicktime",
}


def sniff(data):
    found = (mime for mime, start in SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(found, "application/octet-stream")


def from_base64(text):
    try:
        return base64.b64decode(text, validate=True)
    except ValueError as error:
        raise Failure("invalid", "invalid base64 data") from error


def to_base64(data):
    return base64.b64encode(data).decode()


def from_data_url(url, formats):
    found = re.fullmatch(r"data:([\w/+.-]+);base64,(.*)", url, re.DOTALL)
    require(found, "expected a base64 data URL")
    return open_file(from_base64(found[2]), found[1], formats)


def open_file(data, declared, formats):
    """`declared` is a type or a bare format, or `None`; `formats` are the bare ones allowed."""
    mime = sniff(data)
    family, actual = mime.split("/")
    claimed = declared.split("/")[-1] if declared else actual
    allowed = {ALIASES.get(name, name) for name in formats.split()}
    require(ALIASES.get(claimed, claimed) in allowed, f"unsupported file format {claimed}")
    require(ALIASES.get(claimed, claimed) == actual, f"the data is {mime}, not {declared}")
    if declared and declared.startswith("audio/"):
        family = "audio"  # MP4 and WebM hold either.
    part = Part("pdf" if actual == "pdf" else family, mime=f"{family}/{actual}", data=data)
    try:
        if part.kind == "image":
            Image.open(io.BytesIO(data)).load()
        elif part.kind == "pdf":
            pages(part)
    except (OSError, ValueError, pypdf.errors.PyPdfError) as error:
        raise Failure("invalid", f"Could not process {part.kind}: {error}") from error
    return part


def size(part):
    return Image.open(io.BytesIO(part.data)).size


def pages(part):
    return len(pypdf.PdfReader(io.BytesIO(part.data)).pages)
