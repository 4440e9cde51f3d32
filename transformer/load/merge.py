"""Adding one file's rows to a spec's table and removing other files' rows, as one delta.

In a table with a key, the latest row with each key is the current one. The rows that it supersedes are kept in a table
of their own, and the latest of them is restored if the current row's file is deleted.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.store.tracker import history
from cubemill.store.tracker.model import File, KeyCounts
from cubemill.transformer import thresholds
from cubemill.transformer.load.copy import AcceptedFiles, copy_rows
from cubemill.transformer.load.staging import StagedFile, of_files, stage_together
from cubemill.transformer.load.unchanged import set_aside_unchanged
from cubemill.transformer.schema.indexes import time_first
from cubemill.transformer.schema.names import index_of, stored_names, superseded_table, table
from cubemill.transformer.sql import planner_hints
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Sql, all_of, join, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class KeyedOutcome:
    """What one file did to a table with a key."""

    counts: KeyCounts
    blanked_fields: list[str]  # those that it lacks, and in which the rows that it superseded have values


@dataclass(frozen=True)
class Merged:
    delta: Delta
    outcomes: dict[int, KeyedOutcome] = field(default_factory=dict)  # by pid
    needs_rebuild: bool = False  # the datasets are to be computed again, and not refreshed from the delta


async def merge_file(temp: TempTables, spec: Spec, staged: StagedFile | None, remove: Sequence[File]) -> Merged:
    """Adds a file's rows to the spec's table, and takes out those of other files."""
    if not spec.unique_columns:
        removed = await _remove_keyless(temp, spec, remove)
        if staged is None:
            return Merged(Delta(removed=removed))
        if not staged.is_in_table:
            await _insert(temp, table(spec.table), stored_names(spec), staged.rows)
        return Merged(Delta(staged.rows, removed))
    if staged and staged.is_in_table:
        counts = KeyCounts(new=staged.rows.count, replaced=0, repeated=0)
        return Merged(Delta(staged.rows), {staged.pid: KeyedOutcome(counts, blanked_fields=[])})
    merge = KeyedMerge(temp, spec, table(spec.table), superseded_table(spec))
    if staged is None or remove:
        await merge.remove(remove)
        return Merged(await merge.add(staged), merge.outcomes)

    changed = await set_aside_unchanged(temp, spec, staged)
    delta = await merge.add(changed)
    outcome = merge.outcomes.get(staged.pid, KeyedOutcome(KeyCounts(0, 0, 0), blanked_fields=[]))
    unchanged_count = staged.rows.count - (changed.rows.count if changed else 0)
    counts = msgspec.structs.replace(outcome.counts, replaced=outcome.counts.replaced + unchanged_count)
    return Merged(delta, {staged.pid: replace(outcome, counts=counts)})


async def merge_together(
    temp: TempTables, accepted: AcceptedFiles, spec: Spec, add: Sequence[File], remove: Sequence[File]
) -> Merged:
    """Like `merge_file`, for several files. Datasets need a rebuild unless all are small and none is removed."""
    needs_rebuild = bool(remove) or any(file.stats.accepted > thresholds.SMALL_ROW_COUNT for file in add)
    if spec.unique_columns:
        merge = KeyedMerge(temp, spec, table(spec.table), superseded_table(spec))
        await merge.remove(remove)
        delta = await merge.add_together(*await stage_together(temp, accepted, spec, add))
        return Merged(delta, merge.outcomes, needs_rebuild)
    if not needs_rebuild:
        added, _ = await stage_together(temp, accepted, spec, add)
        await _insert(temp, table(spec.table), stored_names(spec), added)
        return Merged(Delta(added))
    removed = await _remove_keyless(temp, spec, remove)
    for file in add:
        async with accepted.open(spec, file) as rows:
            await copy_rows(temp.connection, rows, "ingestion", spec.table, spec.columns)
    return Merged(Delta(loaded_rows(spec, add), removed), needs_rebuild=True)


def loaded_rows(spec: Spec, files: Sequence[File]) -> Relation:
    """The rows of the spec's table that came from these files."""
    query = sql("SELECT * FROM {table} WHERE {of_files}", table=table(spec.table), of_files=of_files(files))
    return Relation.subquery(query, sum(file.stats.accepted for file in files))


async def _remove_keyless(temp: TempTables, spec: Spec, files: Sequence[File]) -> Relation | None:
    if not files:
        return None
    return await temp.materialize_changed(_delete_statement(table(spec.table), files), Hint.BLOCK_RANGES)


