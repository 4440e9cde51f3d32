"""A query's whole result as a file: Postgres copies out the next block while a thread rewrites the last."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.limits import ConcurrencyLimit
from cubemill.queries.builder import Query, Selection, snapshot, time_limit
from cubemill.queries.formats import Csv, Format, JsonLines, Parquet, Writer
from cubemill.spec.columns import Type
from cubemill.store.context import Store
from cubemill.store.db.pool import Connection, quote, quote_all
from cubemill.store.files import csv_format

_BLOCK_BYTES = 2 << 20


async def export(
    store: Store, turns: ConcurrencyLimit, selection: Selection, query: Query, format: Format
) -> AsyncGenerator[bytes]:
    """The time limit is on the wait for each block. Closing the generator gives the connection back."""
    if query.cursor:
        raise Invalid("An export holds the whole result, so it takes no cursor")
    names = [column.name for column in selection.columns]
    order = selection.order_by() if selection.order else ""
    rows = f"SELECT {quote_all(names)} {selection.source()} {order} LIMIT {query.limit or 'ALL'}"

    def rewritten(block: bytes) -> bytes:
        # With a header in front, no row's first bytes are taken for a magic number or a byte-order mark.
        return writer.write(pl.read_csv(csv_format.header(names) + block, schema=dict.fromkeys(names, pl.String)))

    async with turns.turn(), snapshot(store, selection) as connection:
        async with time_limit(store.settings):
            writer = await _writer(connection, selection, format)
        async with aclosing(_copied(connection, rows, selection)) as blocks:
            while True:
                async with time_limit(store.settings):
                    block = await anext(blocks, None)
                if block is None:
                    break
                yield await asyncio.to_thread(rewritten, block)
    yield await asyncio.to_thread(writer.finish)


async def _writer(connection: Connection, selection: Selection, format: Format) -> Writer:
    if format is not Format.PARQUET:
        return (Csv if format is Format.CSV else JsonLines)(selection.columns)
    # A Parquet decimal has one scale for the whole column, which must be known before its first row.
    numbers = [column.name for column in selection.columns if column.type is Type.NUMBER]
    widths = [f"ARRAY[length(trunc(max(abs({name})))::text), max(scale({name}))]" for name in map(quote, numbers)]
    found = (
        await connection.fetchrow(f"SELECT {', '.join(widths)} {selection.source()}", *selection.parameters)
        if numbers
        else ()
    )
    digits = {name: (whole or 0, scale or 0) for name, (whole, scale) in zip(numbers, found or (), strict=True)}
    return await asyncio.to_thread(Parquet, selection.columns, digits)


async def _copied(connection: Connection, rows: str, selection: Selection) -> AsyncGenerator[bytes]:
    """At least one block of CSV, each of whole rows. Postgres waits while they are not taken."""
    blocks: asyncio.Queue[bytes | None] = asyncio.Queue(2)
    gathered = bytearray()

    async def gather(piece: bytes) -> None:
        gathered.extend(piece)
        if len(gathered) >= _BLOCK_BYTES:
            await blocks.put(bytes(gathered))
            gathered.clear()

    async def copy() -> None:
        try:
            await connection.copy_from_query(rows, *selection.parameters, output=gather, format="csv")
        except Exception:
            await blocks.put(None)
            raise
        await blocks.put(bytes(gathered))
        await blocks.put(None)

    copying = asyncio.create_task(copy())
    try:
        while (block := await blocks.get()) is not None:
            yield block
        await copying
    finally:
        copying.cancel()
        await asyncio.wait([copying])
