"""One Postgres and one service for all tests, and fresh ones for those that need them."""

from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from cubemill.core.serialization import as_text
from tests import emulators
from tests.buckets import EmulatedBucket
from tests.harness import SHARED, Service, unique

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_LOGINS_OF_NO_DATABASE = """
    SELECT oid::regrole::text FROM pg_roles
    WHERE shobj_description(oid, 'pg_authid') LIKE '%made by Cubemill%'
      AND oid NOT IN (SELECT refobjid FROM pg_shdepend)
"""


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared, so a test must use names of its own and must not stop it."""
    with Service(tmp_path_factory.mktemp("service"), inbox_settle_seconds=0.2) as running:
        yield running


@pytest.fixture
def database_url(service):
    """An empty database on the shared Postgres."""
    name = unique("db")
    service.sql(f"CREATE DATABASE {name}")
    yield service.database_url.replace("/postgres?", f"/{name}?")
    service.sql(f"DROP DATABASE {name} WITH (FORCE)")
    for (role,) in service.sql(_LOGINS_OF_NO_DATABASE):
        service.sql(f"DROP ROLE {role}")


@pytest.fixture
def start_service(database_url, tmp_path):
    """Starts services with the given settings. Those of one test share a database and a data folder."""
    with ExitStack() as running:
        yield lambda **stated: running.enter_context(Service(tmp_path / "data", database_url=database_url, **stated))


@pytest.fixture(scope="session")
def s3_emulator():
    with emulators.s3() as running:
        yield running


@pytest.fixture
def bucket(s3_emulator):
    return EmulatedBucket.on(s3_emulator)


@pytest.fixture
def shared():
    """Reference material that is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the reference material in ../shared is absent")
    return SHARED


@pytest.fixture
def write(tmp_path):
    """Writes text, or a value as JSON, to a file in the test's folder."""

    def written(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(as_text(content))
        return path

    return written
