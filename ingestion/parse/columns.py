"""Parsing one column of cells. Each distinct cell is parsed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import decode_json, encode_json_text, is_nested_past
from cubemill.core.settings import Settings
from cubemill.core.text import is_normalized, normalized
from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.parse.cell_parser import CellParser, Parsed
from cubemill.ingestion.parse.dates import DateParser
from cubemill.ingestion.parse.numbers import NumberParser, mark_exact, rounded_cells
from cubemill.ingestion.parse.scanning import has_clue, may_contain
from cubemill.spec.columns import Column, Type
from cubemill.spec.validator import RecordValidator
from cubemill.spec.violations import Violation

_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], "true"),
    **dict.fromkeys(["false", "f", "no", "n", "0"], "false"),
}
# Zero-width spaces and marks of direction, which come along when a code is copied from a page.
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_JOINERS = "\u200c\u200d"  # these are part of the spelling in some scripts, so only ASCII text loses them
_WRAPPING = f'="|[{_INVISIBLE}{_JOINERS}]'
_ROUNDED = "has been rounded by a spreadsheet; format the column as text, and enter the digits again"
_TYPE_KEYWORDS = {"type", "enum", "const", "anyOf", "oneOf"}  # the keywords that can refuse a value for its type


class _FixedFormatParser:
    """A parser for a type that is written in only one way."""

    detector = None
    format = None

    def __init__(self, parse: Callable[[pl.Series], Parsed]) -> None:
        self._parse = parse

    def parse(self, cells: pl.Series) -> Parsed:
        return self._parse(cells)

    def resolve(self) -> bool:
        return True

    def notes(self) -> list[str]:
        return []


def parser_for(
    column: Column,
    options: ReadOptions,
    presumed_decimal: str | None,
    order: str | None = None,
    *,
    maximum: Decimal | int | None = None,
) -> CellParser:
    """The parser for a column of any type but jsonb, which needs `json_parser`."""
    if column.type.is_numeric:
        return NumberParser(column, options, presumed=presumed_decimal, maximum=maximum)
    if column.type.is_temporal:
        return DateParser(column.field, options, with_time=column.type is Type.TIMESTAMP, order=order)
    if column.type is Type.BOOLEAN:
        return _FixedFormatParser(_parse_booleans)
    return _FixedFormatParser(_parse_texts)


def json_parser(column: Column, validator: RecordValidator, settings: Settings) -> CellParser:
    """The parser for a jsonb column. A cell is read as JSON, unless the field allows it only as text."""

    def parse(cells: pl.Series) -> Parsed:
        texts = _parse_texts(cells).values
        values = [_json_or_text(text, settings) for text in texts]
        if not is_normalized(values):  # JSON can hide any character in an escape
            values = normalized(values)
        wrong_type = [
            position
            for position, violations in validator.invalid_values(column, values)
            if any(not violation.path and violation.keyword in _TYPE_KEYWORDS for violation in violations)
        ]
        as_text = [texts[position] for position in wrong_type]
        invalid_as_text = {number for number, _ in validator.invalid_values(column, as_text)}
        for number, position in enumerate(wrong_type):
            if number not in invalid_as_text:
                values[position] = texts[position]
        return Parsed(pl.Series([encode_json_text(value) for value in values], dtype=pl.String), values)

    return _FixedFormatParser(parse)


def _parse_texts(cells: pl.Series) -> Parsed:
    values = cells.to_list()
    if is_normalized(values):
        return Parsed(cells, values)
    texts = cells.str.normalize("NFC")
    return Parsed(texts, texts.to_list())


def _parse_booleans(cells: pl.Series) -> Parsed:
    texts = cells.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.String)
    return Parsed(texts, (texts == "true").to_list())


def _json_or_text(text: str, settings: Settings) -> object:
    if len(text) > 2 * settings.max_cell_bytes:  # it will be rejected, and would be far larger once decoded
        return text
    try:
        value = decode_json(text)
    except Invalid:
        return text
    if value is None or is_nested_past(value, settings.max_nesting):
        return text
    return value


def trimmed(cells: pl.Series, options: ReadOptions) -> pl.Series:
    """The cells without what surrounds their text, and null where a cell is empty or one of `null_values`."""
    stripped = cells
    if may_contain(cells, r"\s"):
        stripped = cells.str.strip_chars()
    if has_clue(stripped, _WRAPPING):
        stripped = _unwrapped(stripped)
    if not options.null_values and not (stripped == "").any():
        return stripped
    null_values = [normalized(value.strip()) for value in options.null_values or ()]
    if not all(map(str.isascii, null_values)):
        stripped = stripped.str.normalize("NFC")
    return stripped.set(stripped.is_in(["", *null_values]), None)


def _unwrapped(cells: pl.Series) -> pl.Series:
    """Drops invisible marks at either end, and the `="..."` with which exports keep a code's leading zeros."""
    padding = rf"[\s{_INVISIBLE}]"
    padding_of_ascii = rf"[\s{_INVISIBLE}{_JOINERS}]"
    return (
        cells.str.replace(rf"\A{padding_of_ascii}*([ -~]*?){padding_of_ascii}*\z", "${1}")
        .str.replace_all(rf"\A{padding}+|{padding}+\z", "")
        .str.replace(r'\A="\s*([^"]*?)\s*"\z', "${1}")
    )


