"""Adding one file's rows to a spec's table and removing other files' rows, as one delta.

In a table with a key, the latest row with each key is the current one. The rows that it supersedes are kept in a table
of their own, and the latest of them is restored if the current row's file is deleted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.core.errors import Invalid
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.store.db.sql import quote, quote_all
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import File
from cubemill.transformer.load.copy import copy_accepted_rows
from cubemill.transformer.schema.indexes import time_first
from cubemill.transformer.schema.names import PROVENANCE, index_of, superseded_table, table
from cubemill.transformer.sql import planner_hints
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Sql, join, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class _StagedFile:
    """A file whose rows have been copied into a temporary table."""

    file: File
    rows: Relation
    column_names: list[str]  # those of the table's columns that the file has


async def merge_file(
    temp: TempTables, folders: Folders, spec: Spec, *, add: File | None, remove: Sequence[File], has_dependents: bool
) -> Delta:
    """Changes the spec's table. The delta that it returns is complete only if the spec has dependents to read it."""
    removed = None
    if remove:
        removed = await temp.materialize_changed(_delete_statement(table(spec.table), remove))

    if spec.unique_columns:
        if remove:
            await temp.execute(_delete_statement(superseded_table(spec), remove))
        staged = await _stage(temp, folders, spec, add) if add else None
        return await _merge_by_key(temp, spec, staged, removed)

    if add is None:
        return Delta(removed=removed)
    if not has_dependents:
        await copy_accepted_rows(temp.connection, folders, add, "ingestion", spec.table, spec.columns)
        return Delta()
    staged = await _stage(temp, folders, spec, add)
    await _insert(temp, table(spec.table), _column_names(spec), staged.rows)
    return Delta(staged.rows, removed)


async def _merge_by_key(temp: TempTables, spec: Spec, staged: _StagedFile | None, removed: Relation | None) -> Delta:
    """Decides the current row for each key that the staged rows or the removed rows have."""
    restored = None
    if removed:
        restored = await _take_superseded(temp, spec, removed)
    previous = None
    if staged:
        previous = await _take_current(temp, spec, staged)

    current: Relation | None
    if staged and not restored and await _has_no_conflicts(temp, spec, staged, previous):
        current = staged.rows
        superseded = previous
    else:
        candidates = [staged.rows] if staged else []
        candidates += [rows for rows in (restored, previous) if rows]
        current, superseded = await _rank(temp, spec, candidates)

    names = _column_names(spec)
    await _insert(temp, table(spec.table), names, current)
    await _insert(temp, superseded_table(spec), [*names, "_row"], superseded)
    taken_out = [rows for rows in (removed, previous) if rows]
    if not taken_out:
        return Delta(added=current)
    return Delta(current, union_all(names, taken_out))


def _column_names(spec: Spec) -> list[str]:
    return [column.name for column in spec.columns + PROVENANCE]


def _delete_statement(table_name: str, files: Sequence[File]) -> Sql:
    pids = join(", ", (parameter(str(file.pid), "bigint") for file in files))
    return sql("DELETE FROM {table} AS target WHERE _file_id IN ({pids})", table=table_name, pids=pids)


async def _insert(temp: TempTables, table_name: str, column_names: list[str], rows: Relation | None) -> None:
    if rows:
        insert = "INSERT INTO {table} ({columns}) SELECT {columns} FROM {rows} AS r"
        await temp.execute(sql(insert, table=table_name, columns=quote_all(column_names), rows=rows.sql))


async def _stage(temp: TempTables, folders: Folders, spec: Spec, file: File) -> _StagedFile:
    """Copies a file into a temporary table. If the spec has a key, `_row` numbers the rows in the file's order."""
    name = temp.new_name()
    columns = f"LIKE {table(spec.table)} INCLUDING DEFAULTS"
    if spec.unique_columns:
        columns += ", _row bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)"
    await temp.connection.execute(f"CREATE TEMP TABLE {name} ({columns}) ON COMMIT DROP")
    column_names = await copy_accepted_rows(temp.connection, folders, file, "pg_temp", name, spec.columns)
    return _StagedFile(file, Relation.named(f"pg_temp.{name}", file.stats.accepted), column_names)


