"""Routes that show how ingestion is going: an overview for people, and metrics for Prometheus."""

from typing import Annotated

from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import Response

from cubemill.access.roles import READERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import file_entries
from cubemill.core.time_zones import time_zone
from cubemill.monitoring.metrics import render_metrics
from cubemill.monitoring.overview import overview


class _Period(Struct, frozen=True):
    days: Annotated[int, Meta(ge=1, le=366)] = 30
    timezone: str | None = None


async def get_overview(context: RequestContext) -> object:
    period = context.query(_Period)
    visibility = await context.visibility()
    async with context.service.store.database.connection() as connection:
        zone = time_zone(period.timezone or context.service.store.settings.timezone_or_utc)
        found = await overview(connection, period.days, zone, visibility.spec_ids, context.caller.scope)
    oldest = None
    if found.oldest_waiting:
        [oldest] = await file_entries(context.service.store, [found.oldest_waiting], visibility)
    return {
        "days": found.days,
        "backlog": {"files": found.waiting_files, "rows": found.waiting_rows, "oldest": oldest},
        "failed_files": found.failed_files,
        "failures": await file_entries(context.service.store, found.failures, visibility),
    }


async def get_metrics(context: RequestContext) -> Response:
    service = context.service
    text = await render_metrics(service.store.database, service.request_totals, await context.visibility())
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = [
    Endpoint("GET", "/ingestion/overview", get_overview, READERS),
    Endpoint("GET", "/metrics", get_metrics, READERS),
]
