"""Rows from MySQL and MariaDB."""

import asyncio
import ssl
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from asyncmy.charset import charset_by_id
from asyncmy.connection import Connection
from asyncmy.constants import FIELD_TYPE
from asyncmy.cursors import SSCursor
from asyncmy.errors import MySQLError

from cubemill.sources.connectors.base import Pull, SourceError
from cubemill.sources.connectors.database.config import DatabaseConfig
from cubemill.sources.connectors.database.config import check as check
from cubemill.sources.connectors.database.reader import Database, connected
from cubemill.sources.connectors.database.snapshot import Column, Snapshot
from cubemill.sources.net.sockets import Port

_ROWS_AT_ONCE = 200  # few, since they may be large
_BINARY_CHARSET = 63

# The server marks texts with bytes that UTF-8 never has, since it would take far longer to quote them.
_QUOTE = b"\xff"  # stands at each end of a text; between two more, it is a null
_TOO_LONG = b"\xfe"  # stands for a text or a row that the server could not make
_TO_QUOTES = bytes.maketrans(_QUOTE, b'"')

_BEGIN = (
    "SET SESSION time_zone = '+00:00', SESSION sql_select_limit = 18446744073709551615",
    "SET SESSION character_set_results = NULL",  # so that a result tells each column's own character set
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT",
)


class Config(DatabaseConfig, frozen=True, kw_only=True):
    port: Port = 3306


def connect(config: Config, pull: Pull) -> AbstractContextManager[Database]:
    return connected(MysqlSnapshot, config, pull)


@dataclass(frozen=True)
class MysqlSnapshot(Snapshot):
    connection: Any

    errors = (MySQLError,)
    tables_query = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"

    @classmethod
    async def open(cls, config: DatabaseConfig, pull: Pull, address: str, tls: ssl.SSLContext | None) -> Self:
        connection: Any = Connection(  # type: ignore[no-untyped-call]
            host=address,
            port=config.port,
            database=config.database,
            user=config.user,
            password=pull.secret("password").encode(),
            ssl=tls,
            local_infile=False,
            allow_public_key_retrieval=True,  # MySQL 8 needs it to take a password without TLS
            conv={},  # values stay as the server wrote them
            program_name="cubemill",
        )
        async with asyncio.timeout(pull.timeout_seconds):
            await connection.connect()
            for statement in _BEGIN:
                await connection.query(statement)
        return cls(connection)

    async def close(self) -> None:
        async with asyncio.timeout(1):
            await self.connection.ensure_closed()

    def quote(self, *parts: str) -> str:
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    async def check_syntax(self, select: str) -> None:
        statement = await self.connection.prepare(select)
        await statement.close()

    async def columns(self, relation: str) -> list[Column]:
        async with await self.connection.prepare(f"SELECT * FROM {relation} LIMIT 0") as statement:
            result = await statement.execute()
        return [self._column(field.name, field.type_code, field.charsetnr) for field in result.fields]

    async def stream(self, columns: Sequence[Column], source: str, take: Callable[[bytes], None]) -> None:
        """The server writes each row as one value, since the driver would take far longer to make an object a cell."""
        cells = ", ',', ".join(map(self._as_cell, columns))
        line_end = _literal(b"\n")
        cursor = await self._execute(f"SELECT CONCAT_WS('', {cells}, {line_end}) FROM {source}")
        while rows := await cursor.fetchmany(_ROWS_AT_ONCE):
            take(_as_csv(b"".join([line or _TOO_LONG for (line,) in rows])))

    async def values(self, select: str) -> list[str]:
        cursor = await self._execute(select)
        return [value for (value,) in await cursor.fetchall() if value is not None]

    async def _execute(self, select: str) -> Any:
        await self.check_syntax(select)  # the driver always allows several statements
        cursor = self.connection.cursor(SSCursor)
        await cursor.execute(select)
        return cursor

    def _as_cell(self, column: Column) -> str:
        """The arguments of CONCAT_WS for one cell. It skips a null, which a text that is too long must not give."""
        if column.kind != "other":
            return column.sql
        quote = _literal(_QUOTE)
        missing = f"IF({self.quote(column.name)} IS NULL, {quote}, {_literal(_TOO_LONG)})"
        return f"{quote}, IFNULL({column.sql}, {missing}), {quote}"

    def _column(self, name: str, type_code: int, charset: int) -> Column:
        value = self.quote(name)
        match type_code:
            case FIELD_TYPE.TINY | FIELD_TYPE.SHORT | FIELD_TYPE.INT24 | FIELD_TYPE.LONG | FIELD_TYPE.LONGLONG:
                return Column(name, value, "number")
            case FIELD_TYPE.NEWDECIMAL | FIELD_TYPE.DOUBLE | FIELD_TYPE.YEAR:
                return Column(name, value, "number")
            case FIELD_TYPE.FLOAT:  # the server would round it to six digits
                return Column(name, f"{value} + 0e0", "number", _shortest_float32)
            case FIELD_TYPE.BIT:
                return Column(name, f"{value} + 0", "number")
            case FIELD_TYPE.DATE | FIELD_TYPE.DATETIME:
                return Column(name, value, "time")
            case FIELD_TYPE.TIMESTAMP:
                return Column(name, f"CONCAT({value}, 'Z')", "time")
            case FIELD_TYPE.TIME | FIELD_TYPE.JSON:
                return Column(name, _as_utf8(value, charset))
            case _ if charset == _BINARY_CHARSET:  # as Postgres writes bytes: \x00ff
                return Column(name, f"CONCAT(CHAR(92 USING utf8mb4), 'x', LOWER(HEX({value})))")
            case _:
                return Column(name, _as_utf8(value, charset))


def _literal(content: bytes) -> str:
    """Bytes as SQL. The collation makes all that is joined to them bytes too, so the server converts nothing."""
    return f"_binary x'{content.hex()}' COLLATE `binary`"


def _as_csv(lines: bytes) -> bytes:
    """Turns lines with marked texts into CSV."""
    if _TOO_LONG in lines:
        raise SourceError("A row is longer than the server's max_allowed_packet; raise that, or leave it out")
    return lines.replace(3 * _QUOTE, b"").replace(b'"', b'""').translate(_TO_QUOTES)


def _as_utf8(value: str, charset: int) -> str:
    """The SQL of a text in UTF-8. Converting takes time even where it changes nothing."""
    with suppress(KeyError):  # a collation that the driver does not know
        if charset_by_id(charset).encoding == "utf8":
            return value
    return f"CONVERT({value} USING utf8mb4)"


def _shortest_float32(texts: pl.Series) -> pl.Series:
    """Turns 0.10000000149011612 back into the 0.1 that was stored."""
    return texts.cast(pl.Float64).cast(pl.Float32).cast(pl.String).str.strip_suffix(".0")
