"""A batch of parsed rows: the one form in which cells and JSON records reach validation.

An *index* is a row's place in its batch, from 0. A row's *number* is the one that its sender sees.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from cubemill.spec.columns import Column
from cubemill.spec.violations import Violation

LONGEST_VALUE_SHOWN = 200  # characters, in an error


@dataclass(frozen=True)
class RowViolations:
    """Some violations, and the rows of a batch that have each. A violation's path starts at the record."""

    violations: Sequence[Violation]
    # `index` in the batch, and `violation`, a position in `violations`. It may have a `column` and a `value` to show
    # in place of the violation's field and the cell that was sent.
    rows: pl.DataFrame

    @classmethod
    def at(cls, indexes: pl.Series | Sequence[int], violation: Violation) -> "RowViolations":
        """The same violation in each of these rows."""
        rows = pl.Series("index", indexes, pl.UInt32).to_frame()
        return cls([violation], rows.with_columns(violation=pl.lit(0, pl.UInt32)))

    @classmethod
    def showing(
        cls, indexes: pl.Series, cells: Sequence[tuple[str, pl.Series]], keyword: str, message: str
    ) -> "RowViolations":
        """Like `at`, for a violation of any number of fields. `cells` pairs each field with the rows' text in it."""
        fields = tuple(field for field, _ in cells)
        path = fields if len(fields) == 1 else ()
        found = cls.at(indexes, Violation(path, keyword, message))
        if not cells:
            return found
        shown = pl.concat_str([pl.lit(texts.fill_null("")) for _, texts in cells], separator=", ")
        return cls(found.violations, found.rows.with_columns(column=pl.lit(", ".join(fields)), value=shown))


class DistinctValues(Protocol):
    """JSON values to validate, each of which stands for all the rows that have it."""

    @property
    def values(self) -> list[Any]: ...

    def rows_with(self, positions: Sequence[int]) -> pl.DataFrame:
        """The rows that have the values at these positions, as `index` and `position`."""


class ParsedColumn(Protocol):
    @property
    def distinct(self) -> DistinctValues: ...

    @property
    def violations(self) -> Sequence[RowViolations]:
        """The cells that are wrong whatever the schema says, such as a workbook's `#DIV/0!`."""

    def empty_rows(self) -> pl.Series | None:
        """The indexes of the rows that have no value in this column, if there are any."""


class ParsedBatch(Protocol):
    @property
    def row_numbers(self) -> pl.Series | Sequence[int]: ...

    @property
    def columns(self) -> Mapping[Column, ParsedColumn]: ...

    @property
    def undeclared(self) -> Collection[str]:
        """The names in the input that are no field of the spec."""

    @property
    def violations(self) -> Sequence[RowViolations]:
        """The rows that are not records at all, such as a total or a line of broken JSON."""

    @property
    def has_nulls(self) -> bool:
        """Whether the input can tell a null from an absent value. JSON can, and an empty cell cannot."""

    @property
    def date_format(self) -> str | None:
        """The format in which dates may be written, besides ISO."""

    def records(self, indexes: pl.Series, compared: Collection[str]) -> DistinctValues:
        """These rows as JSON records. One may stand for others that differ only in fields not `compared`."""

    def typed_rows(self, keep: pl.Series | None, unused: Collection[Column] = ()) -> pl.DataFrame:
        """The rows that the mask keeps, by column name, as the accepted file holds them. They must be valid.

        The `unused` columns need not be, and are left empty.
        """

    def rejected_rows(self, indexes: pl.Series, invalid_fields: Collection[str]) -> pl.DataFrame:
        """These rows as text for their sender to correct, by column name, with `_surplus`."""

    def column_labels(self, indexes: pl.Series, fields: pl.Series) -> pl.Series:
        """What an error in each of these rows and fields calls its column: the field, or an unpivoted cell's header."""

    def values_as_sent(self, indexes: pl.Series, fields: pl.Series) -> pl.Series:
        """What each of these rows had in the field beside it. For a null field, what it had outside any field."""
