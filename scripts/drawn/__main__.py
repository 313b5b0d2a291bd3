"""The command line: python -m drawn OUT_FOLDER [--seed N] [--only SET]."""

import argparse
from pathlib import Path

from .sets import SETS, write_set


def main() -> None:
    parser = argparse.ArgumentParser(prog="drawn", description="Draw labelled test pictures.")
    parser.add_argument("folder", type=Path, help="gets one sub-folder for each set")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other content")
    parser.add_argument("--only", choices=list(SETS), help="write this set alone")
    arguments = parser.parse_args()
    names = [arguments.only] if arguments.only else list(SETS)
    for name in names:
        print(write_set(arguments.folder, name, arguments.seed))


if __name__ == "__main__":
    main()
