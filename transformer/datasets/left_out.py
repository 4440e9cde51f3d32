"""Reading which rows a dataset leaves out, by join value. It also lacks those that its sources leave out."""

from msgspec import Struct

from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as

SQL = named_queries(__file__)


class UnmatchedKey(Struct, frozen=True):
    dimension: str
    key: dict[str, object]
    rows: int
    reason: str


async def unmatched_keys(
    connection: Connection, catalog: Catalog, dataset: Spec, limit: int, offset: int
) -> tuple[int, list[UnmatchedKey]]:
    """How many rows there are in all, and some of their join values, commonest first."""
    ids = _with_sources(catalog, dataset)
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        totals = await _own_totals(connection, ids)
        keys = await connection.fetch(SQL["keys"], ids, limit, offset)
    return sum(totals.values()), [row_as(UnmatchedKey, row) for row in keys]


async def unmatched_totals(connection: Connection, catalog: Catalog, datasets: list[Spec]) -> dict[str, int]:
    """The number of rows that each of these datasets leaves out, by its name."""
    totals = await _own_totals(connection, list(catalog.specs))
    return {each.name: sum(totals.get(id, 0) for id in _with_sources(catalog, each)) for each in datasets}


async def _own_totals(connection: Connection, dataset_ids: list[int]) -> dict[int, int]:
    return {row["dataset_id"]: row["sum"] for row in await connection.fetch(SQL["totals"], dataset_ids)}


def _with_sources(catalog: Catalog, dataset: Spec) -> list[int]:
    """The ids of the dataset and of all that it is derived from, up to any whose inputs the catalog lacks."""
    reached = {dataset.id}
    ids = []
    for spec in reversed(list(catalog.specs.values())):
        if spec.id in reached and spec.plan and spec.plan.input_ids <= catalog.specs.keys():
            ids.append(spec.id)
            reached |= {source.id for source in spec.plan.sources}
    return ids
