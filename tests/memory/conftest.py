import pytest

from server.conftest import app, serve, upstream  # noqa: F401


@pytest.fixture(autouse=True)
def by_keyword(damda):
    damda.configure(timezone="Asia/Seoul", memory={"embedding_model": "none"})
