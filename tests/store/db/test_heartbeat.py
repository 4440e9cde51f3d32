"""A process that is cut off from Postgres, with its connections left open at both ends."""

import asyncio
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import pytest

from cubemill.core.errors import is_transient
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import open_database

HAS_BEATEN = """
    SELECT count(*) FROM pg_stat_activity
    WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid() AND query <> ''
"""


class Cable:
    """Once it is cut, the connections made until then lose every byte, and neither end is told."""

    def __init__(self, socket_path):
        self._socket_path, self._cuts, self.ends = socket_path, 0, []

    def cut(self):
        self._cuts += 1

    async def join(self, reader, writer):
        far_reader, far_writer = await asyncio.open_unix_connection(self._socket_path)
        self.ends += [writer, far_writer]
        await asyncio.gather(self._carry(reader, far_writer, self._cuts), self._carry(far_reader, writer, self._cuts))

    async def _carry(self, reader, writer, cuts):
        with suppress(ConnectionError):
            while chunk := await reader.read(1 << 16):
                if cuts == self._cuts:
                    writer.write(chunk)


async def test_a_process_that_is_cut_off_loses_its_claim_and_then_recovers(database_url):
    url = urlsplit(database_url)
    cable = Cable(f"{parse_qs(url.query)['host'][0]}/.s.PGSQL.5432")
    server = await asyncio.start_server(cable.join, "127.0.0.1", 0)
    far_url = f"postgresql://cubemill@127.0.0.1:{server.sockets[0].getsockname()[1]}{url.path}"
    try:
        async with asyncio.timeout(60), open_database(far_url, takeover_seconds=1) as far:
            with pytest.raises(Exception, match="connection") as raised:
                async with far.connection() as connection, locks.claim(connection, Lock.RUN) as claimed:
                    assert claimed
                    while not await connection.fetchval(HAS_BEATEN):
                        await asyncio.sleep(0.01)
                    cable.cut()
                    await connection.execute("SELECT")
            assert is_transient(raised.value)
            async with far.transaction() as connection:
                await locks.take(connection, Lock.RUN)
    finally:
        server.close()
        for end in cable.ends:
            end.close()
            with suppress(ConnectionError):
                await end.wait_closed()
