"""The commands, flags, configuration keys and API that programs may rely on, one name a line."""

import re

import requests

# `x` stands for a name of the user's own.
TABLES = [
    "",
    "providers.x",
    "models.x",
    "models.x.prices",
    "models.x.accepts",
    "models.x.accepts.image",
    "multimodal",
    *(f"multimodal.{kind}" for kind in ("images", "audio", "video", "documents")),
    "memory",
    "storage",
    "server",
    "limits",
    "channels.x",
]


def commands(damda, path=()):
    page, name = damda.run(*path, "--help").stdout, " ".join(("damda", *path))
    yield name
    for flags in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", page, re.MULTILINE):
        yield from (f"{name} {flag}" for flag in flags if flag)
    listed = page.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\w+)", listed, re.MULTILINE):
        if command != "help":
            yield from commands(damda, (*path, command))


def settings(damda):
    """A key that is like no other makes the error list the valid ones."""
    for table in TABLES:
        (damda.folder / "odd.toml").write_text(f"[{table}]\n" * bool(table) + "000 = 1")
        error = damda.run("--config", "odd.toml", "usage", status=2).stderr
        yield from (
            f"{table}.{key}".lstrip(".") for key in re.search(r"of: (.*)", error)[1].split(", ")
        )


def fields(schema):
    yield from schema.get("properties", {})
    yield from (f"= {value}" for value in schema.get("enum", []))
    for choice in [*schema.get("oneOf", []), *schema.get("allOf", [])]:
        yield from fields(choice)


def api(server):
    document = requests.get(f"{server.url}/openapi.json", timeout=60).json()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (
                f"{route} {one['in']} {one['name']}" for one in operation.get("parameters", [])
            )
            yield from (f"{route} {status}" for status in operation["responses"] if status < "4")
    for name, schema in document["components"]["schemas"].items():
        yield from (f"{name} {field}" for field in fields(schema))


def surface(damda, server):
    found = {"commands": commands(damda), "settings": settings(damda), "api": api(server)}
    return {kind: sorted(set(names)) for kind, names in found.items()}
