"""A source that misbehaves fails its own pull, and a service that dies leaves the pull to be finished."""

import asyncio
import threading

import asyncpg
import pytest

from cubemill.store.db.locks import Lock
from tests.harness import PATIENCE_SECONDS, eventually, unique
from tests.sources.pull.test_full_refresh import hold
from tests.sources.pull.test_new_files import MARKS, csv, fed
from tests.sources.pulling import PullingService


@pytest.fixture
def other(database_url):
    """Runs SQL in one session, which keeps its locks."""
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(database_url))
        yield lambda *statement: runner.run(connection.execute(*statement))
        runner.run(connection.close())


@pytest.fixture
def silent(website):
    """A server that answers nothing until the test ends."""
    ending = threading.Event()
    yield website(lambda _: ending.wait(PATIENCE_SECONDS))
    ending.set()


def test_a_silent_source_holds_up_no_other_and_stops_when_paused(puller, folder, silent):
    stuck = puller.source("http", {"url": f"{silent.url}/a.csv"}, unique(), on_change="append")
    first = puller.activate(stuck)
    eventually(lambda: silent.asked)
    assert puller.activate(stuck) == puller.activate(stuck) != first
    hold(folder, a=csv("a,1"))
    assert puller.pull(fed(puller, folder, on_change="append")[1])["records"] == 1

    puller.call("PUT", f"/data_sources/{stuck}/pause")
    assert "was paused" in puller.outcome(stuck, first)["error"]
    assert len(silent.asked) == len(puller.metrics(stuck, "run_summary")) == 1


def test_more_hung_sources_than_the_pool_has_connections_hold_up_no_other(puller, folder, silent):
    stuck = [puller.source("http", {"url": f"{silent.url}/a.csv"}, unique(), on_change="append") for _ in range(20)]
    run_ids = [puller.activate(source) for source in stuck]
    eventually(lambda: len(silent.asked) == len(stuck))
    hold(folder, a=csv("a,1"))
    assert puller.pull(fed(puller, folder, on_change="append")[1])["records"] == 1
    for source, run_id in zip(stuck, run_ids, strict=True):
        assert puller.summary(source, run_id)["finished_at"] is None
        puller.call("PUT", f"/data_sources/{source}/pause")


def test_a_short_list_that_grows_is_not_counted_twice(puller, website):
    records = [{"school": each} for each in "abc"]
    name = puller.register(MARKS)
    source = puller.source("rest", {"url": website(lambda _: records).url}, name)
    assert [puller.pull(source)["files"] for _ in range(2)] == [1, 0]
    records.append({"school": "d"})
    assert "3 of these 4 rows are already in" in puller.pull(source)["error"]
    assert len(puller.rows(name, "school")) == 3

    puller.call("PUT", f"/data_sources/{source}", {"mode": "FULL"})
    puller.pull(source)
    assert len(puller.rows(name, "school")) == 4


def test_pulls_outlive_a_kill_and_are_bounded_in_time_and_size(database_url, tmp_path, silent, other):
    with PullingService(tmp_path, database_url=database_url, max_upload_bytes=100) as service:
        name, source = fed(service, folder := service.folder(), mode="FULL", credentials={"token": "a token"})
        hold(folder, old=csv("old,1"))
        service.pull(source)
        hold(folder, a=csv("a,1"), b=csv("b,2"))
        # Stops the pull in the transaction that would track its second file.
        other(
            """CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
                   $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
               CREATE TRIGGER stall BEFORE INSERT ON cubemill.marks
                   FOR EACH ROW WHEN (NEW.path = 'b.csv') EXECUTE FUNCTION stall();
               SELECT pg_advisory_lock(1)"""
        )
        run_id = service.activate(source)
        eventually(lambda: [each for each in service.metrics(source, "files") if each["file_status"] == "Processing"])
        service.stop(kill=True)
        assert service.rows(name, "school") == [("old",)]

        # As another service would, this holds the claim on the source.
        other("SELECT pg_advisory_unlock(1)")
        other("SELECT pg_advisory_lock($1)", Lock.PULL.key(source))
        service.settings |= {"source_pull_seconds": 1, "credentials_key": "another key" * 3}
        service.start()
        slow = service.source("http", {"url": f"{silent.url}/a.csv"}, unique(), on_change="append")
        assert "CUBEMILL_SOURCE_PULL_SECONDS" in service.pull(slow)["error"]
        assert service.summary(source, run_id)["finished_at"] is None

        refusal = service.call("POST", f"/data_sources/{source}/probe/tree", status=409)
        assert "under another key" in refusal["message"]
        service.call("PUT", "/data_credentials/1", {"credentials": {"token": "a token"}})
        other("SELECT pg_advisory_unlock_all()")
        resumed = service.outcome(source, run_id)
        assert (resumed["status"], resumed["files"]) == ("COMPLETE", 2)
        assert service.rows(name, "school") == [("a",), ("b",)]

        hold(folder := service.folder(), a=csv(*["a,1"] * 50), b=csv("b,2"))
        run = service.pull(fed(service, folder, on_change="append")[1])
        assert (run["status"], run["files"]) == ("ERROR", 1)
        assert run["error"].startswith("a.csv: The file is past the limit")
