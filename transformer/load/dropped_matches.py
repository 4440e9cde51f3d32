"""Counting the loaded rows that would leave datasets because a dimension no longer has their match."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.core.errors import concerning
from cubemill.spec.model import Spec
from cubemill.transformer.datasets.affected_rows import AffectedRows
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.restatement import count_leaving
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
    affected = AffectedRows(temp, dimension, new_table, delta=None)
    losses = []
    for dataset in datasets:
        with concerning(dataset.id):
            row_count = await count_leaving(temp, affected, dataset)
        if row_count:
            losses.append(Loss(dataset, row_count))
    return losses
