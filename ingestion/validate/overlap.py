"""Noticing an upload that repeats the rows of an earlier one, from a sample of each file's row hashes.

A file's sample is its smallest hashes. Below the lower of two files' cut-offs both samples are complete,
so there the share of rows in common can simply be counted. A large file keeps a sixteenth of its hashes,
so that even a small excerpt of it has rows below its cut-off.
"""

import asyncio
from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from zlib import crc32

import numpy as np
import polars as pl

from cubemill.ingestion.output.writer import FileWriter
from cubemill.ingestion.validate.result import BatchResult
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.files import csv_format
from cubemill.store.files.local import Folders
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File

SQL = named_queries(__file__)

FEWEST_ROWS = 100
_SMALLEST_SAMPLE = 1024  # and the most hashes of one file that are indexed
_FEWEST_INDEXED = 128
_LARGEST_SAMPLE = 1 << 18
_LOWEST_SIXTEENTH = -(2**63) + 2**64 // 16
_AS_STORED = "<i8"
_FEWEST_COMPARED = 2
_INDEX_REACH = 64  # the index is sure to find an earlier file of up to this many times the rows


class SamplingWriter(FileWriter):
    """A `FileWriter` that also samples the accepted rows."""

    def __init__(self, folders: Folders, file: File, spec: Spec) -> None:
        super().__init__(folders, file)
        self._spec = spec
        self.samples: list[Sample] = []

    def start(self, columns: Sequence[Column]) -> None:
        super().start(columns)
        self.samples = [Sample(columns)]
        # A file that brings new columns may still repeat the rows of one that lacked them.
        known = [column for column in columns if column in self._spec.columns]
        if 0 < len(known) < len(columns):
            self.samples.append(Sample(known))

    def write(self, result: BatchResult) -> None:
        super().write(result)
        if not self._spec.unique_columns:
            for sample in self.samples:
                sample.add(result.accepted)


class Sample:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.hashes = pl.Series(dtype=pl.Int64)
        self.rows = 0

    def add(self, rows: pl.DataFrame) -> None:
        """An empty cell adds nothing to a row's hash, so a later version's new column leaves it the same."""
        parts = [_hash(column) for column in self._columns if column.name in rows.columns]
        hashes = rows.select(pl.reduce(lambda left, right: left ^ right, parts).reinterpret(signed=True)).to_series()
        self.rows += rows.height
        low = hashes.filter(hashes < _LOWEST_SIXTEENTH)
        if len(self.hashes) >= _SMALLEST_SAMPLE:
            hashes = hashes.filter(hashes < max(self.hashes[-1], _LOWEST_SIXTEENTH))
        elif low.n_unique() >= _SMALLEST_SAMPLE:  # saves sorting the whole of a first batch
            hashes = low
        merged = self.hashes.to_frame("hash").merge_sorted(hashes.sort().to_frame("hash"), "hash")["hash"]
        merged = merged.filter(merged.ne_missing(merged.shift()))
        size = max(_SMALLEST_SAMPLE, int((merged < _LOWEST_SIXTEENTH).sum()))
        self.hashes = merged.head(min(size, _LARGEST_SAMPLE))


@lru_cache(maxsize=4096)
def _hash(column: Column) -> pl.Expr:
    text = pl.col(column.name).cast(pl.String)
    value = text
    if column.type is Type.NUMBER:  # 1.50 is 1.5, and 1.0 is 1
        has_point = text.str.contains(".", literal=True)
        value = pl.when(has_point).then(text.str.strip_chars_end("0").str.strip_suffix(".")).otherwise(text)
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
    ours, beyond_index = sample.hashes.to_list(), _INDEX_REACH * sample.rows
    await connection.execute("SET LOCAL enable_seqscan = off")  # a plan made while the tables were small is kept
    for (pid,) in await connection.fetch(SQL["candidates"], spec.id, ours, file.pid, beyond_index):
        theirs = np.frombuffer(await connection.fetchval(SQL["hashes"], pid), _AS_STORED).tolist()
        if await asyncio.to_thread(_share_most, ours, theirs):
            return await tracker.get(connection, pid)
    return None


def _share_most(*samples: list[int]) -> bool:
    cut_off = min((each[-1] for each in samples if len(each) >= _SMALLEST_SAMPLE), default=None)
    fewer, more = sorted((each if cut_off is None else each[: bisect(each, cut_off)] for each in samples), key=len)
    shared = len(set(fewer).intersection(more))
    return shared > len(fewer) / 2 and (cut_off is None or len(fewer) >= _FEWEST_COMPARED)


async def remember(connection: Connection, file: File, sample: Sample) -> None:
    """Of a small file a quarter is indexed, which an overlap of fifty rows misses less than once in a million."""
    hashes = sample.hashes.to_numpy().astype(_AS_STORED).tobytes()
    indexed = sample.hashes.head(min(max(sample.rows // 4, _FEWEST_INDEXED), _SMALLEST_SAMPLE)).to_list()
    await connection.execute(SQL["remember"], file.pid, file.spec_id, _hasher(), hashes, indexed, sample.rows)


def _sample_again(folders: Folders, spec: Spec, file: File) -> Sample:
    sample = Sample(spec.columns)
    with suppress(FileNotFoundError), folders.open(file.name(Artifact.ACCEPTED)) as content:
        for rows in csv_format.batches(content, file.stats.accepted_size):
            sample.add(rows)
    return sample
