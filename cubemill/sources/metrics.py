"""What a source has fetched: views of the tracker by day, pull, file and attempt."""

from datetime import datetime
from typing import Any, Literal, TypeAlias, get_args

from msgspec import Struct

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

Status = Literal["NOT_STARTED", "IN_PROGRESS", "COMPLETE", "PARTIAL", "ERROR"]
View = Literal["run_summary", "files_cron", "files", "files_raw"]
Row: TypeAlias = dict[str, Any]

_FILES_CRON_FIELDS = ("run_id", "trigger", "status", "error", "created_at", "listed", "unsettled", "files")


class Search(Struct, frozen=True):
    """The filters of a view."""

    source_id: int
    since: datetime | None = None
    until: datetime | None = None
    status: Status | None = None
    run_id: int | None = None


async def by_day(connection: Connection, search: Search) -> list[Row]:
    return [dict(row) for row in await connection.fetch(SQL["by_day"], search.source_id, search.since, search.until)]


async def files_by_status(connection: Connection, search: Search) -> dict[str, int]:
    rows = await connection.fetch(SQL["files_by_status"], search.source_id, search.since, search.until)
    counts = dict.fromkeys(get_args(Status), 0) | {row["status"]: row["count"] for row in rows}
    return {status: count for status, count in counts.items() if search.status in (None, status)}


async def failed_files(connection: Connection, source_id: int, since: datetime | None) -> int:
    """How many of the source's files failed at their latest attempt, and have not been deleted."""
    count: int = await connection.fetchval(SQL["failed_files"], source_id, since)
    return count


async def rows_of(
    connection: Connection, view: View, search: Search, limit: int | None = 1, offset: int = 0
) -> list[Row]:
    """One page of a view, newest first."""
    arguments = (search.source_id, search.since, search.until, search.status, search.run_id, limit, offset)
    if view == "files_cron":
        rows = await connection.fetch(SQL["run_summary"], *arguments)
        return [{name: row[name] for name in _FILES_CRON_FIELDS} for row in rows]
    return [dict(row) for row in await connection.fetch(SQL[view], *arguments)]


async def last_pull_has_loaded(connection: Connection, source_id: int) -> bool:
    """Whether the last pull of the whole source has loaded. It is also true if there has been none."""
    runs = await rows_of(connection, "run_summary", Search(source_id), limit=None)
    last = next((run for run in runs if run["trigger"] != "file"), None)
    return last is None or (last["status"] in ("COMPLETE", "PARTIAL") and last["error"] is None)
