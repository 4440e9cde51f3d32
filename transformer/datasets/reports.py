"""What a change did to a dataset, and which of its source's rows found no single match in a join."""

from collections.abc import Iterable

from msgspec import Struct

from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import Lookups
from cubemill.transformer.datasets.preaggregate import Condenser, keys_matched
from cubemill.transformer.sql.expressions import passes
from cubemill.transformer.sql.temp_tables import Rows, Workspace

_SAMPLE = 10


class Report(Struct, frozen=True):
    dataset: str
    groups_written: int = 0
    unmatched: int = 0
    ambiguous: int = 0
    unmatched_keys: tuple[dict[str, object], ...] = ()
    ambiguous_keys: tuple[dict[str, object], ...] = ()

    def __add__(self, other: "Report") -> "Report":
        return Report(
            self.dataset,
            self.groups_written + other.groups_written,
            self.unmatched + other.unmatched,
            self.ambiguous + other.ambiguous,
            _sample(self.unmatched_keys, other.unmatched_keys),
            _sample(self.ambiguous_keys, other.ambiguous_keys),
        )


def combined(reports: Iterable[Report]) -> list[Report]:
    """One report for each dataset."""
    by_dataset: dict[str, Report] = {}
    for report in reports:
        by_dataset[report.dataset] = by_dataset.get(report.dataset, Report(report.dataset)) + report
    return list(by_dataset.values())


async def misses(work: Workspace, spec: Spec, condenser: Condenser, rows: Rows | None) -> Report:
    """Counts each row once, at the first join that fails it."""
    plan, lookups = plan_of(spec), Lookups(spec)
    if rows is None or not plan.lookups:
        return Report(spec.name)
    matched = keys_matched(spec)
    where = [condition for condition in plan.where if condition.column in matched]
    condensed = await condenser.condense(rows, matched)

    failures, reasons, keys = [], [], []
    for index, lookup in enumerate(plan.lookups):
        failures.append(failed := f"lookup_{index}._ambiguous IS NOT FALSE")
        reasons.append(f"WHEN {failed} THEN lookup_{index}._ambiguous IS NOT NULL")
        pairs = (f"{work.value(column.name, 'text')}, {quote(column.name)}" for column in lookup.using)
        keys.append(f"WHEN {failed} THEN jsonb_build_object({', '.join(pairs)})")
    found = await work.fetch(
        f"""SELECT ambiguous, sum(rows)::bigint AS rows, (array_agg(key ORDER BY rows DESC, key))[:{_SAMPLE}] AS keys
            FROM (
                SELECT CASE {" ".join(reasons)} END, CASE {" ".join(keys)} END, sum(_rows)
                FROM {condensed.sql} AS source {lookups.joins(keep_unmatched=True)}
                WHERE ({" OR ".join(failures)}) AND {passes(work, plan, where)}
                GROUP BY 1, 2
            ) AS missed (ambiguous, key, rows)
            GROUP BY ambiguous""",
        lookups.join_for(condensed),
    )
    report = Report(spec.name)
    for ambiguous, count, sample in found:
        if ambiguous:
            report += Report(spec.name, ambiguous=count, ambiguous_keys=sample)
        else:
            report += Report(spec.name, unmatched=count, unmatched_keys=sample)
    return report


def _sample(ours: Iterable[dict[str, object]], theirs: Iterable[dict[str, object]]) -> tuple[dict[str, object], ...]:
    keys = list(ours)
    return (*keys, *(key for key in theirs if key not in keys))[:_SAMPLE]
