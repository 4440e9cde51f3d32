"""Prometheus metrics. What is true of the data is read from the database, so every service gives the same figures."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from cubemill.access.visibility import Visibility
from cubemill.monitoring.request_totals import RequestTotals
from cubemill.store.db.pool import Database, named_queries, row_as
from cubemill.store.tracker.model import Status

SQL = named_queries(__file__)

_WAITING = (Status.VALIDATING, Status.UPLOADED, Status.PROCESSING)
_RUN_BUCKETS = ("0.25", "1.0", "4.0", "16.0", "64.0", "256.0", "1024.0", "+Inf")  # powers of two, as stored


class _Files(Struct, frozen=True):
    """A spec's files in one state."""

    spec_id: int | None
    file_status: Status
    files: int
    accepted: int
    rejected: int
    loaded: int
    failed: int
    oldest_seconds: float
    last_data: float


class _Runs(Struct, frozen=True):
    """A pipeline's runs that ended the same way and took about as long."""

    pipeline_name: str
    status: str
    at_most: float
    runs: int
    seconds: float


@dataclass(frozen=True)
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


async def exposition(database: Database, request_totals: RequestTotals, visibility: Visibility) -> bytes:
    """A confined caller is told of its own specs and pipelines, and nothing of the service as a whole."""
    visible = visibility.spec_ids, list(visibility.catalog.pipelines)
    async with database.connection() as connection:
        files = [row_as(_Files, row) for row in await connection.fetch(SQL["files"])]
        runs = [row_as(_Runs, row) for row in await connection.fetch(SQL["runs"], *visible)]
        running = await connection.fetchval(SQL["running"], *visible)
        alerts = await connection.fetchval(SQL["alerts"])
    of_service = list(_of_service(request_totals, alerts)) if visibility.is_total else []

    def render() -> bytes:
        by_id = defaultdict(list)
        for each in files:
            by_id[each.spec_id].append(each)
        by_name = {spec.name: by_id[spec.id] for spec in visibility.catalog.specs.values() if spec.plan is None}
        return generate_latest(_Scrape([*_of_files(by_name), *_of_runs(runs, running), *of_service]))

    return await asyncio.to_thread(render)


def _of_files(specs: Mapping[str, Sequence[_Files]]) -> Iterator[Metric]:
    def counter(name: str, meaning: str, figure: Callable[[_Files], int]) -> Metric:
        metric = CounterMetricFamily(f"cubemill_{name}", meaning, labels=["spec"])
        for spec, states in specs.items():
            metric.add_metric([spec], sum(map(figure, states)))
        return metric

    yield counter("rows_accepted", "Rows that passed their checks and landed", lambda files: files.accepted)
    yield counter("rows_rejected", "Rows that failed their checks", lambda files: files.rejected)
    yield counter("rows_loaded", "Rows loaded, even if since deleted or replaced", lambda files: files.loaded)
    yield counter("files_failed", "Files that ended in Error", lambda files: files.failed)

    in_state = GaugeMetricFamily("cubemill_files", "Files in each state", labels=["spec", "state"])
    backlog_files = GaugeMetricFamily("cubemill_backlog_files", "Files that wait to be loaded", labels=["spec"])
    backlog_rows = GaugeMetricFamily("cubemill_backlog_rows", "Accepted rows that wait to be loaded", labels=["spec"])
    oldest = GaugeMetricFamily("cubemill_oldest_waiting_seconds", "Age of the oldest waiting file", labels=["spec"])
    last_data = GaugeMetricFamily("cubemill_last_data_timestamp_seconds", "When data last came", labels=["spec"])
    for spec, states in specs.items():
        for state in Status:
            in_state.add_metric([spec, state], sum(each.files for each in states if each.file_status is state))
        waiting = [each for each in states if each.file_status in _WAITING]
        backlog_files.add_metric([spec], sum(each.files for each in waiting))
        backlog_rows.add_metric([spec], sum(each.accepted for each in waiting))
        oldest.add_metric([spec], max((each.oldest_seconds for each in waiting), default=0))
        last_data.add_metric([spec], max((each.last_data for each in states), default=0))
    yield from (in_state, backlog_files, backlog_rows, oldest, last_data)


def _of_runs(totals: Sequence[_Runs], running: int) -> Iterator[Metric]:
    ended = CounterMetricFamily("cubemill_runs", "Runs that have ended", labels=["pipeline", "status"])
    times = HistogramMetricFamily("cubemill_run_seconds", "How long runs took", labels=["pipeline"])
    for pipeline, group in groupby(totals, lambda each: each.pipeline_name):
        runs = list(group)
        for status in ("completed", "failed"):
            ended.add_metric([pipeline, status], sum(each.runs for each in runs if each.status == status))
        buckets = [(bound, sum(each.runs for each in runs if each.at_most <= float(bound))) for bound in _RUN_BUCKETS]
        times.add_metric([pipeline], buckets, sum(each.seconds for each in runs))
    yield from (ended, times, GaugeMetricFamily("cubemill_runs_in_progress", "Runs that have not ended", running))


def _of_service(request_totals: RequestTotals, alerts: int) -> Iterator[Metric]:
    requests = SummaryMetricFamily(
        "cubemill_http_request_seconds", "Requests that this process answered", labels=["method", "route", "status"]
    )
    for (method, route, status), total in request_totals.by_labels.items():
        requests.add_metric([method, route, str(status)], total.requests, total.seconds)
    yield requests
    yield GaugeMetricFamily("cubemill_alerts_waiting", "Alerts that the webhook has yet to take", alerts)
