"""A set of new versions that are saved together, with the versions of other specs that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from cubemill.core.errors import Conflict, concerning
from cubemill.core.settings import Settings
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog
from cubemill.spec.field_changes import follow_inherited
from cubemill.spec.following import DatasetFollower, Document, follow_expect, follow_references
from cubemill.spec.model import Definition, FieldChange, Spec
from cubemill.spec.parser import Parsed, parse_document
from cubemill.spec.writer import write_body
from cubemill.store.db.connection import Connection

_FOLLOWER_COMMENT = "Follows a renamed field or a new key"


@dataclass(frozen=True)
class Revision:
    """The next version of a spec, as it was stated."""

    before: Spec
    parsed: Parsed
    document: Any

    @property
    def is_change(self) -> bool:
        return self.parsed.definition != self.before.definition

    @property
    def field_change(self) -> FieldChange:
        """What it does to the fields of a spec that is sent rows."""
        changes = self.parsed.definition.changes[len(self.before.definition.changes) :]
        return changes[0] if changes else FieldChange(version=self.before.version + 1)

    def with_definition(self, **parts: Any) -> "Revision":
        definition = replace(self.parsed.definition, **parts)
        return Revision(self.before, self.parsed._replace(definition=definition), self.document)

    def with_field_change(self, change: FieldChange) -> "Revision":
        numbered = replace(change, version=self.before.version + 1)
        return self.with_definition(changes=(*self.before.definition.changes, numbered))


@dataclass
class RevisionSet:
    """Both are by spec id. A derived dataset's change has only the groups that are renamed with its inputs."""

    revisions: dict[int, Revision] = field(default_factory=dict)
    changes: dict[int, FieldChange] = field(default_factory=dict)


async def with_followers(
    connection: Connection, catalog: Catalog, stated: Iterable[Revision], settings: Settings
) -> RevisionSet:
    """Adds a version for each spec that names a renamed field, unless its own next version is among those stated."""
    found = RevisionSet({revision.before.id: revision for revision in stated})
    for spec_id, revision in found.revisions.items():
        if revision.parsed.definition.changes != revision.before.definition.changes:
            found.changes[spec_id] = revision.field_change
    if not found.changes:
        return found
    for spec in catalog.specs.values():  # inputs come first
        if not spec.plan:
            await _follow_lookups(connection, catalog, spec, found)
        elif spec.plan.input_ids & found.changes.keys():
            sources = [catalog.specs[source.id] for source in spec.plan.sources]
            await _follow_dataset(connection, catalog, spec, sources, found, settings)
    return found


async def _follow_dataset(
    connection: Connection,
    catalog: Catalog,
    dataset: Spec,
    sources: Sequence[Spec],
    found: RevisionSet,
    settings: Settings,
) -> None:
    document = await _body(connection, dataset)
    follower = DatasetFollower(catalog, found.changes, dataset, sources)
    is_restated = dataset.id in found.revisions
    try:
        followed = follower.follow(document)
    except Conflict:
        if is_restated:  # its new version need not read what the old one did
            return
        raise
    change = FieldChange(renamed=follower.renamed)
    if change.renamed:
        found.changes[dataset.id] = change
    if followed != document and not is_restated:
        earlier = follow_inherited(dataset.definition, change, stated=())
        with concerning(dataset.id):
            parsed = parse_document(dataset.kind, followed, settings, earlier)
        found.revisions[dataset.id] = _follower(dataset, parsed.definition, followed)


async def _follow_lookups(connection: Connection, catalog: Catalog, spec: Spec, found: RevisionSet) -> None:
    """Has a spec's `references` rules and its `expect` follow, unless its next version states or removes them."""
    revision = found.revisions.get(spec.id)
    stated = revision.document if revision else {}
    definition = revision.parsed.definition if revision else spec.definition
    parts: dict[str, Any] = {}
    if definition.rules and "rules" not in stated:
        followed = zip(definition.rules, follow_references(catalog, spec, found.changes), strict=True)
        parts["rules"] = tuple(new if new.references else own for own, new in followed)  # checks have followed already
    if definition.expect and "expect" not in stated:
        parts["expect"] = follow_expect(catalog, spec, found.changes)
    if revision:
        found.revisions[spec.id] = revision.with_definition(**parts)
    elif replace(definition, **parts) != definition:
        document = await _body(connection, spec) | parts
        found.revisions[spec.id] = _follower(spec, replace(definition, **parts), document)


def _follower(spec: Spec, definition: Definition, document: Document) -> Revision:
    return Revision(spec, Parsed(definition, _FOLLOWER_COMMENT, []), document)


async def _body(connection: Connection, spec: Spec) -> dict[str, Any]:
    return write_body(spec.definition, [version.document for version in await registry.versions(connection, spec)])
