"""One transaction's scratch tables, and the few ways in which rows are matched against a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

import asyncpg

from spec.columns import Type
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


def alike(left: str, right: str, columns: Iterable[str]) -> str:
    """Equality in which two NULLs match. Unlike `IS NOT DISTINCT FROM`, it can be joined by hash."""
    return all_of(f"ARRAY[{left}.{quote(name)}] = ARRAY[{right}.{quote(name)}]" for name in columns)


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "true"


def row_hash(columns: Iterable[str], of: str = "") -> str:
    """What a table is indexed by when its rows are told apart by values that may be long or NULL."""
    return f"hash_record_extended(ROW({', '.join(of + quote(name) for name in columns)}), 0)"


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

    async def take(self, table: str, columns: Sequence[str], like: Rows, *, by_hash: bool = False) -> Rows | None:
        """Deletes and keeps the table's rows that match one of `like` in these, its indexed, columns.

        Each is looked up in the index, so the cost is that of `like` however large the table is.
        """
        if by_hash:
            lookups = [
                (
                    "true",
                    f"{row_hash(columns, 't.')} = {row_hash(columns, 'l.')} AND {alike('t', 'l', columns)}",
                )
            ]
        else:
            lookups = [_lookup(table, columns, nulls) for nulls in await self._null_patterns(columns, like)]
        found = " UNION ALL ".join(
            f"SELECT hit.ctid FROM {like.sql} AS l, "
            f"LATERAL (SELECT ctid FROM {table} AS t WHERE {match} OFFSET 0) AS hit WHERE {worth_trying}"
            for worth_trying, match in lookups
        )
        return await self.keep_changed(f"DELETE FROM {table} AS target WHERE ctid = ANY(ARRAY({found}))", "index")

    async def _null_patterns(self, columns: Sequence[str], rows: Rows) -> list[list[bool]]:
        """An index finds `= value` and `IS NULL`, but not one or the other, so each pattern is sought apart."""
        patterns = [[False] * len(columns)]
        if columns:
            flags = ", ".join(f"{quote(name)} IS NULL" for name in columns)
            query = f"SELECT DISTINCT ARRAY[{flags}] FROM {rows.sql} AS l WHERE true IN ({flags})"
            patterns += [row[0] for row in await self.fetch(query)]
        return patterns

    async def _prepare(self, sql: str, join: Join) -> list[object]:
        if self._join is None:
            await self.connection.execute("SET LOCAL work_mem = '128MB'")
        if join != self._join:
            self._join = join
            await self.connection.execute(_JOINS[join])
        return [self._values] if "$1" in sql else []  # no table or column name has a `$`


def _lookup(table: str, columns: Sequence[str], nulls: Sequence[bool]) -> tuple[str, str]:
    """Which rows are worth looking up under this pattern of NULLs, and how they match."""
    names = list(zip(map(quote, columns), nulls, strict=True))
    worth_trying = [f"l.{name} IS {'' if null else 'NOT '}NULL" for name, null in names]
    if names and not nulls[0]:  # a new day's rows lie beyond all that are stored
        first = names[0][0]
        worth_trying.append(
            f"l.{first} <= (SELECT {first} FROM {table} WHERE {first} IS NOT NULL ORDER BY 1 DESC LIMIT 1)"
        )
    return all_of(worth_trying), all_of(f"t.{name} IS NULL" if null else f"t.{name} = l.{name}" for name, null in names)
