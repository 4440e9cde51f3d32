"""Results as rows of a Markdown table, and as a chart of bars."""

from collections.abc import Iterator, Sequence

from benchmarks.bench import Result

HEADING = "| Workload | Cubemill | Peer | Its figure | Ratio | Target | Peak MiB |\n|---|--:|---|--:|--:|---|--:|"
_MAX_BAR_WIDTH = 50


def row(result: Result, peak_mib: float) -> str:
    cells = [
        result.workload,
        _figure(result.ours, result.unit),
        result.peer,
        _figure(result.theirs, result.unit),
        f"{result.score:.2f}" if result.theirs else "",
        _target(result) + ("" if result.meets_target else ", missed"),
        f"{peak_mib:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def chart(results: Sequence[Result]) -> Iterator[str]:
    """The times that have a peer. Those of one workload share a scale."""
    workloads: dict[str, dict[str, float]] = {}
    for result in results:
        if result.theirs and result.unit == "s":
            workloads.setdefault(result.workload, {}).update({"Cubemill": result.ours, result.peer: result.theirs})
    for workload, times in workloads.items():
        yield f"\n{workload}"
        for name, taken in sorted(times.items(), key=lambda each: each[1]):
            bar = "█" * max(1, round(_MAX_BAR_WIDTH * taken / max(times.values())))
            yield f"  {name:<20} {bar} {_figure(taken, 's')}"


def _target(result: Result) -> str:
    if result.at_most:
        return f"≤ {result.at_most:g}"
    if result.at_least:
        return f"≥ {result.at_least:g}"
    return ""


def _figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit != "s":
        return f"{value:,.0f} {unit}"
    places = 3 if value < 0.1 else 2
    return f"{value:,.{places}f} s"
