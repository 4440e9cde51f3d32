"""Making, changing, starting and stopping sources."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.api.responses import next_runs
from cubemill.sources import credentials, metrics, registry
from cubemill.sources.config import ConfigCheck
from cubemill.sources.model import Definition, Source
from cubemill.sources.redaction import refuse_secrets_in
from cubemill.spec.violations import parse_as
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection

# Ignored in a body, so that a reply can be edited and sent back.
_ONLY_SHOWN = (
    *("id", "status", "owner", "created_at", "updated_at", "next_runs"),
    *("last_run", "failed_files", "run_id", "secret_names"),
)


class Expansion(Struct, frozen=True):
    expand: bool = False


@asynccontextmanager
async def editing(call: RequestContext) -> AsyncIterator[Connection]:
    """A transaction in which nobody else changes a source or credentials."""
    async with call.service.store.database.transaction() as connection:
        await locks.take(connection, Lock.SOURCES)
        yield connection
    call.service.puller.wakeup.notify()


async def stated_in(call: RequestContext) -> dict[str, Any]:
    return {name: value for name, value in (await call.json(dict[str, Any])).items() if name not in _ONLY_SHOWN}


async def reviewed(call: RequestContext, connection: Connection, stated: Definition) -> ConfigCheck:
    """All that stands in the way of putting the source to work."""
    review = await call.service.puller.config_loader.load_config(connection, stated)
    catalog = await call.service.catalogs.current(connection)
    review.check_on_change(catalog)
    review.check_target(catalog)
    return review


async def create(call: RequestContext) -> object:
    stated = await stated_in(call)
    async with editing(call) as connection:
        source = await registry.add(connection, await _definition(call, connection, stated), call.caller.name)
        return await _entry(call, connection, source)


async def list_sources(call: RequestContext) -> object:
    page = call.query(Page)
    async with call.service.store.database.connection() as connection:
        found = await registry.newest(connection, page.size + 1, page.offset)
        return page.reply("data_sources", [await _entry(call, connection, each) for each in found])


async def get(call: RequestContext) -> object:
    async with call.service.store.database.connection() as connection:
        return await _entry(call, connection, await registry.get(connection, call.path_id("id")))


async def revise(call: RequestContext) -> object:
    changes = await stated_in(call)
    async with editing(call) as connection:
        before = await registry.get(connection, call.path_id("id"))
        stated = await _definition(call, connection, before.definition.fields() | changes)
        source = await registry.revise(connection, before, stated)
        if source.status == "ACTIVE":
            (await reviewed(call, connection, stated)).raise_errors()
        return await _entry(call, connection, source)


async def delete(call: RequestContext) -> object:
    async with editing(call) as connection:
        await registry.remove(connection, await registry.get(connection, call.path_id("id")))
    return {"message": "Source deleted; what it loaded stays"}


async def activate(call: RequestContext) -> object:
    async with editing(call) as connection:
        source = await registry.get(connection, call.path_id("id"))
        (await reviewed(call, connection, source.definition)).raise_errors()
        run_id = await registry.activate(connection, source)
        return await _entry(call, connection, await registry.get(connection, source.id)) | {"run_id": run_id}


async def pause(call: RequestContext) -> object:
    async with editing(call) as connection:
        await registry.pause(connection, source := await registry.get(connection, call.path_id("id")))
        return await _entry(call, connection, await registry.get(connection, source.id))


async def _definition(call: RequestContext, connection: Connection, stated: dict[str, Any]) -> Definition:
    """Credentials that are spelt out are saved, and a source that is named is looked up."""
    given, after = stated.get("data_credentials"), stated.get("after")
    if isinstance(given, dict) and "id" in given and "credentials" not in given:
        stated["data_credentials"] = given["id"]
    elif isinstance(given, dict):
        new = parse_as(
            {"name": stated.get("name"), **given}, credentials.CredentialsInput, within=("data_credentials",)
        )
        stated["data_credentials"] = await call.service.puller.config_loader.vault.add(
            connection, new, call.caller.name
        )
    if isinstance(after, str):
        stated["after"] = await registry.id_of(connection, after)
    definition = Definition.parse(stated)
    refuse_secrets_in(definition.source_config)
    return definition


async def _entry(call: RequestContext, connection: Connection, source: Source) -> dict[str, object]:
    stated, schedule = source.definition, source.schedule if source.status == "ACTIVE" else None
    entry = {"id": source.id, **stated.fields(), **asdict(source)}
    del entry["definition"]
    entry["next_runs"] = next_runs(schedule, 3) if schedule else []
    if call.query(Expansion).expand:
        if stated.data_credentials is not None:
            entry["data_credentials"] = await credentials.get(connection, stated.data_credentials)
        last = await metrics.rows_of(connection, "run_summary", metrics.Search(source.id))
        entry["last_run"] = last[0] if last else None
        since = last[0]["created_at"] if last and stated.is_full else None  # such a pull stands in for all before it
        entry["failed_files"] = await metrics.failed_files(connection, source.id, since)
    return entry


_DETAILS = ("source_type", "ingestion_name", "mode", "poll_schedule")

ENDPOINTS = [
    Endpoint("POST", "/data_sources", create, ADMINS, Audit("source.create", "name", details=_DETAILS)),
    Endpoint("GET", "/data_sources", list_sources, ADMINS),
    Endpoint("GET", "/data_sources/{id}", get, ADMINS),
    Endpoint("PUT", "/data_sources/{id}", revise, ADMINS, Audit("source.update", "id", details=_DETAILS)),
    Endpoint("DELETE", "/data_sources/{id}", delete, ADMINS, Audit("source.delete", "id")),
    Endpoint("PUT", "/data_sources/{id}/activate", activate, ADMINS, Audit("source.activate", "id")),
    Endpoint("PUT", "/data_sources/{id}/pause", pause, ADMINS, Audit("source.pause", "id")),
]
