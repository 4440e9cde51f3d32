"""Running generated SQL in one transaction, and keeping its results in temporary tables."""

from itertools import count

import asyncpg

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import rows_affected
from cubemill.transformer.sql import planner_hints
from cubemill.transformer.sql.fragments import Fragment, as_sql, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Relation


class TempTables:
    """Runs statements on a connection that is in a transaction. The tables that it makes are dropped on commit."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._numbers = count()
        self._hint: Hint | None = None

    def new_name(self) -> str:
        return f"temp_{next(self._numbers)}"

    async def execute(self, statement: Fragment, hint: Hint = Hint.HASH) -> int:
        """Runs a statement and returns the number of rows that it affected."""
        await self._apply(hint)
        text, arguments = as_sql(statement).render()
        return rows_affected(await self.connection.execute(text, *arguments))

    async def fetch(self, query: Fragment, hint: Hint = Hint.HASH) -> list[asyncpg.Record]:
        await self._apply(hint)
        text, arguments = as_sql(query).render()
        return await self.connection.fetch(text, *arguments)

    async def has_rows(self, query: Fragment, hint: Hint = Hint.HASH) -> bool:
        return bool(await self.fetch(sql("{query} LIMIT 1", query=query), hint))

    async def materialize(self, query: Fragment, hint: Hint = Hint.HASH) -> Relation | None:
        """Stores a query's rows in a temporary table. Returns None if there are none."""
        name = self.new_name()
        create = sql("CREATE TEMP TABLE {name} ON COMMIT DROP AS {query}", name=name, query=query)
        row_count = await self.execute(create, hint)
        if not row_count:
            return None
        return Relation.named(f"pg_temp.{name}", row_count)

    async def materialize_changed(self, statement: Fragment, hint: Hint = Hint.HASH) -> Relation | None:
        """Runs an `INSERT` or `DELETE` on a table called `target`, and stores the rows that it changed."""
        query = sql("WITH changed AS ({statement} RETURNING target.*) SELECT * FROM changed", statement=statement)
        return await self.materialize(query, hint)

    async def clear(self) -> None:
        """Drops the tables and resets the planner, so that other work can follow in the same transaction."""
        await self.connection.execute(f"DISCARD TEMP; {planner_hints.reset_statement()}")
        self._hint = None

    async def _apply(self, hint: Hint) -> None:
        if hint is not self._hint:
            self._hint = hint
            await self.connection.execute(planner_hints.set_statement(hint))
