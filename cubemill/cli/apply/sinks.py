"""How `apply` creates and updates sinks."""

from dataclasses import dataclass
from typing import Self

from cubemill.cli.apply.credentials import credentials_of, describe_secrets, read_secrets, refuse_shared, save
from cubemill.cli.apply.diff import Change
from cubemill.cli.apply.documents import Document
from cubemill.cli.apply.secrets import Secrets
from cubemill.cli.client import Client, Reply
from cubemill.cli.sinks import all_sinks, find_sink
from cubemill.sinks.model import Definition


@dataclass(frozen=True)
class DesiredSink:
    """A sink as its file describes it."""

    document: Document
    definition: Definition
    secrets: Secrets | None

    @classmethod
    def read(cls, document: Document) -> Self:
        secrets = read_secrets(document.content)
        fields = {name: value for name, value in document.content.items() if name != "credentials"}
        return cls(document, Definition.parse(fields), secrets)

    def apply(self, client: Client, *, dry_run: bool) -> Reply:
        """Makes the service's sink match this one, and returns the report of what changed."""
        content = self.document.content
        existing = find_sink(all_sinks(client), self.document.name)
        credentials = credentials_of(client, existing)
        if self.secrets and credentials:
            refuse_shared(client, credentials["id"])
        fields = self.definition.fields()
        if "timezone" not in content:
            fields["timezone"] = client.get("/spec/schedule")["default_timezone"]

        secrets_before, secrets_after, notes = describe_secrets(self.secrets, credentials)
        before = None
        if existing:
            fields |= {name: existing[name] for name in ("data_credentials", "paused") if name not in content}
            before = {name: existing[name] for name in fields} | secrets_before
        change = Change(self.document, before, fields | secrets_after)
        if not dry_run:
            save(client, "/data_sinks", existing, fields, self.secrets, credentials, is_changed=change.action != "keep")
        return change.report(notes)
