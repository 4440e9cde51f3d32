"""How ingestion is going: rows by day, the files that wait, and those that failed."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from cubemill.core.row_scope import RowScope
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File

SQL = named_queries(__file__)


class Day(Struct, frozen=True):
    """The files that were received on a day."""

    day: date
    files: int = 0
    accepted: int = 0
    rejected: int = 0


class Overview(Struct, frozen=True):
    days: list[Day]
    waiting_files: int
    waiting_rows: int
    oldest_waiting: File | None
    failed_files: int
    failures: list[File]  # the latest few


async def overview(
    connection: Connection, days: int, zone: ZoneInfo, spec_ids: Sequence[int] | None, scope: RowScope | None
) -> Overview:
    """Sums up the last `days` days in `zone`, for the files of these specs and this scope. None means all."""
    today = datetime.now(zone).date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(days))]
    starts = [datetime.combine(day, time(), zone) for day in dates]
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        await connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")  # drops an unused filter
        counts = {number: rest for number, *rest in await connection.fetch(SQL["days"], spec_ids, scope, starts)}
        [(files, rows, oldest)] = await connection.fetch(SQL["backlog"], spec_ids, scope)
        return Overview(
            [Day(day, *counts.get(number, ())) for number, day in enumerate(dates, start=1)],
            files,
            rows,
            await tracker.get(connection, oldest) if files else None,
            await connection.fetchval(SQL["count_failures"], spec_ids, scope, starts[0]),
            tracker.files_of(await connection.fetch(SQL["failures"], spec_ids, scope, starts[0])),
        )
