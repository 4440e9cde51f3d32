"""At the time in an event's `expect.by`, announces how many have not reported, once for each period."""

from datetime import time

from cubemill.monitoring.events import Deadline, announce
from cubemill.spec.expectations import Expectation, expectation_of
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.transformer.schema.coverage_query import deadlines_query
from cubemill.transformer.schema.names import table

SQL = named_queries(__file__)


async def announce_deadlines(store: Store, catalogs: CatalogCache) -> float | None:
    """Returns the seconds until the next deadline, if there will be one."""

    async def check(connection: Connection, event_id: str) -> None:
        catalog = await catalogs.current(connection)
        expectation = expectation_of(catalog.specs[int(event_id)], catalog)
        if expectation and expectation.given.by:
            passed = await _take_passed(connection, expectation, time.fromisoformat(expectation.given.by))
            await announce(store, connection, passed)

    return await scheduler.fire_due(store.database, check, ScheduleTable.DEADLINES)


async def _take_passed(connection: Connection, expectation: Expectation, by: time) -> list[Deadline]:
    """The deadlines that have passed since the last call. A period's is on the last day on which reports are due."""
    name = str(expectation.event.id)
    [(checked_through, due_through)] = await connection.fetch(SQL["days"], name, by)
    periods = await connection.fetch(
        SQL["periods"].format(deadlines=deadlines_query(expectation, "$2::date")), checked_through, due_through
    )
    passed = []
    for (period,) in periods:
        [(expected, missing)] = await connection.fetch(SQL["counts"].format(view=table(expectation.view.table)), period)
        passed.append(Deadline(expectation.event.name, period, expected, missing))
    await connection.execute(SQL["advance"], name, due_through)
    return passed
