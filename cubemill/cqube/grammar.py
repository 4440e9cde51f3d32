"""Parsing cQube's grammar files, which describe a data file with one cell for each column on each line."""

import csv
import io
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, TypeAlias

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers.encoding import read_text_chunks
from cubemill.spec.names import column_names, format_list, format_name

MAX_GRAMMAR_BYTES = 1 << 20

FieldType: TypeAlias = Literal["string", "integer", "number", "date"]

_TYPES: dict[str, FieldType] = {
    "string": "string",
    "integer": "integer",
    "number": "number",
    "float": "number",
    "date": "date",
}
_MARKS = ("pk", "index", "")
_ROLES = ("timedimension", "dimension", "metric")


@dataclass(frozen=True)
class Field:
    name: str
    type: FieldType


@dataclass(frozen=True)
class Reference:
    """A column of an event whose values are those of a dimension's column."""

    name: str
    dimension: str
    dimension_column: str
    type: FieldType = "string"  # that of the dimension's column, which the event's grammar does not tell


@dataclass(frozen=True)
class DimensionGrammar:
    fields: tuple[Field, ...]
    key: str | None  # the column by which a row replaces an earlier one
    notes: tuple[str, ...]  # what is faulty in the file, and how it was taken


@dataclass(frozen=True)
class EventGrammar:
    time: str | None  # the first column, if it is the `timeDimension`
    references: tuple[Reference, ...]
    metric: str
    unused: tuple[Field, ...]  # the columns that no dataset reads
    notes: tuple[str, ...]


def parse_dimension_grammar(content: bytes) -> DimensionGrammar:
    """The lines hold `PK`, `Index` or nothing; the types; and the names."""
    lines = _lines(content)
    if len(lines) == 2 and set(_lowered(lines[0])) <= {*_TYPES, ""}:  # no column is marked
        lines.insert(0, [])
    if len(lines) != 3:
        raise Invalid(f"A dimension's grammar has 3 lines (PK or Index, types, names), but this has {len(lines)}")
    marks, types, names = _lowered(lines[0]), lines[1], lines[2]
    _check_words(marks, _MARKS, "Line 1 takes PK, Index or nothing")
    _check_names(names, line=3)

    notes = []
    if len(types) != len(names):
        notes.append(f"It has {len(types)} types for {len(names)} names. They are paired from the left.")
    fields = tuple(
        Field(name, _type_of(given)) for name, given in zip_longest(names, types[: len(names)], fillvalue="")
    )
    untyped = [name for name, given in zip_longest(names, _lowered(types)[: len(names)]) if given not in _TYPES]
    if untyped:
        notes.append(f"No known type is given for {format_list(untyped)}, so text is assumed.")

    marked = list(zip(marks, fields, strict=False))
    keys = [field.name for mark, field in marked if mark == "pk"]
    keys += [field.name for mark, field in marked if mark == "index" and field.type == "string"]
    return DimensionGrammar(fields, next(iter(keys), None), tuple(notes))


def parse_event_grammar(content: bytes) -> EventGrammar:
    """The lines hold the dimensions; their columns; the types; the names; and the roles."""
    lines = _lines(content)
    if len(lines) != 5:
        raise Invalid(
            f"An event's grammar has 5 lines (dimensions, columns, types, names, roles), but this has {len(lines)}"
        )
    roles = _lowered(lines[4])
    _check_words(roles, _ROLES, "Line 5 takes timeDimension, dimension or metric")
    if "metric" not in roles:
        raise Invalid("Line 5 marks no column as the metric")
    dimensions, dimension_columns, types, names = (_fitted(line, len(roles)) for line in lines[:4])
    _check_names(names, line=4)

    metric_index = roles.index("metric")
    time = None
    references = []
    unused = []
    for index, (name, role) in enumerate(zip(names, roles, strict=True)):
        if role == "timedimension" and index == 0:
            time = name
        elif role == "dimension" and dimensions[index]:
            references.append(Reference(name, dimensions[index], dimension_columns[index] or name))
        elif index != metric_index:
            unused.append(Field(name, _type_of(types[index])))

    notes = []
    if _type_of(types[metric_index]) not in ("integer", "number"):
        notes.append(f"The metric {names[metric_index]} is not typed as a number, but is read as one.")
    if len(lines[3]) > len(roles):
        notes.append(f"Line 5 gives no role to {format_list(lines[3][len(roles) :])}, which is not stored.")
    if unused:
        notes.append(
            f"No dataset reads {format_list(field.name for field in unused)}: cQube uses only the first metric, "
            "a time in the first column, and columns that name a dimension."
        )
    return EventGrammar(time, tuple(references), names[metric_index], tuple(unused), tuple(notes))


def _lines(content: bytes) -> list[list[str]]:
    """The trimmed cells of each line that has any, without the empty ones at its end."""
    if len(content) > MAX_GRAMMAR_BYTES:
        raise Invalid(f"A grammar has a few short lines, but this has over {MAX_GRAMMAR_BYTES:,} bytes")
    try:
        text = "".join(read_text_chunks(io.BytesIO(content), ReadOptions()))
    except Invalid:
        raise Invalid("The grammar is not UTF-8 text; save it as CSV UTF-8") from None
    delimiter = max(",;\t|", key=text.count)
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise Invalid(f"The grammar is not CSV: {error}") from None
    lines = []
    for row in rows:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append(cells)
    return lines


def _lowered(cells: list[str]) -> list[str]:
    return [cell.lower() for cell in cells]


def _fitted(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]


def _type_of(given: str) -> FieldType:
    return _TYPES.get(given.lower(), "string")


def _check_words(cells: list[str], allowed: tuple[str, ...], rule: str) -> None:
    for number, cell in enumerate(cells, start=1):
        if cell not in allowed:
            raise Invalid(f"{rule}, but its cell {number} has '{format_name(cell)}'")


def _check_names(names: list[str], *, line: int) -> None:
    if "" in names:
        raise Invalid(f"Line {line} gives no name to column {names.index('') + 1}")
    column_names(names)
