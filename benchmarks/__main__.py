"""Runs the workloads and prints each one's ratio to its peer."""

import tempfile
from pathlib import Path

import cyclopts

from benchmarks import browsing, changes, datasets, peers, reading, requests, rest, shapes, uploads
from benchmarks.bench import Bench, Result
from tests.sources.pulling import PullingService

WORKLOADS = {
    workload.__name__: workload
    for workload in (
        *(
            uploads.upload,
            peers.peers,
            requests.json,
            rest.rest,
            datasets.datasets,
            datasets.history,
            reading.untidy,
            reading.formats,
        ),
        *(
            shapes.shapes,
            shapes.files,
            changes.upsert,
            changes.corrections,
            uploads.memory,
            uploads.startup,
            browsing.reads,
        ),
    )
}

app = cyclopts.App(help="Workloads:\n\n" + "\n".join(f"- {name}: {each.__doc__}" for name, each in WORKLOADS.items()))


@app.default
def main(*workloads: str, runs: int = 3, scale: float = 1) -> None:
    """Times the named workloads, or all of them.

    Parameters
    ----------
    runs
        Each figure is the median of this many.
    scale
        Multiplies the number of rows.
    """
    if unknown := set(workloads) - WORKLOADS.keys():
        raise SystemExit(f"No workload is called {', '.join(unknown)}; there are {', '.join(WORKLOADS)}")
    print("| Workload | Cubemill | Peer | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|---|")
    for name in workloads or WORKLOADS:
        with (
            tempfile.TemporaryDirectory(prefix="cubemill-") as folder,
            PullingService(Path(folder) / "data") as service,
        ):
            service.http.timeout = 600
            for result in WORKLOADS[name](Bench(service, Path(folder), runs, scale)):
                print(_row(result), flush=True)


def _row(result: Result) -> str:
    def figure(value: float | None) -> str:
        return "" if value is None else f"{value:,.{2 if result.unit == 's' else 0}f} {result.unit}"

    target = f"≤ {result.at_most:g}" if result.at_most else f"≥ {result.at_least:g}" if result.at_least else ""
    ratio = f"{result.score:.2f}" if result.theirs else ""
    cells = [result.workload, figure(result.ours), result.peer, figure(result.theirs), ratio, target]
    return f"| {' | '.join(cells)}{'' if result.holds else ', missed'} |"


app()
