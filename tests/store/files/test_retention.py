"""The retention period ends re-ingest and downloads, and nothing else."""

import asyncio
from pathlib import Path

from cubemill.core.settings import Settings
from cubemill.store.context import Store
from cubemill.store.db.pool import open_database
from cubemill.store.files.local import Folders
from cubemill.store.files.retention import expire_files
from tests.harness import eventually, schema


def marks(first, last):
    return "mark\n" + "".join(f"{mark}\n" for mark in range(first, last + 1))


def on_disk(service, entry):
    return list(service.data_dir.glob(f"*-files/{Path(entry['system_file_name']).stem}.*"))


def test_old_finished_files_lose_their_copies_and_nothing_else(start_service):
    service = start_service(retention_days=30)
    name = service.register(schema(["mark"], mark="integer"))
    total = service.derive(name, group_by=["mark"], measures={"total": {"sum": "mark"}})
    large, small = service.load(name, marks(1, 200) + "x\n"), service.load(name, marks(301, 302))
    failed, deleted = service.load(name, "mark\nx\n"), service.load(name, marks(401, 402))
    service.call("DELETE", f"/ingestion/files/{deleted['pid']}")
    recent = service.load(name, marks(501, 501))
    waiting = service.wait_for(service.upload(name, marks(601, 601) + "x\n")["pid"], "Uploaded")
    finished = [large, small, failed, deleted]
    assert all(on_disk(service, entry) for entry in finished)
    service.stop()
    service.sql(
        "UPDATE ingestion.file_tracker SET created_at = now() - interval '1 year',"
        " updated_at = now() - interval '1 day' * CASE pid WHEN $1 THEN 29 ELSE 31 END",
        recent["pid"],
    )

    service.start()
    eventually(lambda: any("retention" in note for note in service.entry(deleted["pid"])["notes"]))

    assert [len(on_disk(service, entry)) for entry in (*finished, recent, waiting)] == [0, 0, 0, 0, 2, 4]
    for method, route, status in (("GET", "errors", 404), ("GET", "errors.csv", 404), ("POST", "reingest", 409)):
        refusal = service.call(method, f"/ingestion/files/{large['pid']}/{route}", status=status)
        assert "CUBEMILL_RETENTION_DAYS" in refusal["message"]
    assert service.entry(large["pid"])["processed_data_count"] == 200
    assert service.upload(name, marks(301, 302))["duplicate"]
    assert "rows are already in" in service.load(name, marks(1, 201))["error"]

    service.call("DELETE", f"/ingestion/files/{large['pid']}")
    service.load(name, marks(303, 303), replaces=small["pid"])
    assert service.rows(name, "mark") == service.rows(total, "total") == [(303,), (501,), (601,)]


def test_files_are_kept_for_ever_by_default(service):
    old = service.load(service.register(schema(mark="integer")), marks(1, 2))
    service.sql("UPDATE ingestion.file_tracker SET updated_at = '1970-01-01' WHERE pid = $1", old["pid"])

    async def expire():
        async with open_database(service.database_url) as database:
            await expire_files(Store(Settings(), database, Folders(service.data_dir)))

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(expire())

    assert len(on_disk(service, old)) == 2
