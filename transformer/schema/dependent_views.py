"""Keeping users' views when the columns that they read are altered."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import asyncpg

from cubemill.core.errors import Conflict
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)


async def views_reading(connection: Connection, table: str, columns: Sequence[str]) -> list[asyncpg.Record]:
    """The views that depend on these columns, innermost first, with the statements that drop and create each."""
    if not columns:
        return []
    return await connection.fetch(SQL["views_reading"], table, columns)


@asynccontextmanager
async def temporarily_dropped(connection: Connection, table: str, columns: Sequence[str]) -> AsyncIterator[None]:
    """Drops the views that read these columns, which Postgres would not alter under them, and then recreates them."""
    views = await views_reading(connection, table, columns)
    for view in reversed(views):
        await _execute_for_view(connection, view["name"], [view["drop"]])
    try:
        yield
    except (asyncpg.DependentObjectsStillExistError, asyncpg.FeatureNotSupportedError) as error:
        raise Conflict(f"The table cannot be changed: {error.as_dict().get('detail', error)}") from None
    for view in views:
        await _execute_for_view(connection, view["name"], view["recreate"])


@asynccontextmanager
async def replacing(connection: Connection, view: str, create_statement: str) -> AsyncIterator[None]:
    """Makes a view anew with other columns, keeping its grants. The views that read it are recreated at the end."""
    replaced, *readers = await connection.fetch(SQL["views_reading"], view, None)
    for dropped in [*reversed(readers), replaced]:
        await _execute_for_view(connection, dropped["name"], [dropped["drop"]])
    await connection.execute(create_statement)
    for statement in replaced["recreate"][1:]:
        with suppress(asyncpg.UndefinedColumnError):  # a grant on a column that is gone
            async with connection.transaction():
                await connection.execute(statement)
    yield
    for reader in readers:
        await _execute_for_view(connection, reader["name"], reader["recreate"])


async def refresh_materialized(connection: Connection) -> None:
    """Fills the materialized views recreated in this transaction, now that their tables have their rows."""
    for view in await connection.fetch(SQL["unfilled_views"]):
        await _execute_for_view(connection, view["name"], [f"REFRESH MATERIALIZED VIEW {view['name']}"])


async def _execute_for_view(connection: Connection, view: str, statements: Sequence[str]) -> None:
    try:
        for statement in statements:
            await connection.execute(statement)
    except asyncpg.PostgresError as error:
        cause = error.as_dict()["message"]
        raise Conflict(f"This change would break the view {view} ({cause}); change or drop the view first") from None
