import pytest

from fakes import Compatible
from server.running import ADMIN_KEY, Server


@pytest.fixture
def serve(damda):
    """Starts the server with these further settings, and gives an application that has a key."""
    started = []

    def start_one(**settings):
        damda.configure(**settings)
        damda.environment.setdefault("DAMDA_API_KEY", ADMIN_KEY)
        started.append(Server(damda))
        return started[-1].caller(f"app{len(started)}")

    yield start_one
    for server in started:
        server.stop()
        assert "panicked" not in server.log


@pytest.fixture
def upstream(start, damda):
    fake = start(Compatible)
    fake.describe_apart()
    damda.use(fake)
    return fake


@pytest.fixture
def app(upstream, serve):
    return serve()
