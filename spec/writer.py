"""Writing a spec as one whole document, which registers the same spec in another service."""

from collections.abc import Sequence
from typing import Any

from cubemill.core.serialization import decode_json, encode_json
from cubemill.spec.datasets import parser
from cubemill.spec.datasets.model import Derivation
from cubemill.spec.keywords import unknown_keywords
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.parser import INHERITED_UNLESS_GIVEN, is_named_by_program

_Document = dict[str, Any]


def write_document(spec: Spec, documents: Sequence[_Document]) -> _Document:
    """The spec in the format that its author last used. `documents` are those of its versions, oldest first.

    No single one will do, as a version inherits whatever its document leaves out.
    """
    definition = spec.definition
    document = _name_and_body(definition, documents[::-1])
    if len(definition.sources) > 1:
        document["from"] = list(definition.sources)
    elif definition.source:
        document["from"] = definition.source
    if definition.kind is Kind.DATASET and "input" in document:
        document["key"] = []  # unless it has one; without this, its `group_by` would become its key
    options = decode_json(encode_json(definition))
    if definition.default_timezone and definition.default_timezone == spec.timezone:
        options["timezone"] = spec.timezone  # another service may have another default
    document |= {name: options[name] for name in ("key", *INHERITED_UNLESS_GIVEN) if options.get(name)}
    return document


def _name_and_body(definition: Definition, newest_first: Sequence[_Document]) -> _Document:
    kind = definition.kind
    name = {f"{kind}_name": definition.name}
    if isinstance(definition.derivation, Derivation):
        given = next(document for document in newest_first if "measures" in document)
        return name | {"from": definition.source} | {key: given[key] for key in parser.KEYS if key in given}

    as_program = {"program": definition.name, "ingestion_type": kind.value}
    given = next(document for document in newest_first if "input" in document or "schema" in document)
    if "input" in given and is_named_by_program(kind, given):
        return as_program | {"input": given["input"]}
    if "input" in given:
        return {"ingestion_type": kind.value} | name | {"input": given["input"]}
    if unknown_keywords(definition.schema or {}):  # only cQube's formats let a new spec have them
        return as_program | {"input": definition.schema}
    return name | {"schema": definition.schema}
