"""Applying and exporting extractors, with their versions and tags."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from cubemill.api.routes.apply.documents import Change, Content, Document
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.api.routes.sources.extractors import AUDIT_CREATE, AUDIT_TAG, AUDIT_UPDATE, Steps
from cubemill.core.errors import NotFound
from cubemill.core.serialization import decode_json
from cubemill.sources.connectors.extractor import registry
from cubemill.sources.connectors.extractor.registry import Name, Version
from cubemill.sources.connectors.extractor.steps import parse_steps
from cubemill.spec.violations import parse_as
from cubemill.store.db.connection import Connection


class _GivenVersion(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    steps: Steps
    description: str = ""
    tags: tuple[Name, ...] = ()

    def matches(self, version: Version) -> bool:
        return (self.description, tuple(parse_steps(self.steps))) == (version.description, version.steps)


class _ExtractorDocument(_GivenVersion, frozen=True, kw_only=True):
    name: Name
    earlier: tuple[_GivenVersion, ...] = ()  # oldest first


async def apply(transaction: Transaction, document: Document) -> Change:
    """Adds each earlier version that the extractor lacks, makes the document's own the newest, and moves the tags."""
    given = parse_as(document.content, _ExtractorDocument)
    connection = transaction.connection
    stored = await _versions(connection, given.name)
    for earlier in given.earlier:
        matching = [version for version in stored if earlier.matches(version)]
        # A rollback repeats a version, and each copy keeps its own tags.
        matching.sort(key=lambda version: not set(earlier.tags) <= set(version.tags))
        version = matching[0] if matching else await _add_version(transaction, given.name, earlier)
        await _tag(transaction, version, earlier.tags)
    await _tag(transaction, await _add_version(transaction, given.name, given), given.tags)
    before = _content(stored) if stored else None
    return Change.between(document, before, _content(await _versions(connection, given.name)))


async def export(connection: Connection) -> list[Document]:
    return [
        Document("extractor", newest.name, _content(await registry.versions(connection, newest.name)))
        for newest in await registry.newest_of_each(connection)
    ]


async def _versions(connection: Connection, name: str) -> list[Version]:
    with suppress(NotFound):
        return await registry.versions(connection, name)
    return []


async def _add_version(transaction: Transaction, name: str, given: _GivenVersion) -> Version:
    """Makes this the newest version, unless it is already."""
    connection = transaction.connection
    stored = await _versions(connection, name)
    if stored and given.matches(stored[0]):
        return stored[0]
    save, audit = registry.create, AUDIT_CREATE
    if stored:
        save, audit = registry.revise, AUDIT_UPDATE
    await transaction.audit(audit, {"name": name})
    return await save(
        connection, name, given.description, parse_steps(given.steps), transaction.context.caller.identity
    )


async def _tag(transaction: Transaction, version: Version, tags: tuple[str, ...]) -> None:
    for tag in sorted(set(tags) - set(version.tags)):
        await registry.tag(transaction.connection, version.name, tag, version.version)
        await transaction.audit(AUDIT_TAG, {"name": version.name, "tag": tag, "version": version.version})


def _content(versions: list[Version]) -> Content:
    """An extractor as a file gives it. Its earlier versions are included, since a source may name one."""
    newest, *earlier = versions
    content = {"name": newest.name, **_version_content(newest)}
    if earlier:
        content["earlier"] = [_version_content(version) for version in reversed(earlier)]
    return content


def _version_content(version: Version) -> Content:
    steps = decode_json(msgspec.json.encode(version.steps))
    content = {"description": version.description, "tags": list(version.tags), "steps": steps}
    return {name: value for name, value in content.items() if value}
