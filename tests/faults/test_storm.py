"""Under traffic and random faults, what was acknowledged is loaded exactly once and nothing is left stuck."""

import os
import random
import signal
import socket
import time
from collections import Counter
from contextlib import suppress

import asyncpg
import pytest

from tests.faults.rig import Rig, begin_upload, long
from tests.faults.traffic import Traffic
from tests.harness import eventually

ON_DISK = [
    r"fsync input-files/.*\.csv",
    r"fsync input-files$",
    r"fsync error-files/",
    r"fsync received-files/.*\.original",
    r"fsync received-files/\.drafts/",
    r"fsync received-files$",
    r"rename \S+ received-files/",
    r"rename \S+ input-files/",
    r"rename \S+ error-files/",
    r"rename \S+ processing-files/",
    r"rename processing-files/",
    r"rename received-files/\S+ archived-files/",
    r"fsync archived-files$",
]
COMMITS = [
    "commit ingestion.receive.group_commit",
    "commit ingestion.receive.uploads",
    "commit ingestion.validate.job",
    "commit transformer.runs.start_on_arrival",
    "commit transformer.runs.load",
    "commit store.tracker.repository.sync_folders",
]
STEPS = [f"{when} {step}" for step in ON_DISK + COMMITS for when in ("before", "after")]


class Storm:
    """Each fault is a method, which returns once it has struck."""

    def __init__(self, rig, traffic, seed):
        self.rig, self.traffic, self.chance = rig, traffic, random.Random(seed)

    def kill(self):
        self.rig.restart(kill=True)

    def kill_at(self, step):
        with self.rig.sabotaged("kill", step):
            self.rig.await_death()
        self.rig.start()

    def terminate(self):
        self.rig.stop()
        assert self.rig.process.returncode == 0
        self.rig.start()

    def fill_disk(self):
        before = self.rig.strikes()
        with self.rig.sabotaged("full", "before " + self.chance.choice(ON_DISK)):
            eventually(lambda: self.rig.strikes() > before)
            time.sleep(self.chance.uniform(0, 0.3))

    def cut_connections(self):
        others = "application_name LIKE 'cubemill %' AND pid <> pg_backend_pid()"
        eventually(lambda: self._sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}"))

    def restart_postgres(self):
        self._signal_postgres(signal.SIGINT)

    def kill_postgres(self):
        self._signal_postgres(signal.SIGKILL)

    def drop_upload(self):
        begin_upload(self.rig, self.traffic.appended, "id,school,n\n" + "-2,0,1\n" * 200_000).close()

    def _signal_postgres(self, number):
        started = eventually(lambda: self._sql("SELECT pg_postmaster_start_time()"))
        os.kill(int((self.rig.data_dir / ".cubemill/postgres/postmaster.pid").read_text().split()[0]), number)
        eventually(lambda: self._sql("SELECT pg_postmaster_start_time()") not in (None, started))

    def _sql(self, query):
        with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            return self.rig.sql(query)


AT_ANY_MOMENT = [
    "kill",
    "terminate",
    "fill_disk",
    "cut_connections",
    "restart_postgres",
    "kill_postgres",
    "drop_upload",
]


@pytest.fixture
def rig(tmp_path):
    """With a Postgres of its own, and a port that stays its own while it is down."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        with Rig(tmp_path, port=reserved.getsockname()[1]) as running:
            yield running


def weather(rig, seed, faults, seconds):
    """Gives how many faults of each kind struck before the time was up."""
    struck, deadline = Counter(), time.monotonic() + seconds
    with Traffic(rig, seed) as traffic:
        storm = Storm(rig, traffic, seed)
        for fault, *arguments in storm.chance.sample(faults, len(faults)):
            if time.monotonic() > deadline:
                break
            traffic.await_progress()
            time.sleep(storm.chance.uniform(0, 0.3))
            getattr(storm, fault)(*arguments)
            struck[fault] += 1
            print(struck.total(), fault, *arguments, flush=True)
    traffic.assert_nothing_lost(rig)
    print(f"{struck.total()} faults {dict(struck)}")
    return struck


def test_one_fault_of_each_kind_loses_nothing(rig):
    steps = ["before commit ingestion.receive.group_commit", "after commit transformer.runs.load"]
    weather(rig, 1, [*((fault,) for fault in AT_ANY_MOMENT), *(("kill_at", step) for step in steps)], seconds=120)


@long
def test_over_200_faults_lose_nothing(rig):
    seed, seconds = int(os.environ.get("FAULT_SEED", 2)), int(os.environ.get("FAULT_SECONDS", 1800))
    weights = [20, 8, 45, 50, 15, 15, 19]
    at_any_moment = [(fault,) for fault, times in zip(AT_ANY_MOMENT, weights, strict=True) for _ in range(times)]
    assert weather(rig, seed, [*at_any_moment, *(("kill_at", step) for step in STEPS)], seconds).total() > 200
