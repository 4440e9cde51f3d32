"""Routes that validate and preview a source, and fetch one of its files again."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext, parse_parameters
from cubemill.api.routes.sources.definitions import check_config, require_runnable
from cubemill.api.routes.sources.resources import editing, writable_fields
from cubemill.core.errors import Invalid
from cubemill.sources import metrics, preview, registry
from cubemill.sources.connectors.base import FilesConfig
from cubemill.sources.model import Definition
from cubemill.sources.pull import queue as pulls
from cubemill.sources.redaction import refuse_secrets_in

_WAIT_SECONDS = 30


class _Tree(Struct, frozen=True):
    depth: Annotated[int, Meta(ge=1, le=64)] = 3


class _Sample(Struct, frozen=True):
    path: str | None = None


class _Refetch(Struct, frozen=True):
    file: str


async def validate(context: RequestContext) -> object:
    """Validates a config. The body is the config itself, or a source's fields with the config among them."""
    posted = await writable_fields(context)
    definition = await _stored_definition(context)
    if posted:
        if "source_config" not in posted:
            posted = {"source_config": posted}
        definition = Definition.parse(definition.fields() | posted)
        refuse_secrets_in(definition.source_config)
    async with context.service.store.database.connection() as connection:
        errors = (await check_config(context, connection, definition)).errors
    values: dict[str, Any] = definition.fields() | definition.source_config
    names = dict.fromkeys([*definition.source_config, *errors])
    output = [{"name": name, "value": values.get(name), "errors": errors.get(name, [])} for name in names]
    return {"status": "ok", "valid": not errors, "output": output}


async def tree(context: RequestContext) -> object:
    options = parse_parameters(await context.parameters(), _Tree)
    definition = await _stored_definition(context)
    async with context.service.store.limits.probes.slot(context.caller.identity):
        entries, is_truncated = await preview.tree(context.service.puller.config_loader, definition, options.depth)
    return {"status": "ok", "output": entries, "truncated": is_truncated}


async def sample(context: RequestContext) -> object:
    service = context.service
    path = parse_parameters(await context.parameters(), _Sample).path
    definition = await _stored_definition(context)
    if path:
        path = _relative_path(definition, path)
    async with service.store.limits.probes.slot(context.caller.identity):
        output = await preview.sample(service.puller.config_loader, service.uploads, definition, path)
    return {"status": "ok", "output": output}


async def ingest_again(context: RequestContext) -> object:
    options = parse_parameters(await context.parameters(), _Refetch)
    async with editing(context) as connection:
        source = await registry.get(connection, context.path_id("id"))
        check = await require_runnable(context, connection, source.definition)
        if not isinstance(check.config, FilesConfig):
            raise Invalid(
                f"The {source} has records, not files; POST /ingestion/files/{{pid}}/reingest reads a kept copy"
            )
        run_id = await pulls.request(connection, source.id, "file", _relative_path(source.definition, options.file))

    async def newest(view: metrics.View) -> metrics.Row:
        async with context.service.store.database.connection() as connection:
            rows = await metrics.rows_of(connection, view, metrics.Search(source.id, run_id=run_id))
        return rows[0] if rows else {}

    async def has_ended() -> bool:
        run = await newest("run_summary")
        return not run or run["finished_at"] is not None  # there is no run if its source has been deleted

    with suppress(TimeoutError):
        await asyncio.wait_for(context.service.puller.wakeup.until(has_ended), _WAIT_SECONDS)
    run = await newest("run_summary")
    file = await newest("files_raw")
    if run.get("error") and not file.get("pid"):
        raise Invalid(str(run["error"]))
    return {"status": "ok", "run_id": run_id, "pid": file.get("pid") or file.get("duplicate_of")}


async def _stored_definition(context: RequestContext) -> Definition:
    async with context.service.store.database.connection() as connection:
        return (await registry.get(connection, context.path_id("id"))).definition


def _relative_path(definition: Definition, path: str) -> str:
    """A file's path within the source's folder. The caller may have given it in full, with that folder in front."""
    root = definition.source_config.get("path")
    relative = path
    if isinstance(root, str) and path.startswith("/"):
        relative = path.removeprefix(f"{root.rstrip('/')}/")
    return relative.lstrip("/") or path


_AUDIT_REFETCH = Audit("source.ingest", "id", details=("file",))

ENDPOINTS = [
    Endpoint("POST", "/data_sources/{id}/config/validate", validate, ADMINS),
    Endpoint("POST", "/data_sources/{id}/probe/tree", tree, ADMINS),
    Endpoint("POST", "/data_sources/{id}/probe/files", sample, ADMINS),
    Endpoint("POST", "/data_sources/{id}/file/ingest", ingest_again, ADMINS, _AUDIT_REFETCH),
]
