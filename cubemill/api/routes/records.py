"""Routes that take records as JSON."""

from functools import partial
from typing import Any

from cubemill.access.roles import SENDERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import follow_up, json_response
from cubemill.core.errors import Invalid
from cubemill.core.threads import in_thread_if_large
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES
from cubemill.ingestion.readers.json_parts import LongList, decode_text, decoded_size
from cubemill.ingestion.receive.group_commit import BatchKey
from cubemill.spec.model import Kind
from cubemill.spec.violations import Malformed, Violation


async def send_records(kind: Kind, context: RequestContext) -> object:
    settings = context.service.store.settings
    idempotency_key = context.idempotency_key

    limits = context.service.store.limits
    caller = context.caller.identity
    with limits.json_requests.budget(caller) as admit, limits.json_bytes.budget(caller) as reserve:
        admit(1)
        body = await context.read_body(
            settings.max_json_bytes, settings.limit_message("max_json_bytes", "The body"), reserve
        )
        # A long body is decoded a part at a time. One request alone always fits the budget.
        reserve(min(decoded_size(body[:JSON_BATCH_BYTES]), settings.max_json_bytes - len(body)))
        name, records, path = await in_thread_if_large(
            len(body), lambda: _unwrap_records(kind, decode_text(body, settings))
        )
        if context.caller.projects is not None:
            await _require_visible(context, kind, name)
        batch_key = BatchKey(kind, name.lower(), caller)
        result, spec, catalog = await context.service.requests.send(batch_key, body, records, idempotency_key)
    errors = [violation.reply(*path) for violation in result.violations]
    reply = {
        "valid_record_count": result.valid,
        "invalid_record_count": result.invalid,
        "errors": errors,
        "notes": result.notes,
    }
    if not result.valid:
        return json_response({"message": errors, **reply}, 400)
    return {
        "message": f"{kind.capitalize()} added successfully",
        **reply,
        **follow_up(result.pid, spec.id, catalog),
    }


async def _require_visible(context: RequestContext, kind: Kind, name: str) -> None:
    """Raises if the caller may not see the spec. The lookup is cached, as senders make many small requests."""

    async def find_spec() -> object:
        visibility = await context.visibility()
        return visibility.catalog.target_spec(kind, name)

    await context.service.access.cached((context.caller, kind, name), find_spec)


def _unwrap_records(kind: Kind, body: object) -> tuple[str, list[Any] | LongList, list[str]]:
    """Takes a body apart into the spec's name, the records, and the path to them in the body."""
    if not isinstance(body, dict):
        raise Malformed([Violation((), "type", "must be object")])
    name = body.get(f"{kind}_name")
    records = body.get(kind)
    path = [kind.value]
    if not name or not isinstance(name, str):
        raise Invalid(f"{kind.capitalize()} name is missing")
    if kind is Kind.DATASET and not isinstance(records, dict | list | LongList):
        raise Invalid("dataset object is required")
    if kind is Kind.DATASET and isinstance(records, dict):
        records = records.get("items")
        path.append("items")
    # Counting a long list decodes all of it, so bad JSON fails here, and not in a group with other requests.
    if not isinstance(records, list | LongList) or len(records) == 0:
        array_name = "Items" if kind is Kind.DATASET else kind.capitalize()
        raise Invalid(f"{array_name} array is required and cannot be empty")
    return name, records, path


ENDPOINTS = [
    Endpoint("POST", f"/ingestion/{kind}", partial(send_records, kind), SENDERS, from_cqube=True) for kind in Kind
]
