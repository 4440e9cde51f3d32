"""Finding the rows that a sender with a scope may not add or take out."""

import asyncpg
import polars as pl

from cubemill.core.errors import Choice, Code, Conflict, Failure
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column
from cubemill.spec.row_scope import ScopePlan, plan_scope
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, quote_all
from cubemill.store.tracker.history import corrections_of
from cubemill.store.tracker.model import File
from cubemill.transformer.datasets.history import DAYS, rows_with_days
from cubemill.transformer.load.merge import loaded_rows, same_key
from cubemill.transformer.row_scope import in_scope
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, array_parameter, join, sql
from cubemill.transformer.sql.relations import Delta, Relation

UNDO_REFUSED = Failure(
    Code.OUTSIDE_SCOPE,
    "Undoing this file would bring back or replace rows that are outside this token's scope, "
    "so nothing has been undone; ask an editor who has no scope.",
)
REPLACEMENT_REFUSED = Failure(
    Code.OUTSIDE_SCOPE,
    "This replacement would take out or bring back rows that are outside its sender's scope, "
    "so the old rows stay; ask an editor who has no scope to read it again.",
)
CORRECTIONS_REFUSED = Failure(
    Code.OUTSIDE_SCOPE,
    "This file's corrections would come back with it, and add or replace rows that are outside its sender's scope.",
    choices=(Choice("Load it without its corrections; their rows are then rejected again", {}),),
)


async def find_outside(
    connection: Connection, catalog: Catalog, plan: ScopePlan, rows: pl.DataFrame
) -> tuple[list[int], list[int]]:
    """The indexes of the rows that are outside the scope, and of those that would change what is outside it.

    `rows` has the plan's `checked_columns`, as text.
    """
    if rows.is_empty():
        return [], []
    columns = plan.checked_columns
    uncontradicted = [sql("{test} IS NOT FALSE", test=to_sql(test)) for test in plan.own_tests.values()]
    query = sql(
        """WITH sent AS MATERIALIZED (SELECT * FROM unnest({arrays}) WITH ORDINALITY AS sent ({names}, _row))
           SELECT ARRAY(SELECT _row - 1 FROM ({outside}) AS found),
                  ARRAY(SELECT _row - 1 FROM ({changing}) AS found)""",
        arrays=join(", ", (array_parameter(rows[column.name].to_list(), column.type) for column in columns)),
        names=quote_all(column.name for column in columns),
        outside=_failing("sent", all_of([in_scope(plan), *uncontradicted])),
        changing=_changing_outside(catalog, plan, "sent"),
    )
    [(outside, changing)] = await _fetch(connection, query)
    return outside, changing


async def check_changes_only_inside(
    connection: Connection, catalog: Catalog, plan: ScopePlan, file: File, staged: Relation
) -> None:
    """Raises a question if a file that is about to load would change what is outside its scope."""
    changing = _changing_outside(catalog, plan, staged.sql)
    [(count,)] = await _fetch(connection, sql("SELECT count(*) FROM ({changing}) AS found", changing=changing))
    if count:
        raise Conflict(
            f"Since {file.uploaded_file_name} was checked, rows outside its sender's scope have been loaded, "
            f"and {count:,} of its rows would change them.",
            code=Code.OUTSIDE_SCOPE,
            pids=[file.pid],
            choices=[Choice("Reject those rows, and load the rest", {})],
        )


async def holds_rows_outside(connection: Connection, plan: ScopePlan, file: File) -> bool:
    """Whether the file or its corrections, in any round, have loaded rows that are now outside the scope."""
    files = [file, *await corrections_of(connection, [file.pid])]
    return await _has_rows_outside(connection, plan, loaded_rows(plan.spec, files).sql)


