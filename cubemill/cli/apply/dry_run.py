"""Validates a folder's documents without sending them, as far as that is possible."""

import sys
from collections.abc import Iterable

from cubemill.cli.apply.documents import Document
from cubemill.core.settings import Settings
from cubemill.spec.catalog import Catalog, Stored
from cubemill.spec.datasets.model import CqubeRecipe
from cubemill.spec.model import Kind
from cubemill.spec.parser import parse_document
from cubemill.spec.violations import parse_as
from cubemill.store.jobs.scheduler import Schedule

# The service's own settings are not known here, so these refuse nothing.
_LENIENT = Settings.model_construct(max_columns=sys.maxsize, timezone="UTC")


class LocalValidator:
    """Takes documents in dependency order, and raises `Invalid` at one that no service would accept."""

    def __init__(self, registered: Iterable[str]) -> None:
        self._unknown = set(registered)  # specs that exist, or will, but whose columns cannot be told from the folder
        self._known: list[Stored] = []

    def validate(self, document: Document) -> None:
        if document.kind == "schedule":
            parse_as({**document.content, "name": document.name, "paused": False}, Schedule).check()
        elif document.kind != "pipeline":
            self._validate_spec(document)

    def _validate_spec(self, document: Document) -> None:
        definition = parse_document(Kind(document.kind), document.content, _LENIENT).definition
        name = document.name.lower()
        derivation = definition.derivation
        if isinstance(derivation, CqubeRecipe):  # its source is not known until a pipeline names it
            self._unknown.add(name)
            return
        inputs = [rule.references for rule in definition.rules if rule.references]
        if derivation:
            inputs = [definition.source or "", *(join.dimension for join in derivation.joins)]
        if any(input_name.lower() in self._unknown for input_name in inputs):
            self._unknown.add(name)
            return
        self._unknown.discard(name)
        self._known.append(Stored(len(self._known), 1, definition))
        if inputs:
            Catalog(self._known, (), ())  # building a catalog plans each dataset and rule, and raises if it cannot
