"""A paged API on loopback, pulled by a REST source and by dlt's."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance
from benchmarks.peers import in_python, peer_environment
from tests.sources.websites import Reply, Website

_PAGE_SIZE = 1000


def rest(bench: Bench) -> Iterator[Result]:
    """200,000 records over 200 pages, from activating the source to Archived; and peak memory at ten times that."""
    count, python = bench.scaled(200_000), peer_environment()
    with _api(count) as url:
        ours, theirs = bench.medians(
            lambda: _pull(bench, url, count), lambda: in_python(bench, python, "dlt-rest", url, count)
        )
    yield Result(f"REST, {count:,} records in pages of {_PAGE_SIZE:,}", ours, "dlt's REST source", theirs, at_most=0.5)

    peaks = []
    for size in (count, 10 * count):
        bench.restart()
        with _api(size) as url:
            _pull(bench, url, size)
        peaks.append(bench.peak_mib())
    yield Result(f"Peak memory, {size:,} records", peaks[1], "a tenth of them", peaks[0], at_most=1.25, unit="MiB")


@contextmanager
def _api(count: int) -> Iterator[str]:
    """The pages are written beforehand, so that the server takes next to none of the machine."""
    records = attendance(count).with_columns(pl.col("date").cast(pl.String))
    pages = [f'{{"data": {each.write_json()}}}'.encode() for each in records.iter_slices(_PAGE_SIZE)]

    def answer(asked) -> Reply:
        number = int(asked.query.get("page", 1))
        link = {"Link": f'<{site.url}/records?page={number + 1}>; rel="next"'} if number < len(pages) else {}
        return Reply(pages[number - 1], headers={"Content-Type": "application/json", **link})

    with Website(answer) as site:
        yield site.url


def _pull(bench: Bench, url: str, count: int) -> float:
    service = bench.service
    name = service.register(ATTENDANCE)
    config = {"url": f"{url}/records", "record_path": "data", "pagination": {"type": "link_header"}}
    source = service.source("rest", config, name)
    taken = seconds(lambda: service.pull(source))
    bench.expect_rows(f"ingestion.{name}", count)
    service.call("PUT", f"/data_sources/{source}/pause")
    service.call("DELETE", f"/data_sources/{source}")
    bench.drop(name)
    return taken
