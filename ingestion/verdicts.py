"""A batch of rows with its verdicts, and how JSON records come by theirs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from ingestion.headers import ROW, SURPLUS
from spec import widths
from spec.columns import Column, Type
from spec.faults import Fault
from spec.model import Spec
from spec.rules import Rules
from store import jsontext

FAULT_COLUMNS = pl.Schema(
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


def by_record(faults: Iterable[Fault]) -> dict[int, list[Fault]]:
    """Faults grouped by the index that their paths begin with, in order."""
    grouped = defaultdict(list)
    for fault in faults:
        grouped[int(fault.path[0])].append(fault)
    return dict(sorted(grouped.items()))


def faults_by_record(spec: Spec, rules: Rules, records: list[Any]) -> dict[int, list[Fault]]:
    faults = by_record(rules.faults_in_records(records))
    if not widths.is_wide(spec):
        return faults
    valid = [index for index in range(len(records)) if index not in faults]
    too_wide = [valid[at] for at in widths.too_wide(spec, _rows(spec.columns, [records[index] for index in valid]))]
    return dict(sorted((faults | {at: [Fault((at,), "storable", widths.TOO_WIDE)] for at in too_wide}).items()))


def field_of(fault: Fault) -> str | None:
    """The field that a record's fault is about, if it is about one."""
    return str(fault.path[1]) if len(fault.path) > 1 else fault.subject


def alike(indexes: pl.Series, keyword: str, message: str) -> pl.DataFrame:
    """The same fault at each of these places in a batch."""
    return indexes.cast(pl.UInt32).to_frame("index").with_columns(keyword=pl.lit(keyword), message=pl.lit(message))


def placed(faults: pl.DataFrame, field: str | None, cells: pl.Series | None) -> pl.DataFrame:
    """Faults that have an `index` into a batch, with their field and the cell at fault."""
    value = pl.lit(None, pl.String) if cells is None else cells.gather(faults["index"]).str.head(LONGEST_VALUE_SHOWN)
    return faults.with_columns(column=pl.lit(field, pl.String), value=value)


def verdicts_on_records(
    columns: Sequence[Column], records: list[Any], rows: Sequence[int], faults: Mapping[int, list[Fault]]
) -> Verdicts:
    good = [record for index, record in enumerate(records) if index not in faults] if faults else records
    accepted = _rows(columns, good)
    if not faults:
        return Verdicts(accepted)

    rejected, reasons = [], []
    for index, found in faults.items():
        record = records[index]
        fields = record if isinstance(record, dict) else {}
        whole = None if isinstance(record, dict) else jsontext.encode_text(record)
        rejected.append([*(_to_mend(column, fields.get(column.field)) for column in columns), rows[index], whole])
        for fault in found:
            field = field_of(fault)
            value = _as_cell(fields.get(field)) if field else whole
            reasons.append([rows[index], field, value and value[:LONGEST_VALUE_SHOWN], fault.keyword, fault.within(2)])
    schema = {**{column.name: pl.String for column in columns}, ROW: pl.Int64, SURPLUS: pl.String}
    return Verdicts(
        accepted,
        pl.DataFrame(rejected, schema, orient="row"),
        pl.DataFrame(reasons, FAULT_COLUMNS, orient="row"),
    )


def _rows(columns: Sequence[Column], records: list[Any]) -> pl.DataFrame:
    return pl.DataFrame([_landed(column, [record.get(column.field) for record in records]) for column in columns])


def _landed(column: Column, values: list[Any]) -> pl.Series:
    match column.type:
        case Type.INTEGER:
            try:
                return pl.Series(column.name, values, pl.Int64)
            except TypeError:  # `12.0` is an integer too
                return pl.Series(column.name, [None if value is None else int(value) for value in values], pl.Int64)
        case Type.BOOLEAN:
            return pl.Series(column.name, values, pl.Boolean)
        case Type.NUMBER:
            values = [None if value is None else str(value) for value in values]
        case Type.JSON:
            values = [None if value is None else jsontext.encode_text(value) for value in values]
    return pl.Series(column.name, values, pl.String)


def _to_mend(column: Column, value: object) -> str | None:
    """In a jsonb column text keeps its quotes, or "5" would come back as a number."""
    return jsontext.encode_text(value) if column.type is Type.JSON and value is not None else _as_cell(value)


def _as_cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else jsontext.encode_text(value)