async def _take_superseded(temp: TempTables, spec: Spec, removed: Relation) -> Relation | None:
    """Takes out the superseded rows that have the key of a removed row, so that the latest can be restored."""
    delete = sql(
        "DELETE FROM {table} AS target WHERE EXISTS (SELECT FROM {removed} AS removed WHERE {same_key})",
        table=superseded_table(spec),
        removed=removed.sql,
        same_key=null_safe_equal("target", "removed", spec.unique_columns),
    )
    return await temp.materialize_changed(delete)


async def _take_current(temp: TempTables, spec: Spec, staged: _StagedFile) -> Relation | None:
    """Takes out the table's rows that have the key of a staged row. Each was its file's last, so `_row` is NULL."""
    rows = await temp.materialize_changed(index_of(spec).delete_statement(staged.rows), Hint.INDEX_SEARCH)
    if rows is None:
        return None
    await _refuse_to_blank_values(temp, spec, staged, rows)
    return Relation.subquery(sql("SELECT *, NULL::bigint AS _row FROM {rows}", rows=rows.sql), rows.count)


async def _refuse_to_blank_values(temp: TempTables, spec: Spec, staged: _StagedFile, previous: Relation) -> None:
    """Raises if the file lacks a column in which the rows that it would supersede have values."""
    absent = [column for column in spec.columns if column.name not in staged.column_names]
    if not absent or staged.file.force:
        return
    query = sql(
        """SELECT {counts} FROM {previous} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id
           WHERE f.position < {position}""",
        counts=", ".join(f"count(r.{quote(column.name)})" for column in absent),
        previous=previous.sql,
        position=parameter(str(staged.file.position), "bigint"),
    )
    (value_counts,) = await temp.fetch(query, planner_hints.for_join(previous))
    blanked = [column.field for column, value_count in zip(absent, value_counts, strict=True) if value_count]
    if blanked:
        raise Invalid(
            f"The file has no column for {format_list(blanked)}, so its rows would blank the values stored under "
            "the same key. Add the column (or name it in columns), or send the file with force=true"
        )


async def _has_no_conflicts(temp: TempTables, spec: Spec, staged: _StagedFile, previous: Relation | None) -> bool:
    """Whether the file has no key twice and meets no later file's row. Most do not, and their rows need no ranking."""
    key = quote_all(column.name for column in spec.unique_columns)
    conflicts = [sql("SELECT FROM {rows} GROUP BY {key} HAVING count(*) > 1", rows=staged.rows.sql, key=key)]
    if previous:
        later_files = sql(
            """SELECT FROM ingestion.file_tracker
               WHERE position >= {position} AND pid = ANY(ARRAY(SELECT DISTINCT _file_id FROM {previous} AS r))""",
            position=parameter(str(staged.file.position), "bigint"),
            previous=previous.sql,
        )
        conflicts.append(later_files)
    return not await temp.has_rows(join(" UNION ALL ", conflicts), Hint.NESTED_LOOP)


async def _rank(temp: TempTables, spec: Spec, candidates: list[Relation]) -> tuple[Relation | None, Relation | None]:
    """Splits the candidates into the latest row with each key, and all the others."""
    if not candidates:
        return None, None
    rows = union_all([*_column_names(spec), "_row"], candidates)
    query = sql(
        """SELECT r.*, row_number() OVER (PARTITION BY {key} ORDER BY f.position DESC, r._row DESC) = 1 AS "latest?"
           FROM {rows} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id""",
        key=", ".join(f"r.{quote(column.name)}" for column in time_first(spec.unique_columns)),
        rows=rows.sql,
    )
    ranked = await temp.materialize(query, planner_hints.for_join(rows))
    if ranked is None:
        return None, None
    latest = sql('SELECT * FROM {ranked} WHERE "latest?"', ranked=ranked.sql)
    others = sql('SELECT * FROM {ranked} WHERE NOT "latest?"', ranked=ranked.sql)
    return Relation.subquery(latest, ranked.count), Relation.subquery(others, ranked.count)
