"""The advisory locks by which services that share a database take turns."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from enum import IntEnum, unique

from cubemill.store.db.connection import Connection


@unique
class Lock(IntEnum):
    """The kinds of lock. They are taken in this order, so that two holders never wait for each other."""

    SHIPMENT = 1  # moving one folder's files to a bucket
    PULL = 2  # pulling one source
    INBOX = 3  # taking files from the drop folder
    VALIDATION = 4  # validating one file
    RUN = 5  # one run
    FOLDER_SYNC = 6  # one file's move between folders
    LOAD_ORDER = 7  # loading one spec's waiting files
    SOURCES = 8  # changing any source, sink or credentials
    SPECS = 9  # changing any spec, pipeline or schedule
    SCHEMA = 10  # shared to change one spec's rows; exclusive to change what that involves
    ROWS = 11  # changing the rows of one spec's table
    INTAKE = 12  # accepting data for one spec, which fixes its order
    SEND = 19  # one sink's send; only ever claimed, so nobody waits for it
    TOKEN_RENEWAL = 20  # spending the refresh token of one set of credentials

    def key(self, subject: int) -> int:
        """The advisory lock's number for one subject, such as a spec's id."""
        return self << 56 | subject


async def take(connection: Connection, lock: Lock, subjects: Iterable[int] = (0,)) -> None:
    """Waits for the lock on each subject, and holds it until the transaction ends."""
    keys = sorted(map(lock.key, subjects))
    await connection.execute("SELECT pg_advisory_xact_lock(key) FROM unnest($1::bigint[]) AS key", keys)


async def share(connection: Connection, lock: Lock, subject: int) -> None:
    """Waits for the lock in shared mode, and holds it until the transaction ends."""
    await connection.execute("SELECT pg_advisory_xact_lock_shared($1)", lock.key(subject))


@asynccontextmanager
async def claim(connection: Connection, lock: Lock, subject: int = 0) -> AsyncIterator[bool]:
    """Holds the lock across transactions if it is free, and says whether it was.

    A claim ends with its connection, so an owner that has lost it can no longer commit.
    """
    claimed = await connection.fetchval("SELECT pg_try_advisory_lock($1)", lock.key(subject))
    try:
        yield claimed
    finally:
        if claimed:
            await connection.execute("SELECT pg_advisory_unlock($1)", lock.key(subject))
