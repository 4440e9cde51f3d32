"""Routes that create, change, activate, pull, reset and pause sources."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import next_runs
from cubemill.api.routes.sources.resources import Resource, editing, refuse_stale_change, writable_fields
from cubemill.sources import credentials, metrics, registry
from cubemill.sources.config import ConfigCheck
from cubemill.sources.model import Definition, Reference, Source
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.proof import places
from cubemill.sources.redaction import refuse_secrets_in
from cubemill.spec.violations import parse_as
from cubemill.store.db.connection import Connection


class Expansion(Struct, frozen=True):
    expand: bool = False


class _Check(Struct, frozen=True):
    check: bool = False  # save the source only if it can pull


class _ChangedSecrets(Struct, frozen=True):
    """Stored credentials, with any secrets that are to change."""

    id: Reference
    credentials: dict[str, Any] = {}


async def check_config(context: RequestContext, connection: Connection, definition: Definition) -> ConfigCheck:
    """Collects every error that would keep the source from running."""
    check = await context.service.puller.config_loader.load_config(connection, definition)
    catalog = await context.service.catalogs.current(connection)
    check.check_on_change(catalog)
    check.check_target(catalog)
    return check


async def require_runnable(context: RequestContext, connection: Connection, definition: Definition) -> ConfigCheck:
    """Like `check_config`, but raises if there is any error."""
    check = await check_config(context, connection, definition)
    check.raise_errors()
    return check


async def create(context: RequestContext) -> object:
    fields = await writable_fields(context)
    async with editing(context) as connection:
        source = await add_source(context, connection, fields)
        await _check_if_asked(context, connection, source)
        return await _entry(context, connection, source)


async def revise(context: RequestContext) -> object:
    changes = await writable_fields(context)
    async with editing(context) as connection:
        before = await registry.get(connection, context.path_id("id"))
        await refuse_stale_change(context, f"The {before}", before.updated_at)
        source = await revise_source(context, connection, before, before.definition.fields() | changes)
        await _check_if_asked(context, connection, source)
        return await _entry(context, connection, source)


async def activate(context: RequestContext) -> object:
    async with editing(context) as connection:
        source = await registry.get(connection, context.path_id("id"))
        run_id = await activate_source(context, connection, source)
        return await _entry(context, connection, await registry.get(connection, source.id)) | {"run_id": run_id}


async def pull(context: RequestContext) -> object:
    async with editing(context) as connection:
        source = await registry.get(connection, context.path_id("id"))
        await require_runnable(context, connection, source.definition)
        run_id = await pulls.request(connection, source.id, "request")
        return await _entry(context, connection, source) | {"run_id": run_id}


async def reset(context: RequestContext) -> object:
    async with editing(context) as connection:
        source = await registry.get(connection, context.path_id("id"))
        await places.reset(connection, source.id)
        return await _entry(context, connection, source)


async def pause(context: RequestContext) -> object:
    async with editing(context) as connection:
        source = await registry.get(connection, context.path_id("id"))
        await registry.pause(connection, source)
        return await _entry(context, connection, await registry.get(connection, source.id))


async def add_source(context: RequestContext, connection: Connection, fields: dict[str, Any]) -> Source:
    definition = await parse_definition(context, connection, fields)
    source = await registry.add(connection, definition, context.caller.name)
    if _has_new_credentials(fields):
        await registry.own_credentials(connection, source)
    return source


async def revise_source(
    context: RequestContext, connection: Connection, before: Source, fields: dict[str, Any]
) -> Source:
    """Gives the source these fields in place of all its own. An active source must still be able to run."""
    definition = await parse_definition(context, connection, fields)
    source = await registry.revise(connection, before, definition)
    if _has_new_credentials(fields):
        await registry.own_credentials(connection, source)
    if source.status == "ACTIVE":
        await require_runnable(context, connection, definition)
    return source


async def activate_source(context: RequestContext, connection: Connection, source: Source) -> int:
    """Activates a source that is able to run, and returns the id of its first pull."""
    await require_runnable(context, connection, source.definition)
    return await registry.activate(connection, source)


async def _check_if_asked(context: RequestContext, connection: Connection, source: Source) -> None:
    if context.query(_Check).check:
        await require_runnable(context, connection, source.definition)


def _has_new_credentials(fields: dict[str, Any]) -> bool:
    """Whether the fields give credentials in full, rather than refer to stored ones."""
    inline = fields.get("data_credentials")
    return isinstance(inline, dict) and "id" not in inline


async def save_inline_credentials(context: RequestContext, connection: Connection, fields: dict[str, Any]) -> None:
    """If `data_credentials` is an object, puts its id in its place. The secrets in it are saved first."""
    inline: Any = fields.get("data_credentials")
    vault = context.service.puller.config_loader.vault
    if _has_new_credentials(fields):
        named = {"name": fields.get("name"), **inline}
        new = parse_as(named, credentials.CredentialsInput, within=("data_credentials",))
        fields["data_credentials"] = await vault.add(connection, new, context.caller.name)
    elif isinstance(inline, dict):
        changed = parse_as(inline, _ChangedSecrets, within=("data_credentials",))
        if changed.credentials:
            await vault.save(connection, changed.id, changed.credentials)
        fields["data_credentials"] = changed.id


async def parse_definition(context: RequestContext, connection: Connection, fields: dict[str, Any]) -> Definition:
    """Parses a source's fields. Inline credentials are saved, and a name in `after` is resolved to its id."""
    fields = dict(fields)
    await save_inline_credentials(context, connection, fields)
    if isinstance(fields.get("after"), str):
        fields["after"] = await registry.id_of(connection, fields["after"])
    fields["timezone"] = fields.get("timezone") or context.service.store.settings.timezone_or_utc
    definition = Definition.parse(fields)
    refuse_secrets_in(definition.source_config)
    return definition


