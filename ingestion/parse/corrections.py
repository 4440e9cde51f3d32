"""Reading a correction, which is an `errors.csv` sent back, in the way that its original file was read."""

import codecs
import re
from typing import BinaryIO, Literal, TypeAlias

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers.base import Cells, Table
from cubemill.ingestion.readers.headers import PARENT
from cubemill.spec.read_options import parse_read_options

Format: TypeAlias = Literal[".", ",", "?", "day first", "month first"]

UNKNOWN_DECIMAL: Format = "?"
_INHERITED = ("date_format", "timezone", "null_values")


class ResolvedOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    read: dict[str, str | list[str]] = {}
    spelt: dict[str, Format] = {}  # by field

    @classmethod
    def of(cls, table: Table) -> "ResolvedOptions":
        """Empty, unless the table is an `errors.csv`."""
        names = [name.strip() for name in table.names]
        if PARENT not in names:
            return cls()
        cells = (batch.columns[names.index(PARENT)] for batch in table.batches() if isinstance(batch, Cells))
        texts = {cell.strip().partition(" ")[2] for each in cells for cell in each.drop_nulls().unique()} - {""}
        try:
            found = [msgspec.json.decode(text, type=cls) for text in sorted(texts)]
        except msgspec.DecodeError:
            raise Invalid("_parent has been changed; leave it as it was") from None
        spelt: dict[str, Format] = {field: UNKNOWN_DECIMAL for each in found for field in each.spelt}
        for field, spelling in (pair for each in found for pair in each.spelt.items() if pair[1] != UNKNOWN_DECIMAL):
            if spelt[field] not in (UNKNOWN_DECIMAL, spelling):
                raise Invalid(
                    f"These rows come from tables that spell {field} differently, as _parent shows. "
                    "Correct the original file instead, and send it with replaces"
                )
            spelt[field] = spelling
        return cls({name: value for each in found for name, value in each.read.items()}, spelt)

    def apply_to(self, given: ReadOptions, usual: ReadOptions) -> ReadOptions:
        """What the parent was read with outranks the spec's `read`, which is `usual`, but not the form."""
        unstated = [name for name in _INHERITED if getattr(given, name) in (None, getattr(usual, name))]
        inherited = {name: self.read[name] for name in unstated if name in self.read}
        return parse_read_options(inherited).with_defaults(given) if inherited else given

    def for_field(self, field: str, options: ReadOptions) -> ReadOptions:
        return replace(options, decimal=options.decimal or ",") if self.spelt.get(field) == "," else options

    def presumed_decimal(self, field: str, table: Table) -> str | None:
        return None if self.spelt.get(field) == UNKNOWN_DECIMAL else table.decimal

    def date_order(self, field: str) -> str | None:
        return spelling if (spelling := self.spelt.get(field, "")).endswith("first") else None


def parent_suffix(options: ReadOptions, spelt: dict[str, str]) -> pl.Expr:
    """What follows the pid in `_parent`: nothing, for a file that was read in the plain way."""
    read = {name: value for name in _INHERITED if (value := getattr(options, name))}
    stated = {name: value for name, value in (("read", read), ("spelt", spelt)) if value}
    return pl.lit(f" {msgspec.json.encode(stated).decode()}" if stated else "").alias(PARENT)


def options_for(content: BinaryIO, usual: ReadOptions, given: ReadOptions) -> ReadOptions:
    """The options to read a file with. The spec's `usual` layout does not apply to an `errors.csv`."""
    content.seek(0)
    start = content.read(16).removeprefix(codecs.BOM_UTF8)
    if re.match(rf'"?{PARENT}\b'.encode(), start):
        usual = ReadOptions(date_format=usual.date_format, timezone=usual.timezone, null_values=usual.null_values)
    return given.with_defaults(usual)
