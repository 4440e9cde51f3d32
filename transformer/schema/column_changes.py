"""Altering the columns of a spec's table in place, so that its grants and the views on it survive."""

from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

from cubemill.core.errors import Conflict
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.spec.versions import Alteration
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote
from cubemill.transformer.schema import dependent_views
from cubemill.transformer.schema.names import column_list, row_tables, table


def as_text(name: str, type: Type) -> str:
    """SQL for a stored value as an accepted file holds it."""
    if type in (Type.DATE, Type.TIMESTAMP):
        return f"to_json({quote(name)}) #>> '{{}}'"
    return f"{quote(name)}::text"


async def save_converted_values(connection: Connection, spec: Spec, column: Column, rows: BinaryIO) -> None:
    """Takes, as CSV, each stored value of a column that is to be narrowed, and what it becomes.

    `alter_columns` then looks them up.
    """
    name = _converted_table(spec, column)
    await connection.execute(f"CREATE TEMP TABLE {quote(name)} (old text, new text) ON COMMIT DROP")
    await connection.copy_to_table(name, schema_name="pg_temp", source=rows, format="csv")
    await connection.execute(f"CREATE INDEX ON {quote('pg_temp', name)} USING hash (old); ANALYZE {quote(name)}")


async def alter_columns(connection: Connection, before: Spec, after: Spec, change: Alteration) -> None:
    tables = row_tables(after if after.plan else before)
    dropped = [column.name for column in change.dropped if not await _must_stay(connection, before, column)]
    if not after.plan:
        await _require_no_views(connection, before, dropped)
    new_names = await rename_columns(connection, tables, change.renamed, dropped)
    dropped = [new_names.get(name, name) for name in dropped]

    actions = [f"DROP COLUMN {quote(name)}" for name in dropped]
    actions += [f"ADD COLUMN IF NOT EXISTS {column_list([column])}" for column in change.added]
    for column, old_type in change.retyped.items():
        value = quote(column.name)
        if after.plan:  # it is empty by now, and its old type may have no cast to the new one
            value = "NULL"
        elif column in change.narrowed:
            value = await _converted(connection, after, column, old_type)
        actions.append(f"ALTER COLUMN {quote(column.name)} TYPE {column.type} USING {value}::{column.type}")
    if not actions:
        return
    altered = dropped + [column.name for column in change.retyped]
    async with dependent_views.temporarily_dropped(connection, table(after.table), altered):
        for name in tables:
            await connection.execute(f"ALTER TABLE {name} {', '.join(actions)}")


async def rename_columns(
    connection: Connection, tables: Sequence[str], renamed: Mapping[str, str], others: Iterable[str]
) -> dict[str, str]:
    """Renames columns of tables or views, by way of names that no field can have, so that two can swap.

    Any of the `others` whose name is taken is left under such a name. Returns all the new names, by the old.
    """
    in_the_way = [name for name in others if name not in renamed and name in renamed.values()]
    renamed = {**renamed, **{name: f"dropped {number}" for number, name in enumerate(in_the_way)}}
    steps = [(old, f"renamed {number}") for number, old in enumerate(renamed)]
    steps += [(f"renamed {number}", new) for number, new in enumerate(renamed.values())]
    for name in tables:
        for old, new in steps:
            await connection.execute(f"ALTER TABLE {name} RENAME {quote(old)} TO {quote(new)}")
    return renamed


async def _converted(connection: Connection, spec: Spec, column: Column, old_type: Type) -> str:
    """SQL that looks a value up among the converted ones. `USING` takes no subquery, so it calls a function."""
    name = quote("pg_temp", _converted_table(spec, column))
    await connection.execute(
        f"CREATE FUNCTION {name}(text) RETURNS text LANGUAGE sql STABLE RETURN (SELECT new FROM {name} WHERE old = $1)"
    )
    return f"{name}({as_text(column.name, old_type)})"


def _converted_table(spec: Spec, column: Column) -> str:
    return f"converted {spec.id} {[each.name for each in spec.columns].index(column.name)}"


async def _require_no_views(connection: Connection, spec: Spec, dropped: Sequence[str]) -> None:
    views = await dependent_views.views_reading(connection, table(spec.table), dropped)
    if views:
        names = format_list(view["name"] for view in views)
        raise Conflict(f"Dropping {format_list(dropped)} would break the view {names}; change or drop the view first")


async def _must_stay(connection: Connection, spec: Spec, column: Column) -> bool:
    """Whether a column is a hidden count or sum that a view reads, as one made with `SELECT *` does."""
    is_hidden = spec.plan is not None and column not in spec.columns
    if not is_hidden:
        return False
    return bool(await dependent_views.views_reading(connection, table(spec.table), [column.name]))
