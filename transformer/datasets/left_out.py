"""Reading which rows a dataset leaves out, by join value. It also lacks those that its sources leave out."""

from msgspec import Struct

from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.transformer.datasets import from_scratch
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.from_scratch import RowFilter
from cubemill.transformer.datasets.unmatched import counts_query
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.fragments import Sql, array_parameter, join, sql

SQL = named_queries(__file__)


class UnmatchedKey(Struct, frozen=True):
    dimension: str
    key: dict[str, object]
    rows: int
    reason: str


async def unmatched_keys(
    connection: Connection, catalog: Catalog, dataset: Spec, limit: int, offset: int, row_filter: RowFilter | None
) -> tuple[int, list[UnmatchedKey]]:
    """How many rows there are in all, and some of their join values, commonest first.

    With a `row_filter`, only the source rows that meet it count. They are then counted anew.
    """
    ids = _with_sources(catalog, dataset)
    if not ids:  # it is sent ready-made
        return 0, []
    counts = sql(SQL["stored"], ids=array_parameter(map(str, ids), "bigint"))
    if row_filter:
        counts = _counted_anew([catalog.specs[id] for id in ids], row_filter)
    total_query, total_arguments = sql(SQL["total"], counts=counts).render()
    keys_query, keys_arguments = sql(SQL["keys"], counts=counts, limit=str(limit), offset=str(offset)).render()
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        total = await connection.fetchval(total_query, *total_arguments)
        keys = await connection.fetch(keys_query, *keys_arguments)
    return total, [row_as(UnmatchedKey, row) for row in keys]


async def unmatched_totals(connection: Connection, catalog: Catalog, datasets: list[Spec]) -> dict[str, int]:
    """The number of rows that each of these datasets leaves out, by its name."""
    totals = {row["dataset_id"]: row["sum"] for row in await connection.fetch(SQL["totals"], list(catalog.specs))}
    return {each.name: sum(totals.get(id, 0) for id in _with_sources(catalog, each)) for each in datasets}


def _counted_anew(datasets: list[Spec], row_filter: RowFilter) -> Sql:
    counts = [sql(SQL["stored"], ids="'{}'")]  # which gives the columns, even if no dataset has a join
    for dataset in datasets:
        for source in plan_of(dataset).sources:
            if source.lookups:
                rows = sql(
                    "(SELECT * FROM {table} WHERE {wanted})", table=table(source.table), wanted=row_filter(source)
                )
                counts.append(
                    counts_query(dataset, source, rows, from_scratch.joins(source, keep_all=True), "count(*)")
                )
    return join(" UNION ALL ", counts)


def _with_sources(catalog: Catalog, dataset: Spec) -> list[int]:
    """The ids of the dataset and of all that it is derived from, up to any whose inputs the catalog lacks."""
    reached = {dataset.id}
    ids = []
    for spec in reversed(list(catalog.specs.values())):
        if spec.id in reached and spec.plan and spec.plan.input_ids <= catalog.specs.keys():
            ids.append(spec.id)
            reached |= {source.id for source in spec.plan.sources}
    return ids
