"""Finding a group's minimum or maximum again, once the row that held it has been removed.

Unlike a sum, it cannot be subtracted from. A group within one day reads that day's source rows again. A longer group
reads its extremes for each day from a table of its own, whose groups are within one day. Only a source with no date
or time is read whole.
"""

from collections.abc import Sequence

from cubemill.spec.columns import Type
from cubemill.spec.datasets.model import Source
from cubemill.spec.expressions.tree import Field
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer import thresholds
from cubemill.transformer.datasets.aggregate_state import (
    UNDATED,
    AggregateTable,
    State,
    daily_extremes_table,
    plan_of,
)
from cubemill.transformer.datasets.partial_aggregates import PartialAggregates, SourceRows
from cubemill.transformer.schema.names import table as table_name
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, Sql, array_parameter, join, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

LOST = "lost?"  # the column that marks those of the merged groups whose extremes must be found again


def has_lost_an_extreme(extremes: Sequence[State]) -> str:
    """Whether a group still has rows, and one of its extremes equals that of the removed rows (`_rows < 0`)."""
    was_removed = [f"{state.combined} FILTER (WHERE _rows < 0) = {state.combined}" for state in extremes]
    return f"sum(_rows) > 0 AND ({' OR '.join(was_removed)})"


class LostExtremes:
    """Repairs the merged groups of one dataset. Its tables of daily extremes must be written before its own."""

    def __init__(self, temp: TempTables, dataset: Spec, aggregates: PartialAggregates) -> None:
        self._temp = temp
        self._dataset = dataset
        self._aggregates = aggregates

    async def recompute(self, table: AggregateTable, merged: Relation, extremes: Sequence[State]) -> None:
        # A group may be left with rows of other sources only, and then has no extremes of this one.
        cleared = ", ".join(f"{quote(state.column.name)} = NULL" for state in extremes)
        clear = sql("UPDATE {merged} SET {cleared} WHERE {lost}", merged=merged.sql, cleared=cleared, lost=quote(LOST))
        if not await self._temp.execute(clear):
            return
        for source in plan_of(self._dataset).sources:
            states = [state for state in extremes if state.reads(source)]
            if not states:
                continue
            daily = daily_extremes_table(self._dataset, source)
            if daily and daily != table:
                await self._temp.execute(_from_days_statement(daily, merged, states), Hint.INDEX_SEARCH)
            else:
                await self._read_source(table, source, merged, states)

    async def _read_source(self, table: AggregateTable, source: Source, merged: Relation, states: list[State]) -> None:
        rows = await self._rows_of_lost_groups(table, source, merged)
        if rows is None:
            return
        recomputed = await self._aggregates.query(table, SourceRows(source, rows))
        names = [quote(state.column.name) for state in states]
        update = sql(
            """UPDATE {merged} AS merged SET {assignments} FROM {recomputed} AS recomputed
               WHERE merged.{lost} AND {same_group}""",
            merged=merged.sql,
            assignments=", ".join(f"{name} = recomputed.{name}" for name in names),
            recomputed=recomputed.sql,
            lost=quote(LOST),
            same_group=null_safe_equal("merged", "recomputed", table.groups),
        )
        await self._temp.execute(update)

    async def _rows_of_lost_groups(self, table: AggregateTable, source: Source, merged: Relation) -> Relation | None:
        """Source rows that include all those of the marked groups."""
        if source.time is None:
            return SourceRows.all_of(source).rows
        query = sql(
            "SELECT DISTINCT nullif({day}, {undated}) FROM {merged} WHERE {lost}",
            day=quote(table.day_column(source).name),
            undated=parameter(UNDATED.text, "date"),
            merged=merged.sql,
            lost=quote(LOST),
        )
        days = [day and day.isoformat() for (day,) in await self._temp.fetch(query)]
        on_days = _on_days(source.time, days)
        rows = sql("SELECT * FROM {table} WHERE {on_days}", table=table_name(source.table), on_days=on_days)
        return await self._temp.materialize(rows, Hint.BLOCK_RANGES)


def _on_days(time: Field, days: Sequence[str | None]) -> Sql:
    """A condition that an index can serve, and that is true on these days in UTC. None stands for no date."""
    column = quote(time.name)
    dates = sorted(day for day in days if day)
    tests: list[Fragment] = []
    if None in days:
        tests.append(f"{column} IS NULL")
    if dates and time.type is Type.DATE and len(dates) <= thresholds.FEW_JOIN_VALUES:
        tests.append(sql("{column} = ANY({dates})", column=column, dates=array_parameter(dates, "date")))
    elif dates:
        first = parameter(f"{dates[0]} 00:00Z", time.type)
        last = parameter(f"{dates[-1]} 23:59:59.999999Z", time.type)
        tests.append(sql("{column} BETWEEN {first} AND {last}", column=column, first=first, last=last))
    return join(" OR ", tests)


def _from_days_statement(daily: AggregateTable, merged: Relation, states: Sequence[State]) -> Sql:
    searches = (
        sql("SELECT * FROM {daily} AS stored WHERE {same_group}", daily=daily.name, same_group=search)
        for search in daily.index.search_conditions()
    )
    return sql(
        "UPDATE {merged} AS sought SET ({columns}) = (SELECT {combined} FROM ({days}) AS days) WHERE {lost}",
        merged=merged.sql,
        columns=quote_all(state.column.name for state in states),
        combined=", ".join(state.combined for state in states),
        days=join(" UNION ALL ", searches),
        lost=quote(LOST),
    )
