"""What source rows give to each group of a dataset: queries for partial figures, which `folding` then merges."""

from typing import Literal

from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import State, Summary, plan_of
from cubemill.transformer.datasets.joins import Lookups
from cubemill.transformer.datasets.preaggregate import Condenser, keys_needed
from cubemill.transformer.sql.expressions import group_value, passes
from cubemill.transformer.sql.temp_tables import Rows, Workspace

Sign = Literal["+", "-"]

_SAMPLE = 20_000


class Grouper:
    """Its queries match the rows as the lookups stand when they are run."""

    def __init__(self, work: Workspace, spec: Spec, condenser: Condenser) -> None:
        self._work, self._spec, self._condenser = work, spec, condenser
        self._plan = plan_of(spec)

    async def grouped(self, summary: Summary, rows: Rows, sign: Sign = "+", *, in_order: bool = False) -> Rows:
        """`in_order` is for rows that `stay_apart`."""
        condensed = await self._condensed(summary, rows)
        selected = [f"{group_value(group)} AS {quote(column.name)}" for column, group in summary.groups]
        selected += [f"{self._partial(state, sign)} AS {quote(state.column.name)}" for state in summary.states]
        order = [summary.index.order()] if in_order else []
        groups = ", ".join([*order, *(str(position + 1) for position in range(len(summary.groups)))])
        query = f"""SELECT {", ".join(selected)} FROM {condensed.sql} AS source {Lookups(self._spec).joins()}
                    WHERE {passes(self._work, self._plan, summary.where)}
                    GROUP BY {groups or "()"} HAVING count(*) > 0 {f"ORDER BY {order[0]}" if order else ""}"""
        return Rows(f"({query})", condensed.count)

    async def are_new(self, summary: Summary, rows: Rows) -> bool:
        """Whether the rows are many and their groups all come after those stored, as a new day's do."""
        time = summary.time
        if rows.are_few or not time or self._plan.input_of(time.column) is not self._plan.source:
            return False
        await self._condensed(summary, rows)  # so that the times are read from these, if they are made
        times = await self._condenser.condense(rows, frozenset([time.column]))
        sought = f"SELECT {group_value(time)} AS {summary.index.time} FROM {times.sql} AS source"
        return not await self._work.fetch(f"SELECT FROM ({sought}) AS sought WHERE {summary.index.may_hold()} LIMIT 1")

    async def stay_apart(self, summary: Summary, rows: Rows) -> bool:
        """Whether the first rows make nearly as many groups. Then one sort both groups and orders them fastest."""
        keys = keys_needed(self._spec, summary)
        if any(group.grain for _, group in summary.groups) or not keys <= set(summary.group_names):
            return False
        sample = f"SELECT * FROM {(await self._condensed(summary, rows)).sql} AS r LIMIT {_SAMPLE}"
        ((groups,),) = await self._work.fetch(
            f"SELECT count(DISTINCT hash_record(ROW({quote_all(sorted(keys))}))) FROM ({sample}) AS r"
        )
        return bool(groups > _SAMPLE / 3)

    async def _condensed(self, summary: Summary, rows: Rows) -> Rows:
        return await self._condenser.condense(rows, keys_needed(self._spec, summary))

    def _partial(self, state: State, sign: Sign) -> str:
        if state.takes == "tally":
            return "0::bigint"
        only = f" FILTER (WHERE {passes(self._work, self._plan, state.where)})" if state.where else ""
        if state.merge != "sum":
            return f"{state.merge}({quote(state.of or '')}){only}"
        total = f"{sign.strip('+')}sum({self._condenser.total(state.takes, state.of)}){only}"
        return total if state.takes == "sum" else f"coalesce({total}, 0)::bigint"
