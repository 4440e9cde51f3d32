"""Reading loaded rows."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from cubemill.calls import Call, Endpoint
from store.database import quote_all
from store.errors import NotFound
from transformer.layout import table


class _Query(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100


async def query(call: Call) -> object:
    wanted = await call.json(_Query)
    if (spec := (await call.service.catalog()).named(wanted.name)) is None:
        raise NotFound(f"No event, dimension or dataset is called '{wanted.name}'")
    rows = f"SELECT {quote_all(column.name for column in spec.columns)} FROM {table(spec.table)} LIMIT $1"
    async with call.service.store.database.connection() as connection:
        found = await connection.fetch(f"SELECT to_json(r.*)::text FROM ({rows}) AS r", wanted.limit)
    return {"rows": [Raw(row[0]) for row in found]}


ENDPOINTS = [Endpoint("POST", "/query", query)]
