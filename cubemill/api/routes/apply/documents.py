"""The documents that are applied: their kinds, their dependency order, and the report of what each one changed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from cubemill.core.errors import CubemillError, Invalid, is_transient
from cubemill.spec.columns import as_list, value_at
from cubemill.spec.model import Kind

Content = dict[str, Any]

SPEC_KINDS = (Kind.DIMENSION, Kind.EVENT, Kind.DATASET)
_ORDER = (*SPEC_KINDS, "pipeline", "schedule", "credentials", "extractor", "source", "sink")


@dataclass(frozen=True)
class Document:
    kind: str
    name: str
    content: Content = field(repr=False)
    file: str = ""

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}' in {self.file}"


@dataclass(frozen=True)
class Change:
    """What became of one document. `before` and `after` are in the form of a file, and are given for an update."""

    document: Document
    action: str
    before: Content | None = None
    after: Content | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def between(cls, document: Document, before: Content | None, after: Content, *notes: str) -> "Change":
        if before is None:
            return cls(document, "create", notes=notes)
        if before == after:
            return cls(document, "keep", notes=notes)
        return cls(document, "update", before, after, notes)


@contextmanager
def named_in_errors(*documents: Document) -> Iterator[None]:
    """Starts the message of a refusal in the block with the names and files of these documents."""
    try:
        yield
    except CubemillError as error:
        if is_transient(error):
            raise
        message = f"The {' and the '.join(map(str, documents))}: {str(error).removeprefix('the body ')}"
        # The nearest class that takes just a message, as `Invalid` is for `InvalidCron`.
        error_class = next(kind for kind in type(error).mro() if kind is CubemillError or "__init__" not in vars(kind))
        raise error_class(message, code=error.code, spec_ids=error.spec_ids, choices=error.choices) from None


def read_documents(files: Mapping[str, object]) -> list[Document]:
    """The documents in these files, each after all that it depends on. A file holds one document or a list."""
    found: dict[tuple[str, str], Document] = {}
    for file, content in files.items():
        for item in content if isinstance(content, list) else [content]:
            document = _identify(file, item)
            key = (document.kind, document.name.lower())
            if key in found:
                raise Invalid(f"{found[key].file} and {file} both hold the {document.kind} '{document.name}'")
            found[key] = document
    return _in_dependency_order(found)


def _in_dependency_order(documents: dict[tuple[str, str], Document]) -> list[Document]:
    dependencies = {key: _dependencies(document) for key, document in documents.items()}
    try:
        ordered = [documents[key] for key in TopologicalSorter(dependencies).static_order() if key in documents]
    except CycleError as error:
        cycle = error.args[1]
        kind, _ = cycle[0]
        relation = {"source": "sources come after", "dimension": "dimensions reference"}.get(
            kind, "datasets are derived from"
        )
        raise Invalid(f"These {relation} each other: {' -> '.join(name for _, name in cycle)}") from None
    return sorted(ordered, key=lambda document: _ORDER.index(document.kind))


def _dependencies(document: Document) -> list[tuple[str, str]]:
    """The kind and name of each document of its own kind that this one must follow."""
    content = document.content
    names = []
    if document.kind == "source":
        names = [content.get("after")]
    elif document.kind == "dimension":
        names = [value_at(rule, "references") for rule in as_list(content.get("rules"))]
    elif document.kind == "dataset":
        names = [content.get("from")]
    return [(document.kind, name.lower()) for name in names if isinstance(name, str)]


def _identify(file: str, content: Any) -> Document:
    match content:
        case {"pipeline_name": str(name), "scheduled_at": _}:
            kind = "schedule"
        case {"pipeline_name": str(name), "pipeline": _}:
            kind = "pipeline"
        case {"dataset_name": str(name)}:
            kind = "dataset"
        case {"event_name": str(name)}:
            kind = "event"
        case {"dimension_name": str(name)}:
            kind = "dimension"
        case {"program": str(name), "ingestion_type": str(given)} if given in SPEC_KINDS:
            kind = given
        case {"name": str(name), "source_type": _}:
            kind = "source"
        case {"name": str(name), "sink_type": _}:
            kind = "sink"
        case {"name": str(name), "steps": _}:
            kind = "extractor"
        case {"name": str(name), "credentials": _}:
            kind = "credentials"
        case _:
            raise Invalid(
                f"{file}: It must have event_name, dimension_name or dataset_name; program with ingestion_type; "
                "pipeline_name with scheduled_at or pipeline; or name with source_type, sink_type, steps or credentials"
            )
    return Document(kind, name, content, file)
