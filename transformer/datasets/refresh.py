"""Refreshing datasets: the delta of one table is applied to every dataset that is derived from it."""

from collections.abc import Mapping, Sequence

from cubemill.core.errors import concerning
from cubemill.spec.model import Spec
from cubemill.transformer.datasets.affected_rows import AffectedRows
from cubemill.transformer.datasets.aggregate_state import aggregate_tables, plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.datasets.merge import AggregateMerge
from cubemill.transformer.datasets.preaggregate import preaggregators_by_source
from cubemill.transformer.datasets.reports import Report, report_unmatched
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import local_time
from cubemill.transformer.sql.fragments import sql
from cubemill.transformer.sql.relations import Delta, Relation
from cubemill.transformer.sql.temp_tables import TempTables


class Refresh:
    """Brings datasets up to date within one transaction. Each of `datasets` must come after those that it reads."""

    def __init__(self, temp: TempTables, datasets: Sequence[Spec]) -> None:
        self._temp = temp
        self._datasets = datasets
        self._ids_with_dependents = {spec_id for dataset in datasets for spec_id in plan_of(dataset).input_ids}
        self._preaggregators = preaggregators_by_source(temp, datasets)
        self._affected_rows = AffectedRows(temp)

    async def apply(self, spec: Spec, delta: Delta) -> list[Report]:
        """Updates each dataset for a delta that has been made to the spec's table."""
        deltas = {spec.id: delta}
        reports = []
        for dataset in self._datasets:
            with concerning(dataset.id):
                dataset_delta, report = await self._update(dataset, deltas)
            deltas[dataset.id] = dataset_delta
            reports.append(report)
        return reports

    async def rebuild(self) -> list[Report]:
        """Computes each dataset again from all of its source's rows."""
        reports = []
        for dataset in self._datasets:
            with concerning(dataset.id):
                reports.append(await self._rebuild(dataset))
        return reports

    async def _update(self, dataset: Spec, deltas: Mapping[int, Delta]) -> tuple[Delta, Report]:
        """Applies the deltas of a dataset's inputs, which are given by spec id, and returns the dataset's own."""
        plan = plan_of(dataset)
        preaggregator = self._preaggregators[plan.source.id]
        merge = AggregateMerge(self._temp, dataset, preaggregator)

        # The source's rows that came and went count under the matches that they had before this refresh.
        source_delta = deltas.get(plan.source.id, Delta())
        merge.add(source_delta.added)
        merge.subtract(source_delta.removed)

        # Where a dimension has changed a match, the rows leave their old groups and enter their new ones.
        lookups = LookupTables(dataset)
        lookup_changes = await lookups.find_changes(self._temp, deltas)
        rematched = None
        if lookup_changes:
            rematched = await self._affected_rows.find(dataset, lookup_changes)
            merge.subtract(rematched)
            await merge.aggregate_pending()
            await lookups.apply_changes(self._temp, lookup_changes)
            merge.add(rematched)

        if plan.referenced:
            await merge.touch_referencing_groups(deltas.get(plan.referenced.id, Delta()))

        written = await merge.write(has_dependents=dataset.id in self._ids_with_dependents)
        unmatched = await report_unmatched(self._temp, dataset, preaggregator, rematched or source_delta.added)
        return written.delta, Report(dataset.name, written.group_count) + unmatched

    async def _rebuild(self, dataset: Spec) -> Report:
        plan = plan_of(dataset)
        if plan.timezone:  # if Postgres does not know the zone, this fails now, and not the first load
            await self._temp.fetch(sql("SELECT {now}", now=local_time("now()", plan.timezone)))
        for aggregate_table in aggregate_tables(dataset):
            # Unlike TRUNCATE, DELETE lets readers see the old rows until the commit.
            await self._temp.execute(f"DELETE FROM {aggregate_table.name}")
        await LookupTables(dataset).rebuild(self._temp)

        source = Relation.named(table(plan.source.table))
        preaggregator = self._preaggregators[plan.source.id]
        merge = AggregateMerge(self._temp, dataset, preaggregator)
        merge.add(source)
        written = await merge.write(has_dependents=False)  # its dependents are rebuilt too, and need no delta
        unmatched = await report_unmatched(self._temp, dataset, preaggregator, source)
        return Report(dataset.name, written.group_count) + unmatched