class KeyedMerge:
    """Changes a spec's tables of current and superseded rows or, in a dry run, copies of them."""

    def __init__(self, temp: TempTables, spec: Spec, current_table: str, superseded_table: str) -> None:
        self._temp = temp
        self._spec = spec
        self._current_table = current_table
        self._superseded_table = superseded_table
        self._removed: Relation | None = None  # the current rows of the removed files
        self._restored: list[Relation] = []  # superseded rows that may become current, until they are ranked
        self.outcomes: dict[int, KeyedOutcome] = {}

    async def remove(self, files: Sequence[File]) -> None:
        """Takes out the rows of these files. A call of `add` must follow."""
        if not files:
            return
        temp = self._temp
        self._removed = await temp.materialize_changed(_delete_statement(self._current_table, files), Hint.BLOCK_RANGES)
        await temp.execute(_delete_statement(self._superseded_table, files), Hint.BLOCK_RANGES)
        if self._removed:
            await self._restore_superseded(self._removed)

    async def add(self, staged: StagedFile | None) -> Delta:
        """Decides the current row for each key that the staged rows or the removed rows have."""
        temp = self._temp
        spec = self._spec
        previous = None
        if staged:
            previous = await self._take_current(staged.rows, staged.position)
        restored = self._restored
        self._restored = []

        current: Relation | None
        if staged and not restored and await _has_no_conflicts(temp, spec, staged, previous):
            current = staged.rows
            superseded = previous
        else:
            candidates = [staged.rows] if staged else []
            candidates += [rows for rows in (*restored, previous) if rows]
            current, superseded = await _rank(temp, spec, candidates)

        names = stored_names(spec)
        await _insert(temp, self._current_table, names, current)
        await _insert(temp, self._superseded_table, [*names, "_row"], superseded)
        if staged and current:
            counts = await self._count_keys(staged, current, previous)
            self.outcomes[staged.pid] = KeyedOutcome(counts, await _blanked_fields(temp, spec, staged, previous))
        return self._delta(current, previous)

    async def add_together(self, rows: Relation, files: Sequence[StagedFile]) -> Delta:
        """Like `add`, for files that are staged in one table, `rows`.

        A temporary table holds locks until the commit, and Postgres has room for only so many, so no file gets its own.
        """
        temp = self._temp
        spec = self._spec
        previous = await self._take_current(rows, min(file.position for file in files))
        current, superseded = await _rank(temp, spec, [each for each in (rows, *self._restored, previous) if each])
        self._restored = []
        names = stored_names(spec)
        await _insert(temp, self._current_table, names, current)
        await _insert(temp, self._superseded_table, [*names, "_row"], superseded)

        won = await self._count_by_file(current)
        replaced: Counter[int] = Counter()
        stored = [each for each in (self._removed, previous) if each]
        if current and stored:
            replaced = await self._count_by_file(self._with_keys_of(current, union_all(names, stored)))
        for file in files:
            pid = file.pid
            counts = KeyCounts(won[pid] - replaced[pid], replaced[pid], repeated=file.rows.count - won[pid])
            overridden = None
            if superseded:
                overridden = self._with_keys_of(superseded, file.rows)
            self.outcomes[pid] = KeyedOutcome(counts, await _blanked_fields(temp, spec, file, overridden))
        return self._delta(current, previous)

    def _delta(self, current: Relation | None, previous: Relation | None) -> Delta:
        taken_out = [rows for rows in (self._removed, previous) if rows]
        if not taken_out:
            return Delta(added=current)
        return Delta(current, union_all(stored_names(self._spec), taken_out))

    def _with_keys_of(self, rows: Relation, others: Relation) -> Relation:
        """Those of `rows` whose key is among `others`."""
        query = sql(
            "SELECT * FROM {rows} AS r WHERE EXISTS (SELECT FROM {others} AS other WHERE {same_key})",
            rows=rows.sql,
            others=others.sql,
            same_key=same_key(self._spec, "r", "other"),
        )
        return Relation.subquery(query, rows.count)

    async def _count_by_file(self, rows: Relation | None) -> Counter[int]:
        if rows is None:
            return Counter()
        counts = await self._temp.fetch(sql("SELECT _file_id, count(*) FROM {rows} AS r GROUP BY 1", rows=rows.sql))
        return Counter({row["_file_id"]: row["count"] for row in counts})

    async def _restore_superseded(self, removed: Relation) -> None:
        """Takes out the superseded rows that have the key of a removed row, so that the latest can be restored."""
        delete = sql(
            "DELETE FROM {table} AS target WHERE EXISTS (SELECT FROM {removed} AS removed WHERE {same_key})",
            table=self._superseded_table,
            removed=removed.sql,
            same_key=same_key(self._spec, "target", "removed"),
        )
        rows = await self._temp.materialize_changed(delete)
        if rows:
            self._restored.append(rows)

    async def _take_current(self, staged: Relation, position: int) -> Relation | None:
        """Takes out the current rows that have the key of a staged row. Each was its file's last, so `_row` is NULL."""
        index = replace(index_of(self._spec), table=self._current_table)
        rows = await self._temp.materialize_changed(index.delete_statement(staged), Hint.INDEX_SEARCH)
        if rows is None:
            return None
        if await history.has_loaded_after(self._temp.connection, self._spec.id, position):
            await self._restore_superseded(rows)  # a later file's unchanged rows are among them
        return Relation.subquery(sql("SELECT *, NULL::bigint AS _row FROM {rows}", rows=rows.sql), rows.count)

    async def _count_keys(self, staged: StagedFile, current: Relation, previous: Relation | None) -> KeyCounts:
        """Counts the file's rows that are now current, and those of them whose key was stored before the load."""
        pid = parameter(str(staged.pid), "bigint")
        won = staged.rows.count
        others = 0
        if current is not staged.rows:
            query = "SELECT count(*) FILTER (WHERE _file_id = {pid}), count(*) FROM {current} AS r"
            ((won, key_count),) = await self._temp.fetch(sql(query, pid=pid, current=current.sql))
            others = key_count - won

        replaced = 0
        if self._removed:
            stored = [rows for rows in (self._removed, previous) if rows]
            matching = sql(
                """SELECT count(*) FROM {current} AS r
                   WHERE _file_id = {pid} AND EXISTS (SELECT FROM {stored} AS stored WHERE {same_key})""",
                current=current.sql,
                pid=pid,
                stored=union_all(stored_names(self._spec), stored).sql,
                same_key=same_key(self._spec, "r", "stored"),
            )
            ((replaced,),) = await self._temp.fetch(matching)
        elif previous:
            replaced = previous.count - others  # each previous row has either been replaced or is current again
        return KeyCounts(new=won - replaced, replaced=replaced, repeated=staged.rows.count - won)


