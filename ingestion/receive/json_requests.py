"""Validating JSON requests. Those that are stored together pass through the row stage together, in bounded batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any

import polars as pl

from cubemill.core.serialization import encode_json_text
from cubemill.core.settings import Settings
from cubemill.core.text import normalized
from cubemill.ingestion.parse.record_texts import with_iso_dates
from cubemill.ingestion.parse.records import ParsedRecords, undeclared_keys
from cubemill.ingestion.readers.base import Records
from cubemill.ingestion.readers.batching import BATCH_BYTES, split_records
from cubemill.ingestion.readers.json_columns import RecordColumns, joined
from cubemill.ingestion.readers.json_parts import LongList
from cubemill.ingestion.receive.idempotency import IdempotencyKey, StoredResponse
from cubemill.ingestion.validate.references import DimensionKeys
from cubemill.ingestion.validate.result import BatchResult, RowCounts
from cubemill.ingestion.validate.rows import RowValidator
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.spec.violations import Violation

_VIOLATIONS_REPORTED = 100
_MAX_IGNORED_FIELDS = 10_000  # that are counted for one request
_MAX_HELD_BYTES = 4 * BATCH_BYTES  # of results; if there are more, the records are validated again to be written


@dataclass(eq=False, slots=True)
class JsonRequest:
    body: bytes
    records: Sequence[Any] | LongList
    key: IdempotencyKey | None


@dataclass(frozen=True)
class ValidatedRequests:
    responses: dict[JsonRequest, StoredResponse]
    kept: Sequence[JsonRequest]  # those with a valid record; nothing is stored of the others
    results: Callable[[], Iterable[BatchResult]]  # for the records of `kept`, numbered from 1


@dataclass(slots=True)
class _Outcome:
    """What has been found so far in one request, whose records are those from `start` to `end` of all."""

    start: int
    end: int
    counts: RowCounts = RowCounts()  # noqa: RUF009
    violations: list[Violation] = field(default_factory=list)
    ignored: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)

    def add(self, spec: Spec, records: Records, parsed: ParsedRecords, result: BatchResult) -> None:
        """Takes in this request's share of a batch, if it has one."""
        batch_start = records.rows[0] - 1
        start = max(self.start - batch_start, 0)
        end = min(self.end - batch_start, len(records.values))
        if start >= end:
            return
        wanted = _VIOLATIONS_REPORTED - len(self.violations)
        counts, violations = result.of_slice(start, end - start, wanted, first_index=self.counts.total)
        self.counts += counts
        self.violations += violations
        if result.warnings is not None:
            own = result.warnings.filter(pl.col("row").is_between(self.start + 1, self.end))
            self.warnings.update(own["message"].unique())
        if parsed.undeclared and len(self.ignored) < _MAX_IGNORED_FIELDS:
            objects = [record for record in records.values[start:end] if isinstance(record, dict)]
            unknown = set(map(normalized, undeclared_keys(spec.columns, objects)))
            self.ignored |= unknown.difference(column.field for column in spec.columns)

    def response(self) -> StoredResponse:
        notes = [f"Warning for some records: {message}" for message in sorted(self.warnings)]
        if self.ignored:
            notes.append(f"These fields were ignored: {format_list(sorted(self.ignored))}.")
        return StoredResponse(self.counts.accepted, self.counts.rejected, self.violations, notes)


def validate_requests(
    spec: Spec, settings: Settings, requests: Sequence[JsonRequest], keys: DimensionKeys | None = None
) -> ValidatedRequests:
    validator = RowValidator(spec, settings, keys)
    outcomes = {}
    start = 0
    for request in requests:
        outcomes[request] = _Outcome(start, start + len(request.records))
        start += len(request.records)

    held = []
    result_bytes = 0
    for records in _batches(spec, requests):
        parsed = ParsedRecords(spec.columns, records)
        result = validator.validate(parsed)
        for outcome in outcomes.values():
            outcome.add(spec, records, parsed, result)
        result_bytes += result.estimated_size()
        if result_bytes <= _MAX_HELD_BYTES:
            held.append(result)

    responses = {request: outcome.response() for request, outcome in outcomes.items()}
    kept = [request for request in requests if responses[request].valid]
    if len(kept) == len(requests) and result_bytes <= _MAX_HELD_BYTES:
        return ValidatedRequests(responses, kept, lambda: held)

    def validate_again() -> Iterator[BatchResult]:
        return (validator.validate(ParsedRecords(spec.columns, records)) for records in _batches(spec, kept))

    return ValidatedRequests(responses, kept, validate_again)


def _batches(spec: Spec, requests: Sequence[JsonRequest]) -> Iterator[Records]:
    """The records of all the requests, numbered from 1."""
    fields = {column.field for column in spec.columns}
    renamed = {name: column.field for column in spec.columns for name in column.former_names if name not in fields}
    row = 1
    for values in filter(None, _record_lists(requests)):
        records = Records(values, range(row, row + len(values)))
        if renamed:
            records = _with_current_keys(records, renamed)
        records = with_iso_dates(records, spec.columns, spec.definition.read.date_format)
        yield from split_records(records, spec.columns)
        row += len(values)


def _with_current_keys(records: Records, renamed: Mapping[str, str]) -> Records:
    """A record may give a field under a former name. One that gives it two values is rejected."""
    if isinstance(records.values, RecordColumns) and renamed.keys().isdisjoint(records.values.columns):
        return records
    values = list(records.values)
    errors = {}
    for index, record in enumerate(values):
        if isinstance(record, dict) and not renamed.keys().isdisjoint(record):
            current = {renamed.get(key, key): value for key, value in record.items()}
            values[index] = current
            for key, value in record.items():
                if current[renamed.get(key, key)] != value:
                    values[index] = encode_json_text(record)
                    errors[index] = f"has two values for {renamed.get(key, key)}, one of them under a former name"
    return Records(values, records.rows, errors)


def _record_lists(requests: Sequence[JsonRequest]) -> Iterator[Sequence[Any]]:
    """The records of short requests joined together, and those of a long one a part at a time."""
    all_records: list[Any] = [request.records for request in requests]
    for form, run in groupby(all_records, key=type):
        if form is LongList:
            for long_list in run:
                yield from long_list.parts()
        elif form is RecordColumns:
            yield joined(list(run))
        else:
            yield list(chain.from_iterable(run))
