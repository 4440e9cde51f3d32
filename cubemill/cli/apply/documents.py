"""A folder of specs, pipelines, schedules and sources, read and put in order of dependence."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from cubemill.cli.client import KINDS
from cubemill.core.errors import Invalid, NotFound
from cubemill.core.serialization import (
    decode_json,
    decode_yaml,
)

_DECODERS = {".yaml": decode_yaml, ".yml": decode_yaml, ".json": decode_json}
_ORDER = [*KINDS, "pipeline", "schedule", "extractor", "source"]


@dataclass(frozen=True)
class Document:
    path: Path
    kind: str
    name: str
    content: dict[str, Any]


def documents_in(path: Path) -> list[Document]:
    """Each comes after all that it depends on."""
    found: dict[tuple[str, str], Document] = {}
    for document in (document for file in _files(path) for document in _read(file)):
        earlier = found.setdefault((document.kind, document.name.lower()), document)
        if earlier is not document:
            raise Invalid(f"{earlier.path} and {document.path} both hold the {document.kind} '{document.name}'")
    if not found:
        raise NotFound(f"There is no YAML or JSON spec in {path}")
    needs = {key: [_needed_by(each)] for key, each in found.items()}
    try:
        ordered = [found[key] for key in TopologicalSorter(needs).static_order() if key in found]
    except CycleError as error:
        cycle = " -> ".join(name for _, name in error.args[1])
        what = "sources come after" if error.args[1][0][0] == "source" else "datasets are derived from"
        raise Invalid(f"These {what} each other: {cycle}") from None
    return sorted(ordered, key=lambda document: _ORDER.index(document.kind))


def _needed_by(document: Document) -> tuple[str, str]:
    kind, field = ("source", "after") if document.kind == "source" else ("dataset", "from")
    return kind, str(document.content.get(field, "")).lower()


def _files(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
    visible = (file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts))
    return [file for file in visible if file.suffix.lower() in _DECODERS]


def _read(file: Path) -> Iterator[Document]:
    try:
        content = _DECODERS[file.suffix.lower()](file.read_text(encoding="utf-8-sig"))
        for each in content if isinstance(content, list) else [content]:
            yield Document(file, *_kind_and_name(each), each)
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
        case {"name": str(name), "steps": _}:
            return "extractor", name
    raise Invalid(
        "It must have event_name, dimension_name or dataset_name; program with ingestion_type; "
        "pipeline_name with scheduled_at or pipeline; or name with source_type or steps"
    )
