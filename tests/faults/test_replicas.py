"""Of several services on one database and one store, the others outlive one that is killed or paused."""

import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.faults.fleet import paused_at, replicas
from tests.faults.rig import long
from tests.faults.test_storm import COMMITS
from tests.faults.traffic import Traffic
from tests.harness import eventually, schema

COUNTS = schema(["n"], n="integer")
IN_THE_BUCKET = [
    r"create \S+/\.pieces/[^.]+\.csv",
    r"create \S+/\.pieces/\S+\.original",
    r"put received-files/",
    r"put input-files/",
    r"put error-files/",
    r"put processing-files/",
    r"copy input-files/",
    r"copy processing-files/",
    r"delete input-files/",
    r"delete processing-files/",
    r"delete \S+/\.pieces/",
]


def await_takeover(rig):
    """Until every file that has been accepted so far is loaded."""
    [(last,)] = rig.sql("SELECT max(pid) FROM ingestion.file_tracker")
    waiting = "SELECT FROM ingestion.file_tracker WHERE pid <= $1 AND file_status NOT IN ('Archived', 'Error')"
    eventually(lambda: time.sleep(0.1) or not rig.sql(waiting, last))


class Fleet:
    """Like a load balancer, it sends no new request to a replica that has stopped. Faults give the seconds lost."""

    def __init__(self, rigs, traffic):
        self.rigs, self._traffic = list(rigs), traffic
        self._send_to(rigs)

    def pause_at(self, step):
        with paused_at(step, self.rigs) as paused:
            lost = self._without(paused)
        self._send_to([paused])
        self._traffic.await_progress()
        self._send_to(self.rigs)
        return lost

    def kill_at(self, step):
        with self.rigs[0].sabotaged("kill_once", step):
            [dead] = eventually(lambda: [rig for rig in self.rigs if rig.process.poll()])
        dead.stop()
        self.rigs.remove(dead)
        return self._without(dead)

    def _without(self, stopped):
        began = time.monotonic()
        self._send_to([rig for rig in self.rigs if rig is not stopped])
        await_takeover(stopped)
        return time.monotonic() - began

    def _send_to(self, rigs):
        self._traffic.urls = [rig.url for rig in rigs]


def test_one_replica_killed_and_one_paused_lose_nothing(tmp_path, database_url, bucket):
    with replicas(3, tmp_path, bucket, database_url=database_url, takeover_seconds=2) as rigs:
        with Traffic(rigs[0], seed=1, pace=5) as traffic:
            fleet = Fleet(rigs, traffic)
            fleet.kill_at("before commit ingestion.receive.group_commit")
            fleet.pause_at("before commit transformer.runs.load")
        traffic.assert_nothing_lost(fleet.rigs[0])


@long
def test_replicas_paused_at_every_step_lose_nothing(tmp_path, database_url, bucket):
    seed = int(os.environ.get("FAULT_SEED", 2))
    steps = [f"{when} {step}" for step in IN_THE_BUCKET + COMMITS for when in ("before", "after")]
    random.Random(seed).shuffle(steps)
    with replicas(3, tmp_path, bucket, database_url=database_url, takeover_seconds=2) as rigs:
        with Traffic(rigs[0], seed, pace=20) as traffic:
            fleet = Fleet(rigs, traffic)
            for step in steps:
                print(f"paused {step}: {fleet.pause_at(step):.1f} s", flush=True)
            fleet.kill_at("after copy processing-files/")
        traffic.assert_nothing_lost(fleet.rigs[0])


@long
def test_by_default_work_is_taken_over_within_30_seconds(tmp_path, database_url, bucket):
    with replicas(3, tmp_path, bucket, database_url=database_url) as rigs:
        with Traffic(rigs[0], seed=1, pace=20) as traffic:
            fleet = Fleet(rigs, traffic)
            lost = (
                fleet.pause_at("before commit transformer.runs.load"),
                fleet.kill_at("before commit ingestion.validate.job"),
            )
        print("paused: {:.1f} s, killed: {:.1f} s".format(*lost))
        traffic.assert_nothing_lost(fleet.rigs[0])
    assert max(lost) < 30


def test_a_resumed_replica_cannot_write_over_what_another_has_committed(tmp_path, database_url):
    """It is paused just before it writes to a shared folder, and goes on to write after the other has."""
    with (
        replicas(2, tmp_path, None, database_url=database_url, takeover_seconds=2) as rigs,
        ThreadPoolExecutor() as pool,
    ):
        name, publishing = rigs[0].register(COUNTS), r"rename \S+ input-files/"
        with paused_at(f"before {publishing}", rigs, lambda: pool.submit(rigs[0].upload, name, "n\n1\n")) as paused:
            [other], [temp_file] = set(rigs) - {paused}, tmp_path.glob("data/received-files/.drafts/*")
            temp_file.write_text("n\n666\n")  # as if it had judged by an older version of the spec
            other.wait_for(1, "Uploaded")
        eventually(lambda: sum(bool(re.match(f"after {publishing}", step)) for step in other.steps()) == 2)

        other.send(name, [{"n": 2}])
        late, body = [], {"event_name": name, "event": [{"n": 666}]}
        send_late = partial(pool.submit, paused.http.post, "/ingestion/event", json=body)
        eventually(lambda: paused.http.get("/health").status_code == 200)
        with paused_at("before append", rigs, lambda: late.append(send_late())):
            other.send(name, [{"n": 3}])
        assert late[0].result().status_code == 503
        assert other.run(name)["status"] == "completed"
        assert other.rows(name, "n") == [(1,), (2,), (3,)]
