"""`COPY` of a landed file into a table, proving on the way that it is still what was landed."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import BinaryIO

import asyncpg

from spec import landed
from store.database import Connection, rows_affected
from store.errors import Invalid
from store.files import File, Part
from store.folders import Folders

_CHUNK_BYTES = 1 << 20
_REMEDY = "re-ingest the file to check its original again"


async def copy_landed(connection: Connection, folders: Folders, file: File, schema: str, table: str) -> list[str]:
    """Gives the names of the columns that the file has."""
    damaged = Invalid(f"{file.system_file_name} has been changed or damaged since it landed; {_REMEDY}")
    await connection.execute(
        "SELECT set_config('cubemill._file_id', $1, true), set_config('cubemill._version', $2, true)",
        str(file.pid),
        str(file.version),
    )
    with ExitStack() as stack:
        try:
            content = await asyncio.to_thread(stack.enter_context, folders.open(file.name(Part.LANDED)))
        except FileNotFoundError as error:
            raise Invalid(f"{error}; {_REMEDY}") from None
        reader = _Checksummed(content, file.tally.landed_size)
        try:
            columns = landed.names_in(await asyncio.to_thread(reader.read_line))
            if "\0" in "".join(columns):  # Postgres would report a broken connection, and the load be tried for ever
                raise damaged
            tag = await connection.copy_to_table(
                table, schema_name=schema, columns=columns, source=reader.chunks(), format="csv"
            )
        except (asyncpg.DataError, asyncpg.SyntaxOrAccessError, UnicodeError):
            async for _ in reader.chunks():
                pass
            if reader.crc != file.tally.landed_crc:
                raise damaged from None
            raise
    if (reader.crc, rows_affected(tag)) != (file.tally.landed_crc, file.tally.accepted):
        raise damaged
    return columns


class _Checksummed:
    """Reads up to the committed length; anything beyond it is a torn tail."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._left = file, size
        self.crc = 0

    def read_line(self) -> bytes:
        return self._count(self._file.readline(self._left))

    async def chunks(self) -> AsyncIterator[bytes]:
        while chunk := await asyncio.to_thread(lambda: self._count(self._file.read(min(self._left, _CHUNK_BYTES)))):
            yield chunk

    def _count(self, chunk: bytes) -> bytes:
        self._left -= len(chunk)
        self.crc = zlib.crc32(chunk, self.crc)
        return chunk
