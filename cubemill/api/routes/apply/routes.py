"""`POST /apply`, which makes all of its changes in one transaction, and `GET /export`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS, EDITORS
from cubemill.access.visibility import Visibility
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.routes.apply import credentials, extractors, pipelines, sinks, sources, specs
from cubemill.api.routes.apply.documents import SPEC_KINDS, Change, Document, named_in_errors, read_documents
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.transformer.schema.lock_waits import retry_while_locked
from cubemill.transformer.schema.rekey import KeyAnswers

_APPLY: dict[str, Callable[[Transaction, Document], Awaitable[Change]]] = {
    "pipeline": pipelines.apply_pipeline,
    "schedule": pipelines.apply_schedule,
    "credentials": credentials.apply,
    "extractor": extractors.apply,
    "source": sources.apply,
    "sink": sinks.apply,
}
_FOR_ADMINS = ("credentials", "extractor", "source", "sink")


class _Request(Struct, frozen=True, forbid_unknown_fields=True):
    files: Annotated[dict[str, Any], Meta(min_length=1)]
    secrets: dict[str, str] = {}
    dry_run: bool = False
    deduplicate: bool = False
    restore_replaced: bool = False


class _RollBack(Exception):
    """Ends the transaction of a dry run."""


async def apply(context: RequestContext) -> object:
    request = await context.json(_Request)
    documents = read_documents(request.files)
    for document in documents:
        if document.kind in _FOR_ADMINS:
            context.caller.require(ADMINS, f"The {document}")
    store = context.service.store
    answers = KeyAnswers(request.deduplicate, request.restore_replaced)

    @asynccontextmanager
    async def begin() -> AsyncIterator[Connection]:
        with suppress(_RollBack):
            async with store.database.transaction() as connection:
                yield connection
                if request.dry_run:
                    raise _RollBack

    async def attempt(connection: Connection) -> list[Change]:
        await locks.take(connection, Lock.SOURCES)
        await locks.take(connection, Lock.SPECS)
        catalog = await context.service.catalogs.current(connection)
        transaction = Transaction(context, connection, catalog, request.secrets, answers)
        changes = await _apply_all(transaction, documents)
        await context.service.specs.finish_edit(connection)
        return changes

    changes = await retry_while_locked(store.database, begin, attempt, store.settings.spec_change_seconds)
    return {"dry_run": request.dry_run, "changes": [_entry(change) for change in changes]}


async def export(context: RequestContext) -> object:
    service = context.service
    notes = []
    async with (
        service.store.database.connection() as connection,
        connection.transaction(isolation="repeatable_read", readonly=True),
    ):
        visibility = Visibility(context.caller, await service.catalogs.current(connection))
        documents = await specs.export(connection, visibility)
        documents += pipelines.export(visibility.catalog, service.store.settings.timezone_or_utc)
        if context.caller.has(ADMINS):
            references = await credentials.References.load(connection)
            documents += references.shared_documents()
            documents += await extractors.export(connection)
            documents += await sources.export(connection, references)
            documents += await sinks.export(connection, references)
        else:
            notes.append("Sources, sinks and extractors are left out, as only an admin may see them.")
    entries = [{"kind": each.kind, "name": each.name, "content": each.content} for each in documents]
    return {"documents": entries, "notes": notes}


async def _apply_all(transaction: Transaction, documents: list[Document]) -> list[Change]:
    changes = await specs.apply(transaction, [document for document in documents if document.kind in SPEC_KINDS])
    for document in documents:
        if document.kind in _APPLY:
            with named_in_errors(document):
                changes.append(await _APPLY[document.kind](transaction, document))
    return changes


def _entry(change: Change) -> dict[str, object]:
    return {
        "file": change.document.file,
        "kind": change.document.kind,
        "name": change.document.name,
        "action": change.action,
        "before": change.before,
        "after": change.after,
        "notes": change.notes,
    }


ENDPOINTS = [
    Endpoint("POST", "/apply", apply, EDITORS, Audit("apply", details=("dry_run", "deduplicate", "restore_replaced"))),
    Endpoint("GET", "/export", export, EDITORS),
]
