"""How JSON records come by their verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from types import NoneType
from typing import Any

import polars as pl
from msgspec.structs import replace

from cubemill.core.serialization import as_cell, encode_json_text
from cubemill.ingestion.readers.headers import ROW, SURPLUS
from cubemill.ingestion.validate.result import LONGEST_VALUE_SHOWN, VIOLATION_COLUMNS, Verdicts, field_of
from cubemill.spec import row_size
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.spec.validator import RecordValidator
from cubemill.spec.violations import Violation

FEWEST_SCREENED = 50  # fewer records are judged sooner whole
_EQUAL_ONLY_IF_ALIKE = {str, int, NoneType}  # unlike `1`, `1.0` and `true`


@dataclass(frozen=True)
class Judged:
    records: list[Any]
    values: list[list[Any]]  # for each of the spec's columns, its value in each record
    faults: dict[int, list[Violation]]  # by the record's index, in order
    undeclared: set[str]


def judge_records(spec: Spec, rules: RecordValidator, records: list[Any], broken: Mapping[int, str] = {}) -> Judged:
    """`broken` says, by index, why a value is only the text of a record."""
    are_objects = set(map(type, records)) == {dict} and all(records)
    objects = records if are_objects else [each if isinstance(each, dict) else {} for each in records]
    fields = [column.field for column in spec.columns]
    values = [list(map(dict.get, objects, repeat(field))) for field in fields]
    undeclared = set().union(*objects).difference(fields)

    suspects: Sequence[int] = range(len(records))
    if len(records) >= FEWEST_SCREENED and are_objects and rules.cross_field_inputs([*fields, *undeclared]) is None:
        suspects = sorted(set(chain(*map(_suspects, repeat(rules), spec.columns, values))))
    faults = defaultdict(list)
    for fault in rules.validate_records([records[index] for index in suspects]):
        index = suspects[int(fault.path[0])]
        faults[index].append(replace(fault, path=(index, *fault.path[1:])))
    faults.update({index: [Violation((index,), "json", message)] for index, message in broken.items()})
    if row_size.is_wide(spec):
        valid = [index for index in range(len(records)) if index not in faults]
        for at in row_size.too_wide(spec, _rows(spec.columns, _without(values, faults))):
            faults[valid[at]] = [Violation((valid[at],), "storable", row_size.TOO_WIDE)]
    return Judged(records, values, dict(sorted(faults.items())), undeclared)


def _suspects(rules: RecordValidator, column: Column, values: list[Any]) -> list[int]:
    """The records that this field may fault. Each distinct value is judged once, and None may be an absence."""
    if not set(map(type, values)) <= _EQUAL_ONLY_IF_ALIKE:
        faulty = [int(fault.path[0]) for fault in rules.validate_values(column, values)]
        return faulty + [index for index, value in enumerate(values) if value is None and column.required]
    distinct = list(set(values))
    doubtful = {distinct[int(fault.path[0])] for fault in rules.validate_values(column, distinct)}
    if column.required and None in distinct:
        doubtful.add(None)
    return [index for index, value in enumerate(values) if value in doubtful] if doubtful else []


def verdicts_on(columns: Sequence[Column], batches: Sequence[Judged], rows: Sequence[int]) -> Verdicts:
    """`rows` numbers the records of all the batches, end to end."""
    valid: list[list[Any]] = [[] for _ in columns]
    rejected, reasons, first = [], [], 0
    for batch in batches:
        for values, more in zip(valid, _without(batch.values, batch.faults), strict=True):
            values += more
        for index, found in batch.faults.items():
            record, row = batch.records[index], rows[first + index]
            fields = record if isinstance(record, dict) else {}
            whole = None if isinstance(record, dict) else encode_json_text(record)
            rejected.append([*(_to_mend(column, fields.get(column.field)) for column in columns), row, whole])
            for fault in found:
                field = field_of(fault)
                value = as_cell(fields.get(field)) if field else whole
                reasons.append([row, field, value and value[:LONGEST_VALUE_SHOWN], fault.keyword, fault.message_at(2)])
        first += len(batch.records)
    if not rejected:
        return Verdicts(_rows(columns, valid))
    schema = {**{column.name: pl.String for column in columns}, ROW: pl.Int64, SURPLUS: pl.String}
    return Verdicts(
        _rows(columns, valid),
        pl.DataFrame(rejected, schema, orient="row"),
        pl.DataFrame(reasons, VIOLATION_COLUMNS, orient="row"),
    )


def _without(values: list[list[Any]], faulty: Mapping[int, object]) -> list[list[Any]]:
    if not faulty:
        return values
    keep = [index not in faulty for index in range(len(values[0]))]
    return [list(compress(each, keep)) for each in values]


def _rows(columns: Sequence[Column], values: list[list[Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(map(_landed, columns, values)))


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
            values = [None if value is None else encode_json_text(value) for value in values]
    return pl.Series(column.name, values, pl.String)


def _to_mend(column: Column, value: object) -> str | None:
    """In a jsonb column text keeps its quotes, or "5" would come back as a number."""
    return encode_json_text(value) if column.type is Type.JSON and value is not None else as_cell(value)
