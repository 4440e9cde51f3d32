"""A spec document, in any of the three spellings, read into a `Definition`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.spec.columns import Schema, columns_of
from cubemill.spec.datasets import cqube, parser
from cubemill.spec.datasets.model import CqubeRecipe, Derivation
from cubemill.spec.model import Definition, Kind, Project
from cubemill.spec.names import checked_sql_name, format_list, loose_name, sql_name
from cubemill.spec.read_options import parse_read_options
from cubemill.spec.validator import check_schema
from cubemill.spec.violations import Malformed, Violation, parse_as
from cubemill.store.jobs.scheduler import Schedule

_KEPT_UNLESS_STATED = ("read", "schedule", "evolve", "projects", "shared")


class Parsed(NamedTuple):
    definition: Definition
    comment: str | None
    notes: list[str]


class _Extras(Struct, frozen=True):
    """What every spelling may add."""

    key: tuple[str, ...] | str | None = None
    read: dict[str, Any] | None = None
    schedule: str | None = None
    evolve: bool = False
    projects: tuple[Project, ...] = ()
    shared: bool = False
    comment: str | None = None


class _Core(NamedTuple):
    """What the spellings say in different ways."""

    schema: object
    source: str | None = None
    derivation: Derivation | CqubeRecipe | None = None
    group_by: tuple[str, ...] = ()


def parse_document(kind: Kind, document: object, settings: Settings, earlier: Definition | None = None) -> Parsed:
    """With `earlier`, the document is a new version, which keeps what it does not state."""
    if not isinstance(document, Mapping):
        raise Malformed([Violation((), "type", "must be object")])
    extras = parse_as(document, _Extras)
    name = _name(kind, document, earlier)
    notes: list[str] = []
    if "input" not in document:
        core = _in_our_spelling(kind, document, earlier)
    elif "program" in document and f"{kind}_name" not in document:
        core = _Core(_with_required_mended(document["input"], notes))
    else:
        core = _in_2023_spelling(kind, document)

    schema = None if isinstance(core.derivation, Derivation) else _checked(core.schema, settings)
    key = (extras.key,) if isinstance(extras.key, str) else extras.key
    if "key" not in document:
        key = (earlier and earlier.key) or core.group_by
    stated = Definition(
        kind,
        name,
        dict(schema) if schema else None,
        _key_fields(key or (), schema) if schema else (),
        parse_read_options(extras.read or {}, within=("read",)),
        extras.schedule,
        extras.evolve,
        core.source or (earlier.source if earlier else None),
        core.derivation,
        tuple(sorted(set(extras.projects))),
        extras.shared,
    )
    kept = {part: getattr(earlier, part) for part in _KEPT_UNLESS_STATED if earlier and part not in document}
    definition = msgspec.structs.replace(stated, **kept)
    _check_whole(definition)
    if extras.schedule is not None:
        Schedule(name, extras.schedule).check()
    return Parsed(definition, extras.comment, notes)


def _name(kind: Kind, document: Schema, earlier: Definition | None) -> str:
    field = "program" if "program" in document and f"{kind}_name" not in document else f"{kind}_name"
    name = document.get(field, earlier and earlier.name)
    if name is None:
        raise Malformed([Violation((), "required", f"must have required property '{field}'", field)])
    if not isinstance(name, str):
        raise Malformed([Violation((field,), "type", "must be string")])
    if earlier and sql_name(name) != sql_name(earlier.name):
        raise Invalid(f"The document is for '{name}', not '{earlier.name}'; a spec cannot be renamed")
    checked_sql_name(name, kind)
    if "/" in name or name != name.strip():
        raise Invalid(f"The {kind} name '{name}' must have no slash, and no space at either end")
    return earlier.name if earlier else name


def _in_our_spelling(kind: Kind, document: Schema, earlier: Definition | None) -> _Core:
    known = [f"{kind}_name", "schema", *_Extras.__struct_fields__]
    known += parser.KEYS if kind is Kind.DATASET else ()
    if unknown := [key for key in document if key not in known]:
        raise Invalid(f"Unknown key {format_list(unknown)}; {kind} specs take {format_list(known)}")
    if {"from", "measures", "join", "where"} & document.keys():
        source, derivation = parser.parse_derivation(document, earlier.source if earlier else None)
        return _Core(None, source, derivation)
    if earlier and earlier.source:
        if {"schema", "group_by"} & document.keys():
            raise Invalid(f"The dataset '{earlier.name}' is derived, so it takes group_by and measures, not a schema")
        return _Core(earlier.schema, earlier.source, earlier.derivation)
    if "schema" not in document:
        raise Malformed([Violation((), "required", "must have required property 'schema'", "schema")])
    group_by = parse_as(document.get("group_by", []), tuple[str, ...], within=("group_by",))
    return _Core(document["schema"], group_by=group_by)


def _in_2023_spelling(kind: Kind, document: Schema) -> _Core:
    """The wrapper around the record's schema only looks like JSON Schema, so it is walked, not checked."""
    if str(document.get("ingestion_type", kind)).lower() != kind:
        raise Invalid(f"ingestion_type must be '{kind}' on this route")
    path = ["input", "properties", kind, "items"]
    if kind is Kind.DATASET and cqube.at(document, *path) is None:
        path = ["input", "properties", kind, "properties", "items", "items"]
    schema = cqube.at(document, *path)
    if schema is None:
        raise Invalid(f"The record's schema must be at {'.'.join(path)}")
    if kind is not Kind.DATASET:
        return _Core(schema)
    group_by, recipe = cqube.parse_recipe(document["input"]["properties"])
    return _Core(schema, derivation=recipe, group_by=group_by)


