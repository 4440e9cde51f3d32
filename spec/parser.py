"""Parsing a spec document into a `Definition`.

There are three spec formats: Cubemill's own, cQube's of 2023 (a wrapper under `input`), and cQube v5 (`program` and
`input`).
"""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.core.text import normalized
from cubemill.core.time_zones import time_zone
from cubemill.spec.columns import Schema, columns_of, value_at
from cubemill.spec.datasets import cqube, parser
from cubemill.spec.datasets.model import CqubeRecipe, Derivation
from cubemill.spec.field_changes import follow_inherited
from cubemill.spec.history import check_history
from cubemill.spec.keywords import idle_keywords, make_counts_integers
from cubemill.spec.model import Definition, Expect, FieldChange, History, Kind, Project, Rule, ViewType
from cubemill.spec.names import checked_sql_name, format_list, sql_name
from cubemill.spec.read_options import check_reshaped_fields, parse_read_options
from cubemill.spec.rules import plan_checks, plan_computed
from cubemill.spec.stated_changes import stated_change
from cubemill.spec.text import normalized_schema
from cubemill.spec.v5_format import parse_v5_schema, without_unique
from cubemill.spec.validator import check_schema
from cubemill.spec.violations import Malformed, Violation, parse_as
from cubemill.store.jobs.scheduler import Schedule

INHERITED_UNLESS_GIVEN = (
    "read",
    "schedule",
    "evolve",
    "append_only",
    "timezone",
    "projects",
    "shared",
    "rules",
    "computed",
    "expect",
    "history",
    "description",
    "view_types",
)
_MAX_KEY_FIELDS = 32
_MAX_RULES = 200
_MAX_RENAMED = 1600
_MAX_KEYWORDS_NAMED = 10


class Parsed(NamedTuple):
    """A parsed spec document. The notes tell its author of anything that was ignored."""

    definition: Definition
    comment: str | None
    notes: list[str]


class _Options(Struct, frozen=True):
    """The optional keys that are the same in every spec format."""

    key: tuple[str, ...] | str | None = None
    read: dict[str, Any] | None = None
    schedule: str | None = None
    evolve: bool = False
    append_only: bool = False
    rules: Annotated[tuple[Rule, ...], Meta(max_length=_MAX_RULES)] = ()
    computed: Annotated[dict[str, str], Meta(max_length=_MAX_RULES)] = {}
    expect: Expect | None = None
    history: History | None = None
    timezone: str | None = None
    projects: tuple[Project, ...] = ()
    shared: bool = False
    comment: str | None = None
    description: str | None = None
    view_types: dict[str, ViewType] = {}
    renamed: Annotated[dict[str, str], Meta(max_length=_MAX_RENAMED)] = {}
    dropped: Annotated[tuple[str, ...], Meta(max_length=_MAX_RENAMED)] = ()


class _Body(NamedTuple):
    """The part of a document that each spec format writes in its own way."""

    schema: object
    source: str | None = None
    derivation: Derivation | CqubeRecipe | None = None
    default_key: tuple[str, ...] = ()
    default_read: ReadOptions = ReadOptions()
    notes: tuple[str, ...] = ()


def parse_document(kind: Kind, document: object, settings: Settings, earlier: Definition | None = None) -> Parsed:
    """Parses and validates a spec. With `earlier` it is a new version, which inherits what it does not give."""
    if not isinstance(document, Mapping):
        raise Malformed([Violation((), "type", "must be object")])
    options = parse_as(document, _Options)
    name = _parse_name(kind, document, earlier)
    body = _parse_body(kind, document, earlier)

    notes = list(body.notes)
    schema = None
    key: tuple[str, ...] = ()
    change = None
    if not isinstance(body.derivation, Derivation):
        schema = dict(_validate_schema(normalized_schema(body.schema), settings))
        is_v5 = "input" in document and is_named_by_program(kind, document)
        notes += _check_keywords(
            without_unique(schema) if is_v5 else schema, earlier, is_strict="input" not in document
        )
        change = _stated_change(options, schema, earlier)
        if earlier and change:
            earlier = follow_inherited(earlier, change, document)
        key = _key_fields(_key_names(document, options, body, earlier), schema)
    definition = Definition(
        kind=kind,
        name=name,
        schema=schema,
        key=key,
        read=parse_read_options(options.read or {}, within=("read",)),
        schedule=options.schedule,
        evolve=options.evolve,
        append_only=options.append_only,
        rules=options.rules,
        computed=options.computed,
        expect=options.expect,
        history=options.history,
        source=body.source,
        derivation=body.derivation,
        timezone=options.timezone,
        default_timezone=_default_timezone(body, settings, earlier),
        projects=tuple(sorted(set(options.projects))),
        shared=options.shared,
        description=options.description,
        view_types=options.view_types,
    )
    if earlier:
        definition = _inherit(definition, earlier, document)
    definition = msgspec.structs.replace(definition, read=definition.read.with_defaults(body.default_read))
    if definition.source and (options.renamed or options.dropped):
        raise Invalid("renamed and dropped are for a spec that is sent rows; a derived dataset follows its inputs")
    if change:
        definition = msgspec.structs.replace(definition, changes=(*definition.changes, change))
    _validate_definition(definition)
    if options.schedule is not None:
        Schedule(name, options.schedule).check()
    return Parsed(definition, options.comment, notes)


