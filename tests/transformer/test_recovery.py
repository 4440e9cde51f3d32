"""What was acknowledged is loaded exactly once, whatever stops the service or its database."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import asyncpg
import httpx2

from tests.harness import eventually, schema

COUNTS = schema(n="integer")
WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'"


def numbers(rows):
    return "n\n" + "".join(f"{n}\n" for n in range(rows))


def test_requests_repeated_after_a_kill_load_once(start_service):
    service, answered = start_service(), {}
    name, tickets, tried = service.register(COUNTS, schedule="@arrival"), count(), []

    def send(n):
        return service.send(name, [{"n": n}], headers={"Idempotency-Key": str(n)})

    def keep_sending():
        with suppress(httpx2.TransportError):
            for n in tickets:
                tried.append(n)
                answered[n] = send(n)

    with ThreadPoolExecutor(8) as pool:
        senders = [pool.submit(keep_sending) for _ in range(8)]
        try:
            eventually(lambda: len(answered) > 100)
        finally:
            service.process.kill()
        for sender in senders:
            sender.result()
    service.stop(kill=True)
    service.start()
    assert {n: send(n) for n in tried}.items() >= answered.items()
    service.run(name)
    assert service.rows(name, "n") == [(n,) for n in sorted(tried)]


async def test_validation_and_loads_resume_after_a_lost_connection_and_a_kill(start_service):
    service = start_service()
    loading = service.register(COUNTS, schedule="@arrival", key=["n"])  # with a key, its validation needs no ranges
    checking = service.register(COUNTS, schedule="@arrival")
    blocker = await asyncpg.connect(service.database_url)
    await blocker.execute(f"BEGIN; LOCK ingestion.{loading}, cubemill.value_ranges")
    pids = [service.upload(loading, numbers(50))["pid"], service.upload(checking, numbers(500))["pid"]]

    def stuck(but=frozenset()):
        return eventually(lambda: len(found := set(service.sql(WAITING)) - but) == 2 and found)

    cut_off = await asyncio.to_thread(stuck)
    await blocker.execute("SELECT pg_terminate_backend(unnest($1::int[]))", [pid for (pid,) in cut_off])
    await asyncio.to_thread(stuck, cut_off)
    assert [service.entry(pid)["file_status"] for pid in pids] == ["Processing", "Upload_in_progress"]
    service.stop(kill=True)
    await blocker.close()

    service.start()
    for pid in pids:
        service.wait_for(pid, "Archived")
    assert [len(await asyncio.to_thread(service.rows, name, "n")) for name in (loading, checking)] == [50, 500]
    assert not [*service.data_dir.glob("input-files/*"), *service.data_dir.glob("processing-files/*")]
