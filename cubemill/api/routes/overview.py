"""How ingestion is going, at a glance."""

from typing import Annotated

from msgspec import Meta, Struct

from cubemill.access.roles import READERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import file_entry
from cubemill.monitoring.overview import overview
from cubemill.store.jobs.cron import time_zone


class _Period(Struct, frozen=True):
    days: Annotated[int, Meta(ge=1, le=366)] = 30
    timezone: str = "UTC"


async def get_overview(context: RequestContext) -> object:
    period, visibility = context.query(_Period), await context.visibility()
    async with context.service.store.database.connection() as connection:
        found = await overview(connection, period.days, time_zone(period.timezone), visibility.spec_ids)
    oldest = found.oldest_waiting and file_entry(found.oldest_waiting, visibility)
    return {
        "days": found.days,
        "backlog": {"files": found.waiting_files, "rows": found.waiting_rows, "oldest": oldest},
        "failures": [file_entry(file, visibility) for file in found.failures],
    }


ENDPOINTS = [Endpoint("GET", "/ingestion/overview", get_overview, READERS)]
