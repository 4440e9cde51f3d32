"""Checks and loads on two Dask workers, which are killed in the middle of files."""

import pytest

from tests.faults.fleet import Cluster
from tests.faults.rig import Rig, long
from tests.faults.test_storm import COMMITS
from tests.faults.traffic import Traffic
from tests.harness import eventually, schema
from tests.ingestion.corrections.sheets import download, edited


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as running:
        running.start_scheduler()
        running.add_worker()
        running.add_worker()
        yield running


def kill_a_worker(cluster, step):
    cluster.await_workers()
    before = cluster.deaths()
    with cluster.sabotaged("kill_once", step):
        eventually(lambda: cluster.deaths() > before)


def test_a_worker_killed_in_a_load_loses_nothing(tmp_path, database_url, bucket, cluster):
    with Rig(tmp_path, bucket=bucket, database_url=database_url, dask_scheduler=cluster.address) as rig:
        with Traffic(rig, seed=1, pace=5) as traffic:
            kill_a_worker(cluster, "before commit transformer.runs.load")
            traffic.await_progress()
        traffic.assert_nothing_lost(rig)
    for work in ("before validate data.csv", "after commit transformer.runs.load"):
        assert (work in cluster.steps(), work in rig.steps()) == (True, False)


@long
def test_a_worker_restores_a_corrections_cells(tmp_path, database_url, bucket, cluster):
    with Rig(tmp_path, bucket=bucket, database_url=database_url, dask_scheduler=cluster.address) as rig:
        cluster.await_workers()
        name = rig.register(schema(id="string", n="integer"))
        sheet = download(rig, rig.load(name, "id,n\n00731,two\n"))
        rig.load(name, edited(sheet, {"00731": "731", "two": "2"}), file_name="errors.csv")
        assert rig.rows(name, "id, n") == [("00731", 2)]
    assert "before validate errors.csv" in cluster.steps()


@long
def test_workers_killed_at_every_step_and_a_lost_scheduler_lose_nothing(tmp_path, database_url, cluster):
    on_workers = ["validate", r"rename .+/input-files/", r"rename .+/processing-files/", COMMITS[2], *COMMITS[4:]]
    with Rig(tmp_path, database_url=database_url, dask_scheduler=cluster.address) as rig:
        with Traffic(rig, seed=2, pace=5) as traffic:
            for step in (f"{when} {step}" for step in on_workers for when in ("before", "after")):
                kill_a_worker(cluster, step)
                cluster.add_worker()
            cluster.scheduler.kill()
            cluster.scheduler.wait()
            traffic.await_progress()
            cluster.start_scheduler(port=cluster.address.rpartition(":")[2])
            cluster.add_worker()
        traffic.assert_nothing_lost(rig)


@long
def test_a_file_that_kills_each_worker_ends_in_error_and_the_next_loads(tmp_path, database_url, cluster):
    with Rig(tmp_path, database_url=database_url, dask_scheduler=cluster.address) as rig:
        name = rig.register(schema(n="integer"), schedule="@arrival")
        with cluster.sabotaged("kill", "before validate 1.csv"):
            deadly, harmless = (rig.upload(name, f"n\n{n}\n", file_name=f"{n}.csv")["pid"] for n in (1, 2))
            for _ in range(3):
                cluster.add_worker()
            rig.wait_for(harmless, "Archived")
        assert "times while validating this file" in rig.entry(deadly)["error"]
