"""How a file was read, kept after the pid in `_parent`, so that its mended rows are read in the same way."""

from typing import Literal, TypeAlias

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells, Table
from cubemill.ingestion.readers.headers import PARENT
from cubemill.spec.read_options import ReadOptions, parse_read_options

Spelt: TypeAlias = Literal[".", ",", "?", "day first", "month first"]

UNPROVED: Spelt = "?"
_INHERITED = ("date_format", "timezone", "null_values")


class Heritage(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    read: dict[str, str | list[str]] = {}
    spelt: dict[str, Spelt] = {}  # by field

    @classmethod
    def of(cls, table: Table) -> "Heritage":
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
        spelt: dict[str, Spelt] = {field: UNPROVED for each in found for field in each.spelt}
        for field, spelling in (pair for each in found for pair in each.spelt.items() if pair[1] != UNPROVED):
            if spelt[field] not in (UNPROVED, spelling):
                raise Invalid(
                    f"These rows come from tables that spell {field} differently, as _parent shows. "
                    "Mend the original file instead, and send it with replaces"
                )
            spelt[field] = spelling
        return cls({name: value for each in found for name, value in each.read.items()}, spelt)

    def options(self, given: ReadOptions, usual: ReadOptions) -> ReadOptions:
        """What the parent was read with outranks the spec's `read`, which is `usual`, but not the form."""
        unstated = [name for name in _INHERITED if getattr(given, name) in (None, getattr(usual, name))]
        inherited = {name: self.read[name] for name in unstated if name in self.read}
        return parse_read_options(inherited).with_defaults(given) if inherited else given

    def options_of(self, field: str, options: ReadOptions) -> ReadOptions:
        return replace(options, decimal=options.decimal or ",") if self.spelt.get(field) == "," else options

    def order_of(self, field: str) -> str | None:
        return spelling if (spelling := self.spelt.get(field, "")).endswith("first") else None


def bequest(options: ReadOptions, spelt: dict[str, str]) -> pl.Expr:
    """What follows the pid in `_parent`: nothing, for a file that was read in the plain way."""
    read = {name: value for name in _INHERITED if (value := getattr(options, name))}
    stated = {name: value for name, value in (("read", read), ("spelt", spelt)) if value}
    return pl.lit(f" {msgspec.json.encode(stated).decode()}" if stated else "").alias(PARENT)
