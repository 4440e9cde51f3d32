"""The keys of the dimensions that a spec's `references` rules look at. They are fetched before rows are validated."""

import asyncio
import io
from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from cubemill.ingestion.validate.scope import ScopeCheck
from cubemill.spec.history import days_sql
from cubemill.spec.model import Reference, Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, quote

SQL = named_queries(__file__)

# No spec's column has a space in its name.
DAY = "the day"
_FIRST_DAY = "first day"
_END_DAY = "end day"  # the first that no longer counts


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
        """The indexes of the keys that the dimension lacks. One with a null in it passes, as in a foreign key.

        If the reference has a date, `keys` also has the column `DAY`, on which the key must hold unless that is null.
        """
        names = [column.name for column in reference.columns]
        if reference not in self.loaded:
            self.assumed[reference].append(keys.drop_nulls(names).unique())
            return pl.Series(dtype=pl.UInt32)
        numbered = keys.with_row_index("_row").drop_nulls(names)
        known = self.loaded[reference]
        if reference.history:
            is_outside = (pl.col(DAY) < pl.col(_FIRST_DAY)) | (pl.col(DAY) >= pl.col(_END_DAY))
            known = keys.unique().join(known, on=names).filter(~is_outside.fill_null(False))
        return numbered.join(known, on=keys.columns, how="anti", nulls_equal=True, maintain_order="left")["_row"]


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
    """A dimension's distinct keys, with their days if those count. `among` leaves out most of those not in it."""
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
    schema = {column.name: pl.String for column in reference.columns}
    if reference.history:
        table = f'(SELECT *, {days_sql(reference.history)} AS "valid days" FROM {table}) AS dated'
        selected += [f'lower("valid days")::text AS "{_FIRST_DAY}"', f'upper("valid days")::text AS "{_END_DAY}"']
        conditions.append('NOT isempty("valid days")')
        schema |= {_FIRST_DAY: pl.String, _END_DAY: pl.String}
    query = f"SELECT DISTINCT {', '.join(selected)} FROM {table} WHERE {' AND '.join(conditions)}"
    if among is not None:
        rows = await connection.fetch(query, *arguments)
        return pl.DataFrame([tuple(row) for row in rows], schema=schema, orient="row")
    content = io.BytesIO()
    await connection.copy_from_query(query, output=content, format="csv", header=True)
    return await asyncio.to_thread(pl.read_csv, content.getvalue(), schema=schema)


async def _waiting_dimensions(connection: Connection, spec: Spec) -> set[int]:
    ids = [reference.dimension_id for reference in spec.references]
    return {spec_id for (spec_id,) in await connection.fetch(SQL["waiting_dimensions"], ids)}
