"""Reads a folder of specs, pipelines, schedules, sources and sinks, and puts them in dependency order."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from cubemill.cli.client import KINDS
from cubemill.core.errors import Invalid, NotFound
from cubemill.core.serialization import decode_json, decode_yaml
from cubemill.spec.columns import as_list, value_at

_DECODERS = {".yaml": decode_yaml, ".yml": decode_yaml, ".json": decode_json}
_ORDER = [*KINDS, "pipeline", "schedule", "extractor", "source", "sink"]


@dataclass(frozen=True)
class Document:
    path: Path
    kind: str
    name: str
    content: dict[str, Any]


def read_documents(path: Path) -> list[Document]:
    """The documents in a folder or file, each after all that it depends on."""
    found: dict[tuple[str, str], Document] = {}
    for file in _files(path):
        for document in _read(file):
            key = (document.kind, document.name.lower())
            if key in found:
                raise Invalid(f"{found[key].path} and {file} both hold the {document.kind} '{document.name}'")
            found[key] = document
    if not found:
        raise NotFound(f"There is no YAML or JSON spec in {path}")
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
    if document.kind == "source":
        return [("source", str(document.content.get("after", "")).lower())]
    if document.kind == "dimension":
        rules = as_list(document.content.get("rules"))
        return [("dimension", str(value_at(rule, "references") or "").lower()) for rule in rules]
    return [("dataset", str(document.content.get("from", "")).lower())]


def _files(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
    visible = (file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts))
    return [file for file in visible if file.suffix.lower() in _DECODERS]


def _read(file: Path) -> Iterator[Document]:
    try:
        content = _DECODERS[file.suffix.lower()](file.read_text(encoding="utf-8-sig"))
        if not isinstance(content, list):
            content = [content]
        for item in content:
            kind, name = _kind_and_name(item)
            yield Document(file, kind, name, item)
    except (Invalid, UnicodeError) as error:
        raise Invalid(f"{file}: {error}") from None


def _kind_and_name(content: object) -> tuple[str, str]:
    match content:
        case {"pipeline_name": str(name), "scheduled_at": _}:
            return "schedule", name
        case {"pipeline_name": str(name), "pipeline": _}:
            return "pipeline", name
        case {"dataset_name": str(name)}:
            return "dataset", name
        case {"event_name": str(name)}:
            return "event", name
        case {"dimension_name": str(name)}:
            return "dimension", name
        case {"program": str(name), "ingestion_type": str(kind)} if kind in KINDS:
            return kind, name
        case {"name": str(name), "source_type": _}:
            return "source", name
        case {"name": str(name), "sink_type": _}:
            return "sink", name
        case {"name": str(name), "steps": _}:
            return "extractor", name
    raise Invalid(
        "It must have event_name, dimension_name or dataset_name; program with ingestion_type; "
        "pipeline_name with scheduled_at or pipeline; or name with source_type, sink_type or steps"
    )
