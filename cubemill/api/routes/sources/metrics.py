"""What a source has brought."""

from functools import partial
from typing import get_args

from msgspec import Struct, field

from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, Id, Page, RequestContext, moment
from cubemill.sources import metrics, registry
from cubemill.store.db.pool import Connection


class _Filters(Struct, frozen=True):
    since: str | None = field(default=None, name="from")
    until: str | None = field(default=None, name="to")
    status: metrics.Status | None = None
    run_id: Id | None = None
    aggregate: bool = False


async def totals(call: RequestContext) -> object:
    async with call.service.store.database.connection() as connection:
        days = await metrics.by_day(connection, await _search(call, connection))
    sums = {name: sum(day[name] for day in days) for name in ("records", "errors", "size")}
    return {**sums, "metrics": days} if call.query(_Filters).aggregate else sums


async def files_by_status(call: RequestContext) -> object:
    async with call.service.store.database.connection() as connection:
        return {"metrics": await metrics.files_by_status(connection, await _search(call, connection))}


async def rows_of(view: metrics.View, call: RequestContext) -> object:
    page = call.query(Page)
    async with call.service.store.database.connection() as connection:
        rows = await metrics.rows_of(connection, view, await _search(call, connection), page.size + 1, page.offset)
    return page.reply("metrics", rows)


async def _search(call: RequestContext, connection: Connection) -> metrics.Search:
    stated, source = call.query(_Filters), await registry.get(connection, call.path_id("id"))
    until = moment("to", stated.until)
    if until and stated.until and len(stated.until) <= len("2024-03-07"):  # a day counts to its end
        until = until.replace(hour=23, minute=59, second=59, microsecond=999_999)
    return metrics.Search(source.id, moment("from", stated.since), until, stated.status, stated.run_id)


ENDPOINTS = [
    Endpoint("GET", "/data_sources/{id}/metrics", totals, ADMINS),
    Endpoint("GET", "/data_sources/{id}/metrics/files_stats", files_by_status, ADMINS),
    *(
        Endpoint("GET", f"/data_sources/{{id}}/metrics/{view}", partial(rows_of, view), ADMINS)
        for view in get_args(metrics.View)
    ),
]
