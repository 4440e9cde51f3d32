"""Rejecting the rows that are outside their sender's scope. Postgres decides, by the condition that queries use."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TypeAlias

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.row_scope import RowScope
from cubemill.ingestion.parse.batch import RowViolations
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Spec
from cubemill.spec.row_scope import ScopePlan, require_scope_plan
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection

# Given rows as text, it finds the indexes of those outside the scope, and of those that would change what is outside.
FindOutside: TypeAlias = Callable[
    [Connection, Catalog, ScopePlan, pl.DataFrame], Awaitable[tuple[Sequence[int], Sequence[int]]]
]
Connect: TypeAlias = Callable[[], AbstractAsyncContextManager[Connection]]

_MESSAGE = "the message"  # no spec's column has a space in its name


class ScopeCheck:
    """Checks the batches of one file, or of one group of requests. Make it on the event loop; use it in a thread."""

    def __init__(
        self, scope: RowScope, catalog: Catalog, timezone: str, find_outside: FindOutside, connect: Connect
    ) -> None:
        self._scope = scope
        self._catalog = catalog
        self._timezone = timezone
        self._find_outside = find_outside
        self._connect = connect
        self._loop = asyncio.get_running_loop()
        self._refused: list[pl.DataFrame] = []
        self._is_settled = False

    def settle(self) -> None:
        """From now on the verdicts given so far hold, so that rows which are validated again fare the same."""
        self._is_settled = True

    def violations(self, spec: Spec, rows: pl.DataFrame, indexes: pl.Series) -> Iterator[RowViolations]:
        """The violations of the rows at these indexes. `spec` may have fields that the file adds to it."""
        plan = self._plan(spec)
        names = [column.name for column in plan.checked_columns]
        absent = [pl.lit(None).alias(name) for name in names if name not in rows.columns]
        values = rows.with_columns(absent).select(pl.col(names).cast(pl.String))[indexes]
        if not self._is_settled:
            self._refused.append(self._refused_among(plan, values.unique()))
        refused = pl.concat(self._refused).unique(names, keep="last") if self._is_settled else self._refused[-1]
        numbered = values.with_columns(indexes.alias("row index"))
        found = numbered.join(refused, on=names, nulls_equal=True, maintain_order="left")
        for (message,), group in found.group_by(_MESSAGE):
            yield _violations(plan, group, str(message))

    def _plan(self, spec: Spec) -> ScopePlan:
        stored = require_scope_plan(self._scope, self._catalog.specs[spec.id], self._catalog, self._timezone)
        evolved = require_scope_plan(self._scope, spec, self._catalog, self._timezone)
        if [column.name for column in evolved.checked_columns] != [column.name for column in stored.checked_columns]:
            raise Invalid("This file's new columns would change whose rows are whose; ask an editor to add them first")
        return stored

    def _refused_among(self, plan: ScopePlan, values: pl.DataFrame) -> pl.DataFrame:
        async def ask() -> tuple[Sequence[int], Sequence[int]]:
            async with self._connect() as connection:
                return await self._find_outside(connection, self._catalog, plan, values)

        outside, changing = asyncio.run_coroutine_threadsafe(ask(), self._loop).result()
        messages = dict.fromkeys(changing, f"would change a row outside this token's scope ({self._scope})")
        messages |= dict.fromkeys(outside, f"must be in this token's scope ({self._scope})")
        refused = values[pl.Series(list(messages), dtype=pl.UInt32)]
        return refused.with_columns(pl.Series(_MESSAGE, list(messages.values()), pl.String))


def scope_check(
    store: Store,
    catalog: Catalog,
    scope: RowScope | None,
    find_outside: FindOutside,
    connection: Connection | None = None,
) -> ScopeCheck | None:
    """None if there is no scope. Without a `connection` that is idle meanwhile, it takes one for each batch."""
    if scope is None:
        return None

    def connect() -> AbstractAsyncContextManager[Connection]:
        if connection:
            return nullcontext(connection)
        return store.database.connection()

    return ScopeCheck(scope, catalog, store.settings.timezone_or_utc, find_outside, connect)


def _violations(plan: ScopePlan, rows: pl.DataFrame, message: str) -> RowViolations:
    """The same violation in each of these rows, showing their values in the columns that were checked."""
    cells = [(column.field, rows[column.name]) for column in plan.checked_columns]
    return RowViolations.showing(rows["row index"], cells, "scope", message)
