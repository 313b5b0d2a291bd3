from contextlib import closing

import pytest

from channels.conftest import model
from storage.backends import S3, Postgres, Redis
from storage.fleet import Fleet

__all__ = ["model"]


@pytest.fixture(scope="package")
def postgres():
    with closing(Postgres()) as started:
        yield started


@pytest.fixture
def redis():
    with closing(Redis()) as started:
        yield started


@pytest.fixture(scope="package")
def s3():
    with closing(S3()) as started:
        yield started


@pytest.fixture
def storage(postgres, redis, s3, damda):
    """A `[storage]` table with nothing in its servers yet."""
    damda.environment |= s3.variables
    yield {
        "database_url": postgres.new_database(),
        "cache_url": redis.url,
        "media_url": s3.new_prefix(),
    }
    if postgres.process.poll() is not None:
        postgres.start()


@pytest.fixture
def fleet(storage, model, damda):
    damda.configure(storage=storage)
    with closing(Fleet(damda)) as made:
        yield made
