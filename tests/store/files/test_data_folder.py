"""The data folder belongs to one database, and an operator's mistake with it loses nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.faults.rig import long
from tests.harness import Service, eventually, schema, unique

COUNTS = schema(n="integer")


def adopt_folder(service):
    environment = os.environ | {f"CUBEMILL_{name.upper()}": str(value) for name, value in service.settings.items()}
    command = [sys.executable, "-m", "cubemill", "adopt-folder", "--data-dir", service.data_dir]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_a_second_service_with_its_own_folder_is_refused(start_service, database_url, tmp_path):
    first = start_service()
    second = Service(tmp_path / "second", database_url=database_url)
    assert "does not belong to this database" in second.refusal()

    name = first.register(COUNTS)
    pid = first.upload(name, "n\n1\n", file_name="march.csv")["pid"]
    assert f"march.csv (file {pid})" in second.refusal()
    first.run(name)
    assert first.rows(name, "n") == [(1,)]


@long
def test_another_bucket_is_refused(start_service, database_url, tmp_path, bucket):
    start_service(**bucket.settings())
    elsewhere = bucket.settings() | {"files_url": f"{bucket.url}/elsewhere"}
    assert "CUBEMILL_FILES_URL does not belong" in Service(tmp_path, database_url=database_url, **elsewhere).refusal()


def test_the_folder_of_another_database_is_refused(service, database_url, tmp_path):
    (tmp_path / "received-files").mkdir()
    [marker] = service.data_dir.glob("received-files/.database-*")
    shutil.copy(marker, tmp_path / "received-files")
    assert "does not belong to this database" in Service(tmp_path, database_url=database_url).refusal()


def test_an_older_folder_is_refused_until_it_is_adopted_and_then_a_resend_loads(start_service, database_url, tmp_path):
    service = start_service()
    name, other = service.register(COUNTS), service.register(COUNTS)
    kept = service.wait_for(service.upload(name, "n\n1\n")["pid"], "Uploaded")["pid"]
    grown = service.send(name, [{"n": 2}], headers={"Idempotency-Key": "a"})["pid"]
    shutil.copytree(service.data_dir, tmp_path / "older")
    service.send(name, [{"n": 3}], headers={"Idempotency-Key": "b"})
    loaded = service.load(other, "n\n9\n")["pid"]
    service.http.headers["Idempotency-Key"] = "d"
    failed = service.wait_for(service.upload(other, "n\nx\n")["pid"], "Error")["pid"]
    service.http.headers["Idempotency-Key"] = "c"
    uploaded = service.upload(name, "n\n4\n")["pid"]
    service.stop()

    older = Service(tmp_path / "older", database_url=database_url)
    refusal = older.refusal()
    assert [f"(file {pid})" in refusal for pid in (kept, grown, loaded, uploaded)] == [False, True, True, True]
    assert older.sql("SELECT pid FROM ingestion.file_tracker WHERE file_status = 'Error'") == [(failed,)]

    report = adopt_folder(older)
    assert [f"(file {pid})" in report for pid in (kept, grown, loaded, uploaded)] == [False, True, False, True]
    with older:
        assert "send it again" in older.entry(grown)["error"]
        older.send(name, [{"n": 2}], headers={"Idempotency-Key": "a"})
        older.send(name, [{"n": 3}], headers={"Idempotency-Key": "b"})
        older.http.headers["Idempotency-Key"] = "d"
        assert older.upload(other, "n\nx\n")["pid"] != failed
        older.http.headers["Idempotency-Key"] = "c"
        older.upload(name, "n\n4\n")
        older.run(name)
        assert older.rows(name, "n") == [(1,), (2,), (3,), (4,)]
    assert "does not belong" in service.refusal()


def test_with_the_folder_gone_intake_gets_503_and_waiting_files_wait(start_service, tmp_path):
    service = start_service()
    name = service.register(COUNTS)
    pid = service.send(name, [{"n": 1}])["pid"]
    away = service.data_dir.rename(tmp_path / "away")
    service.log = away / service.log.name

    service.send(name, [{"n": 2}], status=503)
    service.upload(name, "n\n3\n", status=503)
    service.call("GET", "/health", status=503)
    service.call("POST", "/spec/schedule", {"pipeline_name": f"{name}_pipeline", "scheduled_at": "@arrival"})
    eventually(lambda: "Run 1 failed and will be tried again" in service.log.read_text())

    away.rename(service.data_dir)
    service.log = service.data_dir / service.log.name
    service.wait_for(pid, "Archived")
    assert service.rows(name, "n") == [(1,)]


@pytest.mark.parametrize("state", ["Upload_in_progress", "Uploaded"])
def test_a_file_that_goes_missing_while_it_waits_loads_when_it_is_back(service, tmp_path, state):
    name = service.register(COUNTS)
    pid = service.wait_for(service.upload(name, "n\n1\n", file_name=f"{unique()}.csv")["pid"], "Uploaded")["pid"]
    eventually(lambda: service.sql("SELECT FROM ingestion.file_tracker WHERE pid = $1 AND filed", pid))
    paths = [*service.data_dir.glob(f"*-files/{name}_*")]
    for path in paths:
        shutil.move(path, tmp_path)
    service.sql("UPDATE ingestion.file_tracker SET file_status = $2 WHERE pid = $1", pid, state)
    service.sql("DELETE FROM cubemill.value_ranges WHERE pid = $1", pid)
    service.call("POST", "/spec/schedule", {"pipeline_name": f"{name}_pipeline", "scheduled_at": "@arrival"})
    eventually(lambda: f"(file {pid}) is missing from the data folders" in service.log.read_text())
    for path in paths:
        shutil.move(tmp_path / path.name, path)
    service.wait_for(pid, "Archived")
    assert service.rows(name, "n") == [(1,)]
