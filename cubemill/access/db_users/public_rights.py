"""What Postgres lets every role do, through grants to `PUBLIC`, that a read-only login should not.

One role cannot be excepted from such a grant, so it goes for all roles or for none.
"""

from cubemill.core.errors import Conflict
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

_MOST_STATEMENTS = 10


async def restrict(connection: Connection, name: str, *, is_embedded: bool) -> list[str]:
    """Revokes what it can for a new login, and returns notes on what is left for the operator to do.

    Raises if the role could read Cubemill's own tables, or change anybody's.
    """
    defaults = await revoke_defaults(connection, name, is_embedded=is_embedded)
    notes = []
    if defaults:
        notes.append(
            "Postgres lets every role make temporary tables and large objects and take advisory locks, and other "
            f"programs here may need that. To deny it to this login too, run as a superuser: {'; '.join(defaults)}"
        )
    unsafe = await _statements(connection, "revoke_unsafe", name)
    if unsafe:
        raise Conflict(
            "A new login would get rights to write, or to read Cubemill's own tables, that this database gives to "
            f"every role. Have their owner run this, and try again: {'; '.join(unsafe[:_MOST_STATEMENTS])}"
        )
    return notes + [note for (note,) in await connection.fetch(SQL["missing_rights"], name)]


async def revoke_defaults(connection: Connection, name: str, *, is_embedded: bool) -> list[str]:
    """Takes Postgres's default rights from `PUBLIC`. If that could harm another program, returns the statements."""
    statements = await _statements(connection, "revoke_defaults", name)
    if not is_embedded and not await connection.fetchval(SQL["is_only_user_of_server"]):
        return statements
    for statement in statements:
        await connection.execute(statement)
    return []


async def _statements(connection: Connection, query: str, name: str) -> list[str]:
    return [statement for (statement,) in await connection.fetch(SQL[query], name)]
