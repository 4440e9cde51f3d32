"""Taking over from a process that is paused or cut off, and so still holds its locks.

Postgres shows when each session last began a query, and all the sessions of one process share a name.
So the living need no table to see who has fallen silent, and can end those sessions.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

import asyncpg

_BEATS_TO_A_TAKEOVER = 5
_BEAT = """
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
    """It says how long its bearer may be silent, so that processes with other settings judge it fairly."""
    return f"cubemill {secrets.token_hex(6)} {takeover_seconds * 1000:.0f}ms"


async def keep_beating(
    connect: Callable[[], Awaitable["asyncpg.Connection[asyncpg.Record]"]],
    takeover_seconds: float,
    start_afresh: Callable[[], None],
) -> NoReturn:
    """Calls `start_afresh` whenever this process has gone unheard for so long that it may have been taken over."""
    heard_at, line = time.monotonic(), None
    while True:
        try:
            with suppress(Exception):
                line = await connect()
                while True:
                    sent_at = time.monotonic()
                    if ended := await line.fetchval(_BEAT, timeout=takeover_seconds):
                        log.warning("Took over from a silent process, by ending its %s database sessions", ended)
                    heard_at = sent_at
                    await asyncio.sleep(takeover_seconds / _BEATS_TO_A_TAKEOVER)
        finally:
            if line:
                line.terminate()
        if time.monotonic() - heard_at > takeover_seconds:
            start_afresh()
            heard_at = time.monotonic()
        await asyncio.sleep(takeover_seconds / _BEATS_TO_A_TAKEOVER)
