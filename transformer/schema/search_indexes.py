"""The indexes by which a refresh finds some of a source's rows: those of a school that moves, or those of one day.

Where the index of the table's key cannot find them, the column gets a BRIN index. That costs a load little, as vacuum
fills it in afterwards. Until it has, the newest rows are all read.
"""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Type
from cubemill.spec.datasets.model import Source
from cubemill.spec.expressions.tree import Field
from cubemill.spec.model import Kind, Spec
from cubemill.store.db.connection import Connection, LockTimeout
from cubemill.store.db.sql import quote
from cubemill.transformer.schema.indexes import time_first
from cubemill.transformer.schema.names import index_of, table

_PAGES_PER_RANGE = 4
# A range holds about so many narrow rows, which may all be of different schools.
_BLOOM = "(n_distinct_per_range = 600, false_positive_rate = 0.005)"
_OPERATOR_CLASSES = {
    Type.DATE: "date_minmax_multi_ops",
    Type.TIMESTAMP: "timestamptz_minmax_multi_ops",
    Type.TEXT: f"text_bloom_ops{_BLOOM}",
    Type.INTEGER: f"int8_bloom_ops{_BLOOM}",
    Type.NUMBER: f"numeric_bloom_ops{_BLOOM}",
}


async def sync(connection: Connection, catalog: Catalog) -> None:
    """Creates the indexes that the datasets need. One that none needs is dropped, unless its table is being read."""
    wanted = dict(_wanted(catalog))
    existing = await _existing(connection)
    for name in wanted.keys() - existing.keys():
        await connection.execute(wanted[name])
    for name in existing.keys() - wanted.keys():
        with suppress(LockTimeout):
            async with connection.transaction():
                await connection.execute(f"LOCK {table(existing[name])} NOWAIT; DROP INDEX {table(name)}")


async def drop(connection: Connection, spec: Spec) -> None:
    """Lets the columns of a spec's table be renamed or change their types. `sync` must follow."""
    for name, table_name in (await _existing(connection)).items():
        if table_name == spec.table:
            await connection.execute(f"DROP INDEX {table(name)}")


async def _existing(connection: Connection) -> dict[str, str]:
    """The name of each index's table, by its own."""
    query = "SELECT indexname, tablename FROM pg_indexes WHERE schemaname = 'ingestion' AND indexname ~ $1"
    return {row["indexname"]: row["tablename"] for row in await connection.fetch(query, "^search [0-9]+ [0-9a-f]+$")}


def _wanted(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """The name of each index, and the statement that creates it."""
    sources = [source for dataset in catalog.specs.values() if dataset.plan for source in dataset.plan.sources]
    for source in sources:
        spec = catalog.specs[source.id]
        if spec.kind is Kind.DIMENSION:  # it does not grow with the history
            continue
        searched = _searched_columns(source) - _served_by_key(spec)
        for column in spec.columns:
            if column.name in searched and column.type in _OPERATOR_CLASSES:
                method = f"brin ({quote(column.name)} {_OPERATOR_CLASSES[column.type]})"
                name = f"search {spec.id} {sha256(method.encode()).hexdigest()[:12]}"
                options = f"pages_per_range = {_PAGES_PER_RANGE}"
                yield name, f"CREATE INDEX {quote(name)} ON {table(spec.table)} USING {method} WITH ({options})"


def _searched_columns(source: Source) -> set[str]:
    names = {lookup.using[0].name for lookup in source.lookups}
    names |= {lookup.as_of.name for lookup in source.lookups if isinstance(lookup.as_of, Field)}
    if source.time:
        names.add(source.time.name)
    return names


def _served_by_key(spec: Spec) -> set[str]:
    """The index's first column and, if that is a date, its second: Postgres 18 skips from one date to the next."""
    columns = time_first(spec.unique_columns)
    if not index_of(spec).is_key:  # only its first date or time is indexed as it is
        return {column.name for column in columns[:1] if column.type.is_temporal}
    served = columns[:2] if columns[0].type is Type.DATE else columns[:1]
    return {column.name for column in served}
