"""The real binary, in a home of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = Path(os.environ.get("DAMDA_BIN", TARGET / "release/damda")).resolve()
DEADLINE_SECS = 180


def model_cache():
    from huggingface_hub.constants import HF_HUB_CACHE

    return HF_HUB_CACHE


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def as_toml(value):
    if isinstance(value, dict):
        fields = (f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items())
        return "{ " + ", ".join(fields) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def merge(base, changes):
    """`None` removes a key."""
    for key, value in changes.items():
        if value is None:
            base.pop(key, None)
        elif isinstance(value, dict):
            merge(base.setdefault(key, {}), value)
        else:
            base[key] = value


class Damda:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(parents=True)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "DAMDA_HOME": str(self.home),
            "HF_HUB_CACHE": model_cache(),
            "HF_HUB_OFFLINE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.settings = {}
        self.configure()

    def configure(self, **changes):
        """Lays the changes over the configuration so far."""
        merge(self.settings, changes)
        lines = (f"{key} = {as_toml(value)}\n" for key, value in self.settings.items())
        (self.home / "config.toml").write_text("".join(lines))

    def connect(self, fake, model=None):
        """Gives the fake a table, and gives back the full name of one of its models."""
        self.configure(providers={fake.name: fake.table()})
        return f"{fake.name}/{model or fake.seeing}"

    def use(self, fake, model=None):
        """Makes one of the fake's models the chat model."""
        self.configure(model=self.connect(fake, model))
        return self.settings["model"]

    def run(self, *arguments, typed="", status=0):
        done = subprocess.run(
            [BINARY, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            input=typed,
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECS,
            check=False,
        )
        assert done.returncode == status, f"{done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def ask(self, *arguments):
        return json.loads(self.run("ask", "--json", *arguments).stdout)

    def lines(self, *arguments, status=0):
        """For a command that prints JSON Lines."""
        output = self.run(*arguments, status=status).stdout
        return [json.loads(line) for line in output.splitlines()]

    def chat(self, *lines, arguments=()):
        return self.run("chat", *arguments, typed="".join(f"{line}\n" for line in lines))
