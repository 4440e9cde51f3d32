"""Validates a query against its spec, and builds the clauses of a `SELECT` from it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from cubemill.access.visibility import Visibility
from cubemill.core.errors import Conflict, Invalid
from cubemill.core.settings import Settings
from cubemill.queries.conditions import Columns
from cubemill.queries.model import Query, Sort
from cubemill.queries.rows import rows_of
from cubemill.spec.names import format_name
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote

TABLE_INDEX = quote("table?")  # which of the selection's tables a row is in; no field can have this name

_IS_DESCENDING = {"asc": False, "ascending": False, "desc": True, "descending": True}


class Parameters(list[object]):
    """The parameters of one SQL statement, in order."""

    def bind(self, text: object, type: str) -> str:
        """Adds a value and returns its placeholder. The value is sent as text, for Postgres to convert exactly."""
        self.append(text)
        sent_as = "text[]" if type.endswith("[]") else "text"
        return f"${len(self)}::{sent_as}::{type}"


class Selection:
    """A validated query: its tables, columns, conditions and order."""

    def __init__(self, visibility: Visibility, query: Query, settings: Settings) -> None:
        rows = rows_of(visibility, query, settings)
        available = Columns(
            "The summary" if query.is_summary else f"The {rows.spec}",
            rows.columns + rows.hidden,
            settings.timezone_or_utc,
        )
        self.spec = rows.spec
        self.tables = rows.tables
        self.quotients = rows.plan.quotients if rows.plan else frozenset()
        self.filled_fields = rows.spec.definition.key if rows.spec.has_complete_key else ()
        self.is_computed = rows.identity is not None
        self.stored_tables = [] if self.is_computed else rows.tables[: len(rows.selects)]
        self.columns = list(dict.fromkeys(map(available.named, query.columns))) or list(rows.columns)
        self.order = [(available.named(sort.column), _is_descending(sort)) for sort in query.sort]
        sorted_by = {column.name for column, _ in self.order}
        self.order += [(column, False) for column in rows.identity or () if column.name not in sorted_by]
        self.parameters = Parameters()
        self._selects = [select.render_with(self.parameters.bind) for select in rows.selects]

    def source(self, condition: str = "true") -> str:
        """The `FROM` and `WHERE` clauses, with a further condition. Each row also has `TABLE_INDEX` and `ctid`."""
        union = " UNION ALL ".join(
            f"SELECT *, {index} AS {TABLE_INDEX} FROM ({select}) AS part" for index, select in enumerate(self._selects)
        )
        return f"FROM ({union}) AS source WHERE {condition}"

    def order_by(self, *, first_is_filled: bool = False) -> str:
        """The `ORDER BY` clause. A row's physical position breaks ties, so the order is the same on every page.

        Read backwards, an index gives empty cells first. So it serves only if the first column is known to have none.
        """
        keys: list[str] = []
        for column, is_descending in self.order:
            key = f"source.{quote(column.name)} {'DESC' if is_descending else 'ASC'}"
            if keys or not first_is_filled:
                key += " NULLS LAST"
            keys.append(key)
        return f"ORDER BY {', '.join([*keys, TABLE_INDEX, 'source.ctid'])}"


@asynccontextmanager
async def snapshot(store: Store, selection: Selection) -> AsyncIterator[Connection]:
    """A read-only transaction on one snapshot. Errors that the query itself causes become client errors."""
    async with (
        store.database.connection() as connection,
        connection.transaction(isolation="repeatable_read", readonly=True),
    ):
        try:
            # Locking comes first: to a snapshot from before a new version rewrote it, a table looks empty.
            async with time_limit(store.settings):
                await connection.execute(
                    f"LOCK {', '.join(selection.tables)} IN ACCESS SHARE MODE; "
                    "SET LOCAL plan_cache_mode = force_custom_plan"
                )
            yield connection
        except (asyncpg.DataError, asyncpg.ProgramLimitExceededError) as error:
            raise Invalid(f"The query holds a wrong value: {str(error).splitlines()[0][:200]}") from None
        except (asyncpg.UndefinedTableError, asyncpg.UndefinedColumnError, asyncpg.UndefinedFunctionError):
            raise Conflict("The spec changed while the query ran; send it again") from None


@asynccontextmanager
async def time_limit(settings: Settings) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(settings.query_seconds):
            yield
    except TimeoutError:
        message = settings.limit_message("query_seconds", "The query's time in seconds")
        raise Invalid(f"{message}; narrow it with where, or leave out sort") from None


def _is_descending(sort: Sort) -> bool:
    if sort.direction.lower() not in _IS_DESCENDING:
        raise Invalid(f"direction must be asc or desc, not '{format_name(sort.direction)}'")
    return _IS_DESCENDING[sort.direction.lower()]
