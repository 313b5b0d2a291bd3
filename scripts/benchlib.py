"""What the benchmarks share: running the release binary and timing it."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
BINARY = Path(os.environ.get("DAMDA_BIN", RELEASE / "damda"))


@dataclass
class Run:
    secs: float
    peak_mb: float
    out: str


def timed(
    command: list[str | Path],
    home: Path | None = None,
    typed: str = "",
    statuses: tuple[int, ...] = (0,),
) -> Run:
    """Peak memory is the largest of the process and the children that it waited for."""
    with tempfile.TemporaryDirectory() as fresh, tempfile.NamedTemporaryFile("r") as peak:
        environment = {**os.environ, "DAMDA_HOME": str(home or fresh)}
        environment.pop("DAMDA_CONFIG", None)
        began = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *command],
            env=environment,
            input=typed,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in statuses:
            done.check_returncode()
        return Run(time.perf_counter() - began, int(peak.read()) / 1000, done.stdout)


def damda(*arguments: str | Path, home: Path | None = None, typed: str = "") -> Run:
    """Without `home`, it runs as a fresh installation with nothing cached."""
    return timed([BINARY, *arguments], home, typed)


def medians(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """Alternates between the sides, so that a busy moment slows them alike."""
    results = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
