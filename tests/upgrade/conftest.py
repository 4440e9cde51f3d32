"""Today's service, started on what each release stored."""

import pytest

from tests.harness import Service, sql, unique
from tests.upgrade.snapshot import RELEASES, SETTINGS, Snapshot
from tests.upgrade.source_server import source_server


@pytest.fixture(scope="module", params=sorted(folder.name for folder in RELEASES.iterdir()))
def snapshot(request):
    return Snapshot(RELEASES / request.param)


@pytest.fixture(scope="module")
def source(snapshot):
    with source_server() as server:
        yield server


@pytest.fixture(scope="module")
def upgraded(service, snapshot, source, tmp_path_factory):
    """The tests of a module share it, so no two of them may change the same spec."""
    name = unique("db")
    service.sql(f"CREATE DATABASE {name}")
    database_url = service.database_url.replace("/postgres?", f"/{name}?")
    data_dir = tmp_path_factory.mktemp("upgraded") / "data"
    snapshot.restore(database_url, data_dir, source.url)
    sql(database_url, "CREATE PUBLICATION everything FOR ALL TABLES")  # so each table needs a replica identity
    with Service(data_dir, database_url=database_url, **SETTINGS) as running:
        yield running
    service.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="module")
def tokens(snapshot):
    return snapshot.read("tokens")


@pytest.fixture(scope="module")
def pids(upgraded):
    """The pid of each stored file, by the name that the scenario gave it."""
    return dict(upgraded.sql("SELECT uploaded_file_name, pid FROM ingestion.file_tracker"))
