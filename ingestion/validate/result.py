"""A batch of rows with its verdicts."""

from dataclasses import dataclass

import polars as pl

from cubemill.spec.violations import Violation

VIOLATION_COLUMNS = pl.Schema(
    {
        "row": pl.Int64(),
        "column": pl.String(),
        "value": pl.String(),
        "keyword": pl.String(),
        "message": pl.String(),
    }
)
LONGEST_VALUE_SHOWN = 200


@dataclass(frozen=True)
class Verdicts:
    accepted: pl.DataFrame  # by column name, as the landed file spells them
    rejected: pl.DataFrame | None = None  # the same columns, with `_row` and `_surplus`
    faults: pl.DataFrame | None = None  # `FAULT_COLUMNS`, in order of row


def field_of(fault: Violation) -> str | None:
    """The field that a record's fault is about, if it is about one."""
    return str(fault.path[1]) if len(fault.path) > 1 else fault.subject


def alike(indexes: pl.Series, keyword: str, message: str) -> pl.DataFrame:
    """The same fault at each of these places in a batch."""
    return indexes.cast(pl.UInt32).to_frame("index").with_columns(keyword=pl.lit(keyword), message=pl.lit(message))


def placed(faults: pl.DataFrame, field: str | None, cells: pl.Series | None) -> pl.DataFrame:
    """Faults that have an `index` into a batch, with their field and the cell at fault."""
    value = pl.lit(None, pl.String) if cells is None else cells.gather(faults["index"]).str.head(LONGEST_VALUE_SHOWN)
    return faults.with_columns(column=pl.lit(field, pl.String), value=value)
