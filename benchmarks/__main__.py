"""Runs the workloads and prints each one's ratio to its peer, the service's peak memory, and a chart."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cyclopts

from benchmarks import (
    browsing,
    changes,
    commands,
    coverage,
    cqube,
    databases,
    datasets,
    deployments,
    keyed,
    national,
    peers,
    reading,
    report,
    reports,
    requests,
    rest,
    row_scope,
    shapes,
    sources,
    uploads,
)
from benchmarks.bench import Bench, Result
from tests.sources.pulling import PullingService

_KEYED = keyed.keyed, keyed.resend, keyed.small_files, keyed.undo
_HEADLINE = uploads.upload, peers.peers, *_KEYED, requests.json, datasets.datasets, datasets.history, uploads.memory
_AT_TWO_SIZES = shapes.shapes, shapes.files, changes.upsert, changes.corrections
_READING = reading.untidy, reading.workbook, reading.formats
_QUERIES = browsing.reads, coverage.missing, row_scope.scope
_STATE = reports.reports, reports.moves, national.national, cqube.cqube
_OTHERS = *_READING, *_QUERIES, uploads.rules, uploads.new_day, uploads.startup, *_STATE
_WAYS_IN = commands.commands, deployments.deployments
_SOURCES = rest.rest, sources.s3, sources.kafka, databases.databases
WORKLOADS = {workload.__name__: workload for workload in (*_HEADLINE, *_AT_TWO_SIZES, *_OTHERS, *_WAYS_IN, *_SOURCES)}

app = cyclopts.App(help="Workloads:\n\n" + "\n".join(f"- {name}: {each.__doc__}" for name, each in WORKLOADS.items()))


@app.default
def main(*workloads: str, runs: int = 5, scale: float | None = None) -> None:
    """Times the named workloads, or all of them.

    Parameters
    ----------
    runs
        Each figure is the median of this many.
    scale
        Multiplies the number of rows. Without it, some workloads also run at a tenth of their size.
    """
    unknown = set(workloads) - WORKLOADS.keys()
    if unknown:
        raise SystemExit(f"No workload is called {', '.join(unknown)}; there are {', '.join(WORKLOADS)}")
    print(report.HEADING)
    results = []
    for name in workloads or WORKLOADS:
        for size in _scales(name, scale):
            results += _measure(name, runs, size)
    print(*report.chart(results), sep="\n")


def _scales(name: str, given: float | None) -> list[float]:
    if given:
        return [given]
    if WORKLOADS[name] in _AT_TWO_SIZES:
        return [0.1, 1]
    return [1]


def _measure(name: str, runs: int, scale: float) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(prefix="cubemill-") as folder, PullingService(Path(folder) / "data") as service:
        service.http.timeout = 600
        bench = Bench(service, Path(folder), runs, scale)
        for result in WORKLOADS[name](bench):
            print(report.row(result, bench.peak_mib()), flush=True)
            bench.reset_peak()
            yield result


app()
