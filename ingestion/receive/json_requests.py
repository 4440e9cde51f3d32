"""Validating JSON requests. Those that are stored together pass through the row stage as one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cubemill.core.settings import Settings
from cubemill.core.text import normalized
from cubemill.ingestion.parse.records import ParsedRecords, undeclared_keys
from cubemill.ingestion.readers.base import Records
from cubemill.ingestion.receive.idempotency import IdempotencyKey, StoredResponse
from cubemill.ingestion.validate.result import BatchResult
from cubemill.ingestion.validate.rows import RowValidator
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list

_VIOLATIONS_REPORTED = 100


@dataclass(frozen=True, eq=False)
class JsonRequest:
    body: bytes
    records: list[Any]
    key: IdempotencyKey | None


@dataclass(frozen=True)
class ValidatedRequests:
    responses: dict[JsonRequest, StoredResponse]
    kept: Sequence[JsonRequest]  # those with a valid record; nothing is stored of the others
    result: BatchResult  # for the records of `kept`, numbered from 1


def validate_requests(spec: Spec, settings: Settings, requests: Sequence[JsonRequest]) -> ValidatedRequests:
    validator = RowValidator(spec, settings)
    batch = _parse(spec, requests)
    result = validator.validate(batch)

    responses = {}
    start = 0
    for request in requests:
        counts, violations = result.of_slice(start, len(request.records), _VIOLATIONS_REPORTED)
        notes = _ignored_fields_note(spec, request) if batch.undeclared else []
        responses[request] = StoredResponse(counts.accepted, counts.rejected, violations, notes)
        start += len(request.records)

    kept = [request for request in requests if responses[request].valid]
    if 0 < len(kept) < len(requests):
        result = validator.validate(_parse(spec, kept))
    return ValidatedRequests(responses, kept, result)


def _parse(spec: Spec, requests: Sequence[JsonRequest]) -> ParsedRecords:
    records = []
    for request in requests:
        records += request.records
    return ParsedRecords(spec.columns, Records(records, range(1, len(records) + 1)))


def _ignored_fields_note(spec: Spec, request: JsonRequest) -> list[str]:
    unknown = undeclared_keys(spec.columns, [record for record in request.records if isinstance(record, dict)])
    ignored = set(map(normalized, unknown)).difference(column.field for column in spec.columns)
    if not ignored:
        return []
    return [f"These fields were ignored: {format_list(sorted(ignored))}."]
