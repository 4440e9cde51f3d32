"""Taking over from a process that is paused or cut off, and so still holds its locks.

Postgres shows when each session last began a query, and all the sessions of one process share an application name.
So a heartbeat needs no table: one query shows that this process is alive, and ends the sessions of any silent one.
The same session listens for notifications, so that they cost no connection, and its loss is noticed.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

import asyncpg

from cubemill.store.db.notifications import Wakeups, wait_at_most

_HEARTBEATS_PER_TAKEOVER = 5
_RECONNECT_SECONDS = 0.25
_END_SILENT_SESSIONS = """
    SELECT count(pg_terminate_backend(pid))
    FROM (
        SELECT pid, application_name, max(query_start) OVER (PARTITION BY application_name) AS heard_at
        FROM pg_stat_activity
        WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend'
          AND application_name ~ '^cubemill [0-9a-f]+ [0-9]+ms$'
    ) AS session
    WHERE now() - heard_at > split_part(application_name, ' ', 3)::interval
"""

log = logging.getLogger(__name__)


def new_session_name(takeover_seconds: float) -> str:
    """A unique application name. It says how long this process may be silent, as others may have other settings."""
    return f"cubemill {secrets.token_hex(6)} {takeover_seconds * 1000:.0f}ms"


async def send_forever(
    connect: Callable[[], Awaitable["asyncpg.Connection[asyncpg.Record]"]],
    takeover_seconds: float,
    reset_sessions: Callable[[], None],
    wakeups: Wakeups,
) -> NoReturn:
    """Sends heartbeats. Calls `reset_sessions` if none has arrived for so long that another may have taken over."""
    interval = takeover_seconds / _HEARTBEATS_PER_TAKEOVER
    heard_at = time.monotonic()
    session = None
    while True:
        lost = asyncio.Event()
        try:
            with suppress(Exception):  # whatever broke the session, the remedy is a new one
                session = await connect()
                session.add_termination_listener(partial(_set, lost))
                async with asyncio.timeout(takeover_seconds):
                    await wakeups.listen(session)
                while True:
                    sent_at = time.monotonic()
                    ended = await session.fetchval(_END_SILENT_SESSIONS, timeout=takeover_seconds)
                    if ended:
                        log.warning("Took over from a silent process, by ending its %s database sessions", ended)
                    heard_at = sent_at
                    await wait_at_most(interval, lost)
        finally:
            if session:
                session.terminate()
        if time.monotonic() - heard_at > takeover_seconds:
            reset_sessions()
            heard_at = time.monotonic()
        wakeups.notify_all()  # so the jobs poll until a session listens again
        await asyncio.sleep(_RECONNECT_SECONDS)


def _set(event: asyncio.Event, session: object) -> None:
    event.set()
