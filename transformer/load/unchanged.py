"""Setting aside the rows of a large file that are stored already, with the same values.

The stored row stays as it is, with the `_file_id` that it has, so its index entry and its groups need no change. The
file's own row goes among the superseded rows, from where it is restored if the earlier file is undone.
"""

from dataclasses import replace

from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Kind, Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.store.tracker import history
from cubemill.transformer.load.staging import StagedFile
from cubemill.transformer.schema.indexes import time_first
from cubemill.transformer.schema.names import index_of, stored_names, superseded_table, table
from cubemill.transformer.sql.fragments import Sql, all_of, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

# At most so many stored rows are compared for each row of the file. An unchanged row that this misses is merged.
_COMPARED_PER_ROW = 4
_SAMPLE_ROWS = 1000
_MIN_UNCHANGED_SHARE = 0.1  # below it, comparing all the rows costs more than it saves


async def set_aside_unchanged(temp: TempTables, spec: Spec, staged: StagedFile) -> StagedFile | None:
    """Returns the file with the rows that are still to be merged, or None if there are none."""
    if not await _is_eligible(temp, spec, staged) or await _has_few_unchanged(temp, spec, staged.rows):
        return staged
    query = sql(
        "SELECT * FROM {rows} AS sent WHERE NOT EXISTS (SELECT FROM {stored} AS stored WHERE {is_same})",
        rows=staged.rows.sql,
        stored=await _stored_in_range(temp, spec, staged.rows),
        is_same=_is_same_row(spec),
    )
    changed = await temp.materialize(query, Hint.INDEX_SEARCH)
    if changed and changed.count == staged.rows.count:
        return staged

    unchanged = sql("{rows} AS sent", rows=staged.rows.sql)
    if changed:
        is_changed = sql(
            "EXISTS (SELECT FROM {changed} AS changed WHERE changed._row = sent._row)", changed=changed.sql
        )
        unchanged = sql("{rows} WHERE NOT {is_changed}", rows=unchanged, is_changed=is_changed)
    columns = quote_all(stored_names(spec))
    insert = "INSERT INTO {table} ({columns}) SELECT {columns} FROM {unchanged}"
    await temp.execute(sql(insert, table=superseded_table(spec), columns=columns, unchanged=unchanged))
    if changed is None:
        return None
    return replace(staged, rows=changed)


async def _is_eligible(temp: TempTables, spec: Spec, staged: StagedFile) -> bool:
    """A dimension's rows are always merged, since datasets choose between its matches by their `_file_id`."""
    if spec.kind is not Kind.EVENT or not staged.has_distinct_keys or not index_of(spec).is_key:
        return False
    if not time_first(spec.unique_columns)[0].type.is_ordered:
        return False
    return not await history.has_loaded_after(temp.connection, spec.id, staged.position)


async def _has_few_unchanged(temp: TempTables, spec: Spec, rows: Relation) -> bool:
    """Estimates it from a sample of rows from all over the file."""
    step = rows.count // _SAMPLE_ROWS
    if not step:
        return False
    query = sql(
        """SELECT count(*) FROM {rows} AS sent, LATERAL (SELECT FROM {table} AS stored WHERE {is_same} LIMIT 1) AS found
           WHERE sent._row % {step} = 0""",
        rows=rows.sql,
        table=table(spec.table),
        is_same=_is_same_row(spec),
        step=str(step),
    )
    ((unchanged_count,),) = await temp.fetch(query, Hint.NESTED_LOOP)
    return bool(unchanged_count < _MIN_UNCHANGED_SHARE * _SAMPLE_ROWS)


async def _stored_in_range(temp: TempTables, spec: Spec, rows: Relation) -> Sql:
    """The stored rows that lie between the first and the last of `rows`, by the leading column of the index."""
    leading = time_first(spec.unique_columns)[0]
    name = quote(leading.name)
    bounds = sql("SELECT min({name})::text, max({name})::text FROM {rows} AS r", name=name, rows=rows.sql)
    ((first, last),) = await temp.fetch(bounds)
    return sql(
        "(SELECT * FROM {table} WHERE {name} BETWEEN {first} AND {last} LIMIT {limit})",
        table=table(spec.table),
        name=name,
        first=parameter(first, leading.type),
        last=parameter(last, leading.type),
        limit=str(_COMPARED_PER_ROW * rows.count),
    )


def _is_same_row(spec: Spec) -> Sql:
    return all_of(_is_same(spec, column) for column in spec.columns)


def _is_same(spec: Spec, column: Column) -> str:
    name = quote(column.name)
    if column in spec.unique_columns:
        return f"sent.{name} = stored.{name}"
    if column.type in (Type.NUMBER, Type.JSON):  # 1.50 equals 1.5, but is shown differently
        name += "::text"
    return f"sent.{name} IS NOT DISTINCT FROM stored.{name}"
