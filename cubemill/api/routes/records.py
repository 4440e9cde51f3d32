"""Sending records as JSON."""

from functools import partial
from typing import Any

from cubemill.access.roles import SENDERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import follow_up, json_reply
from cubemill.core.errors import Invalid
from cubemill.ingestion.receive.json_requests import BatchKey
from cubemill.spec.model import Kind
from cubemill.spec.violations import Malformed, Violation

_LONGEST_IDEMPOTENCY_KEY = 255


async def send_records(kind: Kind, call: RequestContext) -> object:
    settings = call.service.store.settings
    key = call.request.headers.get("idempotency-key") or None
    if key and len(key) > _LONGEST_IDEMPOTENCY_KEY:
        raise Invalid(f"Idempotency-Key must have at most {_LONGEST_IDEMPOTENCY_KEY} characters")

    with call.service.requests.room() as take:
        body = await call.body(settings.max_json_bytes, settings.limit_message("max_json_bytes", "The body"), take)
        name, records, place = _unwrapped(kind, await call.decoded(body))
        if call.caller.projects is not None:
            await _check_in_reach(call, kind, name)
        lane = BatchKey(kind, name.lower(), call.caller.identity)
        receipt, spec, catalog = await call.service.requests.send(lane, body, records, key)
    errors = [fault.reply(*place) for fault in receipt.faults]
    reply = {
        "valid_record_count": receipt.valid,
        "invalid_record_count": receipt.invalid,
        "errors": errors,
        "notes": receipt.notes,
    }
    if not receipt.valid:
        return json_reply({"message": errors, **reply}, 400)
    return {
        "message": f"{kind.capitalize()} added successfully",
        **reply,
        **follow_up(receipt.pid, spec.id, catalog),
    }


async def _check_in_reach(call: RequestContext, kind: Kind, name: str) -> None:
    async def receiver() -> object:
        return (await call.reach()).catalog.target_spec(kind, name)

    await call.service.access.recall((call.caller, kind, name), receiver)


def _unwrapped(kind: Kind, body: object) -> tuple[str, list[Any], list[str]]:
    """The spec's name, the records, and where in the body they are."""
    if not isinstance(body, dict):
        raise Malformed([Violation((), "type", "must be object")])
    name, records, place = body.get(f"{kind}_name"), body.get(kind), [kind.value]
    if not name or not isinstance(name, str):
        raise Invalid(f"{kind.capitalize()} name is missing")
    if kind is Kind.DATASET and not isinstance(records, dict | list):
        raise Invalid("dataset object is required")
    if kind is Kind.DATASET and isinstance(records, dict):
        records, place = records.get("items"), [*place, "items"]
    if not records or not isinstance(records, list):
        raise Invalid(f"{'Items' if kind is Kind.DATASET else kind.capitalize()} array is required and cannot be empty")
    return name, records, place


ENDPOINTS = [
    Endpoint("POST", f"/ingestion/{kind}", partial(send_records, kind), SENDERS, from_cqube=True) for kind in Kind
]
