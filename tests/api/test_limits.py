"""Each limit at its default value and just past it, under a cap on memory; and what overload is told."""

import asyncio
import gzip
import re
import resource
import select
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from cubemill.core.errors import Busy
from cubemill.core.limits import UPLOADS_AT_ONCE
from cubemill.core.settings import MIB
from cubemill.store.db import pool
from tests.faults.rig import begin_request, begin_upload, long
from tests.harness import TOKEN, Service, eventually, schema, unique

COUNTS = schema(n="integer")


@pytest.fixture(scope="module")
def capped(service, tmp_path_factory):
    """Has the default limits and 2 GiB of memory. The harness gives each reply a minute."""
    name = unique("db")
    service.sql(f"CREATE DATABASE {name}")
    url = service.database_url.replace("/postgres?", f"/{name}?")
    with Service(tmp_path_factory.mktemp("capped"), database_url=url) as running:
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (2048 * MIB, 2048 * MIB))
        yield running


def head_of_reply(client):
    with client:
        return client.recv(4096).decode().lower()


def assert_busy(client):
    assert re.match(r"(?s)http/1.1 429.*retry-after: 1", head_of_reply(client))


def temp_files(service):
    return [*service.data_dir.glob("received-files/.drafts/*")]


def test_a_json_body(capped):
    body = f'{{"event_name": "{capped.register(COUNTS)}", "event": [{{"n": 1}}]}}'.encode().ljust(128 * MIB)
    assert capped.call("POST", "/ingestion/event", body)["valid_record_count"] == 1
    assert "CUBEMILL_MAX_JSON_BYTES" in capped.call("POST", "/ingestion/event", body + b" ", status=413)["message"]
    assert capped.http.post("/ingestion/event", content=iter([body, b" "])).status_code == 413


def test_an_upload_is_refused_before_it_is_sent(capped):
    assert " 413 " in head_of_reply(begin_upload(capped, capped.register(COUNTS), "", rest=(10 * 1024 + 1) * MIB))


def test_an_upload_as_sent_and_once_unpacked(start_service):
    service = start_service(max_upload_bytes=100_000)
    name, content = service.register(COUNTS, key=["n"]), b"n\n" + b"1\n" * 49_999
    assert service.load(name, content)["processed_data_count"] == 49_999
    assert "CUBEMILL_MAX_UPLOAD_BYTES" in service.upload(name, content + b"1", status=413)["message"]
    assert service.load(name, gzip.compress(content), file_name="a.csv.gz")["processed_data_count"] == 49_999
    assert (
        "CUBEMILL_MAX_UPLOAD_BYTES" in service.load(name, gzip.compress(content + b"1"), file_name="a.csv.gz")["error"]
    )


def wide(count, field):
    return schema(**{f"c{at}": field for at in range(count)})


def as_csv(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [[f"c{at}" for at in range(len(rows[0]))], *rows])


def test_columns(capped):
    name = capped.register(wide(1000, "integer"))
    assert capped.load(name, as_csv([7] * 1000))["file_status"] == "Archived"
    assert "CUBEMILL_MAX_COLUMNS" in capped.load(name, as_csv([7] * 1001))["error"]
    too_many = {"event_name": unique(), "schema": wide(1001, "integer")}
    assert "CUBEMILL_MAX_COLUMNS" in capped.call("POST", "/spec/event", too_many, status=400)["message"]


@pytest.mark.parametrize("key", [[], ["c0"]])
def test_a_row_too_big_for_postgres_is_rejected_alone(capped, key):
    name = capped.register(wide(400, "string"), key=key)
    rows = [[at, *["x" * length] * 399] for at, length in enumerate([19, 20, 23, 1])]
    rows.append([4, *["Government Higher Primary School"] * 399])  # stored apart from the row
    entry = capped.load(name, as_csv(*rows))
    assert (entry["file_status"], entry["processed_data_count"]) == ("Archived", 3)
    assert [(each["row"], "8,160 bytes" in each["message"]) for each in capped.errors(entry["pid"])] == [
        (3, True),
        (4, True),
    ]
    reply = capped.send(name, [{f"c{at}": str(cell) for at, cell in enumerate(row)} for row in rows])
    assert [each["instancePath"] for each in reply["errors"]] == ["/event/1", "/event/2"]
    assert capped.run(name)["rows"] == 3


