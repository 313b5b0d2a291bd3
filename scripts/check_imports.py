"""Fails if the modules of a crate import each other in a cycle.

Usage: check_imports.py [CRATE_FOLDER...]

A name is followed through re-exports to the file that defines it. Files are compared with their
siblings, and so are folders: `a/x.rs` may not import from `b/` if `b/y.rs` imports from `a/`.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

Names = tuple[str, ...]

NOT_CODE = re.compile(r"""//[^\n]*|r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
PATH = re.compile(r"(?<![\w:])(?<!pub\(in )[a-z_]\w*(?:::\w+)+")


@dataclass
class Module:
    file: Path
    paths: list[Names] = field(default_factory=list)
    re_exports: dict[str, Names] = field(default_factory=dict)


def use_paths(tree: str) -> Iterator[tuple[Names, str]]:
    """Gives each path of a `use` tree, with the name that it binds."""
    prefixes: list[Names] = [()]
    path: Names = ()
    alias = None
    for token in re.findall(r"as \w+|\w+|[{},]", tree + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token.startswith("as "):
            alias = token.removeprefix("as ")
            continue
        elif token not in ",}":
            path += (token,)
            continue
        elif path:
            yield prefixes[-1] + path, alias or path[-1]
        if token == "}":
            prefixes.pop()
        path, alias = (), None


def read_module(file: Path) -> Module:
    module = Module(file)
    code = TEST_MODULE.sub("", NOT_CODE.sub("", file.read_text()))
    for visibility, tree in USE.findall(code):
        for path, name in use_paths(tree):
            if visibility:
                module.re_exports[name] = path
            else:
                module.paths.append(path)
    module.paths += [tuple(path.split("::")) for path in PATH.findall(USE.sub("", code))]
    return module


def read_crate(source: Path) -> dict[Names, Module]:
    modules = {}
    for file in sorted(source.rglob("*.rs")):
        names = file.relative_to(source).with_suffix("").parts
        if names[-1] != "tests":
            is_parent = names[-1] == "mod" or names in (("lib",), ("main",))
            modules[names[:-1] if is_parent else names] = read_module(file)
    return modules


def definer(modules: dict[Names, Module], start: Names, path: Names) -> Names | None:
    """Gives the module that defines what `path` names, or None if that is in another crate."""
    place = start
    for index, name in enumerate(path):
        if name == "crate":
            place = ()
        elif name == "super":
            place = place[:-1]
        elif (*place, name) in modules:
            place = (*place, name)
        elif name != "self":
            origin = modules[place].re_exports.get(name)
            if origin and origin[0] != name:
                return definer(modules, place, origin + path[index + 1 :])
            return place if index > 0 else None
    return place


def cycles(source: Path) -> Iterator[list[str]]:
    """Gives one cycle for each folder that has any, as the imports that make it."""
    modules = read_crate(source)
    # For each folder, one import that shows each dependency between two of its members.
    folders: dict[Names, dict[tuple[Names, Names], str]] = defaultdict(dict)
    for importer, module in modules.items():
        for path in module.paths:
            imported = definer(modules, importer, path)
            if imported is None or imported == importer:
                continue
            depth = 0
            while importer[depth : depth + 1] == imported[depth : depth + 1]:
                depth += 1
            edge = (importer[: depth + 1], imported[: depth + 1])
            folders[importer[:depth]].setdefault(edge, f"{module.file} uses {'::'.join(path)}")
    for edges in folders.values():
        graph: TopologicalSorter[Names] = TopologicalSorter()
        for importer, imported in edges:
            graph.add(imported, importer)
        try:
            graph.prepare()
        except CycleError as error:
            members = error.args[1]
            yield [edges[edge] for edge in pairwise(members)]


def main() -> int:
    crates = [Path(name) for name in sys.argv[1:]]
    crates = crates or sorted((Path(__file__).parent.parent / "crates").iterdir())
    found = [cycle for crate in crates for cycle in cycles(crate / "src")]
    for cycle in found:
        print("These imports make a cycle:", *cycle, sep="\n  ", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
