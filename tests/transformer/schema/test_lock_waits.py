"""A spec change that must wait holds up nobody, and in the end says what blocks it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from tests.faults.rig import begin_request
from tests.harness import Service, eventually, schema, unique

COUNTS = schema(n="integer")
WIDER = {"schema": schema(n="integer", m="integer")}
WAITING = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.fixture(scope="module")
def impatient(service, tmp_path_factory):
    name = unique("db")
    service.sql(f"CREATE DATABASE {name}")
    url = service.database_url.replace("/postgres?", f"/{name}?")
    with Service(tmp_path_factory.mktemp("impatient"), database_url=url, spec_change_seconds=0.5) as running:
        yield running


@pytest.fixture
def open_transaction():
    """Runs a statement in a user's transaction that stays open. Gives its pid, and a function that ends it."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        connections = []

        def begin(service, statement):
            user = runner.run(asyncpg.connect(service.database_url, server_settings={"application_name": "Metabase"}))
            connections.append(user)
            runner.run(user.execute(f"BEGIN; {statement}"))
            return user.get_server_pid(), lambda: runner.run(user.close())

        yield begin
        for connection in connections:
            runner.run(connection.close())


def test_other_work_goes_on_while_a_change_waits_and_then_it_is_made(start_service, open_transaction):
    service = start_service(spec_change_seconds=600)
    name, other = service.register(COUNTS), service.register(COUNTS)
    _, end_transaction = open_transaction(service, f"SELECT FROM ingestion.{name}")
    with ThreadPoolExecutor() as threads:
        change = threads.submit(service.call, "PUT", f"/spec/event/{name}", WIDER)
        eventually(lambda: service.sql(WAITING))
        for spec in (name, other):
            service.send(spec, [{"n": 1}])
            pid = service.load(spec, "n\n2\n")["pid"]
            service.call("DELETE", f"/ingestion/files/{pid}")
            assert service.call("POST", "/query", {"name": spec})["rows"] == [{"n": 1}]
        service.derive(service.register(COUNTS), group_by=["n"], measures={"rows": {"count": "*"}})
        assert not change.done()
        end_transaction()
        assert change.result()["version"] == 2


@pytest.mark.parametrize(("method", "body"), [("PUT", WIDER), ("DELETE", None)])
def test_a_blocked_change_names_the_reader(impatient, open_transaction, method, body):
    name = impatient.register(COUNTS)
    pid, _ = open_transaction(impatient, f"SELECT FROM ingestion.{name}")
    message = impatient.call(method, f"/spec/event/{name}", body, status=409)["message"]
    assert f"role cubemill in Metabase that uses ingestion.{name} (Postgres process {pid})" in message
    assert impatient.call("GET", f"/spec/event/{name}")["version"] == 1


def test_a_blocked_change_names_a_slow_export(impatient):
    name = impatient.register(schema(n="integer", a="string"))
    impatient.sql(f"INSERT INTO ingestion.{name} SELECT 1, repeat('x', 1000), 0, 0 FROM generate_series(1, 40000)")
    query = f'{{"name": "{name}"}}'.encode()
    with begin_request(impatient, "/query?format=csv", len(query), query) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        wider = {"schema": schema(n="number", a="string")}
        assert "an export" in impatient.call("PUT", f"/spec/event/{name}", wider, status=409)["message"]


def test_a_stuck_load_blocks_a_new_dataset_of_its_own_spec_only(impatient, open_transaction):
    name, other = impatient.register(COUNTS, schedule="@arrival"), impatient.register(COUNTS)
    open_transaction(impatient, f"LOCK ingestion.{name}")
    impatient.send(name, [{"n": 1}])
    eventually(lambda: impatient.sql(WAITING))
    totals = {"dataset_name": unique(), "group_by": ["n"], "measures": {"rows": {"count": "*"}}}
    assert "a load" in impatient.call("POST", "/spec/dataset", totals | {"from": name}, status=409)["message"]
    impatient.call("POST", "/spec/dataset", totals | {"from": other})
    impatient.call("PUT", f"/spec/event/{other}", WIDER)


def test_a_file_that_cannot_add_its_column_names_the_reader_and_can_be_read_again(impatient, open_transaction):
    name = impatient.register(COUNTS, evolve=True)
    pid, end_transaction = open_transaction(impatient, f"SELECT FROM ingestion.{name}")
    entry = impatient.load(name, "n,m\n1,2\n")
    assert (entry["error_code"], f"(Postgres process {pid})" in entry["error"]) == ("conflict", True)
    end_transaction()
    impatient.call("POST", f"/ingestion/files/{entry['pid']}/reingest")
    impatient.run(name)
    assert impatient.rows(name, "n, m") == [(1, 2)]
