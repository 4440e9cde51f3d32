"""Read options: what an upload, or a spec's `read`, says about how a file is written.

`spec/read_options.py` parses and validates them.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

_RowNumbers: TypeAlias = Annotated[tuple[Annotated[int, Meta(ge=1, le=10_000)], ...], Meta(min_length=1, max_length=10)]
_Value: TypeAlias = str | bool | int | float | None

_INHERITED = ("date_format", "timezone", "null_values", "map", "percent", "currency")
UNKNOWN_FORMAT = "?"


class Unpivot(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields that take the header and the cell of each column that is turned into rows."""

    names_to: str
    values_to: str


class ReadOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An option that is None was not given."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None  # empty, or "none": nothing is quoted
    date_format: str | None = None
    mixed_dates: Literal["reject", "by_column", "keep", "swap"] | None = None
    decimal: Literal[".", ",", "by_column"] | None = None
    percent: Literal["points", "fraction"] | None = None
    currency: Annotated[str, Meta(min_length=1, max_length=8)] | None = None
    json_types: Literal["strict"] | None = None  # text in a JSON file is not parsed as a cell is
    as_typed: bool | None = None  # no spreadsheet has rewritten these corrected rows
    timezone: str | None = None
    null_values: tuple[str, ...] | None = None
    header_row: Annotated[int, Meta(ge=0, le=10_000)] | _RowNumbers | None = None
    data_row: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    columns: dict[str, str | None] | None = None
    sheet: str | None = None
    merged_figures: Literal["once", "repeat"] | None = None
    member: str | None = None
    record_path: str | None = None
    max_invalid: Annotated[float, Meta(ge=0)] | None = None
    fill_down: tuple[str, ...] | None = None
    unpivot: Unpivot | None = None
    values: dict[str, _Value] | None = None
    cells: dict[str, Annotated[str, Meta(pattern="^[A-Za-z]{1,3}[1-9][0-9]{0,3}$")]] | None = None
    map: dict[str, dict[str, _Value]] | None = None
    xslt: str | None = None

    @property
    def header_rows(self) -> tuple[int, ...]:
        """The numbers of the header's rows, if they are given and there is a header."""
        if isinstance(self.header_row, tuple):
            return self.header_row
        return (self.header_row,) if self.header_row else ()

    def supplied_fields(self) -> list[str]:
        """The fields that reshaping fills, and that therefore need no column in the file."""
        fields = [*(self.values or ()), *(self.cells or ())]
        if self.unpivot:
            fields += [self.unpivot.names_to, self.unpivot.values_to]
        return fields

    def reshaped_fields(self) -> list[str]:
        """All the fields that the reshaping options name."""
        return [*self.supplied_fields(), *(self.fill_down or ()), *(self.map or ())]

    def with_defaults(self, defaults: "ReadOptions") -> "ReadOptions":
        """These options, with each one that was not given taken from `defaults`."""
        return msgspec.structs.replace(defaults, **{name: getattr(self, name) for name in self.given()})

    def inherited(self) -> "ReadOptions":
        """Those that also apply to the file's corrections: they say what a cell means, not where the cells are."""
        return ReadOptions(**{name: getattr(self, name) for name in _INHERITED})

    def given(self) -> list[str]:
        """The names of the options that were given."""
        return [name for name in self.__struct_fields__ if getattr(self, name) is not None]


class ResolvedOptions(Struct, frozen=True, omit_defaults=True):
    """How a file was read in the end, which is how the cells typed into its rejected rows are read."""

    read: ReadOptions = ReadOptions()
    formats: dict[str, str] = {}  # by field, its decimal mark or its order of day and month

    @classmethod
    def agreed(cls, read: ReadOptions, formats_by_table: Iterable[Mapping[str, str]]) -> "ResolvedOptions":
        """A field's format is unknown if the file's tables differ in it."""
        agreed: dict[str, str] = {}
        for formats in formats_by_table:
            for field, found in formats.items():
                agreed[field] = found if agreed.get(field, found) == found else UNKNOWN_FORMAT
        return cls(read.inherited(), agreed)
