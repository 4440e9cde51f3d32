"""Columns that stand beside a sheet's figures and must not be unpivoted with them: totals and serial numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from cubemill.ingestion.parse.non_data_rows import surplus_of
from cubemill.ingestion.readers.base import Cells, Table
from cubemill.ingestion.reshape.columns import named_width, with_batches
from cubemill.spec.names import loose_name

_SERIAL_NAME = re.compile(r"(?:s|sl|sr|serial)(?:no|number)|serial|sn|क्रमांक|क्रसं")
_ROWS_SAMPLED = 200
_FEWEST_SUMS = 3
_ROUNDING = 0.01


def is_serial_header(name: str) -> bool:
    return _SERIAL_NAME.fullmatch(loose_name(name)) is not None


def is_sum_column(table: Table, position: int, others: Sequence[int]) -> bool:
    sample = _first_rows(table)
    return sample is not None and _adds_up(sample.columns[position], sample, others)


def without_unnamed_total(table: Table, positions: Sequence[int]) -> Table:
    """The table without the figures beyond its last header, if they are the sums of the columns at these positions."""
    sample = _first_rows(table)
    if sample is None:
        return table
    surplus = surplus_of(sample, table.names)
    if surplus is None or not _adds_up(surplus, sample, positions):
        return table
    width = named_width(table)

    def drop_total(batches: Iterable[Cells]) -> Iterator[Cells]:
        for cells in batches:
            beyond = surplus_of(cells, table.names)
            if beyond is not None:
                beyond = beyond.set(_sums_match(beyond, cells, positions), None)
            yield replace(cells.select(range(width)), surplus=beyond)

    notes = [*table.notes, "Left out: the column with no header, which is a total of the others."]
    return replace(with_batches(table, drop_total), names=table.names[:width], notes=notes)


def _first_rows(table: Table) -> Cells | None:
    batch = next(table.batches(), None)
    if not isinstance(batch, Cells):
        return None
    return batch.gather(pl.int_range(min(len(batch.rows), _ROWS_SAMPLED), eager=True))


def _adds_up(sums: pl.Series, cells: Cells, positions: Sequence[int]) -> bool:
    """Whether `sums` has the sum of these columns in every row, and several of the rows add two figures or more."""
    if len(positions) < 2:
        return False
    has_several_terms = (_terms(cells, positions) != 0).sum_horizontal() > 1
    is_right = _sums_match(sums, cells, positions) | _figures(sums).is_null()
    return is_right.all() and (has_several_terms & _figures(sums).is_not_null()).sum() >= _FEWEST_SUMS


def _sums_match(sums: pl.Series, cells: Cells, positions: Sequence[int]) -> pl.Series:
    difference = _terms(cells, positions).sum_horizontal() - _figures(sums)
    return (difference.abs() <= _ROUNDING).fill_null(False)


def _terms(cells: Cells, positions: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({str(position): _figures(cells.columns[position]).fill_null(0) for position in positions})


def _figures(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.replace_all(",", "").cast(pl.Float64, strict=False)
