"""Telling a spec's author what its new rules and computed fields mean for the rows that it already holds."""

from contextlib import suppress

import asyncpg

from cubemill.core.errors import Conflict
from cubemill.spec.field_changes import follow_inherited
from cubemill.spec.model import FieldChange, Reference, Spec
from cubemill.spec.names import format_list
from cubemill.spec.rules import plan_checks, plan_day
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.history import DAYS, with_days
from cubemill.transformer.schema.names import table
from cubemill.transformer.schema.tables import has_rows
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, all_of, sql


async def notes_on_stored_rows(
    connection: Connection, before: Spec, after: Spec, change: FieldChange, timezone: str
) -> list[str]:
    """How many stored rows break each new rule. None is changed or removed. `timezone` is for a spec with none."""
    old, new = before.definition, after.definition
    with suppress(Conflict):  # a rule that only follows a renamed field is not new
        old = follow_inherited(old, change, stated=["key"])
    if (old.rules, old.computed) == (new.rules, new.computed) or not await has_rows(connection, after):
        return []
    notes = []
    for check in plan_checks(new.rules, after.columns, after.timezone or timezone):
        if check.rule not in old.rules:
            breaks = sql("NOT {condition}", condition=to_sql(check.condition))
            notes.append(await _count(connection, after, breaks, str(check.rule.check)))
    for reference in after.references:
        if reference.rule not in old.rules:
            name = f"references: {reference.rule.references}"
            notes.append(await _count(connection, after, _is_unknown(reference, after.timezone or timezone), name))
    recomputed = [field for field, text in new.computed.items() if old.computed.get(field) != text]
    if recomputed:
        notes.append(f"Stored rows keep their values of {format_list(recomputed)}; only new rows are computed.")
    return notes


def _is_unknown(reference: Reference, timezone: str) -> Fragment:
    names = [quote(column.name) for column in reference.columns]
    pairs = zip(names, reference.dimension_names, strict=True)
    matches: list[Fragment] = [f"dimension.{quote(theirs)} = stored.{ours}" for ours, theirs in pairs]
    rows: Fragment = table(reference.table)
    if reference.history and reference.date_column:
        rows = with_days(rows, reference.history)
        day = to_sql(plan_day(reference.date_column, timezone))
        matches.append(sql("coalesce({days} @> {day}, NOT isempty({days}))", days=DAYS, day=day))
        listed = ", ".join([*map(quote, dict.fromkeys(reference.dimension_names)), DAYS])  # so that `day` is the row's
        rows = sql("(SELECT {listed} FROM {rows} AS dated)", listed=listed, rows=rows)
    return sql(
        "{has_key} AND NOT EXISTS (SELECT FROM {dimension} AS dimension WHERE {matches})",
        has_key=all_of(f"{name} IS NOT NULL" for name in names),
        dimension=rows,
        matches=all_of(matches),
    )


async def _count(connection: Connection, spec: Spec, breaks: Fragment, rule: str) -> str:
    query = sql("SELECT count(*) FROM {table} AS stored WHERE {breaks}", table=table(spec.table), breaks=breaks)
    statement, arguments = query.render()
    try:
        async with connection.transaction():
            count = await connection.fetchval(statement, *arguments)
    except asyncpg.DataError:
        return f"The rule '{rule}' cannot be worked out for some stored rows. They are kept."
    if not count:
        return f"No stored row breaks the rule '{rule}'."
    return f"Stored rows that break the rule '{rule}': {count:,}. They are kept."
