"""The same loads under each way to run the service, against one process with local folders."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Result
from benchmarks.data import ATTENDANCE, attendance
from tests import emulators
from tests.buckets import EmulatedBucket
from tests.faults.fleet import Cluster
from tests.harness import Service, unique

# Starts services in this folder and with these settings, and gives the one to send to.
Deployment = Callable[..., AbstractContextManager[Service]]


def deployments(bench: Bench) -> Iterator[Result]:
    """A million rows, and 100 files of 500 rows: with three replicas, in a bucket, and on two Dask workers."""
    count = bench.scaled(1_000_000)
    small = [bench.csv(attendance(500, first=500 * number)) for number in range(bench.scaled(100))]
    loads = {
        f"{count:,} rows": ([bench.csv(attendance(count))], count),
        f"{len(small)} files of 500 rows": (small, 500 * len(small)),
    }
    ways: dict[str, Deployment] = {"three replicas": _replicas, "files in S3": _bucket, "two Dask workers": _cluster}
    for way, start in ways.items():
        name = unique("db")
        bench.service.sql(f"CREATE DATABASE {name}")
        database_url = bench.service.database_url.replace("/postgres?", f"/{name}?")
        with start(bench.folder / name, database_url=database_url) as service:
            other = replace(bench, service=service)
            for label, (paths, rows) in loads.items():
                ours, default = bench.medians(
                    partial(other.fresh_load, ATTENDANCE, *paths, rows=rows),
                    partial(bench.fresh_load, ATTENDANCE, *paths, rows=rows),
                )
                yield Result(f"{label}, with {way}", ours, "the default", default)


@contextmanager
def _replicas(folder: Path, **settings: str) -> Iterator[Service]:
    with Service(folder, **settings) as first, Service(folder, **settings), Service(folder, **settings):
        yield first


@contextmanager
def _bucket(folder: Path, **settings: str) -> Iterator[Service]:
    with emulators.s3() as server, Service(folder, **settings, **EmulatedBucket.on(server).settings()) as service:
        yield service


@contextmanager
def _cluster(folder: Path, **settings: str) -> Iterator[Service]:
    with Cluster(folder.with_suffix(".cluster")) as cluster:
        address = cluster.start_scheduler()
        cluster.add_worker()
        cluster.add_worker()
        cluster.await_workers()
        with Service(folder, **settings, dask_scheduler=address) as service:
            yield service
