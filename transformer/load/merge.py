"""Adding one file's rows to a spec's table and taking other files' rows out, as one `Change`."""

from collections.abc import Sequence

from cubemill.core.errors import Invalid
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.store.db.pool import quote, quote_all
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import File
from cubemill.transformer.load.copy import copy_landed
from cubemill.transformer.schema.indexes import time_first
from cubemill.transformer.schema.names import PROVENANCE, index_of, replaced_table, table
from cubemill.transformer.sql.temp_tables import Change, Rows, Workspace, alike, union


async def change_rows(
    work: Workspace, folders: Folders, spec: Spec, *, add: File | None, remove: Sequence[File], followed: bool
) -> Change:
    """`followed` says that datasets need the change; if none does, appended rows go straight in."""
    target = table(spec.table)
    pids = ", ".join(work.value(str(file.pid), "bigint") for file in remove)
    of_removed_files = f"_file_id IN ({pids})"
    removed = await work.keep_changed(f"DELETE FROM {target} AS target WHERE {of_removed_files}") if remove else None

    if add and not spec.unique_columns and not followed:
        await copy_landed(work.connection, folders, add, "ingestion", spec.table, spec.columns)
        return Change()
    staged, present = await _stage(work, folders, spec, add) if add else (None, [])
    if not spec.unique_columns:
        await _insert(work, target, _names(spec), staged)
        return Change(staged, removed)

    if remove:
        await work.execute(f"DELETE FROM {replaced_table(spec)} WHERE {of_removed_files}")
    revived = removed and await _take_replaced(work, spec, removed)
    displaced = staged and await index_of(spec).take(work, staged)
    if displaced and add:
        await _check_blanks_nothing(work, spec, add, present, displaced)
        displaced = Rows(f"(SELECT *, NULL::bigint AS _row FROM {displaced.sql})", displaced.count)
    winners: Rows | None
    if add and staged and not revived and await _all_prevail(work, spec, add, staged, displaced):
        winners, losers = staged, displaced
    else:
        winners, losers = await _rank(work, spec, [rows for rows in (staged, revived, displaced) if rows])
    await _insert(work, target, _names(spec), winners)
    await _insert(work, replaced_table(spec), [*_names(spec), "_row"], losers)
    gone = [rows for rows in (removed, displaced) if rows]
    return Change(winners, union(_names(spec), gone) if gone else None)


def _names(spec: Spec) -> list[str]:
    return [column.name for column in spec.columns + PROVENANCE]


async def _insert(work: Workspace, into: str, names: list[str], rows: Rows | None) -> None:
    if rows:
        await work.execute(f"INSERT INTO {into} ({quote_all(names)}) {union(names, [rows]).sql}")


async def _stage(work: Workspace, folders: Folders, spec: Spec, file: File) -> tuple[Rows, list[str]]:
    name = work.new_name()
    numbered = ", _row bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)" if spec.unique_columns else ""
    await work.connection.execute(
        f"CREATE TEMP TABLE {name} (LIKE {table(spec.table)} INCLUDING DEFAULTS{numbered}) ON COMMIT DROP"
    )
    present = await copy_landed(work.connection, folders, file, "pg_temp", name, spec.columns)
    return Rows(f"pg_temp.{name}", file.stats.accepted), present


async def _take_replaced(work: Workspace, spec: Spec, removed: Rows) -> Rows | None:
    """The rows that those now removed had replaced."""
    same_key = alike("target", "removed", spec.unique_columns)
    return await work.keep_changed(
        f"DELETE FROM {replaced_table(spec)} AS target "
        f"WHERE EXISTS (SELECT FROM {removed.sql} AS removed WHERE {same_key})"
    )


async def _check_blanks_nothing(work: Workspace, spec: Spec, file: File, present: list[str], displaced: Rows) -> None:
    absent = [column for column in spec.columns if column.name not in present]
    if absent and not file.force:
        counts = ", ".join(f"count(r.{quote(column.name)})" for column in absent)
        (filled,) = await work.fetch(
            f"""SELECT {counts} FROM {displaced.sql} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id
                WHERE f.position < {work.value(str(file.position), "bigint")}""",
            displaced.join,
        )
        if blanked := [column.field for column, stored in zip(absent, filled, strict=True) if stored]:
            raise Invalid(
                f"The file has no column for {format_list(blanked)}, so its rows would blank the values stored under "
                "the same key. Add the column (or name it in columns), or send the file with force=true"
            )


async def _all_prevail(work: Workspace, spec: Spec, file: File, staged: Rows, displaced: Rows | None) -> bool:
    """Whether the file has no key twice and meets no later file's row. Most pass, and their rows need no ranking."""
    key = quote_all(column.name for column in spec.unique_columns)
    obstacles = [f"SELECT FROM {staged.sql} GROUP BY {key} HAVING count(*) > 1"]
    if displaced:
        obstacles.append(
            f"""SELECT FROM ingestion.file_tracker WHERE position >= {work.value(str(file.position), "bigint")}
                AND pid = ANY(ARRAY(SELECT DISTINCT _file_id FROM {displaced.sql} AS r))"""
        )
    return not await work.fetch(f"{' UNION ALL '.join(obstacles)} LIMIT 1", "loop")


async def _rank(work: Workspace, spec: Spec, contenders: list[Rows]) -> tuple[Rows | None, Rows | None]:
    """The latest row with each key, and the others."""
    if not contenders:
        return None, None
    key = ", ".join(f"r.{quote(column.name)}" for column in time_first(spec.unique_columns))
    rows = union([*_names(spec), "_row"], contenders)
    ranked = await work.keep(
        f"""SELECT r.*, row_number() OVER (PARTITION BY {key} ORDER BY f.position DESC, r._row DESC) = 1 AS "latest?"
            FROM {rows.sql} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id""",
        rows.join,
    )
    if ranked is None:
        return None, None
    latest = f'SELECT * FROM {ranked.sql} WHERE "latest?"'
    return Rows(f"({latest})", ranked.count), Rows(f'(SELECT * FROM {ranked.sql} WHERE NOT "latest?")', ranked.count)
