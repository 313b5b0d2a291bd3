"""Fixtures: the binary, and the fakes that it talks to."""

import os

import pytest

pytest.register_assert_rewrite("program", "server.running")

from fakes import CHAT_FAKES, Deepgram
from program import Damda, model_cache

VENDORS = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OLLAMA_", "AWS_", "DEEPGRAM_")
VENDORS += ("AZURE_", "DEEPSEEK_", "GROQ_", "MISTRAL_", "OPENROUTER_", "LANGCHAIN_", "LANGSMITH_")


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    """The SDKs run in this process, and would read its keys, addresses and proxies."""
    for name in list(os.environ):
        if name.startswith(VENDORS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    # The models' folder is found from the real home.
    monkeypatch.setenv("HF_HUB_CACHE", model_cache())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def damda(tmp_path):
    return Damda(tmp_path)


@pytest.fixture
def start():
    """Starts a fake, given its class. A refusal that the test did not take fails the test."""
    started = []

    def start_one(vendor):
        started.append(vendor())
        return started[-1]

    yield start_one
    for fake in started:
        fake.close()
    for fake in started:
        assert not fake.crashes, fake.crashes[0]
        assert not fake.refusals, f"{fake.name} refused a request: {fake.refusals[0].message}"


@pytest.fixture(params=CHAT_FAKES, ids=lambda vendor: vendor.name)
def fake(request, start, damda):
    """Each chat provider in turn, with its seeing model as the configured one."""
    started = start(request.param)
    damda.use(started)
    return started


@pytest.fixture
def listener(start, damda):
    """A fake that transcribes, in place of the slower embedded model."""
    deepgram = start(Deepgram)
    damda.connect(deepgram)
    damda.configure(multimodal={"audio": {"stt_provider": "deepgram"}})
    return deepgram
