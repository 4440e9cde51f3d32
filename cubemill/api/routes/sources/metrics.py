"""Routes that show what a source has pulled."""

from functools import partial
from typing import get_args

from msgspec import Struct, field

from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, Id, Page, RequestContext, parse_time
from cubemill.sources import metrics, registry
from cubemill.store.db.connection import Connection


class _Filters(Struct, frozen=True):
    since: str | None = field(default=None, name="from")
    until: str | None = field(default=None, name="to")
    status: metrics.Status | None = None
    run_id: Id | None = None
    aggregate: bool = False


async def totals(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        days = await metrics.by_day(connection, await _search(context, connection))
    sums = {name: sum(day[name] for day in days) for name in ("records", "errors", "size")}
    if context.query(_Filters).aggregate:
        return {**sums, "metrics": days}
    return sums


async def files_by_status(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        return {"metrics": await metrics.files_by_status(connection, await _search(context, connection))}


async def rows_of(view: metrics.View, context: RequestContext) -> object:
    page = context.query(Page)
    async with context.service.store.database.connection() as connection:
        rows = await metrics.rows_of(connection, view, await _search(context, connection), page.size + 1, page.offset)
    return page.reply("metrics", rows)


async def _search(context: RequestContext, connection: Connection) -> metrics.Search:
    given = context.query(_Filters)
    source = await registry.get(connection, context.path_id("id"))
    until = parse_time("to", given.until)
    if until and given.until and len(given.until) <= len("2024-03-07"):  # a date includes that whole day
        until = until.replace(hour=23, minute=59, second=59, microsecond=999_999)
    return metrics.Search(source.id, parse_time("from", given.since), until, given.status, given.run_id)


ENDPOINTS = [
    Endpoint("GET", "/data_sources/{id}/metrics", totals, ADMINS),
    Endpoint("GET", "/data_sources/{id}/metrics/files_stats", files_by_status, ADMINS),
    *(
        Endpoint("GET", f"/data_sources/{{id}}/metrics/{view}", partial(rows_of, view), ADMINS)
        for view in get_args(metrics.View)
    ),
]
