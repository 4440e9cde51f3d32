"""The keys of the dimensions that a spec's `references` rules look at. They are fetched before rows are validated."""

import asyncio
import io
from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from cubemill.ingestion.validate.scope import ScopeCheck
from cubemill.spec.model import Reference, Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, quote

SQL = named_queries(__file__)


@dataclass
class DimensionKeys:
    """Keys are text, as `series.as_text` gives it. Until a dimension is fetched, every key passes and is remembered.

    So a small request can be validated first, and then only the keys that it has are fetched.
    """

    loaded: dict[Reference, pl.DataFrame] = field(default_factory=dict)
    waiting_ids: set[int] = field(default_factory=set)  # the dimensions that have files still to load
    assumed: defaultdict[Reference, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    scope: ScopeCheck | None = None  # if the sender has one, it also looks rows up in a dimension

    def unknown_rows(self, reference: Reference, keys: pl.DataFrame) -> pl.Series:
        """The indexes of the keys that the dimension lacks. One with a null in it passes, as in a foreign key."""
        if reference not in self.loaded:
            self.assumed[reference].append(keys.drop_nulls().unique())
            return pl.Series(dtype=pl.UInt32)
        numbered = keys.with_row_index("_row").drop_nulls()
        return numbered.join(self.loaded[reference], on=keys.columns, how="anti", maintain_order="left")["_row"]


async def fetch_all_keys(connection: Connection, spec: Spec) -> DimensionKeys:
    keys = DimensionKeys(waiting_ids=await _waiting_dimensions(connection, spec))
    for reference in spec.references:
        keys.loaded[reference] = await _fetch(connection, reference)
    return keys


async def confirm_assumed_keys(connection: Connection, spec: Spec, keys: DimensionKeys) -> bool:
    """Fetches the keys that have been let pass. False if one is unknown, so that the rows must be validated again."""
    are_all_known = True
    for reference, frames in keys.assumed.items():
        assumed = pl.concat(frames).unique()
        keys.loaded[reference] = await _fetch(connection, reference, assumed)
        are_all_known &= keys.unknown_rows(reference, assumed).is_empty()
    if not are_all_known:
        keys.waiting_ids = await _waiting_dimensions(connection, spec)
    return are_all_known


async def _fetch(connection: Connection, reference: Reference, among: pl.DataFrame | None = None) -> pl.DataFrame:
    """A dimension's distinct keys. With `among`, it leaves out most of those that are not in it."""
    selected = []
    conditions = []
    arguments = []
    for column, dimension_name in zip(reference.columns, reference.dimension_names, strict=True):
        name = quote(dimension_name)
        selected.append(f"trim_scale({name}::numeric)" if column.type.is_numeric else name)
        selected[-1] += f"::text AS {quote(column.name)}"
        conditions.append(f"{name} IS NOT NULL")
        if among is not None:
            arguments.append(among[column.name].unique().to_list())
            conditions.append(f"{name} = ANY(${len(arguments)}::text[]::{column.type}[])")
    table = quote("ingestion", reference.table)
    query = f"SELECT DISTINCT {', '.join(selected)} FROM {table} WHERE {' AND '.join(conditions)}"
    schema = {column.name: pl.String for column in reference.columns}
    if among is not None:
        rows = await connection.fetch(query, *arguments)
        return pl.DataFrame([tuple(row) for row in rows], schema=schema, orient="row")
    content = io.BytesIO()
    await connection.copy_from_query(query, output=content, format="csv", header=True)
    return await asyncio.to_thread(pl.read_csv, content.getvalue(), schema=schema)


async def _waiting_dimensions(connection: Connection, spec: Spec) -> set[int]:
    ids = [reference.dimension_id for reference in spec.references]
    return {spec_id for (spec_id,) in await connection.fetch(SQL["waiting_dimensions"], ids)}
