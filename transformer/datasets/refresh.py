"""A change to one table, flowing down through every dataset derived from it."""

from collections.abc import Mapping, Sequence

from cubemill.core.errors import concerning
from cubemill.spec.model import Spec
from cubemill.transformer.datasets.aggregate_state import plan_of, summaries_of
from cubemill.transformer.datasets.joins import Lookups, Revision
from cubemill.transformer.datasets.merge import Fold
from cubemill.transformer.datasets.preaggregate import Condenser
from cubemill.transformer.datasets.reports import Report, misses
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.temp_tables import Change, Rows, Workspace


class Flow:
    """Works on `datasets`, which must each come after their inputs, in the workspace's transaction."""

    def __init__(self, work: Workspace, datasets: Sequence[Spec]) -> None:
        self._work, self._datasets = work, datasets
        self._followed = {each for spec in datasets for each in plan_of(spec).input_ids}
        self._condensers = {
            source: Condenser(work, (spec for spec in datasets if plan_of(spec).source.id == source))
            for source in {plan_of(spec).source.id for spec in datasets}
        }
        self._reached: dict[object, Rows | None] = {}

    async def pass_on(self, spec: Spec, change: Change) -> list[Report]:
        changes, reports = {spec.id: change}, []
        for dataset in self._datasets:
            with concerning(dataset.id):
                changes[dataset.id], report = await self._update(dataset, changes)
            reports.append(report)
        return reports

    async def rebuild(self) -> list[Report]:
        """Computes each dataset again from nothing. `DELETE`, unlike `TRUNCATE`, leaves readers the old rows."""
        reports = []
        for dataset in self._datasets:
            with concerning(dataset.id):
                plan = plan_of(dataset)
                for summary in summaries_of(dataset):
                    await self._work.execute(f"DELETE FROM {summary.table}")
                await Lookups(dataset).fill(self._work)
                condenser, source = self._condensers[plan.source.id], Rows(table(plan.source.table))
                fold = Fold(self._work, dataset, condenser)
                fold.add(source)
                await fold.write(followed=False)
                reports.append(
                    Report(dataset.name, fold.groups_written) + await misses(self._work, dataset, condenser, source)
                )
        return reports

    async def _update(self, dataset: Spec, changes: Mapping[int, Change]) -> tuple[Change, Report]:
        plan, lookups = plan_of(dataset), Lookups(dataset)
        condenser, change = self._condensers[plan.source.id], changes.get(plan.source.id, Change())
        fold = Fold(self._work, dataset, condenser)

        # First the source's change under the old matches; then, where matches changed, old ones for new.
        fold.add(change.added)
        fold.add(change.removed, "-")
        rematched = None
        if revisions := await lookups.revisions(self._work, changes):
            rematched = await self._rows_reached(dataset, lookups, revisions)
            fold.add(rematched, "-")
            await fold.match_now()
            await lookups.revise(self._work, revisions)
            fold.add(rematched)
        if plan.referenced:
            await fold.touch_borrowers(changes.get(plan.referenced.id, Change()))

        written = await fold.write(followed=dataset.id in self._followed)
        missed = await misses(self._work, dataset, condenser, rematched or change.added)
        return written, Report(dataset.name, fold.groups_written) + missed

    async def _rows_reached(self, dataset: Spec, lookups: Lookups, revisions: Sequence[Revision]) -> Rows | None:
        """This reads the whole source, so datasets that ask for the same join values share the answer."""
        plan = plan_of(dataset)
        question: list[object] = [plan.source.id]
        for revision in revisions:
            using = plan.lookups[revision.index].using
            digest = f"SELECT sha256(textsend(array_agg(v ORDER BY v)::text)) FROM {revision.values.sql} AS v"
            ((values,),) = await self._work.fetch(digest)
            question += [using, values, None if lookups.is_direct(revision) else dataset.id]
        if (key := tuple(question)) not in self._reached:
            self._reached[key] = await self._work.keep(lookups.rows_reached(table(plan.source.table), revisions))
        return self._reached[key]
