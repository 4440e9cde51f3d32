"""Prometheus metrics. Figures about the data come from the database, so every service reports the same ones."""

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
from cubemill.store.db.pool import Database
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.tracker.model import Status
from cubemill.transformer.datasets.left_out import unmatched_totals

SQL = named_queries(__file__)

_WAITING = (Status.VALIDATING, Status.UPLOADED, Status.PROCESSING)
_RUN_BUCKETS = ("0.25", "1.0", "4.0", "16.0", "64.0", "256.0", "1024.0", "+Inf")  # powers of two, as stored


class _FileTotals(Struct, frozen=True):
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


class _RunTotals(Struct, frozen=True):
    """A pipeline's runs that ended the same way and took about as long."""

    pipeline_name: str
    status: str
    at_most: float
    runs: int
    seconds: float


class _Transfers(Struct, frozen=True):
    """How a source's pulls, or a sink's sends, have gone."""

    kind: str
    id: int
    name: str
    is_failing: bool
    last_success: float


@dataclass(frozen=True)
class _Collector:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


async def render_metrics(database: Database, request_totals: RequestTotals, visibility: Visibility) -> bytes:
    """The text that Prometheus scrapes. A caller confined to projects gets only its own specs and pipelines."""
    visible = visibility.spec_ids, list(visibility.catalog.pipelines)
    async with database.connection() as connection:
        files = [row_as(_FileTotals, row) for row in await connection.fetch(SQL["files"])]
        runs = [row_as(_RunTotals, row) for row in await connection.fetch(SQL["runs"], *visible)]
        running = await connection.fetchval(SQL["running"], *visible)
        alerts = await connection.fetchval(SQL["alerts"])
        transfers = [row_as(_Transfers, row) for row in await connection.fetch(SQL["transfers"])]
        datasets = [spec for spec in visibility.catalog.specs.values() if spec.plan and visibility.sees_inputs(spec)]
        unmatched = await unmatched_totals(connection, visibility.catalog, datasets)
    service_metrics = []
    if visibility.is_total:
        service_metrics = [*_transfer_metrics(transfers), *_service_metrics(request_totals, alerts)]

    def render() -> bytes:
        by_id = defaultdict(list)
        for row in files:
            by_id[row.spec_id].append(row)
        by_name = {spec.name: by_id[spec.id] for spec in visibility.catalog.specs.values() if spec.plan is None}
        metrics = [*_file_metrics(by_name), _unmatched_metric(unmatched), *_run_metrics(runs, running)]
        return generate_latest(_Collector(metrics + service_metrics))

    return await asyncio.to_thread(render)


def _file_metrics(specs: Mapping[str, Sequence[_FileTotals]]) -> Iterator[Metric]:
    def counter(name: str, description: str, value_of: Callable[[_FileTotals], int]) -> Metric:
        metric = CounterMetricFamily(f"cubemill_{name}", description, labels=["spec"])
        for spec, states in specs.items():
            metric.add_metric([spec], sum(map(value_of, states)))
        return metric

    yield counter("rows_accepted", "Rows that passed validation and were stored", lambda files: files.accepted)
    yield counter("rows_rejected", "Rows that failed validation", lambda files: files.rejected)
    yield counter("rows_loaded", "Rows loaded, even if since deleted or replaced", lambda files: files.loaded)
    yield counter("files_failed", "Files that ended in Error", lambda files: files.failed)

    in_state = GaugeMetricFamily("cubemill_files", "Files in each state", labels=["spec", "state"])
    backlog_files = GaugeMetricFamily("cubemill_backlog_files", "Files that wait to be loaded", labels=["spec"])
    backlog_rows = GaugeMetricFamily("cubemill_backlog_rows", "Accepted rows that wait to be loaded", labels=["spec"])
    oldest = GaugeMetricFamily("cubemill_oldest_waiting_seconds", "Age of the oldest waiting file", labels=["spec"])
    last_data = GaugeMetricFamily("cubemill_last_data_timestamp_seconds", "When data last came", labels=["spec"])
    for spec, states in specs.items():
        for state in Status:
            in_state.add_metric([spec, state], sum(row.files for row in states if row.file_status is state))
        waiting = [row for row in states if row.file_status in _WAITING]
        backlog_files.add_metric([spec], sum(row.files for row in waiting))
        backlog_rows.add_metric([spec], sum(row.accepted for row in waiting))
        oldest.add_metric([spec], max((row.oldest_seconds for row in waiting), default=0))
        last_data.add_metric([spec], max((row.last_data for row in states), default=0))
    yield from (in_state, backlog_files, backlog_rows, oldest, last_data)


def _unmatched_metric(totals: Mapping[str, int]) -> Metric:
    metric = GaugeMetricFamily("cubemill_unmatched_rows", "Rows with no single match in a join", labels=["dataset"])
    for dataset, row_count in totals.items():
        metric.add_metric([dataset], row_count)
    return metric


def _run_metrics(totals: Sequence[_RunTotals], running: int) -> Iterator[Metric]:
    ended = CounterMetricFamily("cubemill_runs", "Runs that have ended", labels=["pipeline", "status"])
    times = HistogramMetricFamily("cubemill_run_seconds", "How long runs took", labels=["pipeline"])
    for pipeline, group in groupby(totals, lambda row: row.pipeline_name):
        runs = list(group)
        for status in ("completed", "failed"):
            ended.add_metric([pipeline, status], sum(row.runs for row in runs if row.status == status))
        buckets = [(bound, sum(row.runs for row in runs if row.at_most <= float(bound))) for bound in _RUN_BUCKETS]
        times.add_metric([pipeline], buckets, sum(row.seconds for row in runs))
    yield from (ended, times, GaugeMetricFamily("cubemill_runs_in_progress", "Runs that have not ended", running))


def _transfer_metrics(transfers: Sequence[_Transfers]) -> Iterator[Metric]:
    labels = ["kind", "id", "name"]
    failing = GaugeMetricFamily("cubemill_transfer_failing", "Whether the last pull or send failed", labels=labels)
    last_success = GaugeMetricFamily(
        "cubemill_transfer_success_timestamp_seconds", "When a pull or send last succeeded", labels=labels
    )
    for row in transfers:
        values = [row.kind, str(row.id), row.name]
        failing.add_metric(values, row.is_failing)
        last_success.add_metric(values, row.last_success)
    yield from (failing, last_success)


def _service_metrics(request_totals: RequestTotals, alerts: int) -> Iterator[Metric]:
    process = request_totals.process_labels
    labels = ["method", "route", "status", *process]
    requests = SummaryMetricFamily(
        "cubemill_http_request_seconds", "Requests that this process answered", labels=labels
    )
    for (method, route, status), total in request_totals.by_labels.items():
        requests.add_metric([method, route, str(status), *process.values()], total.requests, total.seconds)
    yield requests
    yield GaugeMetricFamily("cubemill_alerts_waiting", "Alerts that the webhook has yet to accept", alerts)
