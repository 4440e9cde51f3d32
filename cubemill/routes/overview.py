"""How ingestion is going, at a glance."""

from typing import Annotated

from msgspec import Meta, Struct

from cubemill.calls import Call, Endpoint
from cubemill.overview import overview
from cubemill.replies import file_entry
from store.cron import time_zone


class _Period(Struct, frozen=True):
    days: Annotated[int, Meta(ge=1, le=366)] = 30
    timezone: str = "UTC"


async def get_overview(call: Call) -> object:
    period = call.query(_Period)
    async with call.service.store.database.connection() as connection:
        found = await overview(connection, period.days, time_zone(period.timezone), spec_ids=None)
        catalog = await call.service.catalogs.current(connection)
    oldest = found.oldest_waiting and file_entry(found.oldest_waiting, catalog)
    return {
        "days": found.days,
        "backlog": {"files": found.waiting_files, "rows": found.waiting_rows, "oldest": oldest},
        "failures": [file_entry(file, catalog) for file in found.failures],
    }


ENDPOINTS = [Endpoint("GET", "/ingestion/overview", get_overview)]
