"""The rows that a query reads: those of a spec or a coverage view that the caller may see, joined or grouped."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cubemill.access.visibility import Visibility
from cubemill.core.errors import Invalid, NotFound
from cubemill.core.settings import Settings
from cubemill.core.time_zones import time_zone
from cubemill.queries.conditions import Columns
from cubemill.queries.model import Query
from cubemill.queries.plans import plan_query, with_columns_brought
from cubemill.spec.columns import Column
from cubemill.spec.datasets.model import Input, Plan, Source
from cubemill.spec.expressions.tree import fields_of
from cubemill.spec.model import Spec
from cubemill.spec.names import format_name
from cubemill.store.db.sql import quote_all
from cubemill.transformer.datasets import from_scratch
from cubemill.transformer.datasets.from_scratch import RowFilter
from cubemill.transformer.row_scope import in_scope
from cubemill.transformer.schema.names import PROVENANCE, superseded_table, table
from cubemill.transformer.sql.expressions import predicate
from cubemill.transformer.sql.fragments import Fragment, Sql, sql

_NO_POSITION = "'(0,0)'::tid AS ctid"


@dataclass(frozen=True)
class Rows:
    """Queries that each give `columns`, `hidden` and `ctid`, and that together give the rows."""

    spec: Spec
    selects: list[Sql]
    columns: tuple[Column, ...]
    hidden: tuple[Column, ...]  # shown only when asked for
    tables: list[str]  # all that are read; stored rows have one select for each of the first
    identity: tuple[Column, ...] | None = None  # what tells computed rows apart, as they have no position on disk
    plan: Plan | None = None  # of a dataset or a summary


def rows_of(visibility: Visibility, query: Query, settings: Settings) -> Rows:
    """Every table that a query reads is read through here, with the caller's scope as a filter on it."""
    if query.timezone is not None:
        time_zone(query.timezone)
    spec = queried_spec(visibility, query.name)
    is_view = visibility.catalog.named(spec.table) is None
    planned = plan_query(visibility.catalog, spec, query, settings)
    [source] = planned.plan.sources
    dimensions = [visibility.catalog.specs[lookup.dimension.id] for lookup in source.lookups]
    scope_plans = {each.table: visibility.scope_plan(each, settings) for each in (spec, *dimensions)}
    also_read = [table(each.table) for each in dimensions]
    also_read += [table(plan.dimension.table) for plan in scope_plans.values() if plan]

    def row_filter(read: Input) -> Fragment:
        return in_scope(scope_plans[read.table])

    hidden = () if spec.plan or is_view else PROVENANCE
    timezone = planned.timezone or settings.timezone_or_utc
    available = Columns.of_join(spec, hidden, dimensions, timezone)
    conditions = available.conditions(query.where, never_fail=visibility.caller.scope is not None)
    source = replace(source, where=tuple(conditions))
    tested = [field.name for condition in conditions for field in fields_of(condition)]
    tables = [table(spec.table)]

    if query.is_summary:
        if query.replaced:
            raise Invalid("A summary counts each row once, so it cannot include replaced rows")
        plan = replace(planned.plan, sources=(with_columns_brought(source, spec, dimensions, tested),))
        figures = from_scratch.select(plan, row_filter)
        select = sql("SELECT *, {position} FROM ({figures}) AS figures", position=_NO_POSITION, figures=figures)
        return Rows(spec, [select], planned.columns, (), tables + also_read, plan.groups, plan)

    columns = tuple(column for column in available.all if column not in hidden)
    named = [*query.columns, *(sort.column for sort in query.sort)]
    if query.columns:
        wanted = {available.named(name).name for name in named}
        columns = tuple(column for column in columns if column in spec.columns or column.name in wanted)
    source = with_columns_brought(source, spec, dimensions, [*tested, *(column.name for column in columns)])
    if query.replaced and spec.unique_columns and hidden:
        tables.append(superseded_table(spec))
    position = _NO_POSITION if is_view else "ctid"
    selects = [_select(name, position, source, columns + hidden, row_filter) for name in tables]
    identity = spec.unique_columns if is_view else None
    return Rows(spec, selects, columns, hidden, tables + also_read, identity, spec.plan)


def queried_spec(visibility: Visibility, name: str) -> Spec:
    spec = visibility.catalog.named(name)
    if spec:
        return spec
    expectation = visibility.expectation_named(name)
    if expectation is None:
        raise NotFound(f"No event, dimension or dataset is called '{format_name(name)}'")
    return expectation.view


def _select(table_name: str, position: str, source: Source, columns: Sequence[Column], row_filter: RowFilter) -> Sql:
    return sql(
        """SELECT {columns}, source.ctid FROM (SELECT *, {position} FROM {table} WHERE {row_filter}) AS source {joins}
           WHERE {where}""",
        columns=quote_all(column.name for column in columns),
        position=position,
        table=table_name,
        row_filter=row_filter(source),
        joins=from_scratch.joins(source, row_filter),
        where=predicate(source.where),
    )
