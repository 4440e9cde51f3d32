"""Writing a spec as one whole document, which registers the same spec in another service."""

from collections.abc import Sequence
from typing import Any

from cubemill.core.serialization import decode_json, encode_json
from cubemill.spec.datasets import parser
from cubemill.spec.datasets.model import Derivation
from cubemill.spec.field_changes import changes_restated
from cubemill.spec.keywords import idle_keywords
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.parser import INHERITED_UNLESS_GIVEN, is_named_by_program
from cubemill.spec.v5_format import with_date_as_text, without_unique

_Document = dict[str, Any]


def write_document(spec: Spec, documents: Sequence[_Document]) -> _Document:
    """The spec in the format that its author last used. `documents` are those of its versions, oldest first.

    No single one will do, as a version inherits whatever its document leaves out.
    """
    definition = spec.definition
    document = write_body(definition, documents)
    if document.get("input") is definition.schema and definition.schema:  # in v5's format, which its author did not use
        document["input"] = with_date_as_text(definition.schema)
    if definition.source:
        document["from"] = _sources(definition)
    if "input" in document and _could_gain_key(definition):
        document["key"] = []  # unless it has one
    options = decode_json(encode_json(definition))
    if definition.default_timezone and definition.default_timezone == spec.timezone:
        options["timezone"] = spec.timezone  # another service may have another default
    document |= {name: options[name] for name in ("key", *INHERITED_UNLESS_GIVEN) if options.get(name)}
    renamed, dropped = changes_restated(definition)
    if renamed:
        document["renamed"] = renamed
    if dropped:
        document["dropped"] = dropped
    return document


def _could_gain_key(definition: Definition) -> bool:
    """In cQube's formats, a dataset's `group_by` or a dimension's `unique` field is its key unless one is given."""
    if definition.kind is Kind.DIMENSION and definition.schema:
        return without_unique(definition.schema) != definition.schema
    return definition.kind is Kind.DATASET


def _sources(definition: Definition) -> str | list[str] | None:
    if len(definition.sources) > 1:
        return list(definition.sources)
    return definition.source


def write_body(definition: Definition, documents: Sequence[_Document]) -> _Document:
    """The part of that document which names the spec and states its columns."""
    newest_first = documents[::-1]
    kind = definition.kind
    name = {f"{kind}_name": definition.name}
    if isinstance(definition.derivation, Derivation):
        given = next(document for document in newest_first if "measures" in document)
        return name | {"from": _sources(definition)} | {key: given[key] for key in parser.KEYS if key in given}

    as_program = {"program": definition.name, "ingestion_type": kind.value}
    given = next(document for document in newest_first if "input" in document or "schema" in document)
    if "input" in given and is_named_by_program(kind, given):
        return as_program | {"input": given["input"]}
    if "input" in given:
        return {"ingestion_type": kind.value} | name | {"input": given["input"]}
    if idle_keywords(definition.schema or {}):  # only cQube's formats let a new spec have them
        return as_program | {"input": definition.schema}
    return name | {"schema": definition.schema}
