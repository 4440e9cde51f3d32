"""Source rows, grouped once for all the datasets that need the same columns of them.

Five datasets that roll schools up in five ways need only the totals by day and school, so a million rows are
read once, not five times.
"""

from collections import Counter
from collections.abc import Iterable

from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import Summary, count_name, plan_of, sum_name, summaries_of
from cubemill.transformer.sql.temp_tables import Rows, Workspace


def keys_needed(spec: Spec, summary: Summary) -> frozenset[str]:
    return keys_matched(spec) | summary.keys & {column.name for column in plan_of(spec).source.columns}


def keys_matched(spec: Spec) -> frozenset[str]:
    """The source's columns that decide whether a row counts, and what it is joined to."""
    plan = plan_of(spec)
    names = {column.name for lookup in plan.lookups for column in lookup.using} | {each.column for each in plan.where}
    return frozenset(names) & {column.name for column in plan.source.columns}


class Condenser:
    """For the datasets of one source. Condensed rows have the keys, `_rows`, and a count and sum of each figure."""

    def __init__(self, work: Workspace, datasets: Iterable[Spec]) -> None:
        self._work = work
        self._wanted: Counter[frozenset[str]] = Counter()
        self._made: dict[Rows, dict[frozenset[str], Rows]] = {}
        self._figures: dict[str, bool] = {}  # whether each is summed, or only counted
        for spec in datasets:
            in_source = {column.name for column in plan_of(spec).source.columns}
            if plan_of(spec).lookups:
                self._wanted[keys_matched(spec)] += 1
            for summary in summaries_of(spec):
                self._wanted[keys_needed(spec, summary)] += 1
                if (time := summary.time) and time.column in in_source:
                    self._wanted[frozenset([time.column])] += 1
                for state in summary.states:
                    if state.of in in_source and state.of and state.merge == "sum":
                        self._figures[state.of] = self._figures.get(state.of, False) or state.takes == "sum"

    def total(self, takes: str, column: str | None) -> str:
        """The count or sum of a column within one condensed row."""
        if column is None:
            return "_rows"
        if column in self._figures:
            return (sum_name if takes == "sum" else count_name)(list(self._figures).index(column))
        return f"{quote(column)}::numeric * _rows" if takes == "sum" else f"({quote(column)} IS NOT NULL)::int * _rows"

    async def condense(self, rows: Rows, keys: frozenset[str]) -> Rows:
        """The rows with at least these keys: grouped, if that will be of use again."""
        made = self._made.setdefault(rows, {})
        if not any(has >= keys for has in made) and self._is_shared(keys):
            await self._condense_finer(rows, keys)
        finer = min((each for has, each in made.items() if has >= keys), key=lambda each: each.count, default=None)
        best = finer or self._ungrouped(rows, keys)
        if keys in made or not self._is_shared(keys) or best.are_few:
            return best
        totals = [f"sum({name}){'' if name.startswith('_sum') else '::bigint'} AS {name}" for name in self._totals()]
        selected = ", ".join([*map(quote, sorted(keys)), *totals])
        grouped = await self._work.keep(
            f"SELECT {selected} FROM {best.sql} AS r GROUP BY {quote_all(sorted(keys)) or '()'}"
        )
        made[keys] = grouped or best
        return made[keys]

    def _is_shared(self, keys: frozenset[str]) -> bool:
        return self._wanted[keys] > 1

    async def _condense_finer(self, rows: Rows, keys: frozenset[str]) -> None:
        """Finer totals that will be needed anyway are made first, to save a pass over the rows."""
        if finer := [each for each in self._wanted if each > keys and self._is_shared(each)]:
            await self.condense(rows, min(finer, key=len))

    def _totals(self) -> dict[str, str]:
        """Each total's name, and its value for a single row."""
        totals = {"_rows": "1"}
        for index, (column, summed) in enumerate(self._figures.items()):
            totals[count_name(index)] = f"({quote(column)} IS NOT NULL)::int"
            if summed:
                totals[sum_name(index)] = quote(column)
        return totals

    def _ungrouped(self, rows: Rows, keys: frozenset[str]) -> Rows:
        selected = [
            *map(quote, sorted(keys)),
            *(f"{value} AS {name}" for name, value in self._totals().items()),
        ]
        return Rows(f"(SELECT {', '.join(selected)} FROM {rows.sql} AS r)", rows.count)
