"""One transaction's scratch tables, and the pieces of SQL that combine their rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Literal

import asyncpg

from cubemill.spec.columns import Column, Type
from cubemill.store.db.pool import Connection, quote, quote_all, rows_affected

MANY = 5000

# Scratch tables have no statistics, and one wrong guess at a join can take hours, so the plan is chosen here.
Join = Literal["hash", "sort", "lateral", "loop"]
_ENABLED = {
    "hash": {"seqscan", "hashagg"},  # reads each side once
    "sort": {"seqscan", "sort"},  # the same, but groups by sorting
    "lateral": {"hashagg"},  # the same as `hash`, but for a LATERAL search by index
    "loop": {"nestloop", "hashagg", "sort"},  # looks up each row by index
}
# Bitmap scans are never enabled: unlike index scans, they visit a group's dead versions again on every load.
_SWITCHES = ("seqscan", "bitmapscan", "hashagg", "sort", "nestloop", "mergejoin")


@dataclass(frozen=True)
class Rows:
    """A table or subquery, as it would follow `FROM`."""

    sql: str
    count: int = 2**62  # unknown, for a whole table

    @property
    def are_few(self) -> bool:
        return self.count <= MANY

    @property
    def join(self) -> Join:
        return "loop" if self.are_few else "hash"


@dataclass(frozen=True)
class Change:
    """What one transaction did to a table. An updated row is in both."""

    added: Rows | None = None
    removed: Rows | None = None

    @property
    def sides(self) -> list[Rows]:
        return [rows for rows in (self.added, self.removed) if rows]


def union(columns: Iterable[str], parts: Iterable[Rows]) -> Rows:
    parts, selected = list(parts), quote_all(columns)
    selects = " UNION ALL ".join(f"SELECT {selected} FROM {part.sql} AS part" for part in parts)
    return Rows(f"({selects})", sum(part.count for part in parts))


def alike(left: str, right: str, columns: Iterable[Column]) -> str:
    """Equality in which two NULLs match. Unlike `IS NOT DISTINCT FROM`, it can be joined by hash."""
    typed = (f"{quote(column.name)}::{column.type}" for column in columns)
    return all_of(f"ARRAY[{left}.{each}] = ARRAY[{right}.{each}]" for each in typed)


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "true"


class Workspace:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._values: list[str | None] = []
        self._numbers = count()
        self._join: Join | None = None

    def value(self, text: str | None, type: Type | str) -> str:
        """SQL for a value. All values travel in one array parameter, so fragments combine freely."""
        self._values.append(text)
        return f"(SELECT ($1::text[])[{len(self._values)}]::{type})"

    def new_name(self) -> str:
        return f"scratch_{next(self._numbers)}"

    async def execute(self, sql: str, join: Join = "hash") -> int:
        return rows_affected(await self.connection.execute(sql, *await self._prepare(sql, join)))

    async def fetch(self, sql: str, join: Join = "hash") -> list[asyncpg.Record]:
        return await self.connection.fetch(sql, *await self._prepare(sql, join))

    async def keep(self, query: str, join: Join = "hash") -> Rows | None:
        """A query's rows as a scratch table, or None if there are none."""
        name = self.new_name()
        kept = await self.execute(f"CREATE TEMP TABLE {name} ON COMMIT DROP AS {query}", join)
        return Rows(f"pg_temp.{name}", kept) if kept else None

    async def keep_changed(self, statement: str, join: Join = "hash") -> Rows | None:
        """Runs an `INSERT` or `DELETE` on a table called `target`, keeping the rows that it touched."""
        return await self.keep(f"WITH changed AS ({statement} RETURNING target.*) SELECT * FROM changed", join)

    async def clear(self) -> None:
        """Drops the scratch tables and frees the planner, so that other work can follow in the same transaction."""
        switches = (f"SET LOCAL enable_{each} TO DEFAULT" for each in _SWITCHES)
        await self.connection.execute("; ".join(["DISCARD TEMP", *switches]))
        self._join = None

    async def _prepare(self, sql: str, join: Join) -> list[object]:
        if join != self._join:
            self._join = join
            switches = (f"SET LOCAL enable_{each} = {each in _ENABLED[join]}" for each in _SWITCHES)
            await self.connection.execute("; ".join(["SET LOCAL work_mem = '64MB'", *switches]))
        return [self._values] if "$1" in sql else []  # no table or column name has a `$`
