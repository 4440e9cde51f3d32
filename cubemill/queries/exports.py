"""Exports a query's whole result as a file. Postgres copies out the next block while a thread converts the last."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack, aclosing, closing

import polars as pl

from cubemill.core import xlsx
from cubemill.core.errors import Invalid
from cubemill.queries import workbooks
from cubemill.queries.builder import Selection, snapshot, time_limit
from cubemill.queries.formats import Csv, Format, JsonLines, Parquet, Writer
from cubemill.queries.model import Query
from cubemill.spec.columns import Type
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, quote_all
from cubemill.store.files import csv_format

_BLOCK_BYTES = 2 << 20


async def export(
    store: Store,
    caller: str,
    selection: Selection,
    query: Query,
    format: Format,
    count_rows: Callable[[int], None] | None = None,
) -> AsyncGenerator[bytes]:
    """Yields the file in chunks. The time limit is for each block. Closing the generator releases the connection.

    `count_rows` is told how many rows each block has.
    """
    if query.cursor:
        raise Invalid("An export holds the whole result, so it takes no cursor")
    names = [column.name for column in selection.columns]
    order = selection.order_by() if selection.order else ""
    sql = f"SELECT {quote_all(names)} {selection.source()} {order} LIMIT {query.limit or 'ALL'}"

    def convert(block: bytes) -> bytes:
        # With a header in front, no row's first bytes are taken for a magic number or a byte-order mark.
        rows = pl.read_csv(csv_format.header(names) + block, schema=dict.fromkeys(names, pl.String))
        if count_rows:
            count_rows(rows.height)
        return writer.write(rows)

    with ExitStack() as resources:
        async with store.limits.exports.slot(caller), snapshot(store, selection) as connection:
            async with time_limit(store.settings):
                writer = await _make_writer(connection, selection, query, format, resources)
            async with aclosing(_copy_blocks(connection, sql, selection)) as blocks:
                while True:
                    async with time_limit(store.settings):
                        block = await anext(blocks, None)
                    if block is None:
                        break
                    chunk = await asyncio.to_thread(convert, block)
                    if chunk:  # a workbook has no bytes until its end, so an error in it can still set the status
                        yield chunk
        yield await asyncio.to_thread(writer.finish)


async def _make_writer(
    connection: Connection, selection: Selection, query: Query, format: Format, resources: ExitStack
) -> Writer:
    if format is Format.XLSX:
        await _check_fits_sheet(connection, selection, query)
        timezone = query.timezone or "UTC"
        workbook = await asyncio.to_thread(workbooks.Workbook, selection.columns, timezone, selection.quotients)
        return resources.enter_context(closing(workbook))
    if format is Format.CSV:
        return Csv(selection.columns)
    if format is Format.JSONL:
        return JsonLines(selection.columns)
    digits = await _count_digits(connection, selection)
    return await asyncio.to_thread(Parquet, selection.columns, digits)


async def _check_fits_sheet(connection: Connection, selection: Selection, query: Query) -> None:
    if query.limit and query.limit <= xlsx.MAX_ROWS:
        return
    excess = f"SELECT EXISTS (SELECT {selection.source()} OFFSET {xlsx.MAX_ROWS})"
    if await connection.fetchval(excess, *selection.parameters):
        raise Invalid(
            f"The result has more than the {xlsx.MAX_ROWS:,} rows that an Excel sheet holds; "
            "narrow it with where, or export as csv or parquet"
        )


async def _count_digits(connection: Connection, selection: Selection) -> dict[str, tuple[int, int]]:
    """For each column of numbers, the most digits before the point and after it.

    A Parquet decimal has one scale for the whole column, which must be known before its first row.
    """
    numbers = [column.name for column in selection.columns if column.type is Type.NUMBER]
    if not numbers:
        return {}
    widths = [f"ARRAY[length(trunc(max(abs({name})))::text), max(scale({name}))]" for name in map(quote, numbers)]
    [row] = await connection.fetch(f"SELECT {', '.join(widths)} {selection.source()}", *selection.parameters)
    return {name: (whole or 0, scale or 0) for name, (whole, scale) in zip(numbers, row, strict=True)}


async def _copy_blocks(connection: Connection, sql: str, selection: Selection) -> AsyncGenerator[bytes]:
    """Yields the result as CSV in at least one block, each of whole rows. Postgres waits while the consumer does."""
    blocks: asyncio.Queue[bytes | None] = asyncio.Queue(2)
    buffer = bytearray()

    async def collect(piece: bytes) -> None:
        buffer.extend(piece)
        if len(buffer) >= _BLOCK_BYTES:
            await blocks.put(bytes(buffer))
            buffer.clear()

    async def copy() -> None:
        try:
            await connection.copy_from_query(sql, *selection.parameters, output=collect, format="csv")
        except Exception:
            await blocks.put(None)
            raise
        await blocks.put(bytes(buffer))
        await blocks.put(None)

    copying = asyncio.create_task(copy())
    try:
        while True:
            block = await blocks.get()
            if block is None:
                break
            yield block
        await copying
    finally:
        copying.cancel()
        await asyncio.wait([copying])
