"""One page of a query. A cursor names the last row given, so a page costs the same at any depth."""

import base64
import hashlib

import asyncpg
import msgspec
from msgspec import Raw, Struct

from cubemill.core.errors import Invalid
from cubemill.core.serialization import encode_json
from cubemill.queries.builder import PART, Parameters, Query, Selection, snapshot, time_limit
from cubemill.store.context import Store
from cubemill.store.db.pool import Connection, named_queries, quote, quote_all

SQL = named_queries(__file__)

_USUAL_ROWS, _MOST_ROWS = 100, 10_000
_FIRST_BLOCKS, _MOST_BLOCKS = 16, 4096


class _Cursor(Struct, frozen=True, array_like=True):
    edition: str  # of the query, and of the files that its tables are stored in
    keys: list[str | None]
    part: int
    place: tuple[int, int]  # block and line


async def page(store: Store, selection: Selection, query: Query) -> dict[str, object]:
    size = query.limit or _USUAL_ROWS
    if size > _MOST_ROWS:
        raise Invalid(f"limit must be <= {_MOST_ROWS:,}; follow next_cursor, or export with ?format=csv")
    async with snapshot(store, selection) as connection, time_limit(store.settings):
        storage = await connection.fetch(SQL["storage"], selection.tables)
        asked = encode_json([query.where, query.sort, [each["file"] for each in storage]])
        edition = hashlib.sha256(asked).hexdigest()[:12]
        after = _decoded(query.cursor, edition, selection) if query.cursor else None
        if selection.order:
            parameters = Parameters(selection.parameters)
            beyond = _beyond(selection, after, parameters) if after else "true"
            rows = await _fetch(connection, selection, beyond, parameters, size + 1)
        else:
            rows = await _as_stored(connection, selection, [each["blocks"] for each in storage], after, size + 1)
    return {
        "rows": [Raw(row[0]) for row in rows[:size]],
        "next_cursor": _encoded(_Cursor(edition, *rows[size - 1][1:])) if len(rows) > size else None,
        "columns": [{"name": column.name, "type": column.type} for column in selection.columns],
    }


async def _as_stored(
    connection: Connection, selection: Selection, blocks: list[int], after: _Cursor | None, wanted: int
) -> list[asyncpg.Record]:
    """Reads ever longer stretches of each table, as Postgres would sort all the rest of it to order by place."""
    rows: list[asyncpg.Record] = []
    for part in range(after.part if after else 0, len(blocks)):
        start, stretch = after.place if after and after.part == part else (0, 0), _FIRST_BLOCKS
        while start[0] < blocks[part] and len(rows) < wanted:
            end, parameters = (start[0] + stretch, 0), Parameters(selection.parameters)
            within = f"{PART} = {part} AND ctid > {_tid(start, parameters)} AND ctid < {_tid(end, parameters)}"
            rows += await _fetch(connection, selection, within, parameters, wanted - len(rows))
            start, stretch = end, min(stretch * 4, _MOST_BLOCKS)
    return rows


def _beyond(selection: Selection, after: _Cursor, parameters: Parameters) -> str:
    """The rows that sort after the cursor's. Empty cells come last, in either direction."""
    later = f"({PART}, ctid) > ({after.part}, {_tid(after.place, parameters)})"
    for (column, descending), key in reversed(list(zip(selection.order, after.keys, strict=True))):
        name = quote(column.name)
        if key is None:
            later = f"({name} IS NULL AND {later})"
        else:
            value = parameters.bind(key, column.type)
            later = f"({name} {'<' if descending else '>'} {value} OR {name} IS NULL OR {name} = {value} AND {later})"
    return later


async def _fetch(
    connection: Connection, selection: Selection, condition: str, parameters: Parameters, limit: int
) -> list[asyncpg.Record]:
    """Each row as JSON, then what a cursor needs of it."""
    shown = [column.name for column in selection.columns]
    keys = [column.name for column, _ in selection.order]
    return await connection.fetch(
        f"""SELECT (SELECT to_json(shown.*) FROM (SELECT {quote_all(shown)}) AS shown)::text,
                   ARRAY[{", ".join(f"{quote(key)}::text" for key in keys)}]::text[], {PART}, ctid
            FROM (SELECT {quote_all(dict.fromkeys(shown + keys))}, {PART}, ctid {selection.source(condition)}
                  {selection.order_by()} LIMIT {limit}) AS source
            {selection.order_by()}""",
        *parameters,
    )


def _tid(place: tuple[int, int], parameters: Parameters) -> str:
    return parameters.bind("({},{})".format(*place), "tid")


def _encoded(cursor: _Cursor) -> str:
    return base64.urlsafe_b64encode(encode_json(cursor)).decode()


def _decoded(text: str, edition: str, selection: Selection) -> _Cursor:
    try:
        cursor = msgspec.json.decode(base64.urlsafe_b64decode(text), type=_Cursor)
    except (ValueError, msgspec.DecodeError):
        raise Invalid("cursor must be the next_cursor of the page before") from None
    fits = len(cursor.keys) == len(selection.order) and 0 <= cursor.part < len(selection.tables)
    if cursor.edition != edition or not fits or min(cursor.place) < 0:
        raise Invalid("The cursor is for another query, or the table has been rewritten; start from the first page")
    return cursor
