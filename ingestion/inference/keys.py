"""Proposing a key: the fields that say what a row is about, if no two of the file's rows agree in them.

One file cannot show what tells its rows from those of the next, so the fields are chosen by their types and names.
A key that is too short would let a later file replace these rows; where that is in doubt, none is proposed.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto

import polars as pl
from msgspec.structs import replace

from cubemill.ingestion.duplicates.comparable import as_instant
from cubemill.ingestion.validate.result import BatchResult
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Kind
from cubemill.spec.names import sql_name

_MAX_KEY_FIELDS = 8
_MAX_VALUE_LENGTH = 75  # characters, which each of that many fields may have in a key
_FIGURE = r"\A-?(?:0|[1-9][0-9,]*)(?:\.[0-9]+)?\z"

_CODES = {"id", "code", "udise"}
_SCHOOLS = {"school", "udise", "विद्यालय"}
_PERIODS = {"date", "day", "week", "month", "quarter", "term", "year", "session", "दिनांक", "तारीख", "माह", "वर्ष"}
_CATEGORIES = {"grade", "class", "standard", "std", "section", "stream", "subject", "shift", "period", "roll", "कक्षा"}
_ROW_NUMBERS = {"", "s", "sl", "sr", "serial", "row"}  # as in "S. No."
_OBSERVATIONS = {"remark", "remarks", "comment", "comments", "note", "notes", "status", "result", "present"}
_QUALIFIERS = {"no", "number", "academic", *_CODES} - _SCHOOLS


class _Role(Enum):
    IDENTIFIER = auto()  # whose row it is: a school's, a pupil's, a device's
    PERIOD = auto()
    CATEGORY = auto()  # tells rows apart only within one sender's file, as a grade does
    FIGURE = auto()
    OTHER = auto()  # a row number, or the name of something that the file also has a code for


class KeyFinder:
    """An output of validation that tries keys on the accepted rows. It keeps one hash a row for each."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self.start(())

    def start(self, columns: Sequence[Column]) -> None:
        self._roles = {column: _role_of(column, columns) for column in columns}
        self._hashes: dict[tuple[Column, ...], list[pl.Series]] = {key: [] for key in self._candidates()}
        self._row_count = 0
        # A column called just `id` that holds 1, 2, 3 will hold the same in the next file.
        self._row_counters = {column for column in columns if column.name == "id"}
        texts = [column for column in columns if _is_text_that_may_be_figure(column, columns)]
        self._figure_counts = dict.fromkeys(texts, 0)
        self._first_non_figures: dict[Column, str] = {}

    def write(self, result: BatchResult) -> None:
        rows = result.accepted
        for key in list(self._hashes):
            if _can_be_key(rows, key):
                self._hashes[key].append(rows.select(map(_comparable, key)).hash_rows())
            else:
                del self._hashes[key]
        numbers = pl.int_range(1, rows.height + 1, eager=True) + self._row_count
        self._row_counters = {
            column
            for column in self._row_counters
            if (rows[column.name].cast(pl.String) == numbers.cast(pl.String)).all()
        }
        self._row_count += rows.height
        self._count_figures(rows)

    def mistyped_figures(self) -> dict[str, str]:
        """The text fields that hold a number in most rows, each with its first value that is none."""
        return {
            column.field: value
            for column, value in self._first_non_figures.items()
            if self._figure_counts[column] >= self._row_count / 2
        }

    def key(self) -> list[str]:
        """The fields of the shortest key that no row repeats. Empty if there is none."""
        if self._row_count < 2:
            return []
        for key, hashes in self._hashes.items():
            counts_rows = self._kind is not Kind.DIMENSION and self._row_counters.intersection(key)
            if not counts_rows and pl.concat(hashes).n_unique() == self._row_count:
                fields = [column.field for column in key]
                # With a figure in the key, a row that is sent again with that figure corrected would count twice.
                return [] if self.mistyped_figures().keys() & fields else fields
        return []

    def _count_figures(self, rows: pl.DataFrame) -> None:
        for column in self._figure_counts:
            values = rows[column.name].drop_nulls()
            others = values.filter(~values.str.contains(_FIGURE))
            self._figure_counts[column] += len(values) - len(others)
            if len(others):
                self._first_non_figures.setdefault(column, others[0])

    def _candidates(self) -> list[tuple[Column, ...]]:
        identifiers = self._having(_Role.IDENTIFIER)
        if not identifiers:
            return []
        if self._kind is not Kind.DIMENSION and self._having(_Role.PERIOD):
            keys = [self._having(_Role.IDENTIFIER, _Role.PERIOD, _Role.CATEGORY)]
        elif self._kind is not Kind.DIMENSION and self._having(_Role.FIGURE):
            keys = []  # figures with no date: the next day's would replace them
        else:
            keys = [self._register_key(identifiers[: count + 1]) for count in range(len(identifiers))]
        return [key for key in keys if len(key) <= _MAX_KEY_FIELDS]

    def _register_key(self, identifiers: Sequence[Column]) -> tuple[Column, ...]:
        """A register's other fields describe what its codes stand for, but for one that names a school or a period."""
        topics = _SCHOOLS | _PERIODS
        if self._kind is not Kind.DIMENSION:
            topics |= _CATEGORIES  # the next file may give the same pupils another subject
        return tuple(column for column in self._roles if column in identifiers or _topic(column) in topics)

    def _having(self, *roles: _Role) -> tuple[Column, ...]:
        return tuple(column for column, role in self._roles.items() if role in roles)


def _role_of(column: Column, columns: Sequence[Column]) -> _Role:
    words = _words(column)
    topic = _topic(column)
    if column.type.is_temporal or topic in _PERIODS:
        return _Role.PERIOD
    if column.type in (Type.NUMBER, Type.BOOLEAN, Type.JSON):
        return _Role.FIGURE
    if topic in _CATEGORIES:
        return _Role.CATEGORY
    if words[-1] in _CODES or topic in _SCHOOLS:
        return _Role.IDENTIFIER
    if words[-1] in _OBSERVATIONS:
        return _Role.FIGURE
    if words[-1] == "no":
        return _Role.OTHER if topic in _ROW_NUMBERS else _Role.CATEGORY
    if column.type is Type.INTEGER:
        return _Role.FIGURE
    coded = {_topic(other) for other in columns if _words(other)[-1] in _CODES}
    if words[-1] == "name" and " ".join(words[:-1]) in coded:
        return _Role.OTHER
    return _Role.CATEGORY


def _is_text_that_may_be_figure(column: Column, columns: Sequence[Column]) -> bool:
    """Whether it would be taken for a figure if all its values were numbers."""
    return column.type is Type.TEXT and _role_of(replace(column, type=Type.INTEGER), columns) is _Role.FIGURE


def _words(column: Column) -> list[str]:
    """`schoolId` and `School ID` both give "school" and "id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.field)
    return sql_name(spaced).strip("_").split("_")


def _topic(column: Column) -> str:
    """What the field is about: "roll" for `Roll No`, and "school" for `school_id`."""
    return " ".join(word for word in _words(column) if word not in _QUALIFIERS)


def _can_be_key(rows: pl.DataFrame, key: Sequence[Column]) -> bool:
    lengths = (rows[column.name].cast(pl.String).str.len_chars() for column in key)
    return all((length <= _MAX_VALUE_LENGTH).fill_null(False).all() for length in lengths)


def _comparable(column: Column) -> pl.Expr:
    if column.type is Type.TIMESTAMP:
        return as_instant(pl.col(column.name))
    if column.type is Type.NUMBER:
        return pl.col(column.name).cast(pl.Float64)
    return pl.col(column.name)
