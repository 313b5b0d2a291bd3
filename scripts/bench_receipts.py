"""How often `damda extract` is right and wrong, and its time beside `rapidocr`.

Usage: bench_receipts.py [--receipts FOLDER] [--config FILE] [--seed N] [--only SET]...

FOLDER holds real receipts and their LABELS.tsv; the other sets are drawn by `drawn`. Without
--config, the embedded model answers, with the OCR models of `ocr_models.py`. Each mistake goes to
stderr. Needs pillow, numpy, onnx, rapidocr and onnxruntime, and the DejaVu, Nanum and Noto CJK fonts.
"""

import argparse
import csv
import difflib
import json
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ocr_models
from benchlib import BINARY, RELEASE, ROOT, Run, timed
from drawn import write_sets

# These are names even when they have digits.
NAMES = {"storeName", "description", "name"}
PEER = """
import sys
from rapidocr import RapidOCR
read = RapidOCR(params={"Global.log_level": "error"})
for file in sys.argv[1:]:
    read(file)
"""


@dataclass
class Documents:
    name: str
    folder: Path
    schema: Path
    labels: dict[str, dict[str, Any]]
    timezone: str


def real_receipts(folder: Path) -> Documents:
    with (folder / "LABELS.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    labels = {row.pop("file"): {**row, "totalAmount": float(row["totalAmount"])} for row in rows}
    return Documents("real", folder, ROOT / "examples/receipt.json", labels, "Asia/Kuala_Lumpur")


def drawn_set(folder: Path) -> Documents:
    labels = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
    return Documents(folder.name, folder, folder / "schema.json", labels, "Asia/Seoul")


def plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def is_right(field: str, value: Any, label: Any) -> bool:
    """A name may be spelled a little differently; dates, codes and numbers may not."""
    match value, label:
        case int() | float(), int() | float():
            return bool(abs(value - label) < 0.005)
        case str(), str() if any(map(str.isdigit, label)) and field not in NAMES:
            return plain(value) == plain(label)
        case str(), str():
            return difflib.SequenceMatcher(None, plain(value), plain(label)).ratio() >= 0.8
        case list(), list():
            return len(value) == len(label) and all(
                map(is_right, [field] * len(label), value, label)
            )
        case dict(), dict():
            given = {name: inner for name, inner in value.items() if inner is not None}
            return all(is_right(name, inner, label.get(name)) for name, inner in given.items())
    return False


def extract(documents: Documents, settings: str, home: Path) -> Run:
    (home / "config.toml").write_text(f'timezone = "{documents.timezone}"\n{settings}')
    files = [documents.folder / file for file in documents.labels]
    command: list[str | Path] = [BINARY, "extract", "--schema", documents.schema]
    return timed([*command, *files], home, statuses=(0, 1))


def score(documents: Documents, run: Run) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in map(json.loads, run.out.splitlines()):
        file = Path(row["file"]).name
        for field, label in documents.labels[file].items():
            value = (row["value"] or {}).get(field)
            if value is None:
                verdict = "rightly none" if label is None else "missing"
            else:
                verdict = "right" if is_right(field, value, label) else "wrong"
            counts[field][verdict] += 1
            counts["all fields"][verdict] += 1
            if verdict == "wrong":
                print(f"{file}: {field} is {label!r}, not {value!r}", file=sys.stderr)
    print(f"{documents.name}, {len(documents.labels)} files, {run.secs:.0f} s:")
    for field, count in counts.items():
        shares = (
            f"{verdict} {n} ({n / count.total():.1%})" for verdict, n in sorted(count.items())
        )
        print(f"  {field}: {', '.join(shares)}", flush=True)


def compare(documents: Documents, ours: Run) -> None:
    files = [documents.folder / file for file in documents.labels]
    theirs = timed([sys.executable, "-c", PEER, *files])
    for name, run in [("Damda", ours), ("rapidocr", theirs)]:
        print(f"  {name}: {run.secs / len(files):.2f} s a receipt, {run.peak_mb:.0f} MB at most")
    print(f"  ratio of times: {ours.secs / theirs.secs:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--receipts", type=Path)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--only", action="append", metavar="SET")
    options = parser.parse_args()
    if options.config:
        settings = options.config.read_text(encoding="utf-8")
    else:
        settings = ocr_models.configuration(RELEASE.parent / "ocr")
    with tempfile.TemporaryDirectory() as scratch:
        sets = [real_receipts(options.receipts)] if options.receipts else []
        sets += map(drawn_set, write_sets(Path(scratch), options.seed))
        for documents in sets:
            if options.only and documents.name not in options.only:
                continue
            with tempfile.TemporaryDirectory() as home:
                run = extract(documents, settings, Path(home))
            score(documents, run)
            if documents.name == "real" and not options.config:
                compare(documents, run)


if __name__ == "__main__":
    main()
