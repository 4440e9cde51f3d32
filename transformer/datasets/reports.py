"""What a refresh did to a dataset, and which of its source's rows found no single match in a join."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.datasets.preaggregate import PreAggregator, columns_matched
from cubemill.transformer.sql import planner_hints
from cubemill.transformer.sql.expressions import predicate
from cubemill.transformer.sql.fragments import Sql, join, parameter, sql
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

_MAX_SAMPLE_KEYS = 10

# A join value, by the names of its columns.
_Key: TypeAlias = dict[str, object]


class Report(Struct, frozen=True):
    """The groups written to a dataset, and the source rows left out of it, with a sample of their join values."""

    dataset: str
    groups_written: int = 0
    unmatched: int = 0
    ambiguous: int = 0
    unmatched_keys: tuple[_Key, ...] = ()
    ambiguous_keys: tuple[_Key, ...] = ()

    def __add__(self, other: "Report") -> "Report":
        return Report(
            self.dataset,
            self.groups_written + other.groups_written,
            self.unmatched + other.unmatched,
            self.ambiguous + other.ambiguous,
            _merge_samples(self.unmatched_keys, other.unmatched_keys),
            _merge_samples(self.ambiguous_keys, other.ambiguous_keys),
        )


def combine_reports(reports: Iterable[Report]) -> list[Report]:
    """Adds up the reports, giving one for each dataset."""
    by_dataset: dict[str, Report] = {}
    for report in reports:
        by_dataset[report.dataset] = by_dataset.get(report.dataset, Report(report.dataset)) + report
    return list(by_dataset.values())


async def report_unmatched(
    temp: TempTables, dataset: Spec, preaggregator: PreAggregator, rows: Relation | None
) -> Report:
    """Counts those of the source rows that have no match, or more than one. Each counts at its first failed join."""
    plan = plan_of(dataset)
    report = Report(dataset.name)
    if rows is None or not plan.lookups:
        return report
    preaggregated = await preaggregator.preaggregate(rows, columns_matched(dataset))
    found = await temp.fetch(_unmatched_query(dataset, preaggregated), planner_hints.for_lookups(plan, preaggregated))
    for is_ambiguous, row_count, keys in found:
        if is_ambiguous:
            report += Report(dataset.name, ambiguous=row_count, ambiguous_keys=keys)
        else:
            report += Report(dataset.name, unmatched=row_count, unmatched_keys=keys)
    return report


def _unmatched_query(dataset: Spec, preaggregated: Relation) -> Sql:
    """A query for the count and the commonest join values of the ambiguous rows, and of the unmatched rows."""
    plan = plan_of(dataset)
    failures = []
    ambiguity_cases = []
    key_cases = []
    for index, lookup in enumerate(plan.lookups):
        failed = f"lookup_{index}._ambiguous IS NOT FALSE"  # it is NULL where there is no match
        failures.append(failed)
        ambiguity_cases.append(f"WHEN {failed} THEN lookup_{index}._ambiguous IS NOT NULL")
        pairs = [join(", ", [parameter(column.name, "text"), quote(column.name)]) for column in lookup.using]
        key_cases.append(sql("WHEN {failed} THEN jsonb_build_object({pairs})", failed=failed, pairs=join(", ", pairs)))
    source_conditions = [condition for condition in plan.where if condition.column in columns_matched(dataset)]
    return sql(
        """SELECT ambiguous, sum(rows)::bigint AS rows, (array_agg(key ORDER BY rows DESC, key))[:{max_keys}] AS keys
           FROM (
               SELECT CASE {ambiguity_cases} END, CASE {key_cases} END, sum(_rows)
               FROM {rows} AS source {joins}
               WHERE ({any_failed}) AND {where}
               GROUP BY 1, 2
           ) AS failed (ambiguous, key, rows)
           GROUP BY ambiguous""",
        max_keys=str(_MAX_SAMPLE_KEYS),
        ambiguity_cases=" ".join(ambiguity_cases),
        key_cases=join(" ", key_cases),
        rows=preaggregated.sql,
        joins=LookupTables(dataset).left_joins(),
        any_failed=" OR ".join(failures),
        where=predicate(plan, source_conditions),
    )


def _merge_samples(first: Sequence[_Key], second: Sequence[_Key]) -> tuple[_Key, ...]:
    new_keys = [key for key in second if key not in first]
    return (*first, *new_keys)[:_MAX_SAMPLE_KEYS]