def _stated_change(options: _Options, schema: Schema, earlier: Definition | None) -> FieldChange | None:
    if earlier and earlier.source:
        return None
    return stated_change(normalized(options.renamed), normalized(list(options.dropped)), schema["properties"], earlier)


def _default_timezone(body: _Body, settings: Settings, earlier: Definition | None) -> str | None:
    """The zone that a derived dataset falls back on. Once it has one, a change to the setting does not reach it."""
    if body.derivation is None:
        return None
    if earlier and earlier.default_timezone:
        return earlier.default_timezone
    return settings.timezone


def is_named_by_program(kind: Kind, document: Schema) -> bool:
    """Whether the spec's name is under `program`, as in cQube v5."""
    return "program" in document and f"{kind}_name" not in document


def _parse_name(kind: Kind, document: Schema, earlier: Definition | None) -> str:
    field = "program" if is_named_by_program(kind, document) else f"{kind}_name"
    if earlier and field not in document:
        return earlier.name
    name = document.get(field)
    if name is None:
        raise _missing_property(field)
    if not isinstance(name, str):
        raise Malformed([Violation((field,), "type", "must be string")])
    if earlier and sql_name(name) != sql_name(earlier.name):
        raise Invalid(f"The document is for '{name}', not '{earlier.name}'; a spec cannot be renamed")
    checked_sql_name(name, kind)
    if "/" in name or name != name.strip():
        raise Invalid(f"The {kind} name '{name}' must have no slash, and no space at either end")
    if earlier:
        return earlier.name
    return name


def _missing_property(name: str) -> Malformed:
    return Malformed([Violation((), "required", f"must have required property '{name}'", name)])


def _parse_body(kind: Kind, document: Schema, earlier: Definition | None) -> _Body:
    if "input" not in document:
        return _parse_cubemill_format(kind, document, earlier)
    if is_named_by_program(kind, document):
        v5 = parse_v5_schema(kind, document["input"], earlier)
        return _Body(v5.schema, default_key=v5.key, default_read=v5.read, notes=v5.notes)
    return _parse_2023_format(kind, document)


def _parse_cubemill_format(kind: Kind, document: Schema, earlier: Definition | None) -> _Body:
    known = [f"{kind}_name", "schema", *_Options.__struct_fields__]
    if kind is Kind.DATASET:
        known += parser.KEYS
    unknown = [key for key in document if key not in known]
    if unknown:
        raise Invalid(f"Unknown key {format_list(unknown)}; {kind} specs take {format_list(known)}")
    if {"from", "measures", "join", "where"} & document.keys():
        source, derivation = parser.parse_derivation(document, earlier.sources if earlier else ())
        return _Body(None, source, derivation)
    if earlier and earlier.source:
        if {"schema", "group_by"} & document.keys():
            raise Invalid(f"The dataset '{earlier.name}' is derived, so it takes group_by and measures, not a schema")
        return _Body(earlier.schema, earlier.source, earlier.derivation)
    if "schema" not in document:
        raise _missing_property("schema")
    group_by = parse_as(document.get("group_by", []), tuple[str, ...], within=("group_by",))
    return _Body(document["schema"], default_key=group_by)


def _parse_2023_format(kind: Kind, document: Schema) -> _Body:
    """The wrapper around the record's schema only looks like JSON Schema, so it is walked but not validated."""
    if str(document.get("ingestion_type", kind)).lower() != kind:
        raise Invalid(f"ingestion_type must be '{kind}' on this route")
    path = ["input", "properties", kind, "items"]
    if kind is Kind.DATASET and value_at(document, *path) is None:
        path = ["input", "properties", kind, "properties", "items", "items"]
    schema = value_at(document, *path)
    if schema is None:
        raise Invalid(f"The record's schema must be at {'.'.join(path)}")
    if kind is not Kind.DATASET:
        return _Body(schema)
    group_by, recipe = cqube.parse_recipe(document["input"]["properties"])
    return _Body(schema, derivation=recipe, default_key=group_by)


