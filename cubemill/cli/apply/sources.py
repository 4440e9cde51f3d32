"""The part of `apply` that is for sources and extractors."""

from dataclasses import dataclass
from typing import Literal, Self

import msgspec

from cubemill.cli.apply.diff import Change
from cubemill.cli.apply.documents import Document
from cubemill.cli.apply.secrets import Secrets
from cubemill.cli.client import Client, Refused, Reply
from cubemill.cli.sources import all_sources, find_source
from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from cubemill.sources.connectors.extractor.registry import Name
from cubemill.sources.model import Definition
from cubemill.sources.redaction import refuse_secrets_in
from cubemill.spec.violations import parse_as


class _SourceExtras(msgspec.Struct, frozen=True):
    """What a file states in another way than the API does."""

    after: str | None = None
    status: Literal["ACTIVE", "PAUSED"] | None = None


class _ExtractorDocument(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    steps: list[Reply]
    description: str = ""
    tags: tuple[Name, ...] = ()


@dataclass(frozen=True)
class WantedSource:
    document: Document
    definition: Definition
    extras: _SourceExtras
    secrets: Secrets | None

    @classmethod
    def read(cls, document: Document) -> Self:
        content = document.content
        if isinstance(content.get("data_credentials"), dict) or {"credentials", "data_credentials"} <= content.keys():
            raise Invalid("Give either credentials, as in token: {env: SCHOOLS_TOKEN}, or an id as data_credentials")
        extras = {name: content[name] for name in _SourceExtras.__struct_fields__ if name in content}
        definition = Definition.parse({name: content[name] for name in content if name not in (*extras, "credentials")})
        refuse_secrets_in(definition.source_config)
        secrets = Secrets.from_environment(content["credentials"]) if "credentials" in content else None
        return cls(document, definition, parse_as(extras, _SourceExtras), secrets)

    def apply(self, client: Client, *, dry_run: bool) -> Reply:
        known = all_sources(client)
        held = find_source(known, self.document.name)
        credentials_id = held["data_credentials"] if held else None
        credentials = client.get(f"/data_credentials/{credentials_id}") if credentials_id else None
        if self.secrets and credentials:
            _refuse_shared(known, credentials["id"])
        fields = self.definition.fields() | {"after": self.extras.after}
        if credentials and "data_credentials" not in self.document.content:
            fields["data_credentials"] = credentials["id"]
        was = held["status"] if held else "INIT"
        status = self.extras.status or ("PAUSED" if was == "PAUSED" else "ACTIVE")
        before = held and _as_stated(held, known, fields)
        is_changed = before is None or Change(self.document, before, fields).action != "keep"
        if not dry_run:
            if held and status == "PAUSED" != was:
                client.call("PUT", f"/data_sources/{held['id']}/pause")
            source_id = self._save(client, held, credentials, fields, is_changed=is_changed)
            if status == "ACTIVE" != was:
                self._activate(client, source_id)
            elif not held:
                client.call("PUT", f"/data_sources/{source_id}/pause")
        secrets_before, secrets_after, notes = self._secrets_shown(credentials)
        if status == "ACTIVE" != was:
            notes.append("Activating it starts a pull.")
        elif status == "PAUSED" and self.extras.status is None:
            notes.append("It was paused, and stays so.")
        before = before and before | {"status": was} | secrets_before
        return Change(self.document, before, fields | {"status": status} | secrets_after).report(notes)

    def _save(
        self, client: Client, held: Reply | None, credentials: Reply | None, fields: Reply, *, is_changed: bool
    ) -> int:
        secrets = self.secrets
        if secrets and not credentials:
            fields = fields | {"data_credentials": {"description": secrets.description, "credentials": secrets.values}}
        if held is None:
            return int(client.call("POST", "/data_sources", fields)["id"])
        # A new config may need new secrets, but if it is refused, the old one must go on with the old ones.
        if secrets and credentials:
            secrets.send(client, credentials, new=True)
        if is_changed or (secrets and not credentials):
            client.call("PUT", f"/data_sources/{held['id']}", fields)
        if secrets and credentials:
            secrets.send(client, credentials, new=False)
        return int(held["id"])

    def _activate(self, client: Client, source_id: int) -> None:
        try:
            client.call("PUT", f"/data_sources/{source_id}/activate")
        except Refused as error:
            raise Refused(f"The source '{self.document.name}' is saved, but not activated: {error}") from None

    def _secrets_shown(self, credentials: Reply | None) -> tuple[Reply, Reply, list[str]]:
        """Their names before and after, and what becomes of their values."""
        if self.secrets is None:
            return {}, {}, []
        held = credentials or {"secret_names": [], "description": None}
        changes = self.secrets.changes_to(held)
        left = sorted({*held["secret_names"]} - changes.keys())
        given = sorted(name for name, value in changes.items() if value is not None)
        notes = [f"From the environment: {', '.join(given)}."] if given else []
        notes += [f"{name} may have rotated, and is left as the service has it." for name in left]
        return {"credentials": sorted(held["secret_names"])}, {"credentials": sorted(given + left)}, notes


@dataclass(frozen=True)
class WantedExtractor:
    document: Document
    version: Reply
    tags: frozenset[str]

    @classmethod
    def read(cls, document: Document) -> Self:
        from cubemill.sources.connectors.extractor.steps import parse_steps

        stated = parse_as(document.content, _ExtractorDocument)
        steps = decode_json(msgspec.json.encode(parse_steps(stated.steps)))  # as the service will show them
        return cls(document, {"description": stated.description, "steps": steps}, frozenset(stated.tags))

    def apply(self, client: Client, *, dry_run: bool) -> Reply:
        name = self.document.name
        newest = client.get("/extractors")["extractors"]
        held = next((each for each in newest if each["name"].lower() == name.lower()), None)
        before = held and {part: held[part] for part in self.version} | {"tags": sorted(self.tags & {*held["tags"]})}
        change = Change(self.document, before, self.version | {"tags": sorted(self.tags)})
        if change.action != "keep" and not dry_run:
            method, path = ("PUT", f"/extractors/{name}") if held else ("POST", "/extractors")
            made = client.call(method, path, {"name": name, **self.version})
            for tag in self.tags:
                client.call("PUT", f"/extractors/{name}/tags/{tag}", {"version": made["version"]})
        return change.report()


def wanted_in(document: Document) -> WantedSource | WantedExtractor:
    """Raises at all that can be told without a service, such as a variable that is not set."""
    try:
        return (WantedSource if document.kind == "source" else WantedExtractor).read(document)
    except Invalid as error:
        raise Invalid(f"{document.path}: {error}") from None


def _as_stated(held: Reply, known: list[Reply], fields: Reply) -> Reply:
    leader = next((each["name"] for each in known if each["id"] == held["after"]), None)
    return {name: held[name] for name in fields} | {"after": leader}


def _refuse_shared(known: list[Reply], credentials_id: int) -> None:
    users = [source["name"] for source in known if source["data_credentials"] == credentials_id]
    if len(users) > 1:
        raise Invalid(
            f"The sources {', '.join(users)} share their secrets, so one file cannot set them; "
            f"put data_credentials: {credentials_id} in place of credentials"
        )
