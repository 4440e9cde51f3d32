"""The narrowest type that every value of a column can take, found by trying the parsers that will load it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

import polars as pl

from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse.cell_parser import CellParser
from cubemill.ingestion.parse.columns import parser_for, trimmed
from cubemill.ingestion.parse.conventions import share_evidence
from cubemill.ingestion.parse.digits import with_ascii_digits
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector
from cubemill.ingestion.parse.non_data_rows import non_data_violations, without_empty_rows
from cubemill.ingestion.parse.numbers import mark_exact
from cubemill.ingestion.parse.total_rows import labelled_rows
from cubemill.ingestion.readers.base import Cells, Records, Table
from cubemill.spec.columns import Column, Schema, Type, columns_of
from cubemill.spec.validator import RecordValidator

_SCHEMAS: dict[str, Schema] = {  # in order of preference, so 1 and 0 are numbers
    Type.NUMBER: {"type": "number"},
    Type.BOOLEAN: {"type": "boolean"},
    Type.DATE: {"type": "string", "format": "date"},
    Type.TIMESTAMP: {"type": "string", "format": "date-time"},
}
_CANDIDATES = {"type": "object", "properties": {str(name): schema for name, schema in _SCHEMAS.items()}}
_COLUMNS = {column.type: column for column in columns_of(_CANDIDATES)}
_JSON_TYPES = {bool: "boolean", int: "integer", Decimal: "number", str: "string", dict: "object", list: "array"}
_CODE = r"\A(?:-?0[0-9]|\+[0-9 ]{8}|[0-9]+[eE][0-9]+\z)"  # 00731, +919812345678, 12E3
_NAMED_AS_CODE = re.compile(r"(?i:(?<![a-z])(?:id|code|pincode|udise))\W*\Z|[a-z](?:I[dD]|Code)\Z")
_SAMPLE_SIZE = 16  # most types fail on the first few values, which spares parsing a whole batch as them


class ColumnProfile:
    """What is known of one column so far. Its memory does not grow with the column's values."""

    def __init__(self, name: str, options: ReadOptions, presumed_decimal: str | None) -> None:
        self.name = name
        self.ambiguity: Ambiguous | None = None  # why it was left as text
        self._options = options
        self._json_types: set[str] = set()
        self._boolean_words: set[str] = set()
        self._candidates: dict[Type, CellParser] = {}  # the types that every value so far can take
        if not _NAMED_AS_CODE.search(name):  # a code stays text, as the next file may have `00731`
            for type, column in _COLUMNS.items():
                self._candidates[type] = parser_for(Column(name, column.name, type), options, presumed_decimal)
        self.start_pass()

    def start_pass(self) -> None:
        self.filled = 0
        self._has_fractions = False

    def add_cells(self, cells: pl.Series, exact: pl.Series | None) -> None:
        clean = trimmed(cells, self._options)
        self.filled += clean.count()
        if not self._candidates:
            return
        distinct = clean.drop_nulls().unique()
        for type in list(self._candidates):
            values = distinct
            if type is Type.NUMBER and exact is not None:
                values = mark_exact(clean, exact).drop_nulls().unique()
            if len(values) and not (self._parses(type, values.head(_SAMPLE_SIZE)) and self._parses(type, values)):
                del self._candidates[type]

    def add_values(self, values: list[Any]) -> None:
        """Adds JSON values. They are typed already, so all that is left to find is whether text is a date."""
        self.filled += len(values) - values.count(None)
        self._json_types |= {_JSON_TYPES.get(kind, "null") for kind in set(map(type, values))}
        if any(type(value) is int and not -(2**63) <= value < 2**63 for value in values):
            self._json_types.add("number")
        texts = list({value for value in values if isinstance(value, str)})
        for candidate in list(self._candidates):
            if not (
                candidate.is_temporal and _are_valid(candidate, texts[:_SAMPLE_SIZE]) and _are_valid(candidate, texts)
            ):
                del self._candidates[candidate]

    def detectors(self) -> dict[Column, FormatDetector]:
        """The evidence for the format of the column's likeliest type, if that type has formats."""
        best = next(iter(self._candidates), None)
        if best is None:
            return {}
        detector = self._candidates[best].detector
        return {Column(self.name, self.name, best): detector} if detector else {}

    def resolve(self) -> bool:
        """Fixes the column's format after a pass. False if the pass used another, and so must be made again."""
        for type, parser in list(self._candidates.items()):
            try:
                return parser.resolve()
            except Ambiguous as ambiguity:
                self.ambiguity = self.ambiguity or ambiguity
                del self._candidates[type]
        return True

    def schema(self) -> Schema:
        best = next(iter(self._candidates), None)
        is_one_letter = best is Type.BOOLEAN and len("".join(self._boolean_words)) == 1  # as `F` in a girls' school
        if best is None or is_one_letter or not self.filled:
            schema: Schema = {"type": "string"}
        elif best is Type.NUMBER and not self._has_fractions:
            schema = {"type": "integer"}
        else:
            schema = _SCHEMAS[best]
        if self._json_types:
            return self._with_json_types(schema)
        return schema

    def _with_json_types(self, text_schema: Schema) -> Schema:
        """The schema of a column of JSON values. `text_schema` applies if they are all text."""
        types = set(self._json_types)
        if "number" in types:
            types.discard("integer")
        if not self.filled:
            types.add("string")
        names = sorted(types, key=lambda name: (name == "null", name))
        schema = {"type": names if len(names) > 1 else names[0]}
        if types - {"null"} == {"string"}:
            return {**text_schema, **schema}
        return schema

    def _parses(self, type: Type, cells: pl.Series) -> bool:
        try:
            parsed = self._candidates[type].parse(cells)
        except Ambiguous as ambiguity:
            self.ambiguity = self.ambiguity or ambiguity
            return False
        texts = parsed.texts
        if texts.has_nulls() or not _are_valid(type, parsed.values):
            return False
        if type is Type.BOOLEAN:
            self._boolean_words.update(cells.str.to_lowercase())
        if type is not Type.NUMBER:
            return True
        is_whole = ~texts.str.contains("[.eE]")
        self._has_fractions |= not is_whole.all()
        is_too_long = texts.filter(is_whole).cast(pl.Int64, strict=False).has_nulls()
        return not is_too_long and not with_ascii_digits(cells).str.contains(_CODE).any()


