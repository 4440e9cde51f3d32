"""Reads a database's rows into one file, so that a pull which fails part-way keeps nothing."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import polars as pl

from cubemill.ingestion.readers import database_csv
from cubemill.sources.connectors.base import Progress, Pull, RecordIds, SourceError, Writer
from cubemill.sources.connectors.database.config import DatabaseConfig
from cubemill.sources.connectors.database.snapshot import Column, Snapshot
from cubemill.sources.connectors.database.window import CursorColumn, Window, WindowState
from cubemill.sources.connectors.look_back import parse_look_back
from cubemill.sources.net.allowlist import allowed_address
from cubemill.sources.net.sockets import Server
from cubemill.spec.names import format_list
from cubemill.store.files import csv_format

T = TypeVar("T")

_BATCH_BYTES = 2 << 20
_PROBE_ROWS = 100
_STOP_CHECK_SECONDS = 0.2


@contextmanager
def connected(snapshot_type: type[Snapshot], config: DatabaseConfig, pull: Pull) -> Iterator["Database"]:
    """Opens a snapshot. The drivers are asynchronous, so the pull's thread gets an event loop of its own."""
    server = Server(config.host, config.port, pull, (OSError, *snapshot_type.errors))
    address = allowed_address(pull.settings, config.host, config.port)
    tls = config.tls_context(address)
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        with server.attempting("log in with TLS (which tls: false turns off)" if tls else "log in"):
            snapshot = runner.run(_until_stopped(snapshot_type.open(config, pull, address, tls), pull))
        try:
            yield Database(config, server, runner, snapshot)
        finally:
            with suppress(*server.library_errors):
                runner.run(snapshot.close())


async def _until_stopped(work: Coroutine[Any, Any, T], pull: Pull) -> T:
    """Awaits the work, and cancels it if the pull is stopped. A query may rightly be silent for a long time."""
    task = asyncio.create_task(work)
    while not task.done():
        if pull.stopping.is_set():
            task.cancel()
        await asyncio.wait([task], timeout=_STOP_CHECK_SECONDS)
    if task.cancelled():
        pull.wait()
    return task.result()


@dataclass(frozen=True)
class Database:
    """The rows of a table or query, as of one snapshot."""

    config: DatabaseConfig
    server: Server
    runner: asyncio.Runner
    snapshot: Snapshot

    def tables(self) -> list[str]:
        return self._run("list the tables", self.snapshot.values(self.snapshot.tables_query))

    def read(self, cursor: object, out: Writer) -> Progress:
        return self._run("read the rows", self._read(cursor, out))

    def _run(self, action: str, work: Coroutine[Any, Any, T]) -> T:
        with self.server.attempting(action):
            return self.runner.run(_until_stopped(work, self.server.pull))

    async def _read(self, cursor: object, out: Writer) -> Progress:
        relation = await self._relation()
        columns = await self.snapshot.columns(relation)
        window = await self._window(cursor, relation, columns)
        file = _RowsFile(out, columns, window)
        if window is None:
            limit = f"LIMIT {_PROBE_ROWS}" if self.server.pull.is_probe else ""
            await self.snapshot.stream(columns, f"{relation} {limit}", file.add)
            file.flush()
            return Progress(extension=database_csv.EXTENSION)

        mark = Column("", f"CASE WHEN {window.to_remember} THEN 1 END", "number")
        await self.snapshot.stream([*columns, mark], f"{relation} WHERE {window.to_read}", file.add)
        file.flush()
        state = msgspec.to_builtins(window.state(columns))
        ids = RecordIds(self.config.id_field, may_be_known=window.may_hold_edits)
        is_new = window.is_resumed and not window.may_hold_edits
        return Progress(state, is_new=is_new, ids=ids, extension=database_csv.EXTENSION)

    async def _relation(self) -> str:
        """The table or the query, as it stands after FROM. Only a query that reads can stand there."""
        given = self.config.table_or_query()
        if self.config.table:
            return self.snapshot.quote(*given.split(".", 1))
        query = given.rstrip("; \t\r\n")
        await self.snapshot.check_syntax(query)  # so that it cannot close the bracket around it
        return f"(\n{query}\n) AS source"

    async def _window(self, cursor: object, relation: str, columns: list[Column]) -> Window | None:
        """The window that tells which rows are new, or None if all rows are wanted."""
        config = self.config
        by_name = {column.name: column for column in columns}
        for setting, name in (("cursor_field", config.cursor_field), ("id_field", config.id_field)):
            if name and name not in by_name:
                raise SourceError(f"{setting} '{name}' is not a column; there are {format_list(by_name)}")
        if self.server.pull.is_probe or not (config.cursor_field or config.id_field):
            return None
        previous = msgspec.convert(cursor, WindowState | None)
        if previous is None or previous.cursor_field != config.cursor_field:
            previous = WindowState(config.cursor_field)
        window = Window(previous)
        if config.cursor_field:
            column = CursorColumn(self.snapshot, relation, by_name[config.cursor_field])
            await window.slide(column, parse_look_back(config.look_back))
        return window


class _RowsFile:
    """Writes a server's rows to `out` in batches, below a header. If there is no row, nothing at all is written.

    With a window, each row ends in one more cell, which is null unless the next pull will read the row again.
    """

    def __init__(self, out: Writer, columns: list[Column], window: Window | None) -> None:
        self._out = out
        self._columns = columns
        self._window = window
        self._waiting = bytearray()

    def add(self, rows: bytes) -> None:
        self._waiting += rows
        if len(self._waiting) >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        block = bytes(self._waiting)
        self._waiting.clear()
        if self._window or any(column.convert for column in self._columns):
            block = csv_format.encode(self._wanted_rows(block))
        if not block:
            return
        if not self._out.size:
            fields = [database_csv.Field(column.name, column.kind == "number") for column in self._columns]
            self._out.write(database_csv.header(fields))
        self._out.write(block)

    def _wanted_rows(self, block: bytes) -> pl.DataFrame:
        """The rows that the window finds new, with their values converted."""
        width = len(self._columns)
        batch = database_csv.decode(block, width + bool(self._window))
        pairs = zip(self._columns, batch.get_columns(), strict=False)
        rows = pl.DataFrame(
            {column.name: column.convert(texts) if column.convert else texts for column, texts in pairs}
        )
        if self._window is None:
            return rows
        self._window.remember(rows.filter(batch.to_series(width).is_not_null()))
        return self._window.new_rows(rows)
