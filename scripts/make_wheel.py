"""Packs an unpacked release archive as a Python wheel, so that `uvx` and `pipx` need no Rust.

Usage: make_wheel.py FOLDER

FOLDER is named damda-VERSION-TARGET. The wheel is written beside it, and its path is printed.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
LICENCE_FILES = ["LICENSE-APACHE", "LICENSE-MIT", "NOTICES.txt"]
# Rust's own oldest versions of macOS.
PLATFORMS = {
    "aarch64-apple-darwin": "macosx_11_0_arm64",
    "x86_64-apple-darwin": "macosx_10_12_x86_64",
    "x86_64-pc-windows-gnu": "win_amd64",
    "x86_64-pc-windows-msvc": "win_amd64",
}


def platform_tag(target: str, binary: Path) -> str:
    """On Linux, the newest glibc symbol that the binary needs decides where it runs."""
    if not target.endswith("-linux-gnu"):
        return PLATFORMS[target]
    minor = max(map(int, re.findall(rb"\0GLIBC_2\.(\d+)", binary.read_bytes())))
    return f"manylinux_2_{minor}_{target.split('-')[0]}"


def metadata(version: str) -> str:
    package = tomllib.loads((ROOT / "crates/damda/Cargo.toml").read_text("utf-8"))["package"]
    fields = [
        "Metadata-Version: 2.4",
        "Name: damda",
        f"Version: {version}",
        f"Summary: {package['description']}",
        "License-Expression: MIT OR Apache-2.0",
        *(f"License-File: {name}" for name in LICENCE_FILES),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", (ROOT / "README.md").read_text("utf-8")])


def main() -> None:
    folder = Path(sys.argv[1])
    _, version, target = folder.name.split("-", 2)
    (binary,) = (folder / "bin").iterdir()
    tag = f"py3-none-{platform_tag(target, binary)}"
    with tempfile.TemporaryDirectory() as contents:
        scripts = Path(contents, f"damda-{version}.data/scripts")
        described = Path(contents, f"damda-{version}.dist-info")
        scripts.mkdir(parents=True)
        (described / "licenses").mkdir(parents=True)
        shutil.copy(binary, scripts)
        for name in LICENCE_FILES:
            shutil.copy(folder / name, described / "licenses")
        (described / "METADATA").write_text(metadata(version), "utf-8")
        (described / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: damda\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        pack = [sys.executable, "-m", "wheel", "pack", contents, "--dest-dir", str(folder.parent)]
        subprocess.run(pack, check=True, stdout=sys.stderr)
    print(folder.with_name(f"damda-{version}-{tag}.whl"))


if __name__ == "__main__":
    main()
