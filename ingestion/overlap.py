"""Noticing an upload that repeats the rows of an earlier one, from a sample of each file's row hashes.

A file's sample is its smallest hashes. Below the lower of two files' cut-offs both samples are complete,
so there the share of rows in common can simply be counted.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from zlib import crc32

import polars as pl

from spec import landed
from spec.columns import Column, Type
from spec.model import Spec
from store import tracker
from store.database import Connection, named_queries
from store.files import File, Part
from store.folders import Folders

SQL = named_queries(__file__)

FEWEST_ROWS = 100
_SAMPLE_SIZE = 1024
_FEWEST_COMPARED = 4


class Sample:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.hashes = pl.Series(dtype=pl.Int64)

    def add(self, rows: pl.DataFrame) -> None:
        """An empty cell adds nothing to a row's hash, so a later version's new column leaves it the same."""
        parts = [_hash(column) for column in self._columns if column.name in rows.columns]
        hashes = rows.select(pl.reduce(lambda left, right: left ^ right, parts).reinterpret(signed=True)).to_series()
        if len(self.hashes) == _SAMPLE_SIZE:
            hashes = hashes.filter(hashes < self.hashes[-1])
        self.hashes = pl.concat([self.hashes, hashes]).unique().bottom_k(_SAMPLE_SIZE).sort()


def _hash(column: Column) -> pl.Expr:
    text = pl.col(column.name).cast(pl.String)
    value = text.str.replace(r"(\.[0-9]*[1-9])0+\z|\.0*\z", "${1}") if column.type is Type.NUMBER else text
    return pl.when(text.is_not_null()).then(value.hash(crc32(column.name.encode()))).otherwise(0)


@cache
def _hasher() -> int:
    """Polars may hash differently from one release to the next."""
    return int(pl.Series(["cubemill"]).hash(1).reinterpret(signed=True).item())


async def overlapped(connection: Connection, folders: Folders, spec: Spec, file: File, sample: Sample) -> File | None:
    """An earlier upload with which this one shares more than half of either's rows."""
    for (pid,) in await connection.fetch(SQL["hashed_otherwise"], spec.id, _hasher()):
        earlier = await tracker.get(connection, pid)
        await remember(connection, earlier, await asyncio.to_thread(_sample_again, folders, spec, earlier))
    ours = sample.hashes.to_list()
    for pid, theirs in await connection.fetch(SQL["sharing"], spec.id, ours, file.position):
        cut_off = min((each[-1] for each in (ours, theirs) if len(each) == _SAMPLE_SIZE), default=None)
        compared = [{each for each in hashes if cut_off is None or each <= cut_off} for hashes in (ours, theirs)]
        shared, fewer = len(compared[0] & compared[1]), min(map(len, compared))
        if shared > fewer / 2 and (cut_off is None or fewer >= _FEWEST_COMPARED):
            return await tracker.get(connection, pid)
    return None


async def remember(connection: Connection, file: File, sample: Sample) -> None:
    await connection.execute(SQL["remember"], file.pid, file.spec_id, _hasher(), sample.hashes.to_list())


def _sample_again(folders: Folders, spec: Spec, file: File) -> Sample:
    sample = Sample(spec.columns)
    with suppress(FileNotFoundError), folders.open(file.name(Part.LANDED)) as content:
        for rows in landed.batches(content, file.tally.landed_size):
            sample.add(rows)
    return sample
