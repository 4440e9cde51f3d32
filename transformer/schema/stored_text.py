"""Rewriting the text in a spec's stored rows in NFC, without merging two rows into one."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.schema.names import row_tables, table
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, sql
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class Normalization:
    has_changed: bool
    clashing_pids: list[int]  # the files with a row whose key was left as it is, since another row has it in NFC


async def normalize_stored_text(connection: Connection, spec: Spec) -> Normalization:
    """Superseded rows are normalised with the current row of their key, so that an undo still restores them."""
    temp = TempTables(connection)
    text_columns = [column for column in spec.columns if column.type in (Type.TEXT, Type.JSON)]
    in_key = [column for column in text_columns if column in spec.unique_columns]
    others = [column for column in text_columns if column not in in_key]

    clashing_pids = []
    key_is_free: Fragment = "true"
    clashing = await _clashing_rows(temp, spec, in_key)
    if clashing:
        files = await temp.fetch(sql("SELECT DISTINCT _file_id FROM {rows} ORDER BY 1", rows=clashing.sql))
        clashing_pids = [pid for (pid,) in files]
        key_is_free = sql(
            "NOT EXISTS (SELECT FROM {rows} AS clashing WHERE {same_key})",
            rows=clashing.sql,
            same_key=null_safe_equal("target", "clashing", spec.unique_columns),
        )

    changed_count = 0
    for name in row_tables(spec):
        changed_count += await _normalize_columns(temp, name, in_key, key_is_free)
        changed_count += await _normalize_columns(temp, name, others, "true")
    await temp.clear()
    return Normalization(changed_count > 0, clashing_pids)


async def _clashing_rows(temp: TempTables, spec: Spec, in_key: Sequence[Column]) -> Relation | None:
    """Of the rows whose keys are equal in NFC, all but one: the one that is in NFC already, or else the latest."""
    if not in_key or not await temp.has_rows(f"SELECT FROM {table(spec.table)} WHERE {_any_outdated(in_key)}"):
        return None
    key = quote_all(column.name for column in spec.unique_columns)
    same_in_nfc = [_normalized(column) for column in in_key]
    same_in_nfc += [quote(column.name) for column in spec.unique_columns if column not in in_key]
    return await temp.materialize(
        f"""SELECT * FROM (
                SELECT {key}, _file_id, row_number() OVER (
                    PARTITION BY {", ".join(same_in_nfc)}
                    ORDER BY ({_any_outdated(in_key)}) IS TRUE,
                             (SELECT f.position FROM ingestion.file_tracker AS f WHERE f.pid = r._file_id) DESC
                ) AS _row
                FROM {table(spec.table)} AS r
            ) AS ranked WHERE _row > 1"""
    )


async def _normalize_columns(temp: TempTables, table_name: str, columns: Sequence[Column], condition: Fragment) -> int:
    """Normalises these columns in the rows, called `target`, that meet the condition. Returns how many changed."""
    if not columns:
        return 0
    update = sql(
        "UPDATE {table} AS target SET {assignments} WHERE ({is_outdated}) AND {condition}",
        table=table_name,
        assignments=", ".join(f"{quote(column.name)} = {_normalized(column)}" for column in columns),
        is_outdated=_any_outdated(columns),
        condition=condition,
    )
    return await temp.execute(update)


def _normalized(column: Column) -> str:
    return f"cubemill.normalized({quote(column.name)})"


def _any_outdated(columns: Sequence[Column]) -> str:
    """A condition that is true of a row with text that is not in NFC. Its first test is the quick one."""
    return " OR ".join(
        f"({quote(column.name)}::text IS NOT NORMALIZED AND {quote(column.name)} <> {_normalized(column)})"
        for column in columns
    )
