"""Derived datasets in cQube's format: parsing one into a `CqubeRecipe`, and translating that into a `Derivation`."""

from collections.abc import Callable, Mapping, Sequence

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Schema, as_list, value_at
from cubemill.spec.datasets.model import (
    Aggregate,
    Condition,
    CqubeRecipe,
    DatasetRef,
    Derivation,
    Function,
    Group,
    Join,
    Measure,
    Percent,
)
from cubemill.spec.datasets.parser import parse_condition
from cubemill.spec.names import format_list, sql_name

_FUNCTIONS: tuple[Function, ...] = ("sum", "count", "count_distinct", "avg", "min", "max", "median")
_PERCENTAGE = "percentage"
_SYNONYMS = {"mean": "avg", "average": "avg", "nunique": "count_distinct", "==": "=", "<>": "!="}


def parse_recipe(properties: Schema) -> tuple[tuple[str, ...], CqubeRecipe | None]:
    """The dataset's `group_by`, and its recipe. A dataset with no aggregate function has no recipe."""
    dataset = value_at(properties, "dataset", "properties")
    aggregate = value_at(dataset, "aggregate", "properties")
    columns = value_at(aggregate, "columns", "items", "properties")

    group_by = _texts(dataset, "group_by")
    functions = _texts(aggregate, "function")
    if not functions:
        return group_by, None
    recipe = CqubeRecipe(
        join=_parse_join(value_at(properties, "dimensions", "properties")),
        group_by=group_by,
        functions=tuple(_SYNONYMS.get(name.lower(), name.lower()) for name in functions),
        columns=_texts(columns, "column"),
        table=_table(columns),
        numerator=_text(aggregate, "numerator_col"),
        denominator=_text(aggregate, "denominator_col"),
        filter=_parse_filter(value_at(aggregate, "filters", "properties")),
    )
    return group_by, recipe


def _parse_join(dimensions: object) -> Join | None:
    dimension = _table(dimensions)
    if not dimension:
        return None
    return Join(dimension, _texts(dimensions, "merge_on_col"), dimension_using=_texts(dimensions, "dimension_col"))


def _parse_filter(filters: object) -> Condition | None:
    column = _text(filters, "filter_col")
    if not column:
        return None
    operator = _text(filters, "filter_type") or "="
    return parse_condition(column, _SYNONYMS.get(operator, operator), _text(filters, "filter"))


def _texts(parent: object, key: str) -> tuple[str, ...]:
    """The values at `key`. Each is written plainly or as `{"type": "string", "pattern": value}`; "nan" means unset."""
    values = []
    for item in as_list(value_at(parent, key)):
        if isinstance(item, Mapping):
            item = item.get("pattern")
        values += as_list(item)
    return tuple(str(value) for value in values if value not in (None, "", "nan"))


def _text(parent: object, key: str) -> str | None:
    return next(iter(_texts(parent, key)), None)


def _table(parent: object) -> str | None:
    name = _text(parent, "table")
    if name is None:
        return None
    return name.removeprefix("ingestion.")


def translate(
    recipe: CqubeRecipe, event: str, declared: Sequence[Column], columns_of: Callable[[str], Sequence[Column]]
) -> tuple[str, Derivation]:
    """The source and the derivation that a recipe means.

    `event` is the event that the dataset's pipeline names, and `declared` are the columns in the dataset's own schema.
    If the recipe's `table` is another spec, it is the source when it has all the columns to aggregate. Otherwise the
    event is the source, and the denominator is copied from that table.
    """
    source = event
    referenced = None
    if recipe.table and sql_name(recipe.table) != sql_name(event):
        available = {column.name for column in columns_of(recipe.table)}
        if all(sql_name(column) in available for column in recipe.columns):
            source = recipe.table
        else:
            referenced = recipe.table

    joins = (recipe.join,) if recipe.join else ()
    groups = tuple(Group(column) for column in recipe.group_by)
    return source, Derivation(joins, (), groups, _measures(recipe, declared, referenced))


def _measures(recipe: CqubeRecipe, declared: Sequence[Column], referenced: str | None) -> tuple[Measure, ...]:
    """One measure for each declared column that is not in `group_by`."""
    numerator = sql_name(recipe.numerator or "")
    denominator = sql_name(recipe.denominator or "")
    grouped = {sql_name(column) for column in recipe.group_by}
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
    return (*measures, *_aggregates(recipe, names, numerator))


def _aggregates(recipe: CqubeRecipe, names: list[str], numerator: str) -> list[Aggregate]:
    """Pairs each measure's name, in order, with one of the recipe's functions and one of its columns."""
    columns = recipe.columns
    if recipe.filter and len(columns) == 1:
        # One column serves both the numerator (the rows that pass the filter) and the denominator (all rows).
        columns *= len(names)
    functions = recipe.functions
    if len(functions) == 1:
        functions *= len(names)
    if len(names) > min(len(columns), len(functions)):
        raise Invalid(
            f"The measures are {format_list(names)}, but the columns to aggregate are {format_list(columns) or 'none'}"
        )
    aggregates = []
    for name, function, column in zip(names, functions, columns, strict=False):
        where: tuple[Condition, ...] = ()
        if recipe.filter and (name == numerator or not numerator):
            where = (recipe.filter,)
        aggregates.append(Aggregate(name, _parse_function(function), column, where, none_as_zero=bool(where)))
    return aggregates


def _parse_function(name: str) -> Function:
    if name not in _FUNCTIONS:
        raise Invalid(f"The function '{name}' is unknown; use one of {format_list(_FUNCTIONS)}")
    return name
