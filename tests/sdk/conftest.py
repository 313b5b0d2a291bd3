import os

import pytest

VENDORS = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OLLAMA_", "AWS_", "DEEPGRAM_")


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    """The SDKs run in this process, and would read its keys, addresses and proxies."""
    for name in list(os.environ):
        if name.startswith(VENDORS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
