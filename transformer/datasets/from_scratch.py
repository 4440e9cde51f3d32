"""A plan as one plain `SELECT` over the sources and dimensions, which `verify` and queries run."""

from collections.abc import Callable
from typing import TypeAlias

from cubemill.spec.datasets.model import DatasetRef, Input, Plan, PlannedAggregate, Source
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.joins import join_clauses, join_referenced_dataset
from cubemill.transformer.datasets.matches import matches_query
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.expressions import group_by_positions, predicate, quotient, with_formulas
from cubemill.transformer.sql.fragments import Fragment, Sql, join, parameter, select_list, sql

# For a source or a dimension, a condition on its own columns. Its other rows are treated as if they were not there.
RowFilter: TypeAlias = Callable[[Input], Fragment]


def every_row(_: Input) -> Fragment:
    return "true"


def select(plan: Plan, row_filter: RowFilter = every_row) -> Sql:
    """A query with a column for each group and each measure, in no particular order."""
    by_source = [_grouped(plan, source, row_filter) for source in plan.sources]
    grouped = by_source[0] if len(by_source) == 1 else _side_by_side(plan, by_source)
    values: dict[str, Fragment] = {group.name: f"grouped.{quote(group.name)}" for group in plan.groups}
    for measure in plan.measures:
        if isinstance(measure, DatasetRef):
            values[measure.name] = f"referenced.{quote(measure.column)}"
        else:
            values[measure.name] = f"grouped.{quote(measure.name)}"
    figures = sql(
        "SELECT {values} FROM ({grouped}) AS grouped {referenced_join}",
        values=select_list(values | {"_rows": "grouped._rows"}),
        grouped=grouped,
        referenced_join=join_referenced_dataset(plan, "grouped"),
    )
    names = [*values, *plan.formula_names]
    template = "SELECT {columns} FROM ({figures}) AS figures"
    return sql(template, columns=", ".join(map(quote, names)), figures=with_formulas(plan, figures))


def joined_rows(source: Source, row_filter: RowFilter = every_row) -> Sql:
    """What follows `FROM` for the source's rows that count, with the columns that its joins bring."""
    return sql(
        "(SELECT * FROM {table} WHERE {row_filter}) AS source {joins} WHERE {where}",
        table=table(source.table),
        row_filter=row_filter(source),
        joins=joins(source, row_filter),
        where=predicate(source.where),
    )


def joins(source: Source, row_filter: RowFilter = every_row, *, keep_all: bool = False) -> Sql:
    """The source's `JOIN` clauses. They read the dimensions themselves, and no lookup table."""
    matches = (matches_query(lookup, row_filter=row_filter(lookup.dimension)) for lookup in source.lookups)
    return join_clauses(source.lookups, [sql("({query})", query=query) for query in matches], keep_all=keep_all)


def _grouped(plan: Plan, source: Source, row_filter: RowFilter) -> Sql:
    """One source's groups. The measures of other sources have the values that they have for no rows."""
    selected = {group.name: to_sql(value) for group, value in zip(plan.groups, source.groups, strict=True)}
    selected["_rows"] = "count(*)"
    for measure in plan.aggregates:
        if measure.source_index == source.index:
            selected[measure.name] = _aggregate(measure)
        elif measure.function in ("count", "count_distinct"):
            selected[measure.name] = "0::bigint"
        else:
            selected[measure.name] = f"NULL::{measure.column.type}"
    return sql(
        "SELECT {selected} FROM {rows} GROUP BY {groups} HAVING count(*) > 0",
        selected=select_list(selected),
        rows=joined_rows(source, row_filter),
        groups=group_by_positions(len(plan.groups)),
    )


def _side_by_side(plan: Plan, by_source: list[Sql]) -> Sql:
    """Makes one row of each group's rows from the several sources, of which only one has a value for a measure."""
    selected = {group.name: quote(group.name) for group in plan.groups}
    selected["_rows"] = "sum(_rows)"
    selected |= {measure.name: f"max({quote(measure.name)})" for measure in plan.aggregates}
    return sql(
        "SELECT {selected} FROM ({parts}) AS parts GROUP BY {groups} HAVING count(*) > 0",
        selected=select_list(selected),
        parts=join(" UNION ALL ", by_source),
        groups=group_by_positions(len(plan.groups)),
    )


def _aggregate(measure: PlannedAggregate) -> Sql:
    value = to_sql(measure.value) if measure.value else "*"
    where = predicate(measure.where)

    def filtered(function: str, modifier: str = "") -> Sql:
        template = "({function}({modifier} {value}) FILTER (WHERE {where}))"
        return sql(template, function=function, modifier=modifier, value=value, where=where)

    match measure.function:
        case "avg":
            return quotient(filtered("sum"), filtered("count"))
        case "count_distinct":
            return filtered("count", "DISTINCT")
        case "sum" if measure.none_as_zero:
            return sql("coalesce({total}, 0)", total=filtered("sum"))
        case "percentile":
            return sql(
                """cubemill.percentile(
                       array_agg({value} ORDER BY {value}) FILTER (WHERE {value} IS NOT NULL AND {where}), {fraction}
                   )""",
                value=value,
                where=where,
                fraction=parameter(measure.fraction, "numeric"),
            )
    return filtered(measure.function)
