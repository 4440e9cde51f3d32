"""A paged API on loopback, pulled by a REST source and by dlt's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from benchmarks.bench import Bench, Result
from benchmarks.data import attendance
from benchmarks.peers import in_python, peer_environment
from benchmarks.sources import peak_memory, timed_pull
from tests.sources.websites import Reply, Website

_PAGE_SIZE = 1000


def rest(bench: Bench) -> Iterator[Result]:
    """200,000 records over 200 pages, from activate to Archived; peak memory at that and five times it."""

    def pull(url: str, count: int) -> Callable[[], float]:
        config = {"url": f"{url}/records", "record_path": "data", "pagination": {"type": "link_header"}}
        return partial(timed_pull, bench, "rest", config, None, count)

    count, python = bench.scaled(200_000), peer_environment()
    with _api(count) as url, _api(5 * count) as larger:
        ours, theirs = bench.medians(pull(url, count), partial(in_python, bench, python, "dlt-rest", url, count))
        yield Result(f"Pull of {count:,} records in pages of {_PAGE_SIZE:,}", ours, "dlt's REST source", theirs, 0.5)
        yield peak_memory(bench, f"{5 * count:,} records from REST", pull(url, count), pull(larger, 5 * count))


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
