"""How `apply` creates and updates sources and extractors."""

from dataclasses import dataclass
from typing import Literal, Self

import msgspec

from cubemill.cli.apply.credentials import credentials_of, describe_secrets, read_secrets, refuse_shared, save
from cubemill.cli.apply.diff import Change
from cubemill.cli.apply.documents import Document
from cubemill.cli.apply.secrets import Secrets
from cubemill.cli.apply.sinks import DesiredSink
from cubemill.cli.client import Client, ErrorResponse, Reply
from cubemill.cli.sources import all_sources, find_source
from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from cubemill.sources.connectors.extractor.registry import Name
from cubemill.sources.model import Definition
from cubemill.sources.redaction import refuse_secrets_in
from cubemill.spec.violations import parse_as


class _SourceExtras(msgspec.Struct, frozen=True):
    """The fields that a source's file gives differently from the API."""

    after: str | None = None
    status: Literal["ACTIVE", "PAUSED"] | None = None


class _ExtractorDocument(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    steps: list[Reply]
    description: str = ""
    tags: tuple[Name, ...] = ()


@dataclass(frozen=True)
class DesiredSource:
    """A source as its file describes it."""

    document: Document
    definition: Definition
    extras: _SourceExtras
    secrets: Secrets | None

    @classmethod
    def read(cls, document: Document) -> Self:
        content = document.content
        secrets = read_secrets(content)
        extras = {name: content[name] for name in _SourceExtras.__struct_fields__ if name in content}
        definition = Definition.parse({name: content[name] for name in content if name not in (*extras, "credentials")})
        refuse_secrets_in(definition.source_config)
        return cls(document, definition, parse_as(extras, _SourceExtras), secrets)

    def apply(self, client: Client, *, dry_run: bool) -> Reply:
        """Makes the service's source match this one, and returns the report of what changed."""
        known = all_sources(client)
        existing = find_source(known, self.document.name)
        credentials = credentials_of(client, existing)
        if self.secrets and credentials:
            refuse_shared(client, credentials["id"])
        fields = self.definition.fields() | {"after": self.extras.after}
        if "timezone" not in self.document.content:
            fields["timezone"] = client.get("/spec/schedule")["default_timezone"]
        if credentials and "data_credentials" not in self.document.content:
            fields["data_credentials"] = credentials["id"]

        before = None
        old_status = "INIT"
        if existing:
            before = _in_file_terms(existing, known, fields)
            old_status = existing["status"]
        status = self._status_after(old_status)
        must_activate = status == "ACTIVE" and old_status != "ACTIVE"
        must_pause = status == "PAUSED" and old_status != "PAUSED"

        if not dry_run:
            if must_pause and existing:  # before saving, so that no pull starts with the new config
                client.call("PUT", f"/data_sources/{existing['id']}/pause")
            is_changed = Change(self.document, before, fields).action != "keep"
            source_id = save(
                client, "/data_sources", existing, fields, self.secrets, credentials, is_changed=is_changed
            )
            if must_activate:
                self._activate(client, source_id)
            elif not existing:
                client.call("PUT", f"/data_sources/{source_id}/pause")

        secrets_before, secrets_after, notes = describe_secrets(self.secrets, credentials)
        if must_activate:
            notes.append("Activating it starts a pull.")
        elif status == "PAUSED" and self.extras.status is None:
            notes.append("It was paused, and stays so.")
        if before:
            before |= {"status": old_status} | secrets_before
        return Change(self.document, before, fields | {"status": status} | secrets_after).report(notes)

    def _status_after(self, old_status: str) -> str:
        """The status that the file gives. If it gives none, a paused source stays paused and any other is active."""
        if self.extras.status:
            return self.extras.status
        if old_status == "PAUSED":
            return "PAUSED"
        return "ACTIVE"

    def _activate(self, client: Client, source_id: int) -> None:
        try:
            client.call("PUT", f"/data_sources/{source_id}/activate")
        except ErrorResponse as error:
            raise ErrorResponse(f"The source '{self.document.name}' is saved, but not activated: {error}") from None


@dataclass(frozen=True)
class DesiredExtractor:
    """An extractor as its file describes it."""

    document: Document
    version: Reply
    tags: frozenset[str]

    @classmethod
    def read(cls, document: Document) -> Self:
        from cubemill.sources.connectors.extractor.steps import parse_steps

        given = parse_as(document.content, _ExtractorDocument)
        steps = decode_json(msgspec.json.encode(parse_steps(given.steps)))  # as the service will show them
        return cls(document, {"description": given.description, "steps": steps}, frozenset(given.tags))

    def apply(self, client: Client, *, dry_run: bool) -> Reply:
        """Makes the service's extractor match this one, and returns the report of what changed."""
        name = self.document.name
        newest = {extractor["name"].lower(): extractor for extractor in client.get("/extractors")["extractors"]}
        existing = newest.get(name.lower())
        before = None
        if existing:
            before = {field: existing[field] for field in self.version}
            before["tags"] = sorted(self.tags.intersection(existing["tags"]))
        change = Change(self.document, before, self.version | {"tags": sorted(self.tags)})
        if change.action != "keep" and not dry_run:
            body = {"name": name, **self.version}
            if existing:
                saved = client.call("PUT", f"/extractors/{name}", body)
            else:
                saved = client.call("POST", "/extractors", body)
            for tag in self.tags:
                client.call("PUT", f"/extractors/{name}/tags/{tag}", {"version": saved["version"]})
        return change.report()


Desired = DesiredSource | DesiredExtractor | DesiredSink


def parse_desired(document: Document) -> Desired:
    """Parses a source, sink or extractor. Raises for whatever needs no service to tell, such as an unset variable."""
    try:
        if document.kind == "source":
            return DesiredSource.read(document)
        if document.kind == "sink":
            return DesiredSink.read(document)
        return DesiredExtractor.read(document)
    except Invalid as error:
        raise Invalid(f"{document.path}: {error}") from None


def _in_file_terms(existing: Reply, known: list[Reply], fields: Reply) -> Reply:
    """The service's values for these fields, as a file would give them: `after` is a name there, not an id."""
    names = {source["id"]: source["name"] for source in known}
    return {field: existing[field] for field in fields} | {"after": names.get(existing["after"])}
