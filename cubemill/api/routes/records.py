"""Routes that take records as JSON."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

from cubemill.access.permissions import sendable_spec
from cubemill.access.roles import ADMINS, SENDERS, Caller
from cubemill.access.visibility import Visibility
from cubemill.api.programs import event_of_program
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import follow_up, json_response
from cubemill.core.errors import Code
from cubemill.core.threads import in_thread_if_large
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES
from cubemill.ingestion.readers.json_parts import decoded_size
from cubemill.ingestion.receive.group_commit import BatchKey
from cubemill.ingestion.receive.json_bodies import JsonBody, NoRecords, decode_body
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind

# Bodies that are decoded side by side take turns at the GIL, and keep a group's commit waiting for a thread.
_DECODING_THREAD = ThreadPoolExecutor(1, "decoding")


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
        decoded = await _decode(context, kind, body)
        if not context.caller.has(ADMINS):
            await _require_visible(context, kind, decoded.spec_name)
        batch_key = BatchKey(kind, decoded.spec_name.lower(), caller, context.caller.scope)
        result, spec, catalog = await context.service.requests.send(batch_key, body, decoded.records, idempotency_key)
    errors = [violation.reply(*decoded.path) for violation in result.violations]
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
        **_follow_up(result.pid, spec.id, context.caller, catalog, int(time.time())),
    }


@lru_cache(maxsize=256)
def _follow_up(pid: int | None, spec_id: int, caller: Caller, catalog: Catalog, _second: int) -> Mapping[str, object]:
    """Requests that share a file are told the same. The time of its load can change only from one second to another."""
    return follow_up(pid, spec_id, Visibility(caller, catalog))


async def _decode(context: RequestContext, kind: Kind, body: bytes) -> JsonBody:
    """As in cQube, an unknown spec is reported before anything that is wrong with the records."""
    decode = partial(decode_body, kind, body, context.service.catalogs.latest, context.service.store.settings)
    threads = _DECODING_THREAD if len(body) <= JSON_BATCH_BYTES else None  # a long body must not hold up the others
    try:
        decoded = await in_thread_if_large(len(body), decode, threads)
    except NoRecords as error:
        (await context.visibility()).catalog.spec(kind, error.spec_name)
        raise
    if kind is Kind.EVENT and decoded.program:
        is_confirmed = decoded.confirm == Code.OTHER_PROGRAM
        name = await event_of_program(context, decoded.program, decoded.spec_name, is_confirmed=is_confirmed)
        return decoded._replace(spec_name=name)
    return decoded


async def _require_visible(context: RequestContext, kind: Kind, name: str) -> None:
    """Raises if the caller may not see the spec. The lookup is cached, as senders make many small requests."""

    async def find_spec() -> object:
        visibility = await context.visibility()
        return sendable_spec(visibility, kind, name)

    await context.service.access.cached((context.caller, kind, name), find_spec)


ENDPOINTS = [
    Endpoint("POST", f"/ingestion/{kind}", partial(send_records, kind), SENDERS, from_cqube=True) for kind in Kind
]
