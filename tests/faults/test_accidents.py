"""Damaged files, a disk that is really full, and an order to stop in the middle of work."""

import asyncio
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import asyncpg
import httpx2
import pytest

from tests.faults.rig import begin_upload
from tests.harness import Service, eventually, schema

COUNTS = schema(["n"], n="integer")
DAMAGE = {
    "removed": (Path.unlink, "no longer in the data folders"),
    "edited": (lambda path: path.write_text(path.read_text().replace("2", "7")), "changed or damaged"),
    "cut short": (lambda path: path.write_text(path.read_text()[:-2]), "changed or damaged"),
    "emptied": (lambda path: path.write_text(""), "changed or damaged"),
    "zeroed": (lambda path: path.write_bytes(b"\0" * path.stat().st_size), "changed or damaged"),
}


def landed(service, pid):
    return service.data_dir / "input-files" / service.wait_for(pid, "Uploaded")["system_file_name"]


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_ends_in_error_and_reingest_mends_it(service, damage, as_json):
    name, (harm, cause) = service.register(COUNTS), DAMAGE[damage]
    pid = (service.send(name, [{"n": 1}, {"n": 2}]) if as_json else service.upload(name, "n\n1\n2\n"))["pid"]
    harm(landed(service, pid))
    service.load(name, "n\n3\n")
    assert cause in service.entry(pid)["error"]
    assert service.rows(name, "n") == [(3,)]
    service.call("POST", f"/ingestion/files/{pid}/reingest")
    service.run(name)
    assert service.rows(name, "n") == [(1,), (2,), (3,)]


def test_an_edited_original_is_not_reingested(service):
    name = service.register(COUNTS)
    pid = service.load(name, "n\n1\n2\n")["pid"]
    [original] = service.data_dir.glob(f"archived-files/{name}_*.original.csv")
    original.write_text("n\n1\n7\n")
    assert "as its replacement" in service.call("POST", f"/ingestion/files/{pid}/reingest", status=409)["message"]


def test_a_full_disk_refuses_data_and_loses_none(tmp_path, database_url):
    mount = ["unshare", "--mount", "--map-root-user", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"']
    service = Service(tmp_path, database_url=database_url)
    if sys.platform != "linux" or subprocess.run([*mount, tmp_path, "true"], capture_output=True).returncode:
        pytest.skip("a file system cannot be mounted here")
    service.start([*mount, tmp_path, sys.executable, "-m", "cubemill"])
    try:
        name, filler = service.register(COUNTS), Path(f"/proc/{service.process.pid}/root{tmp_path}/filler")
        service.send(name, [{"n": 1}])
        with suppress(OSError):
            filler.write_bytes(b"." * (4 << 20))
        assert "No space" in service.send(name, [{"n": 2}] * 5000, status=503)["message"]
        assert "No space" in service.upload(name, "n\n3\n", status=503)["message"]
        service.call("GET", "/health", status=503)
        filler.unlink()
        service.send(name, [{"n": 4}])
        service.load(name, "n\n5\n")
        assert service.rows(name, "n") == [(1,), (4,), (5,)]
    finally:
        service.stop()


async def blocked_work(service):
    """A load and a check that cannot end while the connection given back is open."""
    loading = service.register(COUNTS, schedule="@arrival", key=["n"])  # with a key, its validation needs no ranges
    checking = service.register(COUNTS, schedule="@arrival")
    blocker = await asyncpg.connect(service.database_url)
    await blocker.execute(f"BEGIN; LOCK ingestion.{loading}, cubemill.value_ranges")
    service.upload(loading, "n\n1\n")
    service.upload(checking, "n\n" + "1\n" * 100)
    waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'"
    await asyncio.to_thread(eventually, lambda: len(service.sql(waiting)) == 2)
    return blocker


async def states(service):
    return await asyncio.to_thread(service.sql, "SELECT file_status FROM ingestion.file_tracker ORDER BY pid LIMIT 2")


def has_stopped_listening(service):
    try:
        service.http.get("/health")
    except httpx2.TransportError:
        return True


async def test_sigterm_answers_requests_and_lets_work_finish(start_service):
    service = start_service()
    blocker, name, end = await blocked_work(service), service.register(COUNTS), b"\r\n--b--\r\n"
    with begin_upload(service, name, "n\n1\n", rest=len(end)) as client:
        eventually(lambda: [*service.data_dir.glob("received-files/.drafts/*")][1:])
        service.process.terminate()
        eventually(lambda: has_stopped_listening(service))
        client.sendall(end)
        assert client.recv(12) == b"HTTP/1.1 200"
    await asyncio.sleep(0.5)  # by now the work would have been cancelled
    await blocker.close()
    assert service.process.wait(60) == 0
    service.stop()
    assert await states(service) == [("Archived",), ("Uploaded",)]


async def test_sigterm_does_not_wait_for_ever(start_service):
    service = start_service(drain_seconds=0.2)
    blocker = await blocked_work(service)
    service.stop()
    await blocker.close()
    assert service.process.returncode == 0
    assert await states(service) == [("Processing",), ("Upload_in_progress",)]
