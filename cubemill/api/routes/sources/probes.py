"""Trying a source out, and fetching one of its files again."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext, from_text
from cubemill.api.routes.sources.definitions import editing, reviewed, stated_in
from cubemill.core.errors import Invalid
from cubemill.sources import metrics, preview, registry
from cubemill.sources.connectors.base import FilesConfig
from cubemill.sources.model import Definition
from cubemill.sources.pull import queue as pulls
from cubemill.sources.redaction import refuse_secrets_in

_PATIENCE_SECONDS = 30


class _Tree(Struct, frozen=True):
    depth: Annotated[int, Meta(ge=1, le=64)] = 3


class _Sample(Struct, frozen=True):
    path: str | None = None


class _Again(Struct, frozen=True):
    file: str


async def validate(call: RequestContext) -> object:
    """The body is a config, or fields of a source with the config among them."""
    posted, stated = await stated_in(call), await _stored(call)
    if posted:
        stated = Definition.parse(
            stated.fields() | (posted if "source_config" in posted else {"source_config": posted})
        )
        refuse_secrets_in(stated.source_config)
    async with call.service.store.database.connection() as connection:
        faults = (await reviewed(call, connection, stated)).errors
    values: dict[str, Any] = stated.fields() | stated.source_config
    names = dict.fromkeys([*stated.source_config, *faults])
    output = [{"name": name, "value": values.get(name), "errors": faults.get(name, [])} for name in names]
    return {"status": "ok", "valid": not faults, "output": output}


async def tree(call: RequestContext) -> object:
    wanted, stated = from_text(await call.parameters(), _Tree), await _stored(call)
    async with call.service.probes.turn():
        entries, is_cut = await preview.tree(call.service.puller.config_loader, stated, wanted.depth)
    return {"status": "ok", "output": entries, "truncated": is_cut}


async def sample(call: RequestContext) -> object:
    wanted, stated, service = from_text(await call.parameters(), _Sample), await _stored(call), call.service
    path = wanted.path and _relative(stated, wanted.path)
    async with service.probes.turn():
        return {
            "status": "ok",
            "output": await preview.sample(service.puller.config_loader, service.uploads, stated, path),
        }


async def ingest_again(call: RequestContext) -> object:
    wanted, database = from_text(await call.parameters(), _Again), call.service.store.database
    async with editing(call) as connection:
        source = await registry.get(connection, call.path_id("id"))
        (review := await reviewed(call, connection, source.definition)).raise_errors()
        if not isinstance(review.config, FilesConfig):
            raise Invalid(
                f"The {source} has records, not files; POST /ingestion/files/{{pid}}/reingest reads a kept copy"
            )
        run_id = await pulls.request(connection, source.id, "file", _relative(source.definition, wanted.file))

    async def newest(view: metrics.View) -> metrics.Row:
        async with database.connection() as connection:
            return next(iter(await metrics.rows_of(connection, view, metrics.Search(source.id, run_id=run_id))), {})

    async def has_ended() -> bool:
        return (await newest("run_summary")).get("finished_at", "its source was deleted") is not None

    with suppress(TimeoutError):
        await asyncio.wait_for(call.service.puller.wakeup.until(has_ended), _PATIENCE_SECONDS)
    run, file = await newest("run_summary"), await newest("files_raw")
    if run.get("error") and not file.get("pid"):
        raise Invalid(str(run["error"]))
    return {"status": "ok", "run_id": run_id, "pid": file.get("pid") or file.get("duplicate_of")}


async def _stored(call: RequestContext) -> Definition:
    async with call.service.store.database.connection() as connection:
        return (await registry.get(connection, call.path_id("id"))).definition


def _relative(stated: Definition, path: str) -> str:
    """A file's path may be given in full, with the source's own folder before it."""
    root = stated.source_config.get("path")
    inside = path.removeprefix(f"{root.rstrip('/')}/") if isinstance(root, str) and path.startswith("/") else path
    return inside.lstrip("/") or path


_AGAIN = Audit("source.ingest", "id", details=("file",))

ENDPOINTS = [
    Endpoint("POST", "/data_sources/{id}/config/validate", validate, ADMINS),
    Endpoint("POST", "/data_sources/{id}/probe/tree", tree, ADMINS),
    Endpoint("POST", "/data_sources/{id}/probe/files", sample, ADMINS),
    Endpoint("POST", "/data_sources/{id}/file/ingest", ingest_again, ADMINS, _AGAIN),
]
