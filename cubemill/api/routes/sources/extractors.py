"""Routes for extractors, their versions and their tags."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.sources.connectors.extractor import registry as extractors
from cubemill.sources.connectors.extractor.registry import Name
from cubemill.sources.connectors.extractor.steps import parse_steps
from cubemill.spec.violations import parse_as

Steps = Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=200)]


class _NewExtractor(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    steps: Steps
    description: str = ""


class _Revision(Struct, frozen=True):
    steps: Steps
    description: str | None = None


class _VersionChoice(Struct, frozen=True):
    version: int | str


async def create(context: RequestContext) -> object:
    new = await context.json(_NewExtractor)
    steps = parse_steps(new.steps)
    async with context.service.store.database.transaction() as connection:
        extractor = await extractors.create(connection, new.name, new.description, steps, context.caller.identity)
    return {"message": "Extractor created", **asdict(extractor)}


async def list_extractors(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        return {"extractors": await extractors.newest_of_each(connection)}


async def show(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        return await extractors.find(
            connection, context.path("name"), context.request.query_params.get("version") or None
        )


async def revise(context: RequestContext) -> object:
    revision = await context.json(_Revision)
    steps = parse_steps(revision.steps)
    async with context.service.store.database.transaction() as connection:
        extractor = await extractors.revise(
            connection, context.path("name"), revision.description, steps, context.caller.identity
        )
    return {"message": "Extractor saved", **asdict(extractor)}


async def list_versions(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        return {"versions": await extractors.versions(connection, context.path("name"))}


async def tag(context: RequestContext) -> object:
    label = parse_as(context.path("tag"), Name, within=("tag",))
    choice = await context.json(_VersionChoice)
    async with context.service.store.database.transaction() as connection:
        tagged = await extractors.tag(connection, context.path("name"), label, choice.version)
    return {"message": "Version tagged", **asdict(tagged)}


async def roll_back(context: RequestContext) -> object:
    choice = await context.json(_VersionChoice)
    async with context.service.store.database.transaction() as connection:
        extractor = await extractors.roll_back(
            connection, context.path("name"), choice.version, context.caller.identity
        )
    return {"message": "Extractor rolled back", **asdict(extractor)}


async def delete(context: RequestContext) -> object:
    async with context.service.store.database.transaction() as connection:
        await extractors.delete(connection, context.path("name"))
    return {"message": "Extractor deleted"}


AUDIT_CREATE = Audit("extractor.create", "name")
AUDIT_UPDATE = Audit("extractor.update", "name")
AUDIT_TAG = Audit("extractor.tag", "name", details=("tag", "version"))
_AUDIT_ROLL_BACK = Audit("extractor.roll_back", "name", details=("version",))

ENDPOINTS = [
    Endpoint("POST", "/extractors", create, ADMINS, AUDIT_CREATE),
    Endpoint("GET", "/extractors", list_extractors, ADMINS),
    Endpoint("GET", "/extractors/{name}", show, ADMINS),
    Endpoint("PUT", "/extractors/{name}", revise, ADMINS, AUDIT_UPDATE),
    Endpoint("DELETE", "/extractors/{name}", delete, ADMINS, Audit("extractor.delete", "name")),
    Endpoint("GET", "/extractors/{name}/versions", list_versions, ADMINS),
    Endpoint("PUT", "/extractors/{name}/tags/{tag}", tag, ADMINS, AUDIT_TAG),
    Endpoint("POST", "/extractors/{name}/rollback", roll_back, ADMINS, _AUDIT_ROLL_BACK),
]
