"""Reads one page of a query. A cursor names the last row returned, so a page costs the same at any depth."""

import base64
import hashlib

import asyncpg
import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.serialization import encode_json
from cubemill.queries.builder import TABLE_INDEX, Parameters, Selection, snapshot, time_limit
from cubemill.queries.key_ranges import page_range
from cubemill.queries.model import Query
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, quote, quote_all

SQL = named_queries(__file__)

_DEFAULT_ROWS = 100
_MAX_ROWS = 10_000
_FIRST_BLOCKS = 16
_MAX_BLOCKS = 4096


class _Cursor(Struct, frozen=True, array_like=True):
    fingerprint: str  # of the query, and of the files that its tables are stored in
    keys: list[str | None]
    table_index: int
    ctid: tuple[int, int]  # the row's block, and its position in the block


async def page(store: Store, selection: Selection, query: Query) -> dict[str, object]:
    size = query.limit or _DEFAULT_ROWS
    if size > _MAX_ROWS:
        raise Invalid(f"limit must be <= {_MAX_ROWS:,}; follow next_cursor, or export with ?format=csv")
    async with snapshot(store, selection) as connection, time_limit(store.settings):
        storage = await connection.fetch(SQL["storage"], selection.stored_tables)
        fingerprint = _fingerprint(query, [table["file"] for table in storage])
        after = _decode_cursor(query.cursor, fingerprint, selection) if query.cursor else None
        if selection.is_computed:
            rows = await _fetch_computed(connection, selection, after, size + 1)
        elif selection.order:
            rows = await _fetch_sorted(connection, selection, after, size + 1)
        else:
            blocks = [table["blocks"] for table in storage]
            rows = await _fetch_unsorted(connection, selection, blocks, after, size + 1)
    next_cursor = None
    if len(rows) > size:
        _, keys, table_index, ctid = rows[size - 1]
        next_cursor = _encode_cursor(_Cursor(fingerprint, keys, table_index, ctid))
    return {
        "rows": [Raw(row[0]) for row in rows[:size]],
        "next_cursor": next_cursor,
        "columns": [{"name": column.name, "type": column.type} for column in selection.columns],
    }


def _fingerprint(query: Query, table_files: list[int]) -> str:
    asked = replace(query, name="", columns=(), limit=None, cursor=None)
    return hashlib.sha256(encode_json([asked, table_files])).hexdigest()[:12]


async def _fetch_computed(
    connection: Connection, selection: Selection, after: _Cursor | None, limit: int
) -> list[asyncpg.Record]:
    parameters = Parameters(selection.parameters)
    condition = _after_cursor(selection, after, parameters)
    return await _fetch(connection, selection, condition, selection.order_by(), parameters, limit)


async def _fetch_sorted(
    connection: Connection, selection: Selection, after: _Cursor | None, limit: int
) -> list[asyncpg.Record]:
    """Fetches the rows whose first sort column is filled, and then the others: an index can serve each of the two."""
    column, is_descending = selection.order[0]
    first = quote(column.name)
    rows = []
    if after is None or after.keys[0] is not None:
        parameters = Parameters(selection.parameters)
        condition = f"{first} IS NOT NULL AND {_after_cursor(selection, after, parameters)}"
        if after:
            condition += f" AND {first} {'<=' if is_descending else '>='} {parameters.bind(after.keys[0], column.type)}"
        condition += f" AND {await page_range(connection, selection, condition, parameters, limit)}"
        order = selection.order_by(first_is_filled=True)
        rows = await _fetch(connection, selection, condition, order, parameters, limit)
    if len(rows) < limit and column.field not in selection.filled_fields:
        parameters = Parameters(selection.parameters)
        condition = f"{first} IS NULL AND {_after_cursor(selection, after, parameters)}"
        rows += await _fetch(connection, selection, condition, selection.order_by(), parameters, limit - len(rows))
    return rows


async def _fetch_unsorted(
    connection: Connection, selection: Selection, blocks: list[int], after: _Cursor | None, limit: int
) -> list[asyncpg.Record]:
    """Fetches rows in the order in which they are stored.

    It reads ever longer ranges of blocks: asked for all rows after a `ctid` in order, Postgres would sort the whole
    rest of the table.
    """
    rows: list[asyncpg.Record] = []
    for table_index in range(after.table_index if after else 0, len(blocks)):
        start = (0, 0)
        if after and after.table_index == table_index:
            start = after.ctid
        span = _FIRST_BLOCKS
        while start[0] < blocks[table_index] and len(rows) < limit:
            end = (start[0] + span, 0)
            parameters = Parameters(selection.parameters)
            condition = (
                f"{TABLE_INDEX} = {table_index} AND ctid > {_tid(start, parameters)} AND ctid < {_tid(end, parameters)}"
            )
            rows += await _fetch(connection, selection, condition, selection.order_by(), parameters, limit - len(rows))
            start = end
            span = min(span * 4, _MAX_BLOCKS)
    return rows


def _after_cursor(selection: Selection, after: _Cursor | None, parameters: Parameters) -> str:
    """The condition for rows that sort after the cursor's row. Empty cells come last, in either direction."""
    if after is None:
        return "true"
    condition = f"({TABLE_INDEX}, ctid) > ({after.table_index}, {_tid(after.ctid, parameters)})"
    for (column, descending), key in reversed(list(zip(selection.order, after.keys, strict=True))):
        name = quote(column.name)
        if key is None:
            condition = f"({name} IS NULL AND {condition})"
        else:
            value = parameters.bind(key, column.type)
            comparison = "<" if descending else ">"
            condition = f"({name} {comparison} {value} OR {name} IS NULL OR {name} = {value} AND {condition})"
    return condition


async def _fetch(
    connection: Connection, selection: Selection, condition: str, order: str, parameters: Parameters, limit: int
) -> list[asyncpg.Record]:
    """Fetches each row as JSON text, followed by what a cursor needs: its sort keys, table index and `ctid`."""
    shown = [column.name for column in selection.columns]
    keys = [column.name for column, _ in selection.order]
    return await connection.fetch(
        f"""SELECT (SELECT to_json(shown.*) FROM (SELECT {quote_all(shown)}) AS shown)::text,
                   ARRAY[{", ".join(f"{quote(key)}::text" for key in keys)}]::text[], {TABLE_INDEX}, ctid
            FROM (SELECT {quote_all(dict.fromkeys(shown + keys))}, {TABLE_INDEX}, ctid {selection.source(condition)}
                  {order} LIMIT {limit}) AS source
            {order}""",
        *parameters,
    )


def _tid(ctid: tuple[int, int], parameters: Parameters) -> str:
    return parameters.bind("({},{})".format(*ctid), "tid")


def _encode_cursor(cursor: _Cursor) -> str:
    return base64.urlsafe_b64encode(encode_json(cursor)).decode()


def _decode_cursor(text: str, fingerprint: str, selection: Selection) -> _Cursor:
    try:
        cursor = msgspec.json.decode(base64.urlsafe_b64decode(text), type=_Cursor)
    except (ValueError, msgspec.DecodeError):
        raise Invalid("cursor must be the next_cursor of the page before") from None
    fits = len(cursor.keys) == len(selection.order) and 0 <= cursor.table_index < len(selection.tables)
    if cursor.fingerprint != fingerprint or not fits or min(cursor.ctid) < 0:
        raise Invalid("The cursor is for another query, or the table has been rewritten; start from the first page")
    return cursor
