"""Several services on one database and one store, and a Dask cluster, all open to sabotage."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.faults.rig import Controls, Rig
from tests.harness import eventually, unique

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def replicas(count, folder, bucket, **settings):
    """They obey the same orders. With a bucket they share no folder."""
    with ExitStack() as running, ThreadPoolExecutor() as threads:
        rigs = [Rig(folder, unique("data") if bucket else "data", bucket, **settings) for _ in range(count)]
        yield list(threads.map(running.enter_context, rigs))


@contextmanager
def paused_at(step, rigs, provoke=lambda: None):
    """Gives the first to reach the step, which stays paused until the end."""

    def is_paused(rig):
        return Path(f"/proc/{rig.process.pid}/stat").read_text().rpartition(") ")[2].startswith("T")

    try:
        with rigs[0].sabotaged("pause", step):
            provoke()
            [paused] = eventually(lambda: [*filter(is_paused, rigs)])
        yield paused
    finally:
        for rig in rigs:
            rig.process.send_signal(signal.SIGCONT)


class Cluster(ExitStack, Controls):
    def __init__(self, controls):
        super().__init__()
        self.controls, self.workers = controls, []
        controls.mkdir()

    def start_scheduler(self, port=0):
        """Gives its address."""
        self.scheduler = self._start("-m", "dask", "scheduler", "--port", str(port))
        self.address = eventually(lambda: re.search(r"Scheduler at: +(\S+)", self._log()))[1]
        return self.address

    def add_worker(self):
        options = ("--no-nanny", "--nthreads", "2", "--local-directory", self.controls)
        self.workers.append(self._start("-m", "tests.faults.launcher", self.controls, "worker", self.address, *options))

    def await_workers(self):
        eventually(lambda: self._log().count("Registered to:") >= len(self.workers))

    def deaths(self):
        return sum(worker.poll() is not None for worker in self.workers)

    def _log(self):
        return (self.controls / "log").read_text()

    def _start(self, *arguments):
        with (self.controls / "log").open("a") as log:
            environment = os.environ | {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false"}
            process = subprocess.Popen([sys.executable, *arguments, *LOOPBACK], env=environment, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process
