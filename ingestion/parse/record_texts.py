"""Reading the text in a JSON file's records as cells are read: `"07/03/2025"` as a date, `"1,250"` as a number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from types import NoneType
from typing import Any

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.parse.columns import ColumnParser
from cubemill.ingestion.readers.base import Records
from cubemill.ingestion.readers.json_columns import field_values, objects_of
from cubemill.spec.columns import Column, Type


def parse_record_texts(batch: Records, parsers: Mapping[Column, ColumnParser]) -> tuple[Records, list[RowViolations]]:
    """The records with such text replaced by its value, and what the parsers found wrong. `batch` is not changed."""
    objects = objects_of(batch.values)
    changed: dict[int, dict[str, Any]] = {}
    violations: list[RowViolations] = []
    for column, parser in parsers.items():
        cells = _text_cells(column, objects)
        if cells is None:
            continue
        parsed = parser.parse(cells, cells.unique(), None, None)
        violations += parsed.violations
        indexes = cells.is_not_null().arg_true()
        if column.type.is_temporal and parsed.texts.equals(cells) and cells.str.contains("-").all():
            continue  # ISO already
        for index, value in zip(indexes.to_list(), parsed.distinct.values_at(indexes), strict=True):
            if index not in changed:
                changed[index] = dict(objects[index])
            _set_field(changed[index], column, value)
    if changed:
        batch = replace(batch, values=[changed.get(index, value) for index, value in enumerate(batch.values)])
    return batch, violations


def _text_cells(column: Column, records: Sequence[Any]) -> pl.Series | None:
    """A field's values, with null for those that need no parsing. None if none does."""
    if column.type in (Type.TEXT, Type.JSON):
        return None
    sent = field_values(records, column.field)
    if sent.types - {NoneType} == {str}:
        return sent.series
    parsed_types = {str, int, Decimal} if column.type.is_temporal else {str}  # a number may be a serial
    if sent.types.isdisjoint(parsed_types):
        return None
    return pl.Series([str(value) if type(value) in parsed_types else None for value in sent.by_row], dtype=pl.String)


def _set_field(record: dict[str, Any], column: Column, value: object) -> None:
    """Like an empty cell, empty text is an absent property, or null where a required field may be empty."""
    if isinstance(value, float):
        record[column.field] = Decimal(repr(value))
    elif value is not None or (column.required and column.should_not_null is False):
        record[column.field] = value
    else:
        del record[column.field]
