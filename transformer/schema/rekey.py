"""Sorting a spec's stored rows under a new key, so that its tables are as if its files had been loaded under it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

import asyncpg

from cubemill.core.errors import Choice, Conflict, CubemillError
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, quote_all, rows_affected
from cubemill.store.tracker import repository as tracker
from cubemill.transformer.load.copy import AcceptedFiles, copy_rows
from cubemill.transformer.load.merge import same_key
from cubemill.transformer.schema import tables
from cubemill.transformer.schema.names import ROW_NUMBER_COLUMN, stored_names, superseded_table, table
from cubemill.transformer.sql.fragments import as_sql

_EXAMPLES = 5
_CONTESTED = "pg_temp.contested"  # the rows that share their key with another, or that had been superseded
_WERE_CURRENT = "pg_temp.were_current"  # those of them that were current
_STAGED = "staged"


@dataclass(frozen=True)
class KeyAnswers:
    """What a new key may do to the stored rows. Whatever else would change a figure is a `Conflict` with a choice."""

    deduplicate: bool = False  # of rows that come to have one key, the later wins
    restore_replaced: bool = False  # replaced rows that no longer share a later row's key count again

    def choice(self, label: str, option: str) -> Choice:
        """A choice that sets this option and keeps the answers given so far."""
        given = [name for name, is_given in asdict(self).items() if is_given]
        return Choice(label, dict.fromkeys([*given, option], "true"))


async def rekey(
    connection: Connection, files: AcceptedFiles, before: Spec, after: Spec, answers: KeyAnswers
) -> list[str]:
    """The table has its new columns already, and no index. Returns notes on rows that begin or cease to count."""
    if not after.unique_columns:
        return await _remove_key(connection, before, after)
    if not before.unique_columns:
        await tables.create_superseded_table(connection, after)
    await _require_values(connection, after)
    may_supersede = answers.deduplicate or not after.definition.key  # a dimension with no key holds each row once

    await _take_contested(connection, after)
    await _restore_order(connection, files, after)
    await connection.execute(_rank_statement(after))
    names = quote_all(stored_names(after))
    values = quote_all(column.name for column in after.columns)  # a row that an equal one supersedes is not lost
    losers = f'SELECT {values} FROM {_WERE_CURRENT} EXCEPT ALL SELECT {values} FROM pg_temp.ranked WHERE "latest?"'
    lost_count = await connection.fetchval(f"SELECT count(*) FROM ({losers}) AS losers")
    if lost_count and not may_supersede:
        raise await _not_unique(connection, after, losers, lost_count, answers)

    current = f'INSERT INTO {table(after.table)} ({names}) SELECT {names} FROM pg_temp.ranked WHERE "latest?"'
    won_count = rows_affected(await connection.execute(current))
    await connection.execute(
        f"""INSERT INTO {superseded_table(after)} ({names}, _row)
            SELECT {names}, "place?" FROM pg_temp.ranked WHERE NOT "latest?" """
    )
    kept_count = await connection.fetchval(f"SELECT count(*) FROM {_WERE_CURRENT}") - lost_count
    await connection.execute(f"DROP TABLE {_CONTESTED}, {_WERE_CURRENT}, pg_temp.ranked")
    returned_count = won_count - kept_count
    if returned_count and not answers.restore_replaced:
        raise Conflict(
            f"Under this key, replaced rows of the {after} ({returned_count:,}) would count again, as no later row "
            "has their key. If later rows were sent to correct them, undo or replace their files first",
            choices=[answers.choice(f"Count those rows ({returned_count:,}) again", "restore_replaced")],
        )
    return _notes(lost_count, returned_count)


def _notes(lost_count: int, returned_count: int) -> list[str]:
    notes = []
    if lost_count:
        notes.append(f"Rows that are now kept aside, as a later row has their key: {lost_count:,}.")
    if returned_count:
        notes.append(f"Replaced rows that count again, as no later row has their new key: {returned_count:,}.")
    return notes


async def _remove_key(connection: Connection, before: Spec, after: Spec) -> list[str]:
    """With no key every row that was sent counts, also one that a later row was sent to correct."""
    superseded = superseded_table(before)
    count = await connection.fetchval(f"SELECT count(*) FROM {superseded}")
    if count and not after.definition.append_only:
        raise Conflict(
            f"Without a key, the {after} would count its replaced rows ({count:,}) beside those that replaced them. "
            "If each row that was sent is to count, state append_only: true as well; otherwise give it another key"
        )
    names = quote_all(stored_names(after))
    await connection.execute(f"INSERT INTO {table(after.table)} ({names}) SELECT {names} FROM {superseded}")
    await connection.execute(f"DROP TABLE {superseded}")
    return _notes(0, count)


async def _require_values(connection: Connection, spec: Spec) -> None:
    """Superseded rows need a key too, as an undo may bring them back."""
    for column in spec.unique_columns:
        if column.field not in spec.definition.key:
            continue
        blank = f"SELECT _file_id FROM {{}} WHERE {quote(column.name)} IS NULL"
        pids = await connection.fetch(
            f"""SELECT _file_id, sum(count(*)) OVER () FROM (
                    {blank.format(table(spec.table))} UNION ALL {blank.format(superseded_table(spec))}
                ) AS blank GROUP BY 1 ORDER BY 1 LIMIT {_EXAMPLES}"""
        )
        if pids:
            files = [await tracker.get(connection, pid) for pid, _ in pids]
            raise Conflict(
                f"'{column.field}' cannot be in the key, as stored or replaced rows have no value for it "
                f"({int(pids[0][1]):,}), such as in {format_list(map(str, files))}. Replace or undo those files first"
            )


async def _take_contested(connection: Connection, spec: Spec) -> None:
    names = quote_all(stored_names(spec))
    key = quote_all(column.name for column in spec.unique_columns)
    current = table(spec.table)
    superseded = superseded_table(spec)
    await connection.execute(
        f"""CREATE TEMP TABLE were_current ON COMMIT DROP AS
            WITH repeated AS (
                SELECT {key} FROM {current} GROUP BY {key} HAVING count(*) > 1 UNION SELECT {key} FROM {superseded}
            ), taken AS (
                DELETE FROM {current} AS r WHERE EXISTS (SELECT FROM repeated WHERE {_same_key(spec, "repeated")})
                RETURNING *, ctid AS "stored at?"
            )
            SELECT * FROM taken;

            CREATE TEMP TABLE contested ON COMMIT DROP AS
            WITH taken AS (DELETE FROM {superseded} RETURNING *)
            SELECT {names}, _row, NULL::tid AS "stored at?" FROM taken
            UNION ALL SELECT {names}, NULL, "stored at?" FROM {_WERE_CURRENT}"""
    )


async def _restore_order(connection: Connection, files: AcceptedFiles, spec: Spec) -> None:
    """Where one file has a key twice, its rows are read again, as a table does not keep their order.

    If the file is no longer kept, their order in the table has to do.
    """
    names = quote_all(stored_names(spec))
    key = quote_all(column.name for column in spec.unique_columns)
    repeating = f"SELECT DISTINCT _file_id FROM {_CONTESTED} GROUP BY _file_id, {key} HAVING count(*) > 1"
    await connection.execute(
        f"""CREATE TEMP TABLE {_STAGED} (
                LIKE {table(spec.table)} INCLUDING DEFAULTS, {ROW_NUMBER_COLUMN}
            ) ON COMMIT DROP"""
    )
    for (pid,) in await connection.fetch(repeating):
        file = await tracker.get(connection, pid)
        if not file.expired_at:
            with suppress(CubemillError):
                async with connection.transaction(), files.open(spec, file) as rows:
                    await copy_rows(connection, rows, "pg_temp", _STAGED, spec.columns)
    await connection.execute(
        f"""WITH unordered AS (
                DELETE FROM {_CONTESTED} WHERE _file_id IN (SELECT _file_id FROM pg_temp.{_STAGED}) RETURNING *
            )
            INSERT INTO {_CONTESTED} ({names}, _row)
            SELECT {names}, _row FROM pg_temp.{_STAGED} AS r
            WHERE EXISTS (
                SELECT FROM unordered WHERE unordered._file_id = r._file_id AND {_same_key(spec, "unordered")}
            );

            DROP TABLE pg_temp.{_STAGED}"""
    )


def _rank_statement(spec: Spec) -> str:
    """Marks the latest row with each key. `place?` orders a file's rows, and is NULL for its last with a key."""
    key = ", ".join(f"r.{quote(column.name)}" for column in spec.unique_columns)
    latest_first = 'r._row DESC, r."stored at?" DESC NULLS LAST'
    return f"""
        CREATE TEMP TABLE ranked ON COMMIT DROP AS
        SELECT r.*,
            row_number() OVER (PARTITION BY {key} ORDER BY f.position DESC, {latest_first}) = 1 AS "latest?",
            nullif(1 - row_number() OVER (PARTITION BY {key}, r._file_id ORDER BY {latest_first}), 0) AS "place?"
        FROM {_CONTESTED} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id"""


async def _not_unique(connection: Connection, spec: Spec, losers: str, count: int, answers: KeyAnswers) -> Conflict:
    columns = spec.unique_columns
    key = quote_all(column.name for column in columns)
    texts = ", ".join(f"to_json({quote(column.name)}) #>> '{{}}'" for column in columns)
    query = f"SELECT {texts}, count(*) + 1 FROM ({losers}) AS losers GROUP BY {key} ORDER BY {key} LIMIT {_EXAMPLES}"
    examples = "; ".join(_example(columns, row) for row in await connection.fetch(query))
    return Conflict(
        f"The stored rows are not unique in the key {format_list(column.field for column in columns)}: {examples}. "
        "Choose another key, or let the later row win",
        choices=[answers.choice(f"Let the later row win, and keep the others ({count:,}) aside", "deduplicate")],
    )


def _example(columns: Sequence[Column], row: asyncpg.Record) -> str:
    *values, count = row
    named = [f"{column.field} {value}" for column, value in zip(columns, values, strict=True)]
    return f"{count:,} rows have {format_list(named)}"


def _same_key(spec: Spec, other: str) -> str:
    """Whether the row called `r` has the key of the one called `other`."""
    text, _ = as_sql(same_key(spec, "r", other)).render()
    return text