def test_the_widest_rows_that_are_accepted_load(capped):
    """Of every type, with the gaps that alignment leaves, from well within the room to past it."""
    kinds = {"string": "x" * 22, "integer": 1, "number": "1234567890123.45678", "date": "2024-01-31", "boolean": "true"}
    name = capped.register(schema(**{f"c{at}": [*kinds][at % 5] for at in range(800)}), key=["c1"])
    rows = [[[*kinds.values()][at % 5] if at < filled else "" for at in range(800)] for filled in range(600, 800, 4)]
    for force in ("false", "true"):  # the second replaces the rows of the first
        entry = capped.load(name, as_csv(*rows), force=force)
        assert entry["file_status"] == "Archived"
        assert 0 < entry["processed_data_count"] < len(rows)


@pytest.mark.parametrize("letter", ["x", "😀"])
def test_a_cell_is_counted_in_bytes(capped, letter):
    name, longest = capped.register(schema(a="string"), append_only=True), letter * (MIB // len(letter.encode()))
    reply = capped.send(name, [{"a": longest}, {"a": longest + "x"}])
    assert (reply["valid_record_count"], "CUBEMILL_MAX_CELL_BYTES" in reply["errors"][0]["message"]) == (1, True)
    [error] = capped.errors(capped.load(name, f"a\n{longest}\n{longest}x\n")["pid"])
    assert (error["row"], "CUBEMILL_MAX_CELL_BYTES" in error["message"]) == (3, True)
    assert capped.rows(name, "octet_length(a)") == [(MIB,), (MIB,)]


def test_a_line_without_end(capped):
    entry = capped.load(capped.register(COUNTS), gzip.compress(b"n\n" + b"1" * 40 * MIB, 1), file_name="a.csv.gz")
    assert "CUBEMILL_MAX_CELL_BYTES" in entry["error"]


@pytest.mark.parametrize("depth", [64, 65, 100_000])
def test_nesting(capped, depth):
    name = capped.register(schema(a={}))
    body = f'{{"event_name": "{name}", "event": [{{"a": {"[" * (depth - 3)}{"]" * (depth - 3)}}}]}}'
    reply = capped.call("POST", "/ingestion/event", body, status=200 if depth == 64 else 400)
    error = capped.load(name, body, file_name="a.json")["error"]
    assert ["CUBEMILL_MAX_NESTING" in str(each) for each in (reply["message"], error)] == [depth > 64] * 2


def test_bodies_still_arriving_count_against_the_memory_budget(start_service):
    service = start_service(max_json_bytes=1000)
    name = service.register(COUNTS)
    with ExitStack() as closing:
        clients = [
            closing.enter_context(begin_request(service, "/ingestion/event", 1000, b" " * 900)) for _ in range(3)
        ]
        [refused] = select.select(clients, [], [], 60)[0]
        assert_busy(refused)
    eventually(lambda: service.http.post("/ingestion/event", content=b"{}".ljust(1000)).status_code == 400)
    service.send(name, [{"n": 1}])


def test_uploads_in_flight_are_bounded_and_dropped_ones_leave_nothing(capped):
    name = capped.register(COUNTS)
    with ExitStack() as closing:
        for _ in range(UPLOADS_AT_ONCE):
            closing.enter_context(begin_upload(capped, name, "n\n1\n"))
        eventually(lambda: len(temp_files(capped)) == UPLOADS_AT_ONCE)
        assert_busy(begin_upload(capped, name, "n\n1\n"))
    eventually(lambda: not temp_files(capped))
    capped.load(name, "n\n2\n")
    assert capped.rows(name, "n") == [(2,)]


async def test_the_queue_of_files_to_validate_is_bounded(start_service):
    service = start_service(max_unchecked_files=2)
    name = service.register(COUNTS)
    async with pool.open_database(service.database_url) as other, other.transaction() as blocker:
        await blocker.execute("LOCK cubemill.value_ranges")
        pids = [service.upload(name, "n\n" + f"{n}\n" * 100)["pid"] for n in (1, 2)]
        assert "CUBEMILL_MAX_UNCHECKED_FILES" in service.upload(name, "n\n3\n", status=429)["message"]
    service.wait_for(pids[-1], "Uploaded")
    service.upload(name, "n\n3\n")


async def test_the_queue_for_a_connection_is_bounded(database_url):
    async with pool.open_database(database_url) as database:

        async def ask():
            async with database.connection() as connection:
                return await connection.fetchval("SELECT 1")

        async with AsyncExitStack() as held:
            for _ in range(pool.POOL_SIZE):
                await held.enter_async_context(database.connection())
            waiting = [asyncio.create_task(ask()) for _ in range(pool.MAX_WAITING)]
            await asyncio.sleep(0)
            with pytest.raises(Busy):
                await ask()
        assert sum(await asyncio.gather(*waiting)) == pool.MAX_WAITING


def test_idle_clients_are_cut_off_and_a_slow_one_is_served(start_service):
    service = start_service(stall_seconds=0.5)
    name, piece, end = service.register(COUNTS), b"1\n" * 1024, b"\r\n--b--\r\n"
    silent = begin_request(service, "/ingestion/event", 1000, b"{")
    trickling = begin_upload(service, name, "n\n")
    slow = begin_upload(service, name, "n\n", rest=40 * len(piece) + len(end))
    for _ in range(40):
        slow.sendall(piece)
        with suppress(ConnectionError):
            trickling.sendall(b"1\n")
        time.sleep(0.05)
    slow.sendall(end)
    assert " 200 " in head_of_reply(slow)
    for client in (silent, trickling):
        with suppress(ConnectionError):
            assert head_of_reply(client) == ""
    assert service.run(name)["rows"] == 40 * 1024
    eventually(lambda: not temp_files(service))


def test_a_client_that_stops_reading_is_cut_off(start_service):
    service = start_service(stall_seconds=0.3, query_seconds=3600)
    name = service.register(schema(a="string"))
    service.sql(f"INSERT INTO ingestion.{name} SELECT repeat('x', 1000), 0, 0 FROM generate_series(1, 60000)")
    query = f'{{"name": "{name}"}}'.encode()
    with begin_request(service, "/query?format=csv", len(query), query) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: not service.sql(f"SELECT FROM pg_locks WHERE relation = 'ingestion.{name}'::regclass"))
        received = 0
        with suppress(ConnectionError):
            while chunk := client.recv(MIB):
                received += len(chunk)
        assert received < 60_000_000


@long
def test_memory_stays_flat_over_200_000_requests(start_service):
    service = start_service(log_level="warning")
    name, clients, resident = service.register(COUNTS, schedule="@arrival"), 40, []

    def send(numbers):
        connection = HTTPConnection(service.url.removeprefix("http://"), timeout=60)
        for n in numbers:
            headers = {"Authorization": f"Bearer {TOKEN}", **({"Idempotency-Key": str(n)} if n % 2 else {})}
            connection.request("POST", "/ingestion/event", f'{{"event_name":"{name}","event":[{{"n":{n}}}]}}', headers)
            reply = connection.getresponse()
            assert (reply.read(), reply.status)[1] == 200
        connection.close()

    with ThreadPoolExecutor(clients) as threads:
        for start in range(0, 200_000, 20_000):
            list(threads.map(send, [range(start + at, start + 20_000, clients) for at in range(clients)]))
            resident.append(
                int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[1])
            )
            print(f"{start + 20_000:,} requests: {resident[-1] / 1024:.1f} MiB", flush=True)
    assert resident[-1] - resident[1] < 16 * 1024
    service.run(name)
    assert service.sql(f"SELECT count(*), count(DISTINCT n) FROM ingestion.{name}") == [(200_000, 200_000)]
