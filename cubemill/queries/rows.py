"""The rows that a query reads: those of a spec or of a coverage view, filtered by its `where`."""

from dataclasses import dataclass

from cubemill.core.errors import NotFound
from cubemill.core.time_zones import time_zone
from cubemill.queries.conditions import Columns
from cubemill.queries.model import Query
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column
from cubemill.spec.expectations import expectation_named
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.store.db.sql import quote_all
from cubemill.transformer.schema.names import PROVENANCE, superseded_table, table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Sql, all_of, sql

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


def rows_of(catalog: Catalog, query: Query, default_timezone: str) -> Rows:
    if query.timezone is not None:
        time_zone(query.timezone)
    spec = catalog.named(query.name)
    is_view = spec is None
    if spec is None:
        spec = _coverage_view(catalog, query.name)
    hidden = () if spec.plan or is_view else PROVENANCE
    columns = spec.columns + hidden
    timezone = query.timezone or spec.timezone or default_timezone
    where = all_of(map(to_sql, Columns(f"The {spec}", columns, timezone).conditions(query.where)))
    tables = [table(spec.table)]
    if query.replaced and spec.unique_columns and hidden:
        tables.append(superseded_table(spec))
    selects = [
        sql(
            "SELECT {columns}, {position} FROM {table} WHERE {where}",
            columns=quote_all(column.name for column in columns),
            position=_NO_POSITION if is_view else "ctid",
            table=name,
            where=where,
        )
        for name in tables
    ]
    return Rows(spec, selects, spec.columns, hidden, tables, spec.unique_columns if is_view else None)


def _coverage_view(catalog: Catalog, name: str) -> Spec:
    expectation = expectation_named(name, catalog)
    if expectation is None:
        raise NotFound(f"No event, dimension or dataset is called '{format_list([name])}'")
    return expectation.view
