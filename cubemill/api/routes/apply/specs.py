"""Applying specs, also those that are valid only together, and exporting them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from cubemill.access.permissions import changeable_spec, owned_spec, permitted_definition
from cubemill.access.visibility import Visibility
from cubemill.api.routes.apply.documents import Change, Content, Document, named_in_errors
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.api.routes.specs import audit_of
from cubemill.core.errors import Conflict, Invalid
from cubemill.runtime.revisions import revise
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.parser import INHERITED_UNLESS_GIVEN, Parsed, parse_document
from cubemill.spec.revisions import Revision
from cubemill.spec.violations import parse_as
from cubemill.spec.writer import write_document
from cubemill.store.db.connection import Connection
from cubemill.transformer.schema.views import notes_on_view


async def apply(transaction: Transaction, documents: list[Document]) -> list[Change]:
    """Saves each spec that is new or differs, in whichever order works."""
    visibility = await transaction.visibility()
    before = [await _stored_content(transaction.connection, visibility, document) for document in documents]
    saver = _Saver(transaction)
    await saver.save_all(documents)
    visibility = await transaction.visibility()
    changes = []
    for document, old in zip(documents, before, strict=True):
        new = await _stored_content(transaction.connection, visibility, document)
        changes.append(Change.between(document, old, new or {}, *saver.notes[document.name]))
    return changes


async def export(connection: Connection, visibility: Visibility) -> list[Document]:
    """Every spec that the caller sees, but for a dataset that is shared with them only to be read."""
    documents = []
    for spec in visibility.catalog.specs.values():
        if visibility.sees_inputs(spec):
            content = await _content(connection, spec)
            if spec.pipeline_name.lower() not in visibility.whole.schedules:  # it has been deleted since
                content.pop("schedule", None)
            documents.append(Document(spec.kind, spec.name, content))
    return documents


class _Saver:
    """Saves specs with the checks of their own routes, and collects the notes on each."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._service = transaction.context.service
        self.notes: dict[str, list[str]] = defaultdict(list)

    async def save_all(self, documents: list[Document]) -> None:
        """Saves the documents in order. One that is refused is tried again after the others.

        A field can be dropped, for example, only after the dataset that used it has changed.
        """
        waiting = await self._save_each(documents)
        if not waiting:
            return
        while waiting:
            refused = await self._save_each(waiting)
            if len(refused) == len(waiting):
                refused = await self._save_together(refused)
            waiting = refused
        for document in documents:  # one that was saved before a rename has followed it, and may differ again
            await self._save(document)

    async def _save_each(self, documents: list[Document]) -> list[Document]:
        """Returns those that were refused."""
        refused = []
        for document in documents:
            try:
                async with self._transaction.connection.transaction():
                    await self._save(document)
            except (Conflict, Invalid):
                refused.append(document)
        return refused

    async def _save_together(self, documents: list[Document]) -> list[Document]:
        """Saves, as one change, the new versions that were each refused alone. Returns the other documents."""
        visibility = await self._transaction.visibility()
        first = documents[0]
        if _stored_spec(visibility, first) is None:
            await self._save(first)  # raises, as it depends on none of the others
        await self._revise([document for document in documents if _stored_spec(visibility, document)])
        return [document for document in documents if not _stored_spec(visibility, document)]

    async def _save(self, document: Document) -> None:
        visibility = await self._transaction.visibility()
        if _stored_spec(visibility, document):
            await self._revise([document])
            return
        with named_in_errors(document):
            parsed = await self._parse(document, None)
            parsed = await asyncio.to_thread(permitted_definition, visibility, parsed)
            spec = await self._service.specs.create(
                self._transaction.connection, visibility.whole, parsed, document.content
            )
        await self._transaction.audit(audit_of("create", Kind(document.kind)), document.content)
        self.notes[document.name] += [*parsed.notes, *await notes_on_view(self._transaction.connection, spec)]

    async def _revise(self, documents: list[Document]) -> None:
        transaction = self._transaction
        visibility = await transaction.visibility()
        stated = []
        for document in documents:
            with named_in_errors(document):
                before = owned_spec(visibility, Kind(document.kind), document.name)
                parsed = await self._parse(document, before)
                if _is_unchanged(visibility.whole, before, parsed.definition):
                    continue
                changeable_spec(visibility, before.kind, before.name)
                parsed = await asyncio.to_thread(permitted_definition, visibility, parsed, before)
            stated.append((document, Revision(before, parsed, document.content)))
        if not stated:
            return
        changed, revisions = zip(*stated, strict=True)
        with named_in_errors(*changed), visibility.redacting(), self._explaining_renames(revisions):
            results = await revise(
                self._service, transaction.connection, visibility.whole, revisions, transaction.key_answers
            )
        for document, revised in zip(changed, results, strict=True):
            await transaction.audit(audit_of("update", revised.spec.kind), document.content | {"name": document.name})
            self.notes[document.name] += revised.notes

    @contextmanager
    def _explaining_renames(self, revisions: Sequence[Revision]) -> Iterator[None]:
        """A stored spec follows the rename of a field that it uses, but its file may still have the old name."""
        try:
            yield
        except Invalid as error:
            initial = self._transaction.initial.specs
            followers = [each.before for each in revisions if each.before.id in initial]
            if all(spec.definition == initial[spec.id].definition for spec in followers):
                raise
            message = f"{error}. If another document renames that field, use the new name in this file too"
            raise Invalid(message, spec_ids=error.spec_ids) from None

    async def _parse(self, document: Document, stored: Spec | None) -> Parsed:
        content = document.content
        kind = Kind(document.kind)
        earlier = None
        if stored:
            earlier = await self._without_options(stored)
        if kind is Kind.DATASET and "input" in content and "from" in content:  # cQube leaves this to a pipeline
            source = parse_as(content["from"], str, within=("from",))
            earlier = replace(earlier or Definition(kind, document.name), source=source)
        return await asyncio.to_thread(parse_document, kind, content, self._service.store.settings, earlier)

    async def _without_options(self, spec: Spec) -> Definition:
        """The definition with no options to inherit, so that what has gone from a file goes from its spec.

        Projects that no version has stated came from the token that registered the spec, and stay.
        """
        names = ["key", *INHERITED_UNLESS_GIVEN]
        versions = await registry.versions(self._transaction.connection, spec)
        if not any("projects" in version.document for version in versions):
            names.remove("projects")
        defaults = Definition(spec.kind, spec.name)
        return replace(spec.definition, **{name: getattr(defaults, name) for name in names})


def _stored_spec(visibility: Visibility, document: Document) -> Spec | None:
    spec = visibility.catalog.named(document.name)
    if spec and (spec.kind, spec.name.lower()) == (document.kind, document.name.lower()):
        return spec
    return None


def _is_unchanged(catalog: Catalog, spec: Spec, definition: Definition) -> bool:
    """Whether the definition is the spec's, also as exported: with its default time zone, and no deleted schedule."""
    stored = spec.definition
    if definition.schedule is None and spec.pipeline_name.lower() not in catalog.schedules:
        stored = replace(stored, schedule=None)
    definition = replace(definition, default_timezone=stored.default_timezone)
    if stored.timezone is None and definition.timezone == stored.default_timezone == spec.timezone:
        definition = replace(definition, timezone=None)
    return definition == stored


async def _stored_content(connection: Connection, visibility: Visibility, document: Document) -> Content | None:
    spec = _stored_spec(visibility, document)
    if spec is None:
        return None
    return await _content(connection, spec)


async def _content(connection: Connection, spec: Spec) -> Content:
    versions = await registry.versions(connection, spec)
    return write_document(spec, [version.document for version in versions])