async def _entry(context: RequestContext, connection: Connection, source: Source) -> dict[str, object]:
    """A source as the API shows it."""
    entry = {"id": source.id, **source.definition.fields(), **asdict(source)}
    del entry["definition"]
    entry["next_runs"] = []
    if source.status == "ACTIVE" and source.schedule:
        entry["next_runs"] = next_runs(source.schedule, 3)
    if context.query(Expansion).expand:
        entry |= await _expanded_fields(connection, source)
    return entry


async def _expanded_fields(connection: Connection, source: Source) -> dict[str, object]:
    """What `?expand=1` adds: the source's credentials, its last pull, and how many of its files failed."""
    fields: dict[str, object] = {}
    if source.definition.data_credentials is not None:
        fields["data_credentials"] = await credentials.get(connection, source.definition.data_credentials)
    runs = await metrics.rows_of(connection, "run_summary", metrics.Search(source.id))
    last_run = runs[0] if runs else None
    since = None
    if last_run and source.definition.is_full:  # a full refresh supersedes every pull before it
        since = last_run["created_at"]
    fields["last_run"] = last_run
    fields["failed_files"] = await metrics.failed_files(connection, source.id, since)
    return fields


_SOURCES = Resource(
    "data_sources", registry.get, registry.newest, registry.remove, _entry, "Source deleted; what it loaded stays"
)

_AUDITED_FIELDS = ("source_type", "ingestion_name", "mode", "poll_schedule")
AUDIT_CREATE = Audit("source.create", "name", details=_AUDITED_FIELDS)
AUDIT_UPDATE = Audit("source.update", "id", details=_AUDITED_FIELDS)
AUDIT_ACTIVATE = Audit("source.activate", "id")
AUDIT_PAUSE = Audit("source.pause", "id")

ENDPOINTS = [
    Endpoint("POST", "/data_sources", create, ADMINS, AUDIT_CREATE),
    Endpoint("GET", "/data_sources", _SOURCES.list, ADMINS),
    Endpoint("GET", "/data_sources/{id}", _SOURCES.show, ADMINS),
    Endpoint("PUT", "/data_sources/{id}", revise, ADMINS, AUDIT_UPDATE),
    Endpoint("DELETE", "/data_sources/{id}", _SOURCES.delete, ADMINS, Audit("source.delete", "id")),
    Endpoint("PUT", "/data_sources/{id}/activate", activate, ADMINS, AUDIT_ACTIVATE),
    Endpoint("POST", "/data_sources/{id}/pull", pull, ADMINS, Audit("source.pull", "id")),
    Endpoint("POST", "/data_sources/{id}/reset", reset, ADMINS, Audit("source.reset", "id")),
    Endpoint("PUT", "/data_sources/{id}/pause", pause, ADMINS, AUDIT_PAUSE),
]