def profile_columns(
    tables: Sequence[tuple[Table, Mapping[int, ColumnProfile]]], options: ReadOptions, *, skip_totals: bool = False
) -> int:
    """Adds to each profile the table's column at its position, and returns the number of data rows.

    With `skip_totals`, any row that is labelled as a total is left out, whether or not it adds up.
    """
    profiles = {profile for _, by_position in tables for profile in by_position.values()}
    while True:
        for profile in profiles:
            profile.start_pass()
        row_count = sum(_profile_table(table, by_position, skip_totals) for table, by_position in tables)
        detectors = {column: detector for profile in profiles for column, detector in profile.detectors().items()}
        with suppress(Ambiguous):  # the trial of the spec reports columns that contradict each other
            share_evidence(detectors, options)
        formats_were_right = [profile.resolve() for profile in profiles]
        if all(formats_were_right):
            return row_count


def _profile_table(table: Table, profiles: Mapping[int, ColumnProfile], skip_totals: bool) -> int:
    row_count = 0
    for batch in table.batches():
        if isinstance(batch, Records):
            records = [value for value in batch.values if isinstance(value, dict)]
            row_count += len(records)
            for position, profile in profiles.items():
                key = table.names[position]
                profile.add_values([record[key] for record in records if key in record])
        else:
            cells = _data_rows(batch, table.names, skip_totals)
            row_count += len(cells.rows)
            for position, profile in profiles.items():
                profile.add_cells(cells.columns[position], cells.exact.get(position))
    return row_count


def _data_rows(batch: Cells, names: Sequence[str], skip_totals: bool) -> Cells:
    names = [name.strip() for name in names]
    cells = without_empty_rows(batch, names)
    sent = cells.as_sent()
    totals = []
    if skip_totals:
        totals = list(labelled_rows((column, column.unique()) for column in sent.columns))
    keep = pl.repeat(True, len(cells.rows), eager=True)
    for found in non_data_violations(sent, names, totals):
        keep.scatter(found.rows["index"], False)
    return cells.filter(keep)


def _are_valid(type: Type, values: list[Any]) -> bool:
    return _validator().accepts(_COLUMNS[type], values)


@cache
def _validator() -> RecordValidator:
    return RecordValidator(_CANDIDATES, list(_COLUMNS.values()), (), 1 << 20)
