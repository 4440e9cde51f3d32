"""What `apply` would change for one document, and its report of that."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.cli.apply.documents import Document
from cubemill.cli.client import Reply
from cubemill.cli.output import yaml_lines
from cubemill.core.serialization import encode_json


@dataclass(frozen=True)
class Change:
    document: Document
    before: Reply | None
    after: Reply

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        if encode_json(self.before) == encode_json(self.after):
            return "keep"
        return "update"

    def report(self, notes: Sequence[str] = ()) -> Reply:
        return {
            "file": str(self.document.path),
            "kind": self.document.kind,
            "name": self.document.name,
            "action": self.action,
            "difference": self._changed_lines(),
            "notes": list(notes),
        }

    def _changed_lines(self) -> list[str]:
        """The added and removed lines of YAML, without a diff's headers."""
        if not self.before:
            return []
        lines = list(difflib.unified_diff(yaml_lines(self.before), yaml_lines(self.after), n=0))
        return [line for line in lines[2:] if not line.startswith("@@")]
