"""Users' views, carried across a change to the columns that they read."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import asyncpg

from cubemill.core.errors import Conflict
from cubemill.store.db.pool import Connection, named_queries

SQL = named_queries(__file__)


async def reading(connection: Connection, table: str, columns: Sequence[str]) -> list[asyncpg.Record]:
    return await connection.fetch(SQL["views_reading"], table, columns) if columns else []


@asynccontextmanager
async def set_aside(connection: Connection, table: str, columns: Sequence[str]) -> AsyncIterator[None]:
    """Postgres will not alter a column under a view, so such views are dropped and then made again."""
    views = await reading(connection, table, columns)
    for view in reversed(views):
        await _carry_out(connection, view["name"], [view["drop"]])
    try:
        yield
    except (asyncpg.DependentObjectsStillExistError, asyncpg.FeatureNotSupportedError) as error:
        raise Conflict(f"The table cannot be changed: {error.as_dict().get('detail', error)}") from None
    for view in views:
        await _carry_out(connection, view["name"], view["make"])


async def refresh_materialized(connection: Connection) -> None:
    """Fills the materialized views made again in this transaction, now that their tables are whole."""
    for view in await connection.fetch(SQL["made_empty"]):
        await _carry_out(connection, view["name"], [f"REFRESH MATERIALIZED VIEW {view['name']}"])


async def _carry_out(connection: Connection, view: str, statements: Sequence[str]) -> None:
    try:
        for statement in statements:
            await connection.execute(statement)
    except asyncpg.PostgresError as error:
        cause = error.as_dict()["message"]
        raise Conflict(f"This change would break the view {view} ({cause}); change or drop the view first") from None
