"""The least and greatest value of each column of a file. Two files whose ranges do not meet share no row."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import polars as pl

from cubemill.ingestion.duplicates.comparable import as_instant
from cubemill.ingestion.validate.result import BatchResult
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.tracker.model import File

SQL = named_queries(__file__)

# By name, for each column that has a value in some row. Values are ordered as text, and null counts as "".
Ranges: TypeAlias = Mapping[str, Sequence[str]]

_PREFIX_LENGTH = 64  # cutting long text short keeps its order
_UNORDERED_TYPES = (Type.NUMBER, Type.JSON)  # equal values may be written differently, as 1.5 and 1.50 are
_ANY_VALUE = ("", "\U0010ffff")


class RangeFinder:
    """An `Output` that finds the ranges of a file's accepted rows."""

    def __init__(self) -> None:
        self.start(())

    def start(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._bounds: dict[str, list[str]] = {}
        self._with_nulls: set[str] = set()

    def write(self, result: BatchResult) -> None:
        self.add(result.accepted)

    def add(self, rows: pl.DataFrame) -> None:
        for column in self._columns:
            values = rows[column.name] if column.name in rows.columns else pl.Series([None] * rows.height)
            if values.has_nulls():
                self._with_nulls.add(column.name)
            if values.count():
                bounds = [*self._bounds.get(column.name, ()), *_bounds(column, values.cast(pl.String))]
                self._bounds[column.name] = [min(bounds), max(bounds)]

    @property
    def ranges(self) -> Ranges:
        return {
            name: ["" if name in self._with_nulls else least, greatest]
            for name, (least, greatest) in self._bounds.items()
        }


def _bounds(column: Column, values: pl.Series) -> Sequence[str]:
    if column.type in _UNORDERED_TYPES:
        return _ANY_VALUE
    if column.type is Type.TIMESTAMP:
        instants = values.to_frame().select(as_instant(pl.first())).to_series()
        values = instants.gather([instants.arg_min() or 0, instants.arg_max() or 0]).dt.to_string("%FT%T")
    return [str(values.min())[:_PREFIX_LENGTH], str(values.max())[:_PREFIX_LENGTH]]


async def save(connection: Connection, spec: Spec, pid: int, ranges: Ranges | None) -> None:
    """Makes a file one that later files are compared with. With None, its ranges are found when first needed."""
    await connection.execute(SQL["save"], pid, spec.id, ranges, *_time_range(spec, ranges or {}))


async def reset(connection: Connection, spec: Spec) -> None:
    """Forgets the ranges of a spec's files, as its columns have changed, and has every one of them compared with."""
    await connection.execute(SQL["reset"], spec.id)


async def overlapping(
    connection: Connection, spec: Spec, ranges: Ranges, figures: Collection[str]
) -> list[tuple[File, Ranges | None]]:
    """The spec's files whose ranges meet these in every column but the figures, or are not known. Oldest first."""
    compared = {name: bounds for name, bounds in ranges.items() if name not in figures}
    async with connection.transaction():
        await connection.execute("SET LOCAL enable_seqscan = off")  # a plan made while the table was small is kept
        rows = await connection.fetch(SQL["overlapping"], spec.id, compared, *_time_range(spec, ranges))
    return [(row_as(File, row), row["ranges"]) for row in rows]


def _time_range(spec: Spec, ranges: Ranges) -> tuple[str, str, str]:
    """The name and range of the first date or time column that the file fills."""
    for column in spec.columns:
        if column.type.is_temporal and column.name in ranges:
            first, last = ranges[column.name]
            return column.name, first, last
    return "", "", ""
