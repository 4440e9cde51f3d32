"""The narrowest type that every value of a column can take, found by trying the readers that will load it."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import polars as pl

from cubemill.ingestion.parse.columns import CellParser, parser_for, trimmed
from cubemill.ingestion.parse.format_detection import Ambiguous
from cubemill.ingestion.parse.numbers import mark_exact
from cubemill.ingestion.readers.base import Cells, Records, Table
from cubemill.ingestion.validate.non_data_rows import faults_of_whole_rows, tidied
from cubemill.ingestion.validate.total_rows import labelled_rows
from cubemill.spec.columns import Column, Schema, Type, columns_of
from cubemill.spec.read_options import ReadOptions
from cubemill.spec.validator import RecordValidator

_SCHEMAS: dict[str, Schema] = {  # in order of preference, so 1 and 0 are numbers
    Type.NUMBER: {"type": "number"},
    Type.BOOLEAN: {"type": "boolean"},
    Type.DATE: {"type": "string", "format": "date"},
    Type.TIMESTAMP: {"type": "string", "format": "date-time"},
}
_TRIALS = {"type": "object", "properties": {str(name): schema for name, schema in _SCHEMAS.items()}}
_COLUMNS = {column.type: column for column in columns_of(_TRIALS)}
_JSON_TYPES = {bool: "boolean", int: "integer", Decimal: "number", str: "string", dict: "object", list: "array"}
_CODE = r"\A(?:-?0[0-9]|\+[0-9 ]{8}|[0-9]+[eE][0-9]+\z)"  # 00731, +919812345678, 12E3
_NAMED_AS_CODE = re.compile(r"(?i:(?<![a-z])(?:id|code|pincode|udise))\W*\Z|[a-z](?:I[dD]|Code)\Z")
_FIRST_LOOK = 16  # most types fail at once, which spares reading a whole batch as them


class ColumnProfile:
    """What is known of one column so far. Memory does not grow with its values."""

    def __init__(self, name: str, options: ReadOptions, presumed_decimal: str | None) -> None:
        self._options = options
        self._typings: dict[Type, CellParser] = {
            type: parser_for(Column(name, column.name, type), options, presumed_decimal)
            for type, column in _COLUMNS.items()
            if not _NAMED_AS_CODE.search(name)  # the next file may have `00731`
        }
        self._json_types: set[str] = set()
        self.doubt: Ambiguous | None = None  # why it was left as text
        self.start()

    def start(self) -> None:
        self.filled = 0
        self._has_fractions = False

    def add_cells(self, cells: pl.Series, exact: pl.Series | None) -> None:
        clean = trimmed(cells, self._options)
        self.filled += clean.count()
        if not self._typings:
            return
        distinct = clean.drop_nulls().unique()
        for type in list(self._typings):
            values = distinct
            if type is Type.NUMBER and exact is not None:
                values = mark_exact(clean, exact).drop_nulls().unique()
            if len(values) and not (self._reads(type, values.head(_FIRST_LOOK)) and self._reads(type, values)):
                del self._typings[type]

    def add_values(self, values: list[Any]) -> None:
        """JSON values are taken as typed, so all that is left to find is whether text is a date."""
        self.filled += len(values) - values.count(None)
        self._json_types |= {_JSON_TYPES.get(kind, "null") for kind in set(map(type, values))}
        if any(type(value) is int and not -(2**63) <= value < 2**63 for value in values):
            self._json_types.add("number")
        texts = list({value for value in values if isinstance(value, str)})
        for each in list(self._typings):
            if not each.is_temporal or not (_allows(each, texts[:_FIRST_LOOK]) and _allows(each, texts)):
                del self._typings[each]

    def settle(self) -> bool:
        """After the last batch: whether all was read in the spelling that the whole column proves."""
        while self._typings:
            best, typing = next(iter(self._typings.items()))
            try:
                return typing.resolve()
            except Ambiguous as doubt:
                self.doubt = self.doubt or doubt
                del self._typings[best]
        return True

    def schema(self) -> Schema:
        best = next(iter(self._typings), None) if self.filled else None
        schema = _SCHEMAS[best] if best else {"type": "string"}
        if not self._json_types:
            return {"type": "integer"} if best is Type.NUMBER and not self._has_fractions else schema
        types = self._json_types - ({"integer"} if "number" in self._json_types else set())
        types |= set() if self.filled else {"string"}
        stated = {"type": sorted(types, key=lambda name: (name == "null", name)) if len(types) > 1 else min(types)}
        return {**schema, **stated} if types - {"null"} == {"string"} else stated

    def _reads(self, type: Type, cells: pl.Series) -> bool:
        try:
            texts, values = self._typings[type].parse(cells)
        except Ambiguous as doubt:
            self.doubt = self.doubt or doubt
            return False
        if texts.has_nulls() or not _allows(type, values):
            return False
        if type is not Type.NUMBER:
            return True
        is_whole = ~texts.str.contains("[.eE]")
        self._has_fractions |= not is_whole.all()
        is_too_long = texts.filter(is_whole).cast(pl.Int64, strict=False).has_nulls()
        return not is_too_long and not cells.str.contains(_CODE).any()


def survey(tables: Sequence[tuple[Table, Mapping[int, ColumnProfile]]], *, without_suspects: bool = False) -> int:
    """Shows each survey the column at its position, and counts the rows.

    Rows that will be rejected whole do not count. Suspects call themselves totals, which only a load can prove.
    """
    surveys = {each for _, by_position in tables for each in by_position.values()}
    while True:
        rows = 0
        for each in surveys:
            each.start()
        for table, by_position in tables:
            for batch in table.batches():
                if isinstance(batch, Records):
                    rows += _add_records(batch, {table.names[at]: each for at, each in by_position.items()})
                    continue
                cells = _data_rows(batch, table.names, without_suspects)
                rows += len(cells.rows)
                for at, each in by_position.items():
                    each.add_cells(cells.columns[at], cells.exact.get(at))
        if all([each.settle() for each in surveys]):  # noqa: C419
            return rows


def _add_records(batch: Records, surveys: Mapping[str, ColumnProfile]) -> int:
    records = [value for value in batch.values if isinstance(value, dict)]
    for key, each in surveys.items():
        each.add_values([record[key] for record in records if key in record])
    return len(records)


def _data_rows(batch: Cells, names: Sequence[str], without_suspects: bool) -> Cells:
    names = [name.strip() for name in names]
    cells = tidied(batch, names)
    labelled = list(labelled_rows((each, each.unique()) for each in cells.columns)) if without_suspects else []
    keep = pl.repeat(True, len(cells.rows), eager=True)
    for faults in faults_of_whole_rows(cells, names, labelled):
        keep.scatter(faults["index"], False)
    return cells.filter(keep)


def _allows(type: Type, values: list[Any]) -> bool:
    return not _rules().validate_values(_COLUMNS[type], values)


@cache
def _rules() -> RecordValidator:
    return RecordValidator(_TRIALS, list(_COLUMNS.values()), (), 1 << 20)
