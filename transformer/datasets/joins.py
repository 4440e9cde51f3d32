"""A dataset's joins to dimensions, and to the dataset that a measure refers to.

A dimension is joined through a lookup table, which stores what `matches` finds. In a query, a source's lookups are
called `lookup_0`, `lookup_1` and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.spec.datasets.model import Lookup, Plan, Source
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.history import DAYS
from cubemill.transformer.datasets.matches import key_columns, key_list, match_column_list, matches_query
from cubemill.transformer.schema.names import column_list, internal_table, table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, join, sql
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class LookupChange:
    """The join values whose match has changed in the lookup at `index`, and rows that include their new matches.

    For a join as of a date, each join value has the days on which its match has changed, in the column `DAYS`.
    """

    index: int
    lookup: Lookup
    join_values: Relation
    new_rows: Relation | None


class LookupTables:
    """The lookup tables of one source of a dataset."""

    def __init__(self, dataset: Spec, source: Source) -> None:
        self._lookups = source.lookups
        prefix = f"source_{source.index}_" if source.index else ""
        self._tables = [internal_table(dataset, f"{prefix}lookup_{index}") for index in range(len(self._lookups))]

    def create_statements(self) -> list[str]:
        statements = []
        for lookup, name in zip(self._lookups, self._tables, strict=True):
            columns = [column_list([*key_columns(lookup), *lookup.dimension.columns]), "_ambiguous boolean"]
            if lookup.as_of:
                columns.append(f"{DAYS} datemultirange")
            statements.append(f"CREATE TABLE {name} ({', '.join(columns)})")
            if len(lookup.using) == 1:  # a hash index takes values of any length, but only one column
                statements.append(f"CREATE INDEX ON {name} USING hash ({key_list(lookup)})")
        return statements

    def joins(self, *, keep_all: bool = False) -> Sql:
        return join_clauses(self._lookups, self._tables, keep_all=keep_all)

    def joins_given(self, dimension: Spec, new_table: str) -> Sql:
        """The same as `joins`, as they would be if the dimension's rows were those of `new_table`."""
        tables: list[Fragment] = list(self._tables)
        for index, lookup in enumerate(self._lookups):
            if lookup.dimension.id == dimension.id:
                tables[index] = sql("({matches})", matches=matches_query(lookup, dimension_table=new_table))
        return join_clauses(self._lookups, tables)

    async def rebuild(self, temp: TempTables) -> None:
        for lookup, name in zip(self._lookups, self._tables, strict=True):
            await temp.execute(f"DELETE FROM {name}")
            insert = "INSERT INTO {table} ({columns}) {matches}"
            await temp.execute(sql(insert, table=name, columns=_stored_columns(lookup), matches=matches_query(lookup)))

    async def find_changes(
        self, temp: TempTables, dimension: Spec, new_table: str, delta: Delta | None
    ) -> list[LookupChange]:
        """Works out how the lookup tables differ from a dimension whose rows are now `new_table`. It writes to none.

        Only the join values that the dimension's delta can reach are compared or, if that is not known, all.
        """
        if delta and not delta.relations:
            return []
        changes = []
        for index, lookup in enumerate(self._lookups):
            if lookup.dimension.id != dimension.id:
                continue
            touched = _touched_values(lookup, new_table, delta) if delta else None
            new_rows = await temp.materialize(matches_query(lookup, among=touched, dimension_table=new_table))
            join_values = await temp.materialize(self._changed_values_query(index, touched, new_rows))
            if join_values:
                changes.append(LookupChange(index, lookup, join_values, new_rows))
        return changes

    async def may_lose_matches(self, temp: TempTables, changes: Sequence[LookupChange]) -> bool:
        """Whether a join value would lose its match on some day, or join on to another value."""
        joined_on = {column.name for lookup in self._lookups for column in lookup.using}
        for change in changes:
            lookup = change.lookup
            if lookup.as_of or change.new_rows is None or any(other.as_of for other in self._lookups):
                return True
            onward = [column for column in lookup.dimension.columns if column.name in joined_on]
            query = sql(
                """SELECT {compared} FROM {table} WHERE NOT _ambiguous AND {changed}
                   EXCEPT SELECT {compared} FROM {new_rows} WHERE NOT _ambiguous""",
                compared=quote_all(column.name for column in [*key_columns(lookup), *onward]),
                table=self._tables[change.index],
                changed=_is_changed(change),
                new_rows=change.new_rows.sql,
            )
            if await temp.has_rows(query):
                return True
        return False

    async def apply_changes(self, temp: TempTables, changes: Sequence[LookupChange]) -> None:
        for change in changes:
            name = self._tables[change.index]
            await temp.execute(sql("DELETE FROM {table} WHERE {changed}", table=name, changed=_is_changed(change)))
            if change.new_rows:
                insert = sql(
                    "INSERT INTO {table} ({columns}) SELECT * FROM {rows} WHERE {changed}",
                    table=name,
                    columns=_stored_columns(change.lookup),
                    rows=change.new_rows.sql,
                    changed=_is_changed(change),
                )
                await temp.execute(insert)

    def _changed_values_query(self, index: int, touched: Relation | None, new_rows: Relation | None) -> Sql:
        """A query for those of the touched join values whose stored rows differ from their new ones."""
        name = self._tables[index]
        lookup = self._lookups[index]
        keys = key_list(lookup)
        stored = f"SELECT {_stored_columns(lookup)} FROM {name}"
        old: Fragment = stored
        if touched:
            old = sql("{old} WHERE ({keys}) IN {touched}", old=old, keys=keys, touched=touched.sql)
        new: Fragment = f"{stored} LIMIT 0"
        if new_rows:
            new = sql("SELECT * FROM {rows}", rows=new_rows.sql)
        differing = sql("((({old}) EXCEPT ({new})) UNION ALL (({new}) EXCEPT ({old})))", old=old, new=new)
        if not lookup.as_of:
            return sql("SELECT DISTINCT {keys} FROM {differing} AS differing", keys=keys, differing=differing)
        # A match has an old row, a new one or both. It has changed on the days that are not in both.
        return sql(
            """SELECT {keys}, range_agg({days}) AS {days} FROM (
                   SELECT {keys}, CASE count(*) WHEN 1 THEN range_agg({days})
                                  ELSE range_agg({days}) - range_intersect_agg({days}) END AS {days}
                   FROM {differing} AS differing GROUP BY {match}, _ambiguous
               ) AS changed GROUP BY {keys}""",
            keys=keys,
            days=DAYS,
            differing=differing,
            match=match_column_list(lookup),
        )


