"""Rows from Postgres, by COPY."""

import asyncio
import ssl
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

import asyncpg
from asyncpg.connect_utils import SessionAttribute

from cubemill.ingestion.readers import database_csv
from cubemill.sources.connectors.base import Pull
from cubemill.sources.connectors.database.config import DatabaseConfig
from cubemill.sources.connectors.database.config import check as check
from cubemill.sources.connectors.database.reader import Database, connected
from cubemill.sources.connectors.database.snapshot import Column, Snapshot
from cubemill.sources.net.sockets import Port
from cubemill.store.db.sql import quote

# Postgres sends 8 KB at a time. Waking for each piece costs both sides more than letting a few gather.
_GATHER_SECONDS = 0.001
_FULL_CHUNK_BYTES = 128 << 10

# Whatever the server's defaults are, values are written in full and in ISO 8601.
_BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL DateStyle = ISO;
    SET LOCAL IntervalStyle = iso_8601;
    SET LOCAL extra_float_digits = 3;
    SET LOCAL bytea_output = hex
"""


class Config(DatabaseConfig, frozen=True, kw_only=True):
    port: Port = 5432


def connect(config: Config, pull: Pull) -> AbstractContextManager[Database]:
    return connected(PostgresSnapshot, config, pull)


@dataclass(frozen=True)
class PostgresSnapshot(Snapshot):
    connection: "asyncpg.Connection[asyncpg.Record]"

    errors = (asyncpg.PostgresError, asyncpg.InterfaceError)
    tables_query = """
        SELECT nspname || '.' || relname
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
            AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT')
    """

    @classmethod
    async def open(cls, config: DatabaseConfig, pull: Pull, address: str, tls: ssl.SSLContext | None) -> Self:
        # asyncpg takes any of these that is left out from the PG* variables or from ~/.pgpass.
        connection = await asyncpg.connect(
            host=address,
            port=config.port,
            database=config.database,
            user=config.user,
            password=pull.secret("password"),
            ssl=tls or False,
            direct_tls=False,
            target_session_attrs=SessionAttribute.any,
            krbsrvname="postgres",
            gsslib="gssapi",
            timeout=pull.timeout_seconds,
            server_settings={"application_name": "cubemill"},
        )
        await connection.execute(_BEGIN)
        return cls(connection)

    async def close(self) -> None:
        await self.connection.close(timeout=1)  # it first cancels a query that is still running

    def quote(self, *parts: str) -> str:
        return quote(*parts)

    async def check_syntax(self, select: str) -> None:
        await self.connection.prepare(select)

    async def columns(self, relation: str) -> list[Column]:
        statement = await self.connection.prepare(f"SELECT * FROM {relation}")
        return [_column(attribute.name, attribute.type) for attribute in statement.get_attributes()]

    async def stream(self, columns: Sequence[Column], source: str, take: Callable[[bytes], None]) -> None:
        await self._copy(f"SELECT {', '.join(column.sql for column in columns)} FROM {source}", take)

    async def values(self, select: str) -> list[str]:
        chunks: list[bytes] = []
        await self._copy(select, chunks.append)
        return database_csv.decode(b"".join(chunks), 1).to_series().drop_nulls().to_list()

    async def _copy(self, select: str, take: Callable[[bytes], None]) -> None:
        async def receive(rows: bytes) -> None:
            """Postgres sends each row as one message, so a chunk never ends within a row."""
            take(rows)
            if len(rows) < _FULL_CHUNK_BYTES:
                await asyncio.sleep(_GATHER_SECONDS)

        await self.check_syntax(select)  # COPY is sent in a way that would allow several statements
        await self.connection.copy_from_query(select, output=receive, format="csv")


def _column(name: str, data_type: asyncpg.types.Type) -> Column:
    value = quote(name)
    if data_type.kind in ("array", "composite") or data_type.name == "record":
        return Column(name, f"to_json({value})")
    match data_type.name:
        case "int2" | "int4" | "int8" | "numeric" | "float4" | "float8":
            return Column(name, value, "number")
        case "money":
            return Column(name, f"{value}::numeric", "number")
        case "date" | "timestamp":
            return Column(name, value, "time")
        case "timestamptz":
            return Column(name, f"({value} AT TIME ZONE 'UTC')::text || 'Z'", "time")
        case "bool" | "bpchar":  # `true` for `t`; no padding
            return Column(name, f"{value}::text")
        case _:
            return Column(name, value)
