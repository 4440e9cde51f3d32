"""cQube's spelling of a derived dataset: read from its wrapper, and later turned into a `Derivation`."""

from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Schema
from cubemill.spec.datasets.model import (
    Aggregate,
    CqubeRecipe,
    DatasetRef,
    Derivation,
    Function,
    Group,
    Join,
    Measure,
    Percent,
)
from cubemill.spec.datasets.parser import condition
from cubemill.spec.names import format_list, sql_name

_PERCENTAGE = "percentage"
_SYNONYMS = {"mean": "avg", "average": "avg", "nunique": "count_distinct", "==": "=", "<>": "!="}


def at(document: object, *path: str) -> object:
    """What is at `path`, or None."""
    for step in path:
        document = document.get(step) if isinstance(document, Mapping) else None
    return document


def parse_recipe(properties: Schema) -> tuple[tuple[str, ...], CqubeRecipe | None]:
    """The dataset's groups, and its recipe if it has one."""
    dimensions = at(properties, "dimensions", "properties")
    dataset = at(properties, "dataset", "properties")
    aggregate = at(dataset, "aggregate", "properties")
    columns = at(aggregate, "columns", "items", "properties")
    filters = at(aggregate, "filters", "properties")

    group_by, functions = _texts(dataset, "group_by"), _texts(aggregate, "function")
    if not functions:
        return group_by, None
    dimension, using = _table(dimensions), _texts(dimensions, "merge_on_col")
    filtered, test = _text(filters, "filter_col"), _text(filters, "filter_type") or "="
    return group_by, CqubeRecipe(
        Join(dimension, using) if dimension else None,
        group_by,
        tuple(_SYNONYMS.get(each.lower(), each.lower()) for each in functions),
        _texts(columns, "column"),
        _table(columns),
        _text(aggregate, "numerator_col"),
        _text(aggregate, "denominator_col"),
        condition(filtered, _SYNONYMS.get(test, test), _text(filters, "filter")) if filtered else None,
    )


def _texts(parent: object, key: str) -> tuple[str, ...]:
    """A value is written plainly or as `{"type": "string", "pattern": value}`, and "nan" means not set."""
    value = at(parent, key)
    items = value if isinstance(value, list) else [value]
    plain = (item.get("pattern") if isinstance(item, Mapping) else item for item in items)
    flat = (each for item in plain for each in (item if isinstance(item, list) else [item]))
    return tuple(str(each) for each in flat if each not in (None, "", "nan"))


def _text(parent: object, key: str) -> str | None:
    return next(iter(_texts(parent, key)), None)


def _table(parent: object) -> str | None:
    name = _text(parent, "table")
    return name and name.removeprefix("ingestion.")


def translate(
    recipe: CqubeRecipe, event: str, declared: Sequence[Column], columns_of: Callable[[str], Sequence[Column]]
) -> tuple[str, Derivation]:
    """The source and derivation that the recipe means, given the columns of the dataset that it names."""
    source, referenced = event, None
    if recipe.table and sql_name(recipe.table) != sql_name(event):
        has = {column.name for column in columns_of(recipe.table)}
        source, referenced = (
            (recipe.table, None) if has >= set(map(sql_name, recipe.columns)) else (event, recipe.table)
        )

    numerator, denominator = sql_name(recipe.numerator or ""), sql_name(recipe.denominator or "")
    grouped = set(map(sql_name, recipe.group_by))
    names = [column.name for column in declared if column.name not in grouped]
    measures: list[Measure] = []
    if numerator and denominator and _PERCENTAGE in names:
        names.remove(_PERCENTAGE)
        measures.append(Percent(_PERCENTAGE, numerator, denominator))
    if referenced:
        if denominator not in names:
            raise Invalid(
                f"'{referenced}' lacks {format_list(recipe.columns)}, "
                "so denominator_col must name a column to take from it"
            )
        names.remove(denominator)
        measures.append(DatasetRef(denominator, referenced, denominator))

    # With a filter, one column serves both the numerator (rows that pass) and the denominator (all rows).
    columns = recipe.columns * len(names) if recipe.filter and len(recipe.columns) == 1 else recipe.columns
    functions = recipe.functions * len(names) if len(recipe.functions) == 1 else recipe.functions
    if len(names) > min(len(columns), len(functions)):
        raise Invalid(
            f"The measures are {format_list(names)}, but the columns to aggregate are {format_list(columns) or 'none'}"
        )
    for name, function, column in zip(names, functions, columns, strict=False):
        where = (recipe.filter,) if recipe.filter and (name == numerator or not numerator) else ()
        measures.append(Aggregate(name, _function(function), column, where, none_as_zero=bool(where)))
    joins = (recipe.join,) if recipe.join else ()
    return source, Derivation(joins, (), tuple(map(Group, recipe.group_by)), tuple(measures))


def _function(name: str) -> Function:
    functions: tuple[Function, ...] = get_args(Function)
    for function in functions:
        if function == name:
            return function
    raise Invalid(f"The function '{name}' is unknown; use one of {format_list(functions)}")