def join_clauses(lookups: Sequence[Lookup], tables: Sequence[Fragment], *, keep_all: bool = False) -> Sql:
    """The `JOIN` clauses to these tables of matches. They drop the rows that a join leaves out, unless `keep_all`.

    In a row that is kept without any match, `_ambiguous` is NULL.
    """
    clauses = []
    for index, lookup in enumerate(lookups):
        alias = f"lookup_{index}"
        # A row with no date has a match only if that is the same on every day.
        matches = join_condition(lookup, alias, if_undated=f"{alias}.{DAYS} = '{{(,)}}'")
        if keep_all or lookup.keeps_unmatched:
            template = "LEFT JOIN {table} AS {alias} ON {matches}"
        else:
            template = "JOIN {table} AS {alias} ON {matches} AND NOT {alias}._ambiguous"
        clauses.append(sql(template, table=tables[index], alias=alias, matches=matches))
    return join(" ", clauses)


def join_condition(lookup: Lookup, alias: str, *, if_undated: str) -> Sql:
    """Whether a row has the join value of the row called `alias` and, as of a date, one of its days."""
    tests: list[Fragment] = [f"{alias}._key_{i} = {quote(column.name)}" for i, column in enumerate(lookup.using)]
    if lookup.as_of:
        template = "coalesce({alias}.{days} @> {day}, {if_undated})"
        tests.append(sql(template, alias=alias, days=DAYS, day=to_sql(lookup.as_of), if_undated=if_undated))
    return all_of(tests)


def join_referenced_dataset(plan: Plan, groups_alias: str) -> Fragment:
    """The `JOIN` clause, if one is needed, for the dataset that a measure refers to. It is called `referenced`."""
    if plan.referenced is None:
        return ""
    return sql(
        "LEFT JOIN {table} AS referenced ON {same_group}",
        table=table(plan.referenced.table),
        same_group=null_safe_equal(groups_alias, "referenced", plan.referenced.columns),
    )


def _touched_values(lookup: Lookup, dimension_table: str, delta: Delta) -> Relation:
    """The join values of the delta's rows. With history, also those of the other rows of their keys."""
    relations = delta.relations
    if lookup.history:
        keys = union_all(lookup.history.key, relations)
        query = "SELECT * FROM {table} WHERE ({key}) IN {keys}"
        same_key = sql(query, table=dimension_table, key=quote_all(lookup.history.key), keys=keys.sql)
        relations = [*relations, Relation.subquery(same_key, keys.count)]
    return union_all(lookup.dimension_names, relations)


def _stored_columns(lookup: Lookup) -> str:
    """The columns of a lookup table, in the order in which `matches_query` gives them."""
    names = match_column_list(lookup)
    if lookup.as_of:
        return f"{names}, _ambiguous, {DAYS}"
    return f"{names}, _ambiguous"


def _is_changed(change: LookupChange) -> Sql:
    """Whether a row of a lookup table has one of the changed join values."""
    template = "({keys}) IN (SELECT {keys} FROM {values})"
    return sql(template, keys=key_list(change.lookup), values=change.join_values.sql)
