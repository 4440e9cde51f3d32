"""Folding source rows into one dataset: the touched groups are taken out, merged, and put back."""

from collections.abc import Sequence
from typing import Literal

from spec.derivation import Aggregate, Borrowed, Percent
from spec.model import Spec
from store.database import quote, quote_all
from transformer.datasets.condensing import Condenser, keys_needed
from transformer.datasets.expressions import group_value, lender_join, mean, passes, percentage
from transformer.datasets.lookups import Lookups
from transformer.datasets.summaries import State, Summary, count_name, plan_of, sum_name, summaries_of
from transformer.layout import table
from transformer.workspace import Change, Rows, Workspace, alike, union

Sign = Literal["+", "-"]


class Fold:
    """Gathers partial figures by group, and then writes them all at once."""

    def __init__(self, work: Workspace, spec: Spec, condenser: Condenser) -> None:
        self._work, self._spec, self._condenser = work, spec, condenser
        self._plan = plan_of(spec)
        self._lookups = Lookups(spec)
        self._main, *self._tallies = summaries_of(spec)
        self._partials: dict[Summary, list[Rows]] = {summary: [] for summary in (self._main, *self._tallies)}
        self._subtracted = False
        self.groups_written = 0

    async def add(self, rows: Rows | None, sign: Sign = "+") -> None:
        """Adds or subtracts source rows, matching them as the lookups now stand."""
        if rows is None:
            return
        self._subtracted |= sign == "-"
        for summary, partials in self._partials.items():
            condensed = await self._condenser.condense(rows, keys_needed(self._spec, summary))
            query = self._grouped(summary, condensed, sign)
            if kept := await self._work.keep(query, self._lookups.join_for(condensed)):
                partials.append(kept)

    async def touch_borrowers(self, lent: Change) -> None:
        """Has the groups written again whose borrowed figure has changed."""
        if self._plan.lender and lent.sides:
            shared = self._plan.lender.columns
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
        if not (partials := self._partials[summary]):
            return Change(), 0
        names = [column.name for column in summary.columns]
        touched = union(names, partials)
        old = await summary.index.take(self._work, touched)
        merged = touched
        if old or len(partials) > 1:
            merged = await self._merge(summary, union(names, [*partials, *filter(None, [old])]))

        values = {name: f"merged.{quote(name)}" for name in names} | measures
        lent = lender_join(self._plan, "merged") if summary is self._main else ""
        in_order = f"ORDER BY merged.{summary.index.time}" if summary.index.time else ""
        insert = f"""INSERT INTO {summary.table} AS target ({quote_all(values)})
                     SELECT {", ".join(values.values())} FROM {merged.sql} AS merged {lent}
                     WHERE merged._rows > 0 {in_order}"""
        if not followed:
            return Change(), await self._work.execute(insert)
        new = await self._work.keep_changed(insert)
        return Change(new, old), new.count if new else 0

    async def _merge(self, summary: Summary, partials: Rows) -> Rows:
        """One row for each group. Partials with a negative `_rows` hold the figures of rows that were taken away."""
        groups = quote_all(summary.group_names)
        selected = [*map(quote, summary.group_names)]
        selected += [
            f"{state.merge}({quote(state.column.name)}) AS {quote(state.column.name)}" for state in summary.states
        ]
        extremes = [state for state in summary.states if state.merge != "sum"] if self._subtracted else []
        if extremes:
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
        source = await self._condenser.condense(
            Rows(table(self._plan.source.table)), keys_needed(self._spec, self._main)
        )
        names = [quote(state.column.name) for state in extremes]
        await self._work.execute(
            f"""UPDATE {merged.sql} AS merged SET {", ".join(f"{name} = again.{name}" for name in names)}
                FROM ({self._grouped(self._main, source, "+")}) AS again
                WHERE merged."lost?" AND {alike("merged", "again", self._main.index.columns)}"""
        )

    def _grouped(self, summary: Summary, condensed: Rows, sign: Sign) -> str:
        """A query for what these source rows give to each group."""
        selected = [f"{group_value(group)} AS {quote(column.name)}" for column, group in summary.groups]
        selected += [f"{self._partial(state, sign)} AS {quote(state.column.name)}" for state in summary.states]
        positions = ", ".join(str(position + 1) for position in range(len(summary.groups)))
        return f"""SELECT {", ".join(selected)} FROM {condensed.sql} AS source {self._lookups.joins()}
                   WHERE {passes(self._work, self._plan, summary.where)}
                   GROUP BY {positions or "()"} HAVING count(*) > 0"""

    def _partial(self, state: State, sign: Sign) -> str:
        if state.takes == "tally":
            return "0::bigint"
        only = f" FILTER (WHERE {passes(self._work, self._plan, state.where)})" if state.where else ""
        if state.merge != "sum":
            return f"{state.merge}({quote(state.of or '')}){only}"
        total = f"{sign}sum({self._condenser.total(state.takes, state.of)}){only}"
        return total if state.takes == "sum" else f"coalesce({total}, 0)::bigint"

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
                case Borrowed():
                    stored = f"lent.{quote(measure.column)}"
            zeroed = isinstance(measure, Aggregate) and measure.function == "sum" and measure.none_as_zero
            values[measure.name] = f"coalesce({stored}, 0)" if zeroed else stored
        return values
