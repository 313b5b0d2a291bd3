"""Fixtures: the binary, and the fakes that it talks to."""

import pytest

pytest.register_assert_rewrite("program")

from fakes import CHAT_FAKES, Deepgram
from program import Damda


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
