"""One column of cells, typed and judged. The work is done once for each distinct value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol
from unicodedata import is_normalized

import polars as pl
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json_text, is_nested_past
from cubemill.ingestion.parse.dates import DateParser
from cubemill.ingestion.parse.numbers import NumberParser, mark_exact, rounded_cells
from cubemill.ingestion.validate.result import alike
from cubemill.spec.columns import Column, Type
from cubemill.spec.read_options import ReadOptions
from cubemill.spec.validator import NOT_NULL, RecordValidator
from cubemill.spec.violations import Violation

_BOOLEANS = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}
_ROUNDED = "has been rounded by a spreadsheet; format the column as text, and enter the digits again"
_OF_KIND = {"type", "enum", "const", "anyOf", "oneOf"}  # other keywords fault a value of a kind that is allowed


class CellParser(Protocol):
    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        """For trimmed, filled cells: each as the landed file spells it, and as a JSON value. Null if unreadable."""

    @property
    def format(self) -> str | None:
        """The decimal mark, or the order of day and month, if anything has shown it."""

    def resolve(self) -> bool:
        """After the last batch: whether all was read in the spelling that the whole column proves."""

    def notes(self) -> list[str]: ...


class _OneSpelling:
    format: str | None = None

    def __init__(self, read: Callable[[pl.Series], tuple[pl.Series, list[Any]]]) -> None:
        self._read = read

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        return self._read(cells)

    def resolve(self) -> bool:
        return True

    def notes(self) -> list[str]:
        return []


def _texts(cells: pl.Series) -> tuple[pl.Series, list[Any]]:
    values = cells.to_list()
    if is_normalized("NFC", "\n".join(values)):
        return cells, values
    texts = cells.str.normalize("NFC")
    return texts, texts.to_list()


def _booleans(cells: pl.Series) -> tuple[pl.Series, list[Any]]:
    texts = cells.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.String)
    return texts, (texts == "true").to_list()


def parser_for(
    column: Column, options: ReadOptions, presumed_decimal: str | None, order: str | None = None
) -> CellParser:
    """For any type but jsonb, whose reading depends on the schema."""
    if column.type.is_numeric:
        return NumberParser(
            column.field, whole=column.type is Type.INTEGER, stated=options.decimal, presumed=presumed_decimal
        )
    if column.type.is_temporal:
        return DateParser(column.field, options, with_time=column.type is Type.TIMESTAMP, order=order)
    return _OneSpelling(_booleans if column.type is Type.BOOLEAN else _texts)


def trimmed(cells: pl.Series, options: ReadOptions) -> pl.Series:
    """Null where a cell has no value."""
    stripped = cells.str.strip_chars()
    if not options.null_values and not (stripped == "").any():
        return stripped
    return stripped.set(stripped.is_in(["", *(each.strip() for each in options.null_values or ())]), None)


@dataclass(frozen=True)
class TypedColumn:
    texts: pl.Series  # as the landed file spells them; as typed, where unreadable
    faults: pl.DataFrame | None  # index, keyword, message
    values_at: Callable[[pl.Series], list[Any]]  # the JSON values of the rows at these indexes


class ColumnReader:
    def __init__(
        self,
        column: Column,
        rules: RecordValidator,
        options: ReadOptions,
        nesting: int,
        decimal: str | None,
        *,
        order: str | None = None,
        is_key: bool = False,
    ) -> None:
        self._column, self._rules, self._options, self._nesting = column, rules, options, nesting
        self.typing = (
            _OneSpelling(self._json) if column.type is Type.JSON else parser_for(column, options, decimal, order)
        )
        self._needs_every_digit = is_key or column.type is Type.INTEGER
        self._rounded_text: str | None = None

    def notes(self) -> list[str]:
        if self._rounded_text is None:
            return self.typing.notes()
        return [f"{self._column.field} has '{self._rounded_text}', which looks like a long number that {_ROUNDED}."]

    def read(self, cells: pl.Series, distinct: pl.Series, exact: pl.Series | None) -> TypedColumn:
        if exact is not None and self._column.type.is_numeric:
            cells = mark_exact(cells, exact)
            distinct = cells.unique()
        clean = trimmed(distinct, self._options)
        has_blanks = clean.has_nulls()
        if has_blanks:
            distinct, clean = distinct.filter(clean.is_not_null()), clean.drop_nulls()
        texts, values = self.typing.parse(clean)
        shortened = (
            rounded_cells(distinct) if self._needs_every_digit or self._column.type is Type.TEXT else distinct.clear()
        )
        if texts.has_nulls():  # the judge sees these as text, and says what they must be instead
            values = [cell if value is None else value for cell, value in zip(clean.to_list(), values, strict=True)]
            texts = texts.zip_with(texts.is_not_null(), clean)

        found = self._rules.validate_values(self._column, values)
        if self._column.type.is_temporal and (pattern := self._options.date_format):
            found = [
                replace(each, message=f"{each.message}, or the date_format {pattern}")
                if each.keyword == "format"
                else each
                for each in found
            ]
        if len(shortened) and self._needs_every_digit:
            is_rounded = distinct.is_in(shortened.implode())
            found += [Violation((at,), "rounded", _ROUNDED) for at in is_rounded.arg_true()]
            texts = clean.str.strip_suffix("e0").zip_with(is_rounded, texts)  # so that `errors.csv` hides nothing
        elif len(shortened):
            self._rounded_text = shortened[0].strip()
        faults = self._faults(cells, distinct, found)
        if not texts.equals(distinct):
            texts = cells.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
        else:
            texts = cells.set(~cells.is_in(distinct.implode()), None) if has_blanks else cells
        if has_blanks and (fault := self._fault_of_blank()):
            faults.append(alike(texts.is_null().arg_true(), fault.keyword, fault.message))

        def values_at(indexes: pl.Series) -> list[Any]:
            return list(map(dict(zip(distinct.to_list(), values, strict=True)).get, cells.gather(indexes).to_list()))

        return TypedColumn(texts.alias(self._column.name), pl.concat(faults) if faults else None, values_at)

    def _fault_of_blank(self) -> Violation | None:
        """To the schema an empty cell is an absent property, unless `shouldnotnull` speaks of it."""
        column = self._column
        if column.required and (column.should_not_null is not False or self._rules.validate_values(column, [None])):
            return Violation((), "required", f"must have required property '{column.field}'")
        return NOT_NULL if column.should_not_null else None

    def _faults(self, cells: pl.Series, distinct: pl.Series, found: list[Violation]) -> list[pl.DataFrame]:
        if not found:
            return []
        by_cell = pl.DataFrame(
            {
                "cell": distinct.gather([int(fault.path[0]) for fault in found]),
                "keyword": [fault.keyword for fault in found],
                "message": [fault.message_at(1) for fault in found],
            }
        )
        places = cells.is_in(by_cell["cell"].implode()).arg_true()
        faulty = pl.DataFrame({"index": places, "cell": cells.gather(places)})
        return [faulty.join(by_cell, on="cell", maintain_order="left_right").drop("cell")]

    def _json(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        """A cell is the JSON that it spells; failing that, or if the field refuses that kind, it is text."""
        texts = _texts(cells)[1]
        values = [_json_value(text, self._nesting) for text in texts]
        faults = self._rules.validate_values(self._column, values)
        refused = sorted({int(each.path[0]) for each in faults if len(each.path) == 1 and each.keyword in _OF_KIND})
        refused_as_text = {
            fault.path[0] for fault in self._rules.validate_values(self._column, [texts[at] for at in refused])
        }
        for at in (at for index, at in enumerate(refused) if index not in refused_as_text):
            values[at] = texts[at]
        return pl.Series(list(map(encode_json_text, values)), dtype=pl.String), values


def _json_value(text: str, nesting: int) -> object:
    try:
        value = decode_json(text)
    except Invalid:
        return text
    return text if value is None or is_nested_past(value, nesting) else value
