"""A parsed batch of JSON records. Their values are typed already, so they only need arranging by column."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, filterfalse, groupby
from types import NoneType
from typing import Any

import polars as pl

from cubemill.core.serialization import as_cell, encode_json_text
from cubemill.core.text import is_normalized, normalized
from cubemill.ingestion.parse.batch import LONGEST_VALUE_SHOWN, RowViolations
from cubemill.ingestion.readers.base import Records
from cubemill.ingestion.readers.headers import SURPLUS
from cubemill.ingestion.readers.json_columns import FieldValues, RecordColumns, field_values, objects_of
from cubemill.spec.columns import Column, Type
from cubemill.spec.violations import Violation

# Values of other types cannot be put in a set, or would be merged there: Python takes 1, 1.0 and true for equal.
_SAFE_IN_A_SET = {str, int, NoneType}
# The types whose JSON values need no converting.
_DTYPES = {
    Type.INTEGER: pl.Int64,
    Type.BOOLEAN: pl.Boolean,
    Type.TEXT: pl.String,
    Type.DATE: pl.String,
    Type.TIMESTAMP: pl.String,
}
_ROWS_WORTH_POLARS = 4000  # for finding the distinct values
_NOT_AN_OBJECT = Violation((), "type", "must be object")


@dataclass(frozen=True)
class _RowValues:
    """One value for each of some rows."""

    values: list[Any]
    indexes: Sequence[int]

    def rows_with(self, positions: Sequence[int]) -> pl.DataFrame:
        return _index_and_position([self.indexes[position] for position in positions], positions)


@dataclass(frozen=True)
class _DeduplicatedValues:
    """Each of the values of one field, once."""

    values: list[Any]
    sent: FieldValues

    def rows_with(self, positions: Sequence[int]) -> pl.DataFrame:
        wanted = {self.values[position]: position for position in positions}
        by_row = self.sent.by_row
        indexes = list(compress(range(len(by_row)), map(wanted.__contains__, by_row)))
        if None in wanted:
            indexes = sorted(set(indexes).difference(self.sent.absent))
        return _index_and_position(indexes, [wanted[by_row[index]] for index in indexes])


def _index_and_position(indexes: Sequence[int], positions: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series("index", indexes, pl.UInt32), pl.Series("position", positions, pl.UInt32)])


def _distinct_values(sent: FieldValues) -> _RowValues | _DeduplicatedValues:
    if len(sent) >= _ROWS_WORTH_POLARS and not sent.absent and sent.distinct is not None:
        return _DeduplicatedValues(sent.distinct.to_list(), sent)
    present = _RowValues(sent.by_row, range(len(sent)))
    if sent.absent:
        indexes = list(filterfalse(set(sent.absent).__contains__, present.indexes))
        present = _RowValues(sent.at(indexes), indexes)
    if sent.types <= _SAFE_IN_A_SET or sent.types <= {bool, NoneType}:
        return _DeduplicatedValues(list(set(present.values)), sent)
    return present


class _RecordColumn:
    """One field of every record of a batch."""

    violations: Sequence[RowViolations] = ()

    def __init__(self, sent: FieldValues) -> None:
        self.sent = sent
        self.present_count = len(sent) - len(sent.absent)
        self.distinct = _distinct_values(sent)

    def empty_rows(self) -> pl.Series | None:
        if not self.sent.absent:
            return None
        return pl.Series(self.sent.absent, dtype=pl.UInt32)


class ParsedRecords:
    """See `ParsedBatch` for what each method gives."""

    has_nulls = True
    date_format = None

    def __init__(self, columns: Sequence[Column], batch: Records) -> None:
        self.row_numbers = batch.rows
        self.violations: list[RowViolations] = []
        self._values = batch.values
        self._objects = objects_of(batch.values)
        if self._objects is not batch.values:
            self.violations = [_non_objects(batch)]
        self._arrange(columns)
        if not self._is_normalized():
            self._objects = normalized(list(self._objects))
            self._arrange(columns)

    def _arrange(self, columns: Sequence[Column]) -> None:
        self.columns = {column: _RecordColumn(field_values(self._objects, column.field)) for column in columns}
        self.undeclared: set[str] = set()
        if isinstance(self._objects, RecordColumns):
            self.undeclared = set(self._objects.columns).difference(column.field for column in columns)
        # Counting the keys is much faster than looking at each.
        elif sum(map(len, self._objects)) > sum(parsed.present_count for parsed in self.columns.values()):
            self.undeclared = undeclared_keys(columns, self._objects)

    def _is_normalized(self) -> bool:
        """Whether all names and text are in NFC, as they nearly always are. It looks at each distinct value once."""
        texts = [
            parsed.distinct.values for column, parsed in self.columns.items() if column.type in (Type.TEXT, Type.JSON)
        ]
        return is_normalized([self.undeclared, texts])

    def records(self, indexes: pl.Series, compared: Collection[str]) -> _RowValues:
        rows = indexes.to_list()
        return _RowValues([self._objects[index] for index in rows], rows)

    def typed_rows(self, keep: pl.Series | None, unused: Collection[Column] = ()) -> pl.DataFrame:
        sent = {column: parsed.sent for column, parsed in self.columns.items()}
        sent |= {
            column: field_values([{}] * len(self.row_numbers), column.field) for column in unused if column in sent
        }
        return pl.DataFrame([_typed_series(column, values, keep) for column, values in sent.items()])

    def rejected_rows(self, indexes: pl.Series, invalid_fields: Collection[str]) -> pl.DataFrame:
        rows = indexes.to_list()
        cells = {
            column.name: [_as_correctable_cell(column, value) for value in parsed.sent.at(rows)]
            for column, parsed in self.columns.items()
        }
        cells[SURPLUS] = [self._as_sent(index, None) for index in rows]
        return pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))

    def column_labels(self, indexes: pl.Series, fields: pl.Series) -> pl.Series:
        return fields

    def values_as_sent(self, indexes: pl.Series, fields: pl.Series) -> pl.Series:
        places = zip(indexes.to_list(), fields.to_list(), strict=True)
        texts: list[str | None] = []
        for (index, field), errors in groupby(places):  # a large value may have many errors, and is encoded once
            text = self._as_sent(index, field)
            shown = text and text[:LONGEST_VALUE_SHOWN]
            texts += [shown for _ in errors]
        return pl.Series(texts, dtype=pl.String)

    def _as_sent(self, index: int, field: str | None) -> str | None:
        if isinstance(self._values, RecordColumns):
            if field is None or field not in self._values.columns:
                return None
            return as_cell(self._values.columns[field].by_row[index])
        value = self._values[index]
        if not isinstance(value, dict):
            return encode_json_text(value)
        return as_cell(value.get(field))


def undeclared_keys(columns: Sequence[Column], records: Sequence[Mapping[str, Any]]) -> set[str]:
    """The keys of these records that are no field of the spec."""
    keys: set[str] = set().union(*records)
    return keys.difference(column.field for column in columns)


def _non_objects(batch: Records) -> RowViolations:
    """The values that are not JSON objects, among them the lines that could not be decoded."""
    indexes = [index for index, value in enumerate(batch.values) if not isinstance(value, dict)]
    violations = [
        Violation((), "json", batch.errors[index]) if index in batch.errors else _NOT_AN_OBJECT for index in indexes
    ]
    rows = _index_and_position(indexes, range(len(indexes)))
    return RowViolations(violations, rows.rename({"position": "violation"}))


def _typed_series(column: Column, sent: FieldValues, keep: pl.Series | None) -> pl.Series:
    """The values that the mask keeps, as the accepted file holds them."""
    dtype = _DTYPES.get(column.type)
    if dtype is not None and sent.series is not None and sent.series.dtype == dtype:
        series = sent.series.alias(column.name)
        return series if keep is None else series.filter(keep)
    values = sent.by_row
    if keep is not None:
        values = list(compress(values, keep.to_list()))
    match column.type:
        case Type.INTEGER:
            try:
                return pl.Series(column.name, values, pl.Int64)
            except TypeError:  # `12.0` is an integer too
                return pl.Series(column.name, [None if value is None else int(value) for value in values], pl.Int64)
        case Type.BOOLEAN:
            return pl.Series(column.name, values, pl.Boolean)
        case Type.NUMBER:
            values = [None if value is None else str(value) for value in values]
        case Type.JSON:
            values = [None if value is None else encode_json_text(value) for value in values]
    return pl.Series(column.name, values, pl.String)


def _as_correctable_cell(column: Column, value: object) -> str | None:
    """In a jsonb column text keeps its quotes, or the text "5" would come back as a number."""
    if column.type is Type.JSON and value is not None:
        return encode_json_text(value)
    return as_cell(value)
