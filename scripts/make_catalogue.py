"""Writes the built-in catalogue of models' windows, inputs and prices.

Usage: make_catalogue.py. It downloads the newest LiteLLM wheel with pip, and reads the facts in its
model catalogue, which is under the MIT licence.
"""

import datetime
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / "crates/providers/src"
SOURCE = "litellm/model_prices_and_context_window_backup.json"
# LiteLLM's name for a provider, with Damda's and the prefix that its models' names may have.
SERVICES = {
    "anthropic": ("anthropic", "anthropic/"),
    "openai": ("openai", "openai/"),
    "azure": ("azure", "azure/"),
    "gemini": ("gemini", "gemini/"),
    "vertex_ai-language-models": ("vertex", "vertex_ai/"),
    "vertex_ai-anthropic_models": ("vertex", "vertex_ai/"),
    "vertex_ai": ("vertex", "vertex_ai/"),
    "bedrock_converse": ("bedrock", "bedrock/"),
    "deepseek": ("deepseek", "deepseek/"),
    "groq": ("groq", "groq/"),
    "mistral": ("mistral", "mistral/"),
    "xai": ("xai", "xai/"),
}
# Of the others, Damda sends only pictures, since each has its own form for other files.
TAKES_ALL_FILES = {"anthropic", "openai", "azure", "gemini", "vertex", "bedrock"}
# `models.toml` is surer of what their seeing models take than the catalogue's flags are.
KNOWN_FAMILIES = re.compile(r"^(openai|azure)/|claude|gemini-|nova")
PRICES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}


def prices(entry: dict[str, Any], suffix: str = "") -> dict[str, Any]:
    found = {ours: entry.get(theirs + suffix) for ours, theirs in PRICES.items()}
    if found["input"] is None or found["output"] is None:
        return {}
    # A price of zero for the cache stands for a provider that has no such price.
    return {
        name: round(price * 1e6, 6)
        for name, price in found.items()
        if price is not None and (price or name in ("input", "output"))
    }


def tiered_prices(entry: dict[str, Any]) -> dict[str, Any]:
    usual = prices(entry)
    tiers = (re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", name) for name in entry)
    tier = next(filter(None, tiers), None)
    if usual and tier and (long := prices(entry, tier[1])):
        usual["long_prompt"] = {"above_tokens": int(tier[2]) * 1000, **long}
    return usual


def inputs(name: str, entry: dict[str, Any]) -> list[str]:
    if entry.get("supports_vision") and KNOWN_FAMILIES.search(name):
        return []
    flags = {"image": "supports_vision"}
    if name.split("/")[0] in TAKES_ALL_FILES:
        flags |= {kind: f"supports_{kind}_input" for kind in ("audio", "video", "pdf")}
    taken = [kind for kind, flag in flags.items() if entry.get(flag)]
    # An entry that is silent about pictures leaves them to be tried.
    return ["text", *taken] if taken or "supports_vision" in entry else []


def rows(catalogue: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = {}
    for key, entry in catalogue.items():
        service, prefix = SERVICES.get(entry.get("litellm_provider"), ("", ""))
        model = key.removeprefix(prefix)
        is_regional = "/" in model and service != "groq"
        if not service or is_regional or entry.get("mode") not in ("chat", "responses"):
            continue
        name = f"{service}/{model}"
        row = {
            "context_tokens": int(entry.get("max_input_tokens") or 0),
            "max_output_tokens": int(entry.get("max_output_tokens") or 0),
            "input": inputs(name, entry),
            "prices": tiered_prices(entry),
        }
        found[name] = {field: value for field, value in row.items() if value}
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", *download, "litellm"], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            found = rows(json.loads(wheel.read(SOURCE)))
            licence = next(name for name in wheel.namelist() if name.endswith("licenses/LICENSE"))
            notice = wheel.read(licence).decode()
    lines = (json.dumps(row, separators=(",", ":")) + "\n" for row in sorted(found.items()))
    (FOLDER / "catalogue.jsonl").write_text("".join(lines))
    (FOLDER / "catalogue.date").write_text(f"{datetime.datetime.now(datetime.UTC).date()}\n")
    credit = "The facts in Damda's catalogue of models come from LiteLLM's, under this licence."
    (FOLDER / "catalogue.licence").write_text(
        f"{credit}\n\n{notice[notice.index('MIT License') :]}"
    )
    print(f"{len(found)} models")


if __name__ == "__main__":
    main()
