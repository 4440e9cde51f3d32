"""What a source has brought: views of the tracker by day, pull, file and attempt."""

from datetime import datetime
from typing import Any, Literal, TypeAlias, get_args

from msgspec import Struct

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

Status = Literal["NOT_STARTED", "IN_PROGRESS", "COMPLETE", "PARTIAL", "ERROR"]
View = Literal["run_summary", "files_cron", "files", "files_raw"]
Row: TypeAlias = dict[str, Any]

_OF_A_POLL = ("run_id", "trigger", "status", "error", "created_at", "listed", "unsettled", "files")


class Search(Struct, frozen=True):
    source_id: int
    since: datetime | None = None
    until: datetime | None = None
    status: Status | None = None
    run_id: int | None = None


async def by_day(connection: Connection, wanted: Search) -> list[Row]:
    return [dict(row) for row in await connection.fetch(SQL["by_day"], wanted.source_id, wanted.since, wanted.until)]


async def files_by_status(connection: Connection, wanted: Search) -> dict[str, int]:
    rows = await connection.fetch(SQL["files_by_status"], wanted.source_id, wanted.since, wanted.until)
    counts = dict.fromkeys(get_args(Status), 0) | {row["status"]: row["count"] for row in rows}
    return {status: count for status, count in counts.items() if wanted.status in (None, status)}


async def failed_files(connection: Connection, source_id: int, since: datetime | None) -> int:
    """How many failed at their latest attempt, and have not been deleted."""
    count: int = await connection.fetchval(SQL["failed_files"], source_id, since)
    return count


async def rows_of(
    connection: Connection, view: View, wanted: Search, limit: int | None = 1, offset: int = 0
) -> list[Row]:
    """Newest first."""
    query = SQL["run_summary" if view == "files_cron" else view]
    filters = (wanted.source_id, wanted.since, wanted.until, wanted.status, wanted.run_id)
    rows = await connection.fetch(query, *filters, limit, offset)
    return [{name: row[name] for name in _OF_A_POLL} if view == "files_cron" else dict(row) for row in rows]


async def is_in_step(connection: Connection, source_id: int) -> bool:
    """Whether the source's last pull of everything has loaded, if there was one."""
    runs = await rows_of(connection, "run_summary", Search(source_id), limit=None)
    last = next((run for run in runs if run["trigger"] != "file"), None)
    return last is None or (last["status"] in ("COMPLETE", "PARTIAL") and last["error"] is None)
