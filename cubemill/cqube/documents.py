"""The spec documents, in Cubemill's own format, that stand for cQube's grammars and tables."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from cubemill.cqube.grammar import DimensionGrammar, EventGrammar, FieldType, Reference
from cubemill.spec.names import sql_name
from cubemill.spec.v5_format import DATE_FORMAT

Document: TypeAlias = dict[str, Any]

_YEAR = {"name": "year", "value": "extract(year from date)"}
_MONTH = {"name": "month", "value": "extract(month from date)"}
# cQube's week 1 is 1 to 7 January, whatever the weekdays.
_WEEK = {"name": "week", "value": "ceil(extract(doy from date) / 7)"}
_GROUPS_OF_GRAIN = {"Weekly": [_WEEK, _YEAR], "Monthly": [_MONTH, _YEAR], "Yearly": [_YEAR]}
GRAINS = ("Daily", *_GROUPS_OF_GRAIN)

_SCHEMAS: dict[FieldType, Document] = {
    "string": {"type": "string"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "date": {"type": "string", "format": "date"},
}
_INT32 = {"minimum": -(2**31), "maximum": 2**31 - 1}
_VIEW_TYPES = {"integer": "integer", "number": "double precision"}


def dimension_document(name: str, grammar: DimensionGrammar) -> Document:
    """It loads on arrival, as it is in no programme whose schedule would load it."""
    properties = {field.name: dict(_SCHEMAS[field.type]) for field in grammar.fields}
    view_types = {field.name: _VIEW_TYPES[field.type] for field in grammar.fields if field.type in _VIEW_TYPES}
    for field in grammar.fields:
        if field.type == "integer":  # a larger one would fail the queries of its view
            properties[field.name] |= _INT32
    key = [grammar.key] if grammar.key else []
    return _without_empty(
        {
            "dimension_name": name,
            "schema": {"type": "object", "required": key, "properties": properties},
            "key": list(key),
            "read": _date_format(field.type for field in grammar.fields),
            "view_types": view_types,
            "schedule": "@arrival",
        }
    )


def event_document(name: str, grammar: EventGrammar) -> Document:
    """The metric is a number whatever its declared type, so that fractions are kept."""
    types: dict[str, FieldType] = {}
    if grammar.time:
        types["date"] = "date"
    types |= {reference.name: reference.type for reference in grammar.references}
    types[grammar.metric] = "number"
    required = list(types)
    types |= {field.name: field.type for field in grammar.unused}
    copies = join_copies(grammar)
    types |= {field: reference.type for field, reference in copies.items()}

    read = _date_format(types.values())
    if grammar.time and sql_name(grammar.time) != "date":
        read["columns"] = {grammar.time: "date"}
    properties = {field: dict(_SCHEMAS[field_type]) for field, field_type in types.items()}
    for reference in grammar.references:  # a row with a blank one still counts in the datasets by its other columns
        properties[reference.name]["shouldnotnull"] = False
    return _without_empty(
        {
            "event_name": name,
            "schema": {"type": "object", "required": required, "properties": properties},
            "computed": {field: reference.name for field, reference in copies.items()},
            "read": read,
        }
    )


def join_copies(grammar: EventGrammar) -> dict[str, Reference]:
    """A join needs one name on both sides, so a column that is named unlike its dimension's gets a copy.

    Gives the references by the name of their copy. One whose copy's name is taken gets none.
    """
    names = [grammar.metric, *(each.name for each in grammar.references), *(each.name for each in grammar.unused)]
    taken = set(map(sql_name, names))
    copies = {}
    for reference in grammar.references:
        column = sql_name(reference.dimension_column)
        if column not in taken:
            taken.add(column)
            copies[column] = reference
    return copies


def dataset_document(
    name: str, event: str, metric: str, grain: str | None, references: Sequence[Reference]
) -> Document:
    """The joins bring no column. They leave out the rows whose value is not in the dimension, as cQube does."""
    periods = [dict(group) for group in _GROUPS_OF_GRAIN.get(grain or "", ())]
    days = ["date"] if grain == "Daily" else []
    view_types = {group["name"]: "integer" for group in periods}
    view_types |= dict.fromkeys(("sum", "count", "avg"), "double precision")
    return {
        "dataset_name": name,
        "from": event,
        "join": [{"dimension": each.dimension, "using": each.dimension_column} for each in references],
        "group_by": [*days, *periods, *map(_as_text_group, references)],
        "measures": {"sum": {"sum": metric}, "count": {"count": "*"}, "avg": {"avg": metric}},
        "view_types": view_types,
    }


def pipeline_document(namespace: str, events: Sequence[str]) -> Document:
    """The pipeline that stands for a programme's processor group."""
    steps = [{"event_name": event} for event in events]
    return {"pipeline_name": namespace, "pipeline_type": "ingest_to_db", "pipeline": steps}


def _as_text_group(reference: Reference) -> str | Document:
    """In cQube's tables, every column that refers to a dimension is text."""
    if reference.type == "string":
        return reference.name
    return {"name": reference.name, "value": f'cast("{sql_name(reference.name)}" as text)'}


def _date_format(types: Iterable[FieldType]) -> Document:
    return {"date_format": DATE_FORMAT} if "date" in types else {}


def _without_empty(document: Document) -> Document:
    return {key: value for key, value in document.items() if value}
