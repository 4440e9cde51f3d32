"""Applying and exporting sources."""

from collections import Counter

from msgspec import Struct

from cubemill.api.routes.apply import credentials
from cubemill.api.routes.apply.documents import Change, Content, Document
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.api.routes.sources import definitions
from cubemill.core.errors import Conflict
from cubemill.sources import registry
from cubemill.sources.model import Definition, Source, SourceStatus
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as
from cubemill.store.db.connection import Connection


class _Extras(Struct, frozen=True):
    """The fields that a source's document gives differently from its route."""

    after: str | None = None
    status: SourceStatus | None = None


async def apply(transaction: Transaction, document: Document) -> Change:
    context, connection = transaction.context, transaction.connection
    extras = parse_as(document.content, _Extras)
    stored = _named(await registry.newest(connection), document.name)
    current_id = stored.definition.data_credentials if stored else None
    attached = await credentials.attach(transaction, document.content, current_id)
    fields = {name: value for name, value in document.content.items() if name not in ("status", "credentials")}
    fields["data_credentials"] = attached.data_credentials
    status = _wanted_status(extras.status, stored)

    before = None
    if stored is None:
        source = await definitions.add_source(context, connection, fields)
        await transaction.audit(definitions.AUDIT_CREATE, document.content)
    else:
        before = await _content(connection, stored)
        source = stored
        if status == "PAUSED":  # first, as the config of a paused source need not work
            source = await _set_status(transaction, source, status)
        is_same = not isinstance(attached.data_credentials, dict) and not attached.has_changed
        if not is_same or await definitions.parse_definition(context, connection, fields) != stored.definition:
            source = await definitions.revise_source(context, connection, source, fields)
            await transaction.audit(definitions.AUDIT_UPDATE, document.content | {"id": source.id})

    notes = []
    if status == "ACTIVE" and source.status != "ACTIVE":
        notes.append("Activating it starts a pull.")
    elif status == "PAUSED" and extras.status is None:
        notes.append("It was paused, and stays so.")
    source = await _set_status(transaction, source, status)
    return attached.added_to(Change.between(document, before, await _content(connection, source), *notes))


async def export(connection: Connection, references: credentials.References) -> list[Document]:
    sources = await registry.newest(connection)
    counts = Counter(source.definition.name.lower() for source in sources)
    repeated = [name for name, count in counts.items() if count > 1]
    if repeated:
        raise Conflict(f"Several sources are called {format_list(repeated)}; give each a name of its own")
    documents = []
    for source in sources:
        content = await _content(connection, source)
        content |= references.fields(content.pop("data_credentials", None))
        documents.append(Document("source", source.definition.name, content))
    return documents


def _named(sources: list[Source], name: str) -> Source | None:
    """The source with this name, in any letter case. An exact match wins if several differ only in case."""
    any_case = [source for source in sources if source.definition.name.lower() == name.lower()]
    found = [source for source in any_case if source.definition.name == name] or any_case
    if len(found) > 1:
        ids = format_list(str(source.id) for source in found)
        raise Conflict(f"The sources {ids} are all called '{name}'; give each a name of its own")
    return next(iter(found), None)


def _wanted_status(given: SourceStatus | None, stored: Source | None) -> SourceStatus:
    """Without a given status, a paused source stays paused and any other is active. None can return to `INIT`."""
    if given == "INIT" and stored and stored.status != "INIT":
        return "PAUSED"
    if given:
        return given
    if stored and stored.status == "PAUSED":
        return "PAUSED"
    return "ACTIVE"


async def _set_status(transaction: Transaction, source: Source, status: SourceStatus) -> Source:
    if status == source.status:
        return source
    if status == "ACTIVE":
        await definitions.activate_source(transaction.context, transaction.connection, source)
        audit = definitions.AUDIT_ACTIVATE
    else:
        await registry.pause(transaction.connection, source)
        audit = definitions.AUDIT_PAUSE
    await transaction.audit(audit, {"id": source.id})
    return await registry.get(transaction.connection, source.id)


async def _content(connection: Connection, source: Source) -> Content:
    """The source as a file gives it: without the fields that have their defaults, and with a name in `after`."""
    definition = source.definition
    defaults = Definition("").fields()
    content = {
        name: value
        for name, value in definition.fields().items()
        if value != defaults[name] or name in ("source_type", "timezone")
    }
    if definition.after is not None:
        leader = await registry.get(connection, definition.after)
        content["after"] = leader.definition.name
    return content | {"status": source.status}
