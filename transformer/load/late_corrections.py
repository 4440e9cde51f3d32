"""Finding the newer values that a correction overwrites: it loads last, but its rows are as old as their original."""

from dataclasses import dataclass

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer.load.merge import same_key
from cubemill.transformer.sql.fragments import parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.temp_tables import TempTables

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Overwritten:
    count: int
    first_keys: list[dict[str, str]]  # by field


async def find_overwritten(
    temp: TempTables, spec: Spec, pid: int, original_position: int, current_table: str, superseded_table: str
) -> Overwritten | None:
    """The keys in which the merged correction `pid` has displaced other values of its original or of a later file."""
    key = ", ".join(f"old.{quote(column.name)}" for column in spec.unique_columns)
    names = [quote(column.name) for column in spec.columns]
    query = sql(
        """SELECT count(*) OVER (), {key_texts} FROM (
               SELECT DISTINCT ON ({key}) {key}, ROW({old_values}) IS DISTINCT FROM ROW({new_values}) AS "differs?"
               FROM {superseded} AS old
               JOIN {current} AS new ON {same_key} AND new._file_id = {pid}
               JOIN ingestion.file_tracker AS f ON f.pid = old._file_id
               WHERE f.pid <> {pid} AND f.position >= {position}
               ORDER BY {key}, f.position DESC, old._row DESC
           ) AS old
           WHERE "differs?" ORDER BY {key} LIMIT {most}""",
        key=key,
        key_texts=", ".join(f"to_jsonb(old.{quote(column.name)}) ->> 0" for column in spec.unique_columns),
        old_values=", ".join(f"old.{name}" for name in names),
        new_values=", ".join(f"new.{name}" for name in names),
        superseded=superseded_table,
        current=current_table,
        same_key=same_key(spec, "old", "new"),
        pid=parameter(str(pid), "bigint"),
        position=parameter(str(original_position), "bigint"),
        most=str(_MOST_SHOWN),
    )
    rows = await temp.fetch(query, Hint.BLOCK_RANGES)
    if not rows:
        return None
    fields = [column.field for column in spec.unique_columns]
    return Overwritten(rows[0][0], [dict(zip(fields, values, strict=True)) for _, *values in rows])
