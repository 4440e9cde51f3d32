"""Applying and exporting sinks."""

from cubemill.access import tokens
from cubemill.api.routes import sinks
from cubemill.api.routes.apply import credentials
from cubemill.api.routes.apply.documents import Change, Content, Document
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.sinks import registry
from cubemill.sinks.model import Definition, Sink
from cubemill.store.db.connection import Connection


async def apply(transaction: Transaction, document: Document) -> Change:
    """Creates or changes the sink. If the document does not give `paused`, a paused sink stays paused."""
    context, connection = transaction.context, transaction.connection
    stored = await registry.named(connection, document.name)
    current_id = stored.definition.data_credentials if stored else None
    attached = await credentials.attach(transaction, document.content, current_id)
    fields = {name: value for name, value in document.content.items() if name != "credentials"}
    fields["data_credentials"] = attached.data_credentials
    if stored:
        fields.setdefault("paused", stored.definition.paused)
    definition = await sinks.parse_definition(context, connection, fields)

    if stored is None:
        await sinks.save_sink(context, connection, definition)
        await transaction.audit(sinks.AUDIT_CREATE, document.content)
        return attached.added_to(Change(document, "create"))
    sink = stored
    is_orphaned = await tokens.has_ended(connection, stored.owner_identity)
    if definition != stored.definition or attached.has_changed or is_orphaned:
        sink = await sinks.save_sink(context, connection, definition, stored)
        await transaction.audit(sinks.AUDIT_UPDATE, document.content | {"id": sink.id})
    if is_orphaned:
        note = f"The token of its owner, {stored.owner}, has ended, so it now belongs to {sink.owner}."
        return attached.added_to(Change(document, "update", _content(stored), _content(sink), (note,)))
    return attached.added_to(Change.between(document, _content(stored), _content(sink)))


async def export(connection: Connection, references: credentials.References) -> list[Document]:
    documents = []
    for sink in await registry.newest(connection):
        content = _content(sink)
        content |= references.fields(content.pop("data_credentials", None))
        documents.append(Document("sink", sink.definition.name, content))
    return documents


def _content(sink: Sink) -> Content:
    """The sink as a file gives it, without the optional fields that have their defaults."""
    defaults = Definition("", "folder", {}, {}).fields()
    return {
        name: value
        for name, value in sink.definition.fields().items()
        if value != defaults[name] or name in ("sink_type", "sink_config", "timezone", "paused")
    }
