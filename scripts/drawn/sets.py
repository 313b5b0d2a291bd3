"""Writes each set's pictures, schema and labels to a folder."""

import json
from pathlib import Path
from random import Random

from . import invoices, korean, others, tickets
from .sample import Json, Sample, SampleSet

SETS: dict[str, SampleSet] = {
    "korean": korean,
    "invoices": invoices,
    "tickets": tickets,
    "others": others,
}


def write_sets(folder: Path, seed: int) -> list[Path]:
    """Writes every set under `folder`, and returns their sub-folders."""
    return [write_set(folder, name, seed) for name in SETS]


def write_set(folder: Path, name: str, seed: int) -> Path:
    target = folder / name
    target.mkdir(parents=True, exist_ok=True)
    # A generator for each set, so that a set is the same alone as among the others.
    rng = Random(f"{name}/{seed}")
    labels: Json = {}
    for number, sample in enumerate(SETS[name].samples(rng), start=1):
        file_name = f"{number:02}-{sample.layout}.{sample.suffix}"
        save(sample, target / file_name, rng)
        labels[file_name] = sample.label
    write_json(target / "schema.json", SETS[name].schema())
    write_json(target / "labels.json", labels)
    return target


def save(sample: Sample, path: Path, rng: Random) -> None:
    if sample.suffix == "pdf":
        # Pillow would stamp the present time, and two runs would differ.
        sample.picture.save(path, resolution=150, title=None, creationDate=None, modDate=None)
    elif sample.suffix == "jpg":
        sample.picture.save(path, quality=rng.randint(45, 80))
    else:
        sample.picture.save(path)


def write_json(path: Path, value: Json) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
