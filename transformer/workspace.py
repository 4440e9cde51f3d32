"""One transaction's scratch tables, and the pieces of SQL that combine their rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Literal

import asyncpg

from spec.columns import Column, Type
from store.database import Connection, quote, quote_all, rows_affected

MANY = 5000

# Scratch tables have no statistics, and one wrong guess at a join can take hours, so the join is chosen here.
_JOINS = {
    "any": "SET LOCAL enable_nestloop = on; SET LOCAL enable_seqscan = on",
    "hash": "SET LOCAL enable_nestloop = off; SET LOCAL enable_seqscan = on",
    "index": "SET LOCAL enable_nestloop = on; SET LOCAL enable_seqscan = off",
}
Join = Literal["any", "hash", "index"]


@dataclass(frozen=True)
class Rows:
    """A table or subquery, as it would follow `FROM`."""

    sql: str
    count: int = 2**62  # unknown, for a whole table

    @property
    def join(self) -> Join:
        return "hash" if self.count > MANY else "any"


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
        """Drops the scratch tables, so that another workspace can follow in the same transaction."""
        await self.connection.execute("DISCARD TEMP")

    async def _prepare(self, sql: str, join: Join) -> list[object]:
        if self._join is None:
            await self.connection.execute("SET LOCAL work_mem = '128MB'")
        if join != self._join:
            self._join = join
            await self.connection.execute(_JOINS[join])
        return [self._values] if "$1" in sql else []  # no table or column name has a `$`
