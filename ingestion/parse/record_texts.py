"""Reading the text in a JSON file's records as cells are read: `"07/03/2025"` as a date, `"1,250"` as a number."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import time
from decimal import Decimal
from types import NoneType
from typing import Any

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.parse.columns import ColumnParser
from cubemill.ingestion.parse.date_text import parse_by_format
from cubemill.ingestion.readers.base import Records
from cubemill.ingestion.readers.json_columns import field_values, objects_of
from cubemill.spec.columns import Column, Type

_ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MAX_DATE_LENGTH = 80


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


def with_iso_dates(batch: Records, columns: Sequence[Column], date_format: str | None) -> Records:
    """For records that are taken as typed: those of their dates that are written in the stated format become ISO."""
    if date_format is None:
        return batch
    for column in columns:
        if column.type is Type.DATE:
            batch = _with_iso_date(batch, column.field, date_format)
    return batch


def _with_iso_date(batch: Records, field: str, date_format: str) -> Records:
    sent = field_values(objects_of(batch.values), field)
    texts = set(sent.by_row) if sent.types <= {str, NoneType} else {each for each in sent.by_row if type(each) is str}
    iso_dates = {}
    for text in texts:
        if text and len(text) <= _MAX_DATE_LENGTH and not _ISO_DATE.fullmatch(text):
            moment = parse_by_format(text, date_format)
            if moment and moment.time() == time.min:
                iso_dates[text] = moment.date().isoformat()
    if not iso_dates:
        return batch
    values = list(batch.values)
    for index, text in enumerate(sent.by_row):
        if type(text) is str and text in iso_dates:
            values[index] = {**values[index], field: iso_dates[text]}
    return replace(batch, values=values)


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
