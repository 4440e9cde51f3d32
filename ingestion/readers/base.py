"""What every reader is given, and the tables and batches that it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, TypeAlias

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.headers import HeaderMatcher
from cubemill.ingestion.readers.joined_headers import JoinedName


@dataclass(frozen=True)
class Cells:
    """Rows of cells, as text."""

    columns: Sequence[pl.Series]  # one for each of the table's names
    rows: pl.Series  # each row's number, as a spreadsheet shows it
    surplus: pl.Series | None = None  # what a row has beyond its last column
    # By column position, a mask of the cells that the file stored as numbers. In these, `1.234` never means 1234.
    exact: Mapping[int, pl.Series] = field(default_factory=dict)
    # By column position, a mask of the cells that hold an error in place of a value, such as a workbook's `#DIV/0!`.
    errors: Mapping[int, pl.Series] = field(default_factory=dict)
    totals: pl.Series | None = None  # a mask of the rows that a workbook's SUM formulas show to be totals
    origin: "Unpivoted | None" = None  # set if these rows were made by unpivoting
    # By column position, a mask of the cells that the file left empty and a reshaping option filled.
    added: Mapping[int, pl.Series] = field(default_factory=dict)

    def as_sent(self) -> "Cells":
        """These rows without the added cells, which would make a total or a footnote look like a record."""
        columns = list(self.columns)
        for position, mask in self.added.items():
            columns[position] = columns[position].set(mask, None)
        return replace(self, columns=columns, added={})

    def filter(self, keep: pl.Series) -> "Cells":
        """The rows for which `keep` is true."""
        return self._with_rows(lambda series: series.filter(keep))

    def gather(self, indexes: pl.Series) -> "Cells":
        return self._with_rows(lambda series: series.gather(indexes))

    def select(self, positions: Sequence[int | None]) -> "Cells":
        """The columns at these positions, in this order. None stands for a new, empty column."""
        empty = pl.repeat(None, len(self.rows), dtype=pl.String, eager=True)

        def moved(masks: Mapping[int, pl.Series]) -> dict[int, pl.Series]:
            return {new: masks[old] for new, old in enumerate(positions) if old is not None and old in masks}

        columns = [empty if position is None else self.columns[position] for position in positions]
        return replace(
            self, columns=columns, exact=moved(self.exact), errors=moved(self.errors), added=moved(self.added)
        )

    def _with_rows(self, take: Callable[[pl.Series], pl.Series]) -> "Cells":
        origin = self.origin
        if origin:
            origin = replace(origin, indexes=take(origin.indexes), positions=take(origin.positions))
        return Cells(
            [take(column) for column in self.columns],
            take(self.rows),
            None if self.surplus is None else take(self.surplus),
            {position: take(mask) for position, mask in self.exact.items()},
            {position: take(mask) for position, mask in self.errors.items()},
            totals=None if self.totals is None else take(self.totals),
            origin=origin,
            added={position: take(mask) for position, mask in self.added.items()},
        )


@dataclass(frozen=True)
class Unpivoted:
    """Where in its sheet each row of an unpivoted batch came from."""

    cells: Cells  # the sheet's own rows
    names: Sequence[str]  # the sheet's own header
    unpivoted_positions: Sequence[int]
    indexes: pl.Series  # for each row made, its row in `cells`
    positions: pl.Series  # and its column there


@dataclass(frozen=True)
class Records:
    """JSON records. Their values have types already, so only text in a field of another type is parsed."""

    values: Sequence[Any]  # a list, or `RecordColumns`
    rows: Sequence[int]
    # By index, why a line could not be decoded. The value at that index is the line's text.
    errors: Mapping[int, str] = field(default_factory=dict)


Batch: TypeAlias = Cells | Records


@dataclass(frozen=True)
class Table:
    """One table of a file. `batches` starts from the top each time that it is called."""

    names: Sequence[str]  # its header; for records, the keys that they use
    batches: Callable[[], Iterator[Batch]]
    sheet: str | None = None
    member: str | None = None
    notes: Sequence[str] = ()
    decimal: str | None = None  # the decimal mark that the format itself suggests
    has_records: bool = False  # whether its batches are `Records`
    is_stream: bool = False  # whether it is JSON Lines, as logs, queues and APIs give
    top_rows: Sequence[Sequence[str]] = ()  # down to the header, for the option `cells`
    added_positions: Sequence[int] = ()  # the columns that the options `values` and `cells` added

    @property
    def label(self) -> str:
        """Its archive member and sheet, for messages. Empty if it has neither."""
        return "/".join(filter(None, [self.member, self.sheet]))


class KeysNeeded(Exception):
    """A record has a key that the first ones lacked, so the file must be opened again without presuming its keys."""


@dataclass(frozen=True)
class ReadContext:
    """What a reader needs besides the file."""

    options: ReadOptions
    settings: Settings
    matcher: HeaderMatcher
    closing: ExitStack  # holds what must stay open until the last batch has been read
    # Whether a table of records may be named after its first keys alone. Its batches may then raise `KeysNeeded`.
    may_presume_keys: bool = False

    def check_width(self, width: int) -> None:
        if width > self.settings.max_columns:
            raise Invalid(self.settings.limit_message("max_columns", f"A table of {width:,} columns"))


Reader: TypeAlias = Callable[[BinaryIO, ReadContext], list[Table]]


def row_numbers(first: int, count: int) -> pl.Series:
    return pl.Series("_row", range(first, first + count), pl.Int64)


def numbered_names(width: int) -> list[str]:
    """Column names for a table that has neither a header nor a spec."""
    return [f"column_{number}" for number in range(1, width + 1)]


def title_notes(header_row: int, names: Sequence[str]) -> list[str]:
    """A note for the sender if the header has several rows, or if there are rows above it, such as a title."""
    if isinstance(names[0], JoinedName):
        return [f"The header has {names[0].row_count} rows, and ends in row {header_row}."]
    if header_row > 1:
        return [f"The header is in row {header_row}; the rows above it were skipped."]
    return []