def _with_required_mended(schema: object, notes: list[str]) -> object:
    """Published v5 specs misspell required names, so each is matched as a header would be, or dropped."""
    fields, required = cqube.at(schema, "properties"), cqube.at(schema, "required")
    if not (isinstance(schema, Mapping) and isinstance(fields, Mapping) and isinstance(required, list)):
        return schema
    by_loose_name = {loose_name(field): field for field in fields}
    matched = {name: name if name in fields else by_loose_name.get(loose_name(name)) for name in map(str, required)}
    notes += [f"The required name '{name}' is no field, and is ignored." for name in matched if not matched[name]]
    return {**schema, "required": list(dict.fromkeys(filter(None, matched.values())))}


def _checked(stated: object, settings: Settings) -> Schema:
    fields = cqube.at(stated, "properties")
    if isinstance(fields, Mapping) and len(fields) > settings.max_columns:
        raise Invalid(settings.limit_message("max_columns", f"A spec with {len(fields):,} fields"))
    schema = check_schema(stated)
    if any(name not in schema["properties"] for name in schema.get("required", ())):
        raise Invalid("One/more invalid required fields")
    return schema


def _key_fields(key: tuple[str, ...], schema: Schema) -> tuple[str, ...]:
    by_column = {sql_name(field): field for field in schema["properties"]}
    if unknown := [name for name in key if sql_name(name) not in by_column]:
        raise Invalid(f"The key names {format_list(unknown)}, but the fields are {format_list(by_column.values())}")
    if len(key) > 32:
        raise Invalid("A key can have at most 32 fields")
    return tuple(dict.fromkeys(by_column[sql_name(name)] for name in key))


def _check_whole(definition: Definition) -> None:
    if definition.shared and definition.source is None:
        raise Invalid("Only a derived dataset can be shared; to let others see this spec, add their projects")
    if definition.schema is None:
        return
    columns = {column.name for column in columns_of(definition.schema)}
    mapped = filter(None, (definition.read.columns or {}).values())
    if unknown := [field for field in mapped if sql_name(field) not in columns]:
        raise Invalid(f"read.columns maps a header to {format_list(unknown)}, which is no field of the spec")
