"""Checks the licence of every crate that goes into the binary, and prints their notices.

Usage: licences.py > NOTICES.txt. It fails, naming the crate, on a licence that is neither permissive
nor the MPL. Needs license-expression.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from license_expression import AND, OR, Licensing

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "Bitstream-Vera",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "bzip2-1.0.6",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "IJG",
    "ISC",
    "MIT",
    "MIT-0",
    "MPL-2.0",
    "MPL-2.0+",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}
NOTICE = re.compile(r"licen[cs]e|copying|notice|copyright", re.IGNORECASE)


def is_allowed(expression: Any) -> bool:
    if isinstance(expression, AND | OR):
        return (all if isinstance(expression, AND) else any)(map(is_allowed, expression.args))
    return str(expression) in ALLOWED


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def crates() -> list[dict[str, Any]]:
    tree = cargo("tree", "-p", "damda", "-e", "normal", "--prefix", "none")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    known = json.loads(
        cargo("metadata", "--format-version", "1", "--filter-platform", "host-tuple")
    )["packages"]
    return [one for one in known if one["source"] and (one["name"], f"v{one['version']}") in used]


def main() -> int:
    refused, users_of = [], defaultdict(list)
    print("Damda holds these crates. The source of each is at https://crates.io/crates/NAME.\n")
    for crate in crates():
        name, licence = f"{crate['name']} {crate['version']}", crate["license"] or "unstated"
        print(f"{name}: {licence}")
        if not is_allowed(Licensing().parse(licence.replace("/", " OR "))):
            refused.append(f"{name} is under {licence}")
        folder = Path(crate["manifest_path"]).parent
        for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
            if (
                path.is_file()
                and path.suffix != ".rs"
                and NOTICE.search(str(path.relative_to(folder)))
            ):
                users_of[path.read_text(errors="replace").strip()].append(name)
    for text, names in users_of.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}")
    catalogue = Path(__file__).parent.parent / "crates/providers/src/catalogue.licence"
    print(f"\n{'=' * 80}\n{catalogue.read_text()}")
    print(*refused, sep="\n", end="\n" * bool(refused), file=sys.stderr)
    return int(bool(refused))


if __name__ == "__main__":
    sys.exit(main())
