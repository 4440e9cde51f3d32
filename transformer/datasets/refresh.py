"""Refreshing datasets: the delta of one table is applied to every dataset that is derived from it."""

from collections.abc import Mapping, Sequence

from cubemill.core.errors import concerning
from cubemill.spec.datasets.model import Source
from cubemill.spec.model import Spec
from cubemill.store.jobs import sends
from cubemill.transformer.datasets.affected_rows import AffectedRows
from cubemill.transformer.datasets.aggregate_state import aggregate_tables, plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.datasets.merge import AggregateMerge
from cubemill.transformer.datasets.partial_aggregates import SourceRows
from cubemill.transformer.datasets.preaggregate import preaggregators_by_source
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.datasets.totals import Grouping, Totals
from cubemill.transformer.datasets.unmatched import UnmatchedRows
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

    def grouping(self, event: Spec) -> Grouping:
        """How an event's rows can be totalled so that `use_totals` spares reading them."""
        return self._preaggregators[event.id].grouping(event)

    def use_totals(self, event: Spec, rows: Relation, totals: Totals) -> None:
        self._preaggregators[event.id].use_totals(rows, totals)

    async def apply(self, spec: Spec, delta: Delta, affected: AffectedRows) -> list[Report]:
        """Updates each dataset for a delta that has been made to the spec's table. `affected` is its search."""
        deltas = {spec.id: delta}
        reports = []
        for dataset in self._datasets:
            with concerning(dataset.id):
                dataset_delta, report = await self._update(dataset, deltas, affected)
            deltas[dataset.id] = dataset_delta
            if dataset_delta.relations:
                affected.forget(dataset.id)
            reports.append(report)
        return reports

    async def rebuild(self) -> list[Report]:
        """Computes each dataset again from all of its source's rows, and has its sinks send it."""
        reports = []
        for dataset in self._datasets:
            with concerning(dataset.id):
                reports.append(await self._rebuild(dataset))
        await sends.request_after_load(self._temp.connection, [dataset.table for dataset in self._datasets])
        return reports

    async def recount_unmatched(self) -> None:
        """Counts each dataset's unmatched rows again, and leaves its groups as they are."""
        for dataset in self._datasets:
            await self._recount_unmatched(dataset)

    async def _update(self, dataset: Spec, deltas: Mapping[int, Delta], affected: AffectedRows) -> tuple[Delta, Report]:
        """Applies the deltas of a dataset's inputs, which are given by spec id, and returns the dataset's own."""
        plan = plan_of(dataset)
        merge = AggregateMerge(self._temp, dataset, self._preaggregators)
        report = Report(dataset.name)
        for source in plan.sources:
            report += await self._collect(merge, dataset, source, deltas.get(source.id, Delta()), affected)
        if plan.referenced:
            await merge.touch_referencing_groups(deltas.get(plan.referenced.id, Delta()))
        written = await merge.write(has_dependents=dataset.id in self._ids_with_dependents)
        return written.delta, Report(dataset.name, written.group_count) + report

    async def _collect(
        self, merge: AggregateMerge, dataset: Spec, source: Source, delta: Delta, affected: AffectedRows
    ) -> Report:
        """Gives the merge one source's rows to add and subtract, and reports those added that are unmatched."""
        unmatched = UnmatchedRows(self._temp, dataset, self._preaggregators)

        async def include(rows: Relation | None, *, subtract: bool = False) -> Report:
            if rows is None:
                return Report(dataset.name)
            merge.include(SourceRows(source, rows, subtract))
            return await unmatched.count(SourceRows(source, rows, subtract))

        # The source's rows that came and went count under the matches that they had before this refresh.
        report = await include(delta.added)
        await include(delta.removed, subtract=True)

        # Where a dimension has changed a match, the rows leave their old groups and enter their new ones.
        lookup_changes = await affected.changes(dataset, source)
        if not lookup_changes:
            return report
        rematched = await affected.find(dataset, source)
        await include(rematched, subtract=True)
        await merge.aggregate_pending()
        await LookupTables(dataset, source).apply_changes(self._temp, lookup_changes)
        if rematched is None:
            return report
        return await include(rematched)

    async def _rebuild(self, dataset: Spec) -> Report:
        plan = plan_of(dataset)
        if plan.timezone:  # if Postgres does not know the zone, this fails now, and not the first load
            await self._temp.fetch(sql("SELECT {now}", now=local_time("now()", plan.timezone)))
        for aggregate_table in aggregate_tables(dataset):
            # Unlike TRUNCATE, DELETE lets readers see the old rows until the commit.
            await self._temp.execute(f"DELETE FROM {aggregate_table.name}")
        merge = AggregateMerge(self._temp, dataset, self._preaggregators)
        for source in plan.sources:
            await LookupTables(dataset, source).rebuild(self._temp)
            merge.include(SourceRows.all_of(source))
        written = await merge.write(has_dependents=False)  # its dependents are rebuilt too, and need no delta
        return Report(dataset.name, written.group_count) + await self._recount_unmatched(dataset)

    async def _recount_unmatched(self, dataset: Spec) -> Report:
        unmatched = UnmatchedRows(self._temp, dataset, self._preaggregators)
        await unmatched.clear()
        report = Report(dataset.name)
        for source in plan_of(dataset).sources:
            report += await unmatched.count(SourceRows.all_of(source))
        return report
