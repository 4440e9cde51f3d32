"""Counting the loaded rows that would leave datasets because a dimension no longer has their match."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.core.errors import concerning
from cubemill.spec.model import Spec
from cubemill.transformer.datasets.affected_rows import AffectedRows
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.sql.expressions import predicate
from cubemill.transformer.sql.fragments import sql
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class Loss:
    dataset: Spec
    row_count: int  # of its source's rows, which it counts now and would not then

    @property
    def spec_ids(self) -> set[int]:
        """The specs of which the count tells something."""
        return {self.dataset.id, *plan_of(self.dataset).input_ids}


async def find_losses(temp: TempTables, dimension: Spec, new_table: str, datasets: Sequence[Spec]) -> list[Loss]:
    """What each dataset would lose if the dimension's rows were those of `new_table`. Call it before the refresh."""
    affected_rows = AffectedRows(temp)
    losses = []
    for dataset in datasets:
        with concerning(dataset.id):
            row_count = await _count_leaving(temp, affected_rows, dataset, dimension, new_table)
        if row_count:
            losses.append(Loss(dataset, row_count))
    return losses


async def _count_leaving(
    temp: TempTables, affected_rows: AffectedRows, dataset: Spec, dimension: Spec, new_table: str
) -> int:
    lookups = LookupTables(dataset)
    changes = await lookups.find_endangered(temp, dimension, new_table)
    if not changes:
        return 0
    rows = await affected_rows.find(dataset, changes)
    if rows is None:
        return 0
    plan = plan_of(dataset)
    query = sql(
        """SELECT count(*) FROM (
               SELECT source.ctid FROM {rows} AS source {joins_now} WHERE {where}
               EXCEPT
               SELECT source.ctid FROM {rows} AS source {joins_then}
           ) AS leaving""",
        rows=rows.sql,
        joins_now=lookups.inner_joins(),
        where=predicate(plan, plan.where),
        joins_then=lookups.inner_joins_given(dimension, new_table),
    )
    ((row_count,),) = await temp.fetch(query)
    return int(row_count)
