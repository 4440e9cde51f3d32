"""Finding the totals among a JSON file's records, by the rules for a table of cells."""

from collections.abc import Sequence

import polars as pl

from cubemill.ingestion.parse.records import ParsedRecords
from cubemill.ingestion.parse.total_rows import Clues, TotalRows, labelled_rows, may_name_rows, row_names
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.json_columns import FieldValues
from cubemill.spec.columns import Column, Type


def total_records(
    records: ParsedRecords, columns: Sequence[Column], totals: TotalRows, *, is_stream: bool
) -> list[int]:
    """The indexes of a batch's totals. `columns` are in the file's order.

    A stream comes in many short files, in some of which figures add up by chance. There a total needs its label.
    """
    figures = {
        column: _as_series(records.columns[column].sent, int, pl.Float64())
        for column in columns
        if column.type.is_numeric
    }
    if not figures:
        return []
    texts = {
        column: _as_series(records.columns[column].sent, str, pl.String()).replace("", None)
        for column in columns
        if column.type is Type.TEXT or column.type.is_temporal
    }
    with_distinct = {column: (cells, cells.unique()) for column, cells in texts.items()}
    labelled = labelled_rows(with_distinct.values())
    names = row_names(pair for column, pair in with_distinct.items() if may_name_rows(column))
    rows = Cells([], pl.Series(records.row_numbers, dtype=pl.Int64))
    found = totals.find(Clues(rows, labelled, names, figures | texts, figures))
    return [index for index in found if index in labelled or not is_stream]


def _as_series(sent: FieldValues, usual_type: type, dtype: pl.DataType) -> pl.Series:
    """A value that the type cannot hold becomes null."""
    if usual_type in sent.types and sent.series is not None:
        return sent.series.cast(dtype)
    texts = [None if value is None or isinstance(value, (dict, list)) else str(value) for value in sent.by_row]
    return pl.Series(texts, dtype=pl.String).cast(dtype, strict=False)
