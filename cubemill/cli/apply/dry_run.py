"""What a dry run can tell of a folder's documents without sending them."""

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

_NO_LIMITS = Settings.model_construct(max_columns=sys.maxsize)  # the service's own are not known here


class Vetter:
    """Takes documents in order of dependence, and raises `Invalid` at one that no service would accept."""

    def __init__(self, registered: Iterable[str]) -> None:
        self._unknown = set(registered)  # specs that exist, or will, but whose columns cannot be told from the folder
        self._known: list[Stored] = []

    def vet(self, document: Document) -> None:
        if document.kind == "schedule":
            parse_as({**document.content, "name": document.name, "paused": False}, Schedule).check()
        elif document.kind != "pipeline":
            self._vet_spec(document)

    def _vet_spec(self, document: Document) -> None:
        definition = parse_document(Kind(document.kind), document.content, _NO_LIMITS).definition
        name, derivation = document.name.lower(), definition.derivation
        if isinstance(derivation, CqubeRecipe):  # it waits for its pipeline
            self._unknown.add(name)
            return
        inputs = [definition.source or "", *(join.dimension for join in derivation.joins)] if derivation else []
        if any(each.lower() in self._unknown for each in inputs):
            self._unknown.add(name)
            return
        self._unknown.discard(name)
        self._known.append(Stored(len(self._known), 1, definition))
        if derivation:
            Catalog(self._known, (), ())  # plans each dataset
