"""Times the media pipeline beside libvips and FFmpeg, and against ten times the input.

Usage: bench_media.py PHOTO_OF_12_MEGAPIXELS.jpg
Needs FFmpeg, GNU time, pip install pyvips pyvips-binary reportlab, and
cargo build --release --workspace --bins --examples
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyvips
from reportlab.pdfgen import canvas

from benchlib import RELEASE, ROOT, Run, damda, medians, timed

ROUNDS = 31


def fit(work: Path, *files: Path, home: Path | None = None) -> Run:
    with tempfile.TemporaryDirectory(dir=work) as out:
        return damda("media", "fit", *files, "--for", "ollama", "--out", out, home=home)


def ffmpeg(arguments: str, output: Path) -> Path:
    subprocess.run(["ffmpeg", "-v", "error", *arguments.split(), output], check=True)
    return output


def photo(work: Path, path: Path) -> None:
    """Both libraries run in a process that is already started, and neither caches."""
    pyvips.cache_set_max(0)
    command = [RELEASE / "examples/fit_each_line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def ours() -> float:
            assert child.stdin and child.stdout
            began = time.perf_counter()
            os.write(child.stdin.fileno(), f"{path}\n".encode())
            assert child.stdout.readline()
            return time.perf_counter() - began

        def theirs() -> float:
            began = time.perf_counter()
            pyvips.Image.thumbnail(path, 1568).jpegsave(work / "vips.jpg", Q=85, keep="none")
            return time.perf_counter() - began

        before = os.times()
        mine, vips = medians(ROUNDS, ours, theirs)
    spent = [(now - then) / ROUNDS * 1000 for now, then in zip(os.times(), before, strict=True)]
    print(f"photo: {mine * 1000:.0f} ms, libvips {vips * 1000:.0f} ms, ratio {mine / vips:.2f}")
    print(f"  CPU: {sum(spent[2:4]):.0f} ms, libvips {sum(spent[:2]):.0f} ms")

    damda("media", "fit", path, "--for", "ollama", "--out", work / "photo")
    full = pyvips.Image.new_from_file(path).autorot()
    ideal = full.resize(1568 / max(full.width, full.height), gap=0)
    for name, file in [("Damda", next((work / "photo").iterdir())), ("libvips", work / "vips.jpg")]:
        error = ((pyvips.Image.new_from_file(file) - ideal) ** 2).avg()
        print(f"  {name}: {10 * math.log10(255**2 / error):.1f} dB, {file.stat().st_size} bytes")
    home = work / "home"
    first, again = fit(work, path, home=home).secs, fit(work, path, home=home).secs
    print(f"  whole command: {first * 1000:.0f} ms, and {again * 1000:.0f} ms again")


def video(work: Path, frames_a_key: int) -> None:
    source = "-f lavfi -i testsrc2=s=1920x1080:r=30:d=100 -preset veryfast -crf 26"
    path = ffmpeg(f"{source} -g {frames_a_key}", work / f"{frames_a_key}.mp4")
    peer: list[str | Path] = ["ffmpeg", "-y", "-i", path, "-vf", "fps=1/5", work / "%02d.jpg"]
    mine, theirs = medians(3, lambda: fit(work, path).secs, lambda: timed(peer).secs)
    run = fit(work, path)
    print(
        f"video, keyframe every {frames_a_key}: {run.out.count('image:')} frames in {mine:.2f} s, "
        f"FFmpeg {theirs:.2f} s, ratio {mine / theirs:.2f}; {run.peak_mb:.0f} MB"
    )


def pdf(work: Path, pages: int) -> list[Path]:
    document = canvas.Canvas(str(work / f"{pages}.pdf"))
    for page in range(pages):
        document.drawString(72, 720, f"Page {page} says a few words.")
        document.showPage()
    document.save()
    return [work / f"{pages}.pdf"]


def speech(work: Path, secs: int) -> list[Path]:
    source = ROOT / "examples/long_note.ogg"
    return [ffmpeg(f"-stream_loop 9 -i {source} -t {secs}", work / f"{secs}.mp3")]


def pictures(work: Path, count: int) -> list[Path]:
    ffmpeg(f"-f lavfi -i testsrc2=s=2400x1800 -frames:v {count}", work / f"{count}-%d.jpg")
    return list(work.glob(f"{count}-*.jpg"))


def growth(work: Path, name: str, few: list[Path], many: list[Path]) -> None:
    small, large = fit(work, *few).secs, fit(work, *many).secs
    print(f"ten times the {name}: {small:.2f} s to {large:.2f} s, {large / small:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photo(folder, Path(sys.argv[1]).resolve())
        growth(folder, "pages", pdf(folder, 30), pdf(folder, 300))
        growth(folder, "seconds", speech(folder, 29), speech(folder, 290))
        growth(folder, "files", pictures(folder, 10), pictures(folder, 100))
        video(folder, 60)
        video(folder, 250)
