"""Gives a release the scenario to work through, and records its snapshot.

Install the release in an environment of its own. Then, from the root of this repository:

    python -m tests.upgrade.record <snapshot's name> <that environment>/bin/cubemill
"""

import asyncio
import sys
import tempfile
from contextlib import contextmanager

import asyncpg

from tests.harness import Service, eventually
from tests.upgrade import client, scenario
from tests.upgrade.snapshot import RELEASES, SETTINGS, Snapshot
from tests.upgrade.source_server import source_server

VALIDATION_LOCK = 4 << 56  # plus a pid: the advisory lock that a service holds while it validates that file
LISTS = (
    "/spec/pipeline",
    "/spec/schedule",
    "/ingestion/runs?size=100",
    "/tokens",
    "/audit?size=100",
    "/data_credentials",
    "/data_sources",
    "/data_sources/1/metrics/run_summary",
    "/data_sources/2/metrics/files",
)


def record(name, command):
    snapshot = Snapshot(RELEASES / name)
    snapshot.folder.mkdir(parents=True)  # a snapshot is never recorded over
    with tempfile.TemporaryDirectory() as data_dir, source_server() as source:
        service = Service(data_dir, **SETTINGS).start([command])
        try:
            snapshot.write("tokens", scenario.run(service, source.url))
            eventually(lambda: not service.sql("SELECT FROM ingestion.file_tracker WHERE NOT filed"))
            record_what_is_shown(service, snapshot, source.url)
            with next_file_unvalidated(service):
                pid = service.upload("enrolment", "pupils\n100\n", file_name="unvalidated.csv")["pid"]
                snapshot.save(service, source.url)
                assert service.entry(pid)["file_status"] == "Upload_in_progress"
        finally:
            service.stop()


def record_what_is_shown(service, snapshot, source_url):
    kinds = ("event", "dimension", "dataset")
    specs = [(kind, spec[f"{kind}_name"]) for kind in kinds for spec in service.call("GET", f"/spec/{kind}")["specs"]]
    paths = [*LISTS, *(f"/spec/{kind}/{name}" for kind, name in specs)]
    snapshot.download("").mkdir()
    for pid, name, rejected in service.sql(
        "SELECT pid, uploaded_file_name, error_data_count FROM ingestion.file_tracker ORDER BY pid"
    ):
        paths.append(f"/ingestion/files/{pid}")
        if rejected:
            paths.append(f"/ingestion/files/{pid}/errors")
            errors = client.get(service, f"/ingestion/files/{pid}/errors.csv")
            snapshot.download(f"{name}.errors.csv").write_bytes(errors.content)
    snapshot.write("replies", {path: client.reply(service, path, source_url) for path in paths})
    tables = service.sql(
        "SELECT table_name FROM information_schema.tables"
        " WHERE table_schema = 'ingestion' AND table_name <> 'file_tracker' ORDER BY 1"
    )
    snapshot.write("tables", {name: client.table(service, name) for (name,) in tables})
    snapshot.write("exports", {name: client.export(service, name) for _, name in specs})


@contextmanager
def next_file_unvalidated(service):
    """Takes the next file's lock, so that the service leaves its validation to us."""
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(service.database_url))
        lock = "SELECT pg_advisory_lock($1::bigint + last_value + 1) FROM cubemill.pids"
        runner.run(connection.execute(lock, VALIDATION_LOCK))
        yield
        runner.run(connection.close())


if __name__ == "__main__":
    record(*sys.argv[1:])
