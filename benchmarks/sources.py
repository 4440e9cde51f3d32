"""Pulls from S3 and Kafka, each against an emulator that shares the machine."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance, valid_count
from tests import emulators
from tests.harness import eventually, unique

_MESSAGES_A_TOPIC = 100_000  # the mock cluster keeps 5 MB of each partition


def s3(bench: Bench) -> Iterator[Result]:
    """A million rows from S3, 1% of them bad, from activate to Archived; peak memory at that and five times it."""
    with emulators.s3() as server:

        def prepare_pull(rows: pl.DataFrame) -> Callable[[], float]:
            bucket = server.bucket()
            server.store(bucket).put("attendance.csv", bench.csv(rows), use_multipart=False)
            config = {"endpoint": server.endpoint, "bucket": bucket, "on_change": "replace"}
            keys = {"access_key_id": server.access_key_id, "secret_access_key": server.secret_access_key}
            return partial(timed_pull, bench, "s3", config, keys, valid_count(rows))

        rows = attendance(bench.scaled(1_000_000), bad_share=0.01)
        pull, path = prepare_pull(rows), bench.csv(rows)
        ours, theirs = bench.medians(pull, lambda: bench.fresh_load(ATTENDANCE, path, rows=valid_count(rows)))
        yield Result(f"Pull of {rows.height:,} rows from S3", ours, "its upload", theirs, at_most=1.5)
        more = attendance(5 * rows.height, bad_share=0.01)
        yield peak_memory(bench, f"{more.height:,} rows from S3", pull, prepare_pull(more))


def kafka(bench: Bench) -> Iterator[Result]:
    """A million JSON messages from Kafka, from activate to Archived; peak memory at that and five times it."""
    with emulators.kafka(**{"compression.type": "lz4"}) as cluster:

        def prepare_pull(rows: pl.DataFrame) -> Callable[[], float]:
            name = unique("attendance")
            for number, part in enumerate(rows.iter_slices(_MESSAGES_A_TOPIC)):
                cluster.send(f"{name}.{number}", part.write_ndjson().splitlines(), partitions=4)
            config = {"brokers": [cluster.address], "tls": False, "topic_pattern": f"{name}.*"}
            return partial(timed_pull, bench, "kafka", config, None, valid_count(rows))

        count = bench.scaled(1_000_000)
        pull = prepare_pull(attendance(count, bad_share=0.01))
        (taken,) = bench.medians(pull)
        yield Result(f"Pull of {count:,} messages from Kafka", count / taken, unit="messages/s")
        yield peak_memory(
            bench, f"{5 * count:,} messages from Kafka", pull, prepare_pull(attendance(5 * count, bad_share=0.01))
        )


def timed_pull(
    bench: Bench, source_type: str, config: dict[str, object], credentials: object, rows: int, **spec: object
) -> float:
    service = bench.service
    name = service.register(ATTENDANCE, **spec)
    source = service.source(source_type, config, name, credentials=credentials)

    def load() -> None:
        service.activate(source)
        eventually(lambda: service.metrics(source, "run_summary")[0]["finished_at"], 600)
        bench.run(name)

    taken = seconds(load)
    bench.expect_rows(f"ingestion.{name}", rows)
    service.call("PUT", f"/data_sources/{source}/pause")
    service.call("DELETE", f"/data_sources/{source}")
    bench.drop(name)
    return taken


def peak_memory(bench: Bench, what: str, small: Callable[[], float], large: Callable[[], float]) -> Result:
    def peak(pull: Callable[[], float]) -> float:
        bench.restart()
        pull()
        return bench.peak_mib()

    fewer, more = peak(small), peak(large)
    return Result(f"Peak memory, {what}", more, "a fifth of them", fewer, at_most=1.25, unit="MiB")
