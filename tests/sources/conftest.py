"""One service whose sources may reach loopback and a temporary folder."""

import pytest

from tests.harness import unique
from tests.sources.fence import resolver  # noqa: F401
from tests.sources.pulling import PullingService
from tests.sources.websites import website  # noqa: F401


@pytest.fixture(scope="session")
def puller(service, tmp_path_factory):
    """Shared, so a test must use names of its own and must not stop it."""
    service.sql(f"CREATE DATABASE {(name := unique('db'))}")
    database_url = service.database_url.replace("/postgres?", f"/{name}?")
    with PullingService(tmp_path_factory.mktemp("puller"), database_url=database_url) as running:
        yield running


@pytest.fixture
def folder(puller):
    """An empty folder that the shared service's sources may read."""
    return puller.folder()
