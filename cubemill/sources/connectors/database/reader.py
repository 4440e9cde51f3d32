"""Reads a database's rows into one Parquet file, so that a pull which fails part-way keeps nothing."""

import asyncio
import io
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from cubemill.ingestion.readers.arrow_process import NUMBER_MARK
from cubemill.sources.connectors.base import Progress, Pull, RecordIds, SourceError, Writer
from cubemill.sources.connectors.database.config import DatabaseConfig
from cubemill.sources.connectors.database.snapshot import Column, Snapshot
from cubemill.sources.connectors.database.window import CursorColumn, Window, WindowState
from cubemill.sources.connectors.look_back import parse_look_back
from cubemill.sources.net.allowlist import allowed_address
from cubemill.sources.net.sockets import Server
from cubemill.spec.names import format_list

T = TypeVar("T")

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
        values = ", ".join(column.sql for column in columns)
        with _ParquetFile(out, columns) as file:
            if window is None:
                limit = f"LIMIT {_PROBE_ROWS}" if self.server.pull.is_probe else ""
                select = f"SELECT {values} FROM {relation} {limit}"
                await self.snapshot.stream(select, len(columns), lambda batch: file.add(file.rows_of(batch)))
                return Progress(extension="parquet")

            def take(batch: pa.Table) -> None:
                rows = file.rows_of(batch)
                window.remember(rows.filter(batch[len(columns)].is_valid()))
                file.add(window.new_rows(rows))

            mark = f"CASE WHEN {window.to_remember} THEN 1 END"
            select = f"SELECT {values}, {mark} FROM {relation} WHERE {window.to_read}"
            await self.snapshot.stream(select, len(columns) + 1, take)
        state = msgspec.to_builtins(window.state(columns))
        ids = RecordIds(self.config.id_field, may_be_known=window.may_hold_edits)
        return Progress(state, is_new=window.is_resumed and not window.may_hold_edits, ids=ids, extension="parquet")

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


class _ParquetFile(io.RawIOBase):
    """A Parquet file of text columns, written to `out`. If no row is added, nothing at all is written."""

    def __init__(self, out: Writer, columns: list[Column]) -> None:
        self._out = out
        self._columns = columns
        self._schema = pa.schema(_field(column) for column in columns)
        self._writer: ParquetWriter | None = None

    def rows_of(self, batch: pa.Table) -> pa.Table:
        """A batch from the server, with the file's columns."""
        pairs = zip(self._columns, batch.columns, strict=False)
        arrays = [column.convert(texts) if column.convert else texts for column, texts in pairs]
        return pa.table(arrays, schema=self._schema)

    def add(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return
        if self._writer is None:
            self._writer = ParquetWriter(self, self._schema, write_statistics=False)
        self._writer.write_table(rows)

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        self._out.write(chunk)
        return len(chunk)

    def close(self) -> None:
        writer = self._writer
        self._writer = None
        if writer is not None:
            writer.close()
        super().close()


def _field(column: Column) -> pa.Field:
    """Numbers stay text, since no Parquet type holds every one exactly. The mark says that `1.234` is not 1234."""
    marks = [NUMBER_MARK] if column.kind == "number" else []
    return pa.field(column.name, pa.string(), metadata=dict(marks))