async def check_stays_inside(connection: Connection, plan: ScopePlan, delta: Delta, refusal: Failure) -> None:
    """Raises `refusal` if a change that is not yet committed has added or removed rows outside the scope."""
    for rows in delta.relations:
        if await _has_rows_outside(connection, plan, rows.sql):
            raise Conflict(refusal.message, code=refusal.code, choices=refusal.choices)


async def _has_rows_outside(connection: Connection, plan: ScopePlan, rows: Fragment) -> bool:
    template = "SELECT (SELECT count(*) FROM {rows} AS r) > (SELECT count(*) FROM {rows} AS r WHERE {in_scope})"
    [(has_any,)] = await _fetch(connection, sql(template, rows=rows, in_scope=in_scope(plan)))
    return bool(has_any)


def _changing_outside(catalog: Catalog, plan: ScopePlan, sent: Fragment) -> Fragment:
    """A query for the `_row` of each sent row that would replace a row outside the scope, or bring one into it."""
    if not plan.may_change_outside:
        return "SELECT 0 AS _row WHERE false"
    queries = [_replacing_outside(plan, sent)]
    if plan.spec.id == plan.dimension.id:
        others = (plan_scope(plan.scope, spec, catalog) for spec in catalog.specs.values() if not spec.plan)
        queries += [_adopting(other, sent) for other in others if other and other.key]
    return join(" UNION ", (sql("({query})", query=query) for query in queries))


def _replacing_outside(plan: ScopePlan, sent: Fragment) -> Sql:
    """With history, a sent row of a known key must take over from a row in scope, and end when that one does."""
    spec = plan.spec
    history = spec.history
    if history is None:
        template = "(SELECT stored.*, sent._row FROM {sent} AS sent JOIN {table} AS stored ON {same_key})"
        met = sql(template, sent=sent, table=table(spec.table), same_key=same_key(spec, "sent", "stored"))
        return _failing(met, in_scope(plan))
    start = quote(history.start)
    takes_over = f"(stored.{DAYS} @> sent.{start} OR stored.{start} IS NOT DISTINCT FROM sent.{start})"
    if history.end:
        takes_over += f" AND stored.{quote(history.end)} IS NOT DISTINCT FROM sent.{quote(history.end)}"
    met = sql(
        """(SELECT stored.*, sent._row, {takes_over} AS "takes over"
            FROM {sent} AS sent JOIN {stored} AS stored USING ({key}))""",
        takes_over=takes_over,
        sent=sent,
        stored=rows_with_days(spec),
        key=quote_all(history.key),
    )
    return _failing(met, all_of([in_scope(plan), '"takes over"']))


def _adopting(other: ScopePlan, sent: Fragment) -> Sql:
    """The new members of the dimension that another spec has rows of already. Those rows are someone else's."""

    def has_key(alias: str, key: tuple[Column, ...]) -> Sql:
        pairs = zip(key, other.dimension_key, strict=True)
        return all_of(f"{quote(alias, own.name)} = {quote('sent', theirs.name)}" for own, theirs in pairs)

    return sql(
        """WITH new AS MATERIALIZED (
               SELECT * FROM {sent} AS sent WHERE NOT EXISTS (SELECT FROM {dimension} AS stored WHERE {is_stored})
           )
           SELECT _row FROM new AS sent WHERE EXISTS (SELECT FROM {table} AS other WHERE {is_used})""",
        sent=sent,
        dimension=table(other.dimension.table),
        is_stored=has_key("stored", other.dimension_key),
        table=table(other.spec.table),
        is_used=has_key("other", other.key),
    )


def _failing(rows: Fragment, condition: Fragment) -> Sql:
    """Each `_row` for which no row meets the condition. Negated, it could not be run as a join."""
    template = "SELECT _row FROM {rows} AS r EXCEPT SELECT _row FROM {rows} AS r WHERE {condition}"
    return sql(template, rows=rows, condition=condition)


async def _fetch(connection: Connection, query: Sql) -> list[asyncpg.Record]:
    statement, arguments = query.render()
    return await connection.fetch(statement, *arguments)
