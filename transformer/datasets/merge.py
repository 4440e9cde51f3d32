"""Folding source rows into one dataset: the touched groups are taken out, merged, and put back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cubemill.spec.datasets.model import Aggregate, DatasetRef, Percent
from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import State, Summary, count_name, plan_of, sum_name, summaries_of
from cubemill.transformer.datasets.joins import Lookups
from cubemill.transformer.datasets.partial_aggregates import Grouper, Sign
from cubemill.transformer.datasets.preaggregate import Condenser
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import lender_join, mean, percentage
from cubemill.transformer.sql.temp_tables import Change, Join, Rows, Workspace, alike, union


@dataclass(frozen=True)
class _Put:
    """The groups to put into a summary, and those that were taken out for them."""

    groups: Rows
    join: Join
    old: Rows | None = None
    prelude: str = ""  # the `WITH` clause that `groups` reads


class Fold:
    """Gathers partial figures by group, and then writes them all at once."""

    def __init__(self, work: Workspace, spec: Spec, condenser: Condenser) -> None:
        self._work, self._plan = work, plan_of(spec)
        self._grouper, self._lookups = Grouper(work, spec, condenser), Lookups(spec)
        self._main, *self._tallies = summaries_of(spec)
        self._partials: dict[Summary, list[Rows]] = {summary: [] for summary in (self._main, *self._tallies)}
        self._waiting: list[tuple[Rows, Sign]] = []  # source rows that are not yet grouped
        self._subtracted = False
        self.groups_written = 0

    def add(self, rows: Rows | None, sign: Sign = "+") -> None:
        """Adds or subtracts source rows, which are matched only when the fold is written or told to `match_now`."""
        if rows:
            self._waiting.append((rows, sign))
            self._subtracted |= sign == "-"

    async def match_now(self) -> None:
        for summary, partials in self._partials.items():
            partials += await self._kept(await self._queries(summary))
        self._waiting.clear()

    async def touch_borrowers(self, lent: Change) -> None:
        """Has the groups written again whose borrowed figure has changed."""
        if self._plan.referenced and lent.sides:
            shared = self._plan.referenced.columns
            lent_groups = union((column.name for column in shared), lent.sides)
            changed = f"SELECT FROM {lent_groups.sql} AS lent WHERE {alike('own', 'lent', shared)}"
            query = f"SELECT {self._blank_but({})} FROM {self._main.table} AS own WHERE EXISTS ({changed})"
            if kept := await self._work.keep(query):
                self._partials[self._main].append(kept)

    async def write(self, *, followed: bool) -> Change:
        """`followed` says that other datasets need the change."""
        for tally in self._tallies:  # a value that enters or leaves a tally moves its distinct count by one
            change, _ = await self._write(tally, {}, followed=True)
            for rows, count in ((change.added, "1"), (change.removed, "-1")):
                if rows:
                    counted = self._blank_but({tally.counts_for or "": count})
                    self._partials[self._main].append(Rows(f"(SELECT {counted} FROM {rows.sql} AS own)", rows.count))
        change, self.groups_written = await self._write(self._main, self._measures(), followed=followed)
        return change

    async def _write(self, summary: Summary, measures: dict[str, str], *, followed: bool) -> tuple[Change, int]:
        """Gives the change, if it is followed, and the number of groups written."""
        if (put := await self._new_groups(summary) or await self._merged_groups(summary, followed=followed)) is None:
            return Change(), 0
        values = {column.name: f"merged.{quote(column.name)}" for column in summary.columns} | measures
        lent = lender_join(self._plan, "merged") if summary is self._main else ""
        order = f"ORDER BY {summary.index.order('merged.')}" if summary.groups and put.join != "sort" else ""
        insert = f"""{put.prelude} INSERT INTO {summary.table} AS target ({quote_all(values)})
                     SELECT {", ".join(values.values())} FROM {put.groups.sql} AS merged {lent}
                     WHERE merged._rows > 0 {order}"""
        if not followed:
            return Change(), await self._work.execute(insert, put.join)
        new = await self._work.keep_changed(insert, put.join)
        return Change(new, put.old), new.count if new else 0

    async def _new_groups(self, summary: Summary) -> _Put | None:
        """If none of the groups is stored yet, they go straight in."""
        if len(self._waiting) != 1 or self._subtracted or self._partials[summary]:
            return None
        ((rows, _),) = self._waiting
        if not await self._grouper.are_new(summary, rows):
            return None
        in_order = await self._grouper.stay_apart(summary, rows)
        return _Put(await self._grouper.grouped(summary, rows, in_order=in_order), "sort" if in_order else "hash")

    async def _merged_groups(self, summary: Summary, *, followed: bool) -> _Put | None:
        names, queries = [column.name for column in summary.columns], await self._queries(summary)
        partials = [*self._partials[summary], *(each for each in queries if each.are_few)]
        partials += await self._kept(each for each in queries if not each.are_few)
        if not partials:
            return None
        touched = union(names, partials)
        join: Join = "loop" if self._lookups.join_for(touched) == "loop" and not self._plan.referenced else "lateral"
        if touched.are_few and not followed and not self._extremes_at_risk(summary):
            # One statement, as scratch tables would cost a small file more than its rows do.
            sought, taken = Rows("touched", touched.count), Rows("taken", touched.count)
            prelude = f"WITH touched AS {touched.sql}, taken AS ({summary.index.delete_statement(sought)} RETURNING *)"
            return _Put(await self._merge(summary, union(names, [sought, taken])), join, prelude=prelude)
        old = await summary.index.take(self._work, touched, join)
        if not old and len(partials) == 1:
            return _Put(touched, join)
        return _Put(await self._merge(summary, union(names, filter(None, [touched, old]))), join, old)

    async def _queries(self, summary: Summary) -> list[Rows]:
        return [await self._grouper.grouped(summary, rows, sign) for rows, sign in self._waiting]

    async def _kept(self, queries: Iterable[Rows]) -> list[Rows]:
        return [kept for each in queries if (kept := await self._work.keep(each.sql, self._lookups.join_for(each)))]

    def _extremes_at_risk(self, summary: Summary) -> list[State]:
        return [state for state in summary.states if state.merge != "sum" and self._subtracted]

    async def _merge(self, summary: Summary, partials: Rows) -> Rows:
        """One row for each group. Partials with a negative `_rows` hold the figures of rows that were taken away."""
        groups = quote_all(summary.group_names)
        selected = [*map(quote, summary.group_names)]
        selected += [
            f"{state.merge}({quote(state.column.name)}) AS {quote(state.column.name)}" for state in summary.states
        ]
        if extremes := self._extremes_at_risk(summary):
            figures = (f"{state.merge}({quote(state.column.name)})" for state in extremes)
            lost = " OR ".join(f"{figure} FILTER (WHERE _rows < 0) = {figure}" for figure in figures)
            selected.append(f'sum(_rows) > 0 AND ({lost}) AS "lost?"')
        query = f"SELECT {', '.join(selected)} FROM {partials.sql} AS partial GROUP BY {groups or '()'}"
        if extremes and (merged := await self._work.keep(query)):
            await self._find_extremes_again(merged, extremes)
            return merged
        return Rows(f"({query})", partials.count)

    async def _find_extremes_again(self, merged: Rows, extremes: Sequence[State]) -> None:
        """A least or greatest value cannot be subtracted: a group that lost its own asks the source again."""
        lost = f'SELECT FROM {merged.sql} AS lost WHERE "lost?"'
        if not await self._work.fetch(f"{lost} LIMIT 1"):
            return
        again = await self._grouper.grouped(self._main, Rows(table(self._plan.source.table)))
        names = [quote(state.column.name) for state in extremes]
        await self._work.execute(
            f"""UPDATE {merged.sql} AS merged SET {", ".join(f"{name} = again.{name}" for name in names)}
                FROM {again.sql} AS again
                WHERE merged."lost?" AND {alike("merged", "again", self._main.index.columns)}"""
        )

    def _blank_but(self, figures: dict[str, str]) -> str:
        """The groups of a row called `own`, with figures that change nothing, except those given."""
        states = (
            f"{figures.get(state.column.name, state.nothing)}::{state.column.type} AS {quote(state.column.name)}"
            for state in self._main.states
        )
        return ", ".join([*(f"own.{quote(name)}" for name in self._main.group_names), *states])

    def _measures(self) -> dict[str, str]:
        """Each measure's value, from the states of a row called `merged`."""
        values = {name: f"merged.{quote(name)}" for name in self._main.group_names}
        for index, measure in enumerate(self._plan.measures):
            stored, count = f"merged.{quote(measure.name)}", f"merged.{count_name(index)}"
            match measure:
                case Aggregate(function="sum"):
                    stored = f"CASE WHEN {count} > 0 THEN {stored} END"
                case Aggregate(function="avg"):
                    stored = mean(f"merged.{sum_name(index)}", count)
                case Percent():
                    stored = percentage(measure, values)
                case DatasetRef():
                    stored = f"lent.{quote(measure.column)}"
            zeroed = isinstance(measure, Aggregate) and measure.function == "sum" and measure.none_as_zero
            values[measure.name] = f"coalesce({stored}, 0)" if zeroed else stored
        return values