@dataclass(frozen=True)
class KeyedValues:
    """Distinct values, where a row has the value whose key equals the row's own."""

    values: list[Any]
    keys: pl.Series  # one for each value
    row_keys: pl.Series  # one for each row of the batch

    def rows_with(self, positions: Sequence[int]) -> pl.DataFrame:
        wanted = pl.Series("position", positions, pl.UInt32)
        keys = self.keys.gather(wanted)
        indexes = self.row_keys.is_in(keys.implode()).arg_true()
        found = self.row_keys.gather(indexes).replace_strict(keys, wanted, return_dtype=pl.UInt32)
        return pl.DataFrame({"index": indexes, "position": found})

    def values_at(self, indexes: pl.Series) -> list[Any]:
        """The value of each of these rows, or None if it has none."""
        by_key = dict(zip(self.keys.to_list(), self.values, strict=True))
        return [by_key.get(key) for key in self.row_keys.gather(indexes).to_list()]


@dataclass(frozen=True)
class CellColumn:
    """A parsed column of cells."""

    texts: pl.Series  # as the accepted file holds them; an unparsable cell stays as it was typed
    distinct: KeyedValues
    violations: Sequence[RowViolations]
    is_fully_parsed: bool
    distinct_texts: pl.Series

    def empty_rows(self) -> pl.Series | None:
        if not self.texts.has_nulls():
            return None
        return self.texts.is_null().arg_true()


class ColumnParser:
    """Parses one column of a table, batch after batch."""

    def __init__(self, column: Column, cell_parser: CellParser, options: ReadOptions, *, is_key: bool) -> None:
        self.cell_parser = cell_parser
        self._column = column
        self._options = options
        self._needs_every_digit = is_key or column.type is Type.INTEGER
        self._rounded_example: str | None = None

    def notes(self) -> list[str]:
        if self._rounded_example is None:
            return self.cell_parser.notes()
        return [f"{self._column.field} has '{self._rounded_example}', which looks like a long number that {_ROUNDED}."]

    def parse(
        self, cells: pl.Series, distinct: pl.Series, exact: pl.Series | None, errors: pl.Series | None
    ) -> CellColumn:
        """`distinct` holds each of the cells once. `exact` and `errors` are the reader's masks; see `Cells`."""
        marked = distinct
        if exact is not None and self._column.type.is_numeric and has_clue(distinct, r"\."):
            are_all_exact = (exact & cells.is_not_null()).sum() == cells.count()
            if are_all_exact:  # then it is enough to mark each distinct cell
                marked = mark_exact(distinct, distinct.is_not_null())
            else:
                cells = mark_exact(cells, exact)
                marked = distinct = cells.unique()
        clean = trimmed(marked, self._options)
        has_empty_cells = clean.has_nulls()
        if has_empty_cells:
            distinct = distinct.filter(clean.is_not_null())
            clean = clean.drop_nulls()

        parsed = self.cell_parser.parse(clean)
        texts, values = parsed.texts, parsed.values
        is_fully_parsed = not texts.has_nulls()
        if not is_fully_parsed:  # validation sees these cells as text, and says what they must be instead
            values = [cell if value is None else value for cell, value in zip(clean.to_list(), values, strict=True)]
            texts = texts.zip_with(texts.is_not_null(), clean)

        violations = [
            self._violation(cells.is_in(distinct.filter(mask).implode()), "format", reason)
            for reason, mask in parsed.reasons.items()
            if mask.any()
        ]
        rounded = self._rounded_numbers(distinct)
        if rounded is not None:
            is_rounded = distinct.is_in(rounded.implode())
            texts = clean.str.strip_suffix("e0").zip_with(is_rounded, texts)  # `errors.csv` must show the rounding
            violations.append(self._violation(cells.is_in(rounded.implode()), "rounded", _ROUNDED))

        if not texts.equals(distinct):
            row_texts = cells.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
        elif has_empty_cells:
            row_texts = cells.set(~cells.is_in(distinct.implode()), None)
        else:
            row_texts = cells

        if errors is not None:
            is_error = errors & row_texts.is_not_null()  # `null_values` may name an error, to have it read as empty
            if is_error.any():
                violations.append(self._violation(is_error, "error", "is an error, not a value"))
        keyed = KeyedValues(values, distinct, cells)
        return CellColumn(row_texts.alias(self._column.name), keyed, violations, is_fully_parsed, texts)

    def _rounded_numbers(self, distinct: pl.Series) -> pl.Series | None:
        """The cells to reject because they look like `2.72501E+11`. In plain text, such a cell only gets a note."""
        if not self._needs_every_digit and self._column.type is not Type.TEXT:
            return None
        rounded = rounded_cells(distinct)
        if rounded.is_empty():
            return None
        if self._needs_every_digit:
            return rounded
        self._rounded_example = rounded[0].strip()
        return None

    def _violation(self, mask: pl.Series, keyword: str, message: str) -> RowViolations:
        return RowViolations.at(mask.arg_true(), Violation((self._column.field,), keyword, message))