def same_key(spec: Spec, left: str, right: str) -> Sql:
    """Whether the rows called `left` and `right` have one key. A declared key is never NULL, which is quicker."""
    if not spec.has_complete_key:
        return null_safe_equal(left, right, spec.unique_columns)
    return all_of(f"{left}.{quote(column.name)} = {right}.{quote(column.name)}" for column in spec.unique_columns)


def _delete_statement(table_name: str, files: Sequence[File]) -> Sql:
    return sql("DELETE FROM {table} AS target WHERE {of_files}", table=table_name, of_files=of_files(files))


async def _insert(temp: TempTables, table_name: str, column_names: list[str], rows: Relation | None) -> None:
    if rows:
        insert = "INSERT INTO {table} ({columns}) SELECT {columns} FROM {rows} AS r"
        await temp.execute(sql(insert, table=table_name, columns=quote_all(column_names), rows=rows.sql))


async def _blanked_fields(temp: TempTables, spec: Spec, staged: StagedFile, previous: Relation | None) -> list[str]:
    """The fields that the file lacks, and in which the rows that it supersedes have values."""
    absent = [column for column in spec.columns if column.name not in staged.column_names]
    if not absent or previous is None:
        return []
    query = sql(
        """SELECT {counts} FROM {previous} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id
           WHERE f.position < {position}""",
        counts=", ".join(f"count(r.{quote(column.name)})" for column in absent),
        previous=previous.sql,
        position=parameter(str(staged.position), "bigint"),
    )
    (value_counts,) = await temp.fetch(query, planner_hints.for_join(previous))
    return [column.field for column, value_count in zip(absent, value_counts, strict=True) if value_count]


async def _has_no_conflicts(temp: TempTables, spec: Spec, staged: StagedFile, previous: Relation | None) -> bool:
    """Whether the file has no key twice and meets no later file's row. Most do not, and their rows need no ranking."""
    key = quote_all(column.name for column in spec.unique_columns)
    conflicts = []
    if not staged.has_distinct_keys:
        conflicts.append(sql("SELECT FROM {rows} GROUP BY {key} HAVING count(*) > 1", rows=staged.rows.sql, key=key))
    if previous:
        later_files = sql(
            """SELECT FROM ingestion.file_tracker
               WHERE position >= {position} AND pid = ANY(ARRAY(SELECT DISTINCT _file_id FROM {previous} AS r))""",
            position=parameter(str(staged.position), "bigint"),
            previous=previous.sql,
        )
        conflicts.append(later_files)
    return not conflicts or not await temp.has_rows(join(" UNION ALL ", conflicts), Hint.NESTED_LOOP)


async def _rank(temp: TempTables, spec: Spec, candidates: list[Relation]) -> tuple[Relation | None, Relation | None]:
    """Splits the candidates into the latest row with each key, and all the others.

    A dry run's file is not in the tracker. Its position is then NULL, which sorts as the latest.
    """
    if not candidates:
        return None, None
    rows = union_all([*stored_names(spec), "_row"], candidates)
    query = sql(
        """SELECT r.*, row_number() OVER (PARTITION BY {key} ORDER BY f.position DESC, r._row DESC) = 1 AS "latest?"
           FROM {rows} AS r LEFT JOIN ingestion.file_tracker AS f ON f.pid = r._file_id""",
        key=", ".join(f"r.{quote(column.name)}" for column in time_first(spec.unique_columns)),
        rows=rows.sql,
    )
    ranked = await temp.materialize(query, planner_hints.for_join(rows))
    if ranked is None:
        return None, None
    latest = sql('SELECT * FROM {ranked} WHERE "latest?"', ranked=ranked.sql)
    others = sql('SELECT * FROM {ranked} WHERE NOT "latest?"', ranked=ranked.sql)
    return Relation.subquery(latest, ranked.count), Relation.subquery(others, ranked.count)
