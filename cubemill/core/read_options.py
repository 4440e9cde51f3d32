"""Read options: what an upload, or a spec's `read`, says about how a file is written.

`spec/read_options.py` parses and validates them.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct


class ReadOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An option that is None was not given."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None  # empty, or "none": nothing is quoted
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    null_values: tuple[str, ...] | None = None
    header_row: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    data_row: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    columns: dict[str, str | None] | None = None
    sheet: str | None = None
    member: str | None = None
    record_path: str | None = None
    max_invalid: Annotated[float, Meta(ge=0)] | None = None

    def with_defaults(self, defaults: "ReadOptions") -> "ReadOptions":
        """These options, with each one that was not given taken from `defaults`."""
        return msgspec.structs.replace(defaults, **{name: getattr(self, name) for name in self.given()})

    def given(self) -> list[str]:
        """The names of the options that were given."""
        return [name for name in self.__struct_fields__ if getattr(self, name) is not None]
