"""What can go wrong, by who can put it right."""

import errno
import re

import asyncpg


class CubemillError(Exception):
    """A fault whose message is written for the user: what was wrong, where, and what to do."""


class Invalid(CubemillError):
    """The input is wrong in itself."""


class NotFound(CubemillError):
    """The input names something that does not exist."""


class Conflict(CubemillError):
    """The input clashes with what is stored."""


class TooLarge(CubemillError):
    """The input is past a limit."""


class Busy(CubemillError):
    """There is no room for more work just now."""


class Unavailable(CubemillError):
    """The service cannot reach something that it needs."""


_PASSING_CLASSES = (
    Busy,
    Unavailable,
    ConnectionError,
    TimeoutError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.OperatorInterventionError,
    asyncpg.TransactionRollbackError,
    asyncpg.PostgresSystemError,
    asyncpg.LockNotAvailableError,
    asyncpg.ReadOnlySQLTransactionError,
)
# asyncpg has one class for a lost connection and for a call that is wrong in itself; only the words differ.
_CONNECTION_LOST = re.compile("connection is closed|connection has been released back|pool is clos")
_PASSING_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE, errno.EROFS}


def is_passing(error: BaseException) -> bool:
    """Whether the same work may succeed later: the database is away, or the disk is full."""
    if isinstance(error, _PASSING_CLASSES):
        return True
    if type(error) is asyncpg.InterfaceError:
        return bool(_CONNECTION_LOST.search(str(error)))
    return isinstance(error, OSError) and error.errno in _PASSING_ERRNOS
