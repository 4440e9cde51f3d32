"""What Cubemill needs of Postgres and of the way to it. A service that lacks any of it refuses to start."""

from contextlib import ExitStack

import asyncpg

from cubemill.core.errors import Unavailable
from cubemill.store.db.connection import Connection

OLDEST_POSTGRES = 15
CONNECT_SECONDS = 10


async def check_server(connection: Connection) -> None:
    major_version = await connection.fetchval("SELECT current_setting('server_version_num')::int / 10000")
    if major_version < OLDEST_POSTGRES:
        raise Unavailable(f"Cubemill needs Postgres {OLDEST_POSTGRES} or later")
    encoding = await connection.fetchval("SHOW server_encoding")
    if encoding != "UTF8":
        raise Unavailable(f"The database's encoding is {encoding}; Cubemill needs one made with ENCODING 'UTF8'")
    needs = {"TEMP": "the temporary tables in which files are loaded"}
    if await connection.fetchval("SELECT to_regnamespace('cubemill_workings') IS NULL"):  # the first start
        needs["CREATE"] = "schemas"
    for privilege, purpose in needs.items():
        if not await connection.fetchval("SELECT has_database_privilege(current_database(), $1)", privilege):
            grant = await connection.fetchval(
                "SELECT format('GRANT %s ON DATABASE %I TO %I', $1::text, current_database(), current_user)", privilege
            )
            raise Unavailable(f"Cubemill's role may not create {purpose}; as the database's owner, run: {grant}")


async def check_sessions_are_kept(url: str) -> None:
    """Refuses a pooler that lends a server's session for only a transaction or a statement.

    Such a pooler gives two clients the same session, or one client different ones.
    """
    with ExitStack() as closing:
        sessions_of_client = []
        for _ in range(2):
            # With no cache, no prepared statement is left in a session that another client may get.
            client = await asyncpg.connect(url, timeout=CONNECT_SECONDS, statement_cache_size=0)
            closing.callback(client.terminate)
            pids = {await client.fetchval("SELECT pg_backend_pid()", timeout=CONNECT_SECONDS) for _ in range(3)}
            sessions_of_client.append(pids)
    first, second = sessions_of_client
    if len(first) > 1 or len(second) > 1 or first == second:
        raise Unavailable(
            "CUBEMILL_DATABASE_URL leads to a pooler in transaction or statement mode. Cubemill claims work with locks "
            "that last for a session, which such a pooler would hand to other clients. "
            "Set pool_mode = session, or connect to Postgres directly"
        )