def _validate_schema(given: object, settings: Settings) -> Schema:
    fields = value_at(given, "properties")
    if isinstance(fields, Mapping) and len(fields) > settings.max_columns:
        raise Invalid(settings.limit_message("max_columns", f"A spec with {len(fields):,} fields"))
    make_counts_integers(given)
    schema = check_schema(given)
    if any(name not in schema["properties"] for name in schema.get("required", ())):
        raise Invalid("One/more invalid required fields")
    return schema


def _check_keywords(schema: Schema, earlier: Definition | None, *, is_strict: bool) -> list[str]:
    """Refuses keywords that would do nothing. In cQube's formats, or if the spec has them already, they get a note."""
    new = idle_keywords(schema, unless_in=earlier.schema if earlier else None)
    if new and is_strict:
        raise Invalid(
            f"The schema has a keyword that would do nothing: {'; '.join(new[:_MAX_KEYWORDS_NAMED])}. "
            "Correct it or remove it; a keyword of your own must start with x-"
        )
    return [f"The schema's keyword {keyword} does nothing." for keyword in idle_keywords(schema)[:_MAX_KEYWORDS_NAMED]]


def _key_names(document: Schema, options: _Options, body: _Body, earlier: Definition | None) -> tuple[str, ...]:
    """The document's `key`; failing that the earlier version's, or else a `group_by` or cQube's `unique`."""
    if isinstance(options.key, str):
        return (options.key,)
    if "key" in document:
        return options.key or ()
    if earlier and earlier.key:
        return earlier.key
    return body.default_key


def _key_fields(key: tuple[str, ...], schema: Schema) -> tuple[str, ...]:
    """The fields that the key names, each written as in the schema."""
    by_column = {sql_name(field): field for field in schema["properties"]}
    unknown = [name for name in key if sql_name(name) not in by_column]
    if unknown:
        raise Invalid(f"The key names {format_list(unknown)}, but the fields are {format_list(by_column.values())}")
    if len(key) > _MAX_KEY_FIELDS:
        raise Invalid(f"A key can have at most {_MAX_KEY_FIELDS} fields")
    return tuple(dict.fromkeys(by_column[sql_name(name)] for name in key))


def _inherit(definition: Definition, earlier: Definition, document: Schema) -> Definition:
    """Fills in, from the earlier version, what the new document does not give."""
    inherited = {name: getattr(earlier, name) for name in INHERITED_UNLESS_GIVEN if name not in document}
    return msgspec.structs.replace(
        definition, source=definition.source or earlier.source, changes=earlier.changes, **inherited
    )


def _validate_definition(definition: Definition) -> None:
    """Checks that the parts of a definition, given or inherited, fit together."""
    if definition.shared and definition.source is None:
        raise Invalid("Only a derived dataset can be shared; to let others see this spec, add their projects")
    if definition.append_only and (definition.key or definition.source or definition.kind is Kind.DIMENSION):
        raise Invalid("append_only is for an event with no key; rows that have a key are never counted twice")
    if definition.timezone is not None:
        if definition.derivation is None:
            raise Invalid("timezone is for a derived dataset; for the times in this spec's files, put it under read")
        time_zone(definition.timezone)
    _validate_rules(definition)
    check_history(definition)
    if definition.schema is None:
        return
    check_reshaped_fields(definition.read, columns_of(definition.schema))
    columns = {column.name for column in columns_of(definition.schema)}
    mapped = (definition.read.columns or {}).values()
    unknown = [field for field in mapped if field and sql_name(field) not in columns]
    if unknown:
        raise Invalid(f"read.columns maps a header to {format_list(unknown)}, which is no field of the spec")


def _validate_rules(definition: Definition) -> None:
    """The dimensions that rules reference are looked for later, when the catalog is built."""
    if not definition.rules and not definition.computed:
        return
    if definition.source or definition.schema is None:
        raise Invalid("rules and computed are for a spec that is sent rows; put them on this dataset's source")
    for number, rule in enumerate(definition.rules, start=1):
        has_stray_parts = rule.references is None and (rule.using or rule.as_of)
        if (rule.check is None) == (rule.references is None) or has_stray_parts:
            raise Invalid(f"Rule {number} must have either check, or references with an optional using and as_of")
    columns = columns_of(definition.schema, definition.key, definition.computed)
    plan_checks(definition.rules, columns, "UTC")
    plan_computed(definition.computed, columns, "UTC")
