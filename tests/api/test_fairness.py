"""One caller's or one spec's load does not shut out another."""

import asyncio
from contextlib import ExitStack

import asyncpg

from cubemill.core.limits import UPLOADS_AT_ONCE
from tests.access.callers import holding, new_token
from tests.faults.rig import begin_request, begin_upload
from tests.harness import eventually, schema

COUNTS = schema(n="integer")


def test_one_tokens_slow_uploads_and_bodies_leave_room_for_another(start_service):
    service = start_service(max_json_bytes=100_000)
    name, token = service.register(COUNTS), new_token(service, "ingest")["token"]
    with ExitStack() as closing, holding(service, token) as other:
        for _ in range(UPLOADS_AT_ONCE):
            closing.enter_context(begin_upload(service, name, "n\n1\n"))
        for _ in range(2):
            closing.enter_context(begin_request(service, "/ingestion/event", 100_000, b" " * 99_999))
        eventually(lambda: len([*service.data_dir.glob("received-files/.drafts/*")]) == UPLOADS_AT_ONCE)
        service.upload(name, "n\n1\n", status=429)
        service.send(name, [{"n": 1}], status=429)
        other.upload(name, "n\n2\n")
        other.send(name, [{"n": 3}])
    assert service.run(name)["rows"] == 2


async def test_slow_files_hold_up_neither_a_small_csv_nor_another_senders_upload(start_service):
    service = start_service(max_unchecked_files=3)
    slow = [service.register(COUNTS) for _ in range(3)]
    quick, token = service.register(COUNTS, key=["n"]), new_token(service, "ingest")["token"]
    blocker = await asyncpg.connect(service.database_url)
    await blocker.execute("BEGIN; LOCK cubemill.value_ranges")  # which only a spec with no key needs
    pids = [service.upload(name, "n\n" + "1\n" * 200_000)["pid"] for name in slow]
    waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'"
    await asyncio.to_thread(eventually, lambda: len(service.sql(waiting)) == 2)

    service.upload(quick, "n\n1\n", status=429)
    with holding(service, token) as other:
        service.wait_for(other.upload(quick, "n\n1\n")["pid"], "Uploaded")
    assert len(await asyncio.to_thread(service.sql, waiting)) == 2
    await blocker.close()
    for pid in pids:
        service.wait_for(pid, "Uploaded")
