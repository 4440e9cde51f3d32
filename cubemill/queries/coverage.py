"""How one period's reports stand: how many are expected, and how many are missing."""

from datetime import date

from msgspec import Struct

from cubemill.access.visibility import Visibility
from cubemill.core.errors import Invalid
from cubemill.queries.builder import Selection, snapshot, time_limit
from cubemill.queries.model import Filter, Query
from cubemill.spec.expectations import PERIOD, Expectation
from cubemill.spec.model import Kind
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.transformer.schema.coverage_query import period_of, periods_query


class Coverage(Struct, frozen=True):
    view: str
    columns: list[str]  # of the view, that describe who must report
    period: date | None  # None if no reports have been due yet
    expected: int
    missing: int


async def coverage(store: Store, visibility: Visibility, event_name: str, day: date | None) -> Coverage:
    """The period that holds `day`, or else the latest in which reports are due."""
    event = visibility.catalog.spec(Kind.EVENT, event_name)
    expectation = visibility.expectation_of(event)
    if expectation is None:
        raise Invalid(f"The {event} has no coverage view; its spec needs 'expect', to say who must report")
    view = expectation.view.table
    columns = [column.name for column in expectation.dimension.columns]
    async with store.database.connection() as connection, time_limit(store.settings):
        period = await _find_period(connection, expectation, day)
    if period is None:
        return Coverage(view, columns, None, 0, 0)
    selection = Selection(
        visibility, Query(view, where=(Filter(PERIOD.name, "=", period.isoformat()),)), store.settings
    )
    async with snapshot(store, selection) as connection, time_limit(store.settings):
        [(expected, missing)] = await connection.fetch(
            f"SELECT count(*), count(*) FILTER (WHERE NOT reported) {selection.source()}", *selection.parameters
        )
    return Coverage(view, columns, period, expected, missing)


async def _find_period(connection: Connection, expectation: Expectation, day: date | None) -> date | None:
    held = period_of(expectation, "$1::date")
    latest = f"SELECT max(period) FROM ({periods_query(expectation)}) AS periods"
    period: date | None = await connection.fetchval(f"SELECT coalesce({held}, ({latest}))", day)
    return period
