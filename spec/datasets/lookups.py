"""Planning a join: the columns that are matched and, for a dimension with history, the day that decides the row."""

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import LATEST, Input, Join, Lookup
from cubemill.spec.datasets.scope import Reader, Scope, find_column
from cubemill.spec.expressions.tree import Expression
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import format_list, format_name, sql_name

MAX_COLUMNS = 31  # to group by or join on


def plan_join(join: Join, dimension: Spec, scope: Scope, reader: Reader) -> Lookup:
    """Adds the dimension to the scope. The lookup brings no columns yet, as it is not known which will be read."""
    if dimension.kind is not Kind.DIMENSION:
        raise Invalid(f"it joins the {dimension}, but only a dimension can be joined")
    if not 0 < len(join.using) <= MAX_COLUMNS:
        raise Invalid(f"the join to '{join.dimension}' must name the columns to join on, {MAX_COLUMNS} at most")
    left_columns = [scope.column(given) for given in join.using]
    dimension_names = tuple(map(sql_name, join.dimension_using)) or tuple(left.name for left in left_columns)
    if len(dimension_names) != len(left_columns):
        raise Invalid(f"the join to '{join.dimension}' must name as many columns on each side")
    using = []
    for left, name in zip(left_columns, dimension_names, strict=True):
        right = find_column(dimension.columns, name)
        if right is None:
            raise Invalid(f"the {dimension} has no column '{format_name(name)}' to join on")
        using.append(with_common_type(Column(left.name, left.name, left.type), right, dimension))

    history = dimension.history
    key = history.key if history else tuple(map(sql_name, dimension.definition.key))
    lookup = Lookup(
        dimension=Input(dimension.id, dimension.table, ()),
        using=tuple(using),
        dimension_names=dimension_names,
        is_by_key=bool(key) and set(key) <= set(dimension_names),
        keeps_unmatched=join.unmatched == "keep",
        history=history,
        as_of=_plan_as_of(join, dimension, scope, reader),
    )
    scope.add(dimension)
    return lookup


def with_common_type(left: Column, right: Column, right_spec: Spec) -> Column:
    """The left column of a join, with the type in which the two sides are compared."""
    if left.type is right.type:
        return left
    if left.type.is_numeric and right.type.is_numeric:
        return replace(left, type=Type.NUMBER)
    raise Invalid(f"'{left.name}' is {left.type} here but {right.type} in the {right_spec}, so they cannot be matched")


def _plan_as_of(join: Join, dimension: Spec, scope: Scope, reader: Reader) -> Expression | None:
    if join.as_of == LATEST or (join.as_of is None and dimension.history is None):
        return None
    if dimension.history is None:
        raise Invalid(
            f"it joins the {dimension} as of '{format_name(join.as_of or '')}', but that has no history. "
            f"Give the dimension history first; until then the join can only be as_of: {LATEST}"
        )
    given = join.as_of or _only_date(scope.source, dimension)
    return reader.day_of(scope.value(given), "day", given)


def _only_date(source: Spec, dimension: Spec) -> str:
    """The name of the source's only date or, if it has none, of its only time."""
    dates = [column.name for column in source.columns if column.type is Type.DATE]
    dates = dates or [column.name for column in source.columns if column.type is Type.TIMESTAMP]
    if not dates:
        problem = "has no date"
    elif len(dates) > 1:
        problem = f"has several dates ({format_list(dates)})"
    elif source.plan and dates[0] not in source.plan.day_groups:
        problem = f"has only '{dates[0]}', which may stand for many days"
    else:
        return dates[0]
    raise Invalid(
        f"the {dimension} has history, and the {source} {problem}. "
        f"Give the join an as_of: the date that decides, or {LATEST}"
    )
