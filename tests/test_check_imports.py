"""The check for import cycles, on small crates of its own."""

import subprocess
import sys

import pytest

from program import ROOT


def check(folder, files):
    for name, code in files.items():
        path = folder / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)
    command = [sys.executable, ROOT / "scripts/check_imports.py", folder]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "import_back",
    [
        "use crate::a::A;",
        "use super::{a::{self, A}};",
        "use crate::A as Other;",
        "fn f() { crate::a::g() }",
    ],
)
def test_a_cycle_is_named(tmp_path, import_back):
    files = {"lib.rs": "pub use a::A;", "a.rs": "use crate::b::B;", "b.rs": import_back}
    done = check(tmp_path, files)
    assert done.returncode == 1
    assert "a.rs uses crate::b::B" in done.stderr


def test_folders_may_not_import_each_other(tmp_path):
    files = dict.fromkeys(["lib.rs", "a/mod.rs", "a/w.rs", "b/mod.rs", "b/z.rs"], "")
    files |= {"a/x.rs": "use crate::b::z::Z;", "b/y.rs": "use crate::a::w::W;"}
    assert check(tmp_path, files).returncode == 1


def test_comments_strings_and_tests_are_no_imports(tmp_path):
    code = '// crate::a::A\nconst B: &str = "crate::a::A";\n#[cfg(test)]\nmod t { use crate::a; }'
    files = {"lib.rs": "", "a.rs": "use crate::b::B;", "b.rs": code}
    assert check(tmp_path, files).returncode == 0
