"""A dataset's joins to dimensions, and to the dataset that a measure refers to.

A dimension is joined through a lookup table, which has one row for each join value, so that no join multiplies rows.
Its columns are the join value (`_key_0`, `_key_1` ...), the columns that the join brings, and `_ambiguous`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cubemill.spec.columns import Column
from cubemill.spec.datasets.model import Lookup, Plan
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.schema.names import column_list, internal_table, table
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, join, select_list, sql
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class LookupChange:
    """The join values whose match has changed in the lookup at `index`, and rows that include their new matches."""

    index: int
    lookup: Lookup
    join_values: Relation
    new_rows: Relation | None


class LookupTables:
    """The lookup tables of one dataset. In a query they are called `lookup_0`, `lookup_1` and so on."""

    def __init__(self, dataset: Spec) -> None:
        self._lookups = plan_of(dataset).lookups
        self._tables = [internal_table(dataset, f"lookup_{index}") for index in range(len(self._lookups))]

    def create_statements(self) -> list[str]:
        statements = []
        for lookup, name in zip(self._lookups, self._tables, strict=True):
            columns = column_list([*_key_columns(lookup), *lookup.dimension.columns])
            statements.append(f"CREATE TABLE {name} ({columns}, _ambiguous boolean)")
            if len(lookup.using) == 1:  # a hash index takes values of any length, but only one column
                statements.append(f"CREATE INDEX ON {name} USING hash ({_key_list(lookup)})")
        return statements

    def inner_joins(self) -> Sql:
        """The `JOIN` clauses that keep the rows with exactly one match in every dimension."""
        return self._joins(self._tables, keep_unmatched=False)

    def left_joins(self) -> Sql:
        """The `JOIN` clauses that keep every row. `_ambiguous` is NULL for a row that has no match."""
        return self._joins(self._tables, keep_unmatched=True)

    def inner_joins_from_scratch(self) -> Sql:
        """The same as `inner_joins`, but they read the dimensions themselves and not the lookup tables."""
        subqueries = [sql("({matches})", matches=_matches_query(lookup)) for lookup in self._lookups]
        return self._joins(subqueries, keep_unmatched=False)

    def inner_joins_given(self, dimension: Spec, new_table: str) -> Sql:
        """The same as `inner_joins`, as they would be if the dimension's rows were those of `new_table`."""
        tables: list[Fragment] = list(self._tables)
        for index, lookup in enumerate(self._lookups):
            if lookup.dimension.id == dimension.id:
                tables[index] = sql("({matches})", matches=_matches_query(lookup, dimension_table=new_table))
        return self._joins(tables, keep_unmatched=False)

    async def find_endangered(self, temp: TempTables, dimension: Spec, new_table: str) -> list[LookupChange]:
        """The join values that would lose their match, or join on to another, if a dimension became `new_table`."""
        joined_names = {column.name for lookup in self._lookups for column in lookup.using}
        changes = []
        for index, lookup in enumerate(self._lookups):
            if lookup.dimension.id != dimension.id:
                continue
            onward = [column for column in lookup.dimension.columns if column.name in joined_names]
            query = sql(
                """SELECT {keys} FROM (
                       SELECT {compared} FROM {table} WHERE NOT _ambiguous
                       EXCEPT
                       SELECT {compared} FROM ({matches}) AS new WHERE NOT _ambiguous
                   ) AS differing""",
                keys=_key_list(lookup),
                compared=quote_all(column.name for column in [*_key_columns(lookup), *onward]),
                table=self._tables[index],
                matches=_matches_query(lookup, dimension_table=new_table),
            )
            join_values = await temp.materialize(query)
            if join_values:
                changes.append(LookupChange(index, lookup, join_values, None))
        return changes

    async def rebuild(self, temp: TempTables) -> None:
        for lookup, name in zip(self._lookups, self._tables, strict=True):
            await temp.execute(f"DELETE FROM {name}")
            await temp.execute(sql("INSERT INTO {table} {matches}", table=name, matches=_matches_query(lookup)))

    async def find_changes(self, temp: TempTables, deltas: Mapping[int, Delta]) -> list[LookupChange]:
        """Works out how the dimensions' deltas, given by spec id, change the lookup tables. It writes to none."""
        changes = []
        for index, lookup in enumerate(self._lookups):
            delta = deltas.get(lookup.dimension.id, Delta())
            if not delta.relations:
                continue
            touched = union_all((column.name for column in lookup.using), delta.relations)
            new_rows = await temp.materialize(_matches_query(lookup, among=touched))
            join_values = await temp.materialize(self._changed_values_query(index, touched, new_rows))
            if join_values:
                changes.append(LookupChange(index, lookup, join_values, new_rows))
        return changes

    async def apply_changes(self, temp: TempTables, changes: Sequence[LookupChange]) -> None:
        for change in changes:
            name = self._tables[change.index]
            changed = sql("({keys}) IN (TABLE {values})", keys=_key_list(change.lookup), values=change.join_values.sql)
            await temp.execute(sql("DELETE FROM {table} WHERE {changed}", table=name, changed=changed))
            if change.new_rows:
                insert = "INSERT INTO {table} SELECT * FROM {rows} WHERE {changed}"
                await temp.execute(sql(insert, table=name, rows=change.new_rows.sql, changed=changed))

    def _joins(self, tables: Sequence[Fragment], *, keep_unmatched: bool) -> Sql:
        clauses = []
        for index, lookup in enumerate(self._lookups):
            alias = f"lookup_{index}"
            if keep_unmatched:
                template = "LEFT JOIN {table} AS {alias} ON {matches}"
            else:
                template = "JOIN {table} AS {alias} ON {matches} AND NOT {alias}._ambiguous"
            clauses.append(sql(template, table=tables[index], alias=alias, matches=join_condition(lookup, alias)))
        return join(" ", clauses)

    def _changed_values_query(self, index: int, touched: Relation, new_rows: Relation | None) -> Sql:
        """A query for those of the touched join values whose stored row differs from their new one."""
        name = self._tables[index]
        keys = _key_list(self._lookups[index])
        old = sql("SELECT * FROM {table} WHERE ({keys}) IN {touched}", table=name, keys=keys, touched=touched.sql)
        new: Fragment = f"SELECT * FROM {name} LIMIT 0"
        if new_rows:
            new = sql("SELECT * FROM {rows}", rows=new_rows.sql)
        return sql(
            "SELECT DISTINCT {keys} FROM ((({old}) EXCEPT ({new})) UNION (({new}) EXCEPT ({old}))) AS differing",
            keys=keys,
            old=old,
            new=new,
        )


def join_condition(lookup: Lookup, alias: str) -> Sql:
    """Whether a row has the join value that is in the key columns of the row called `alias`."""
    return all_of(f"{alias}._key_{index} = {quote(column.name)}" for index, column in enumerate(lookup.using))


def join_referenced_dataset(plan: Plan, groups_alias: str) -> Fragment:
    """The `JOIN` clause, if one is needed, for the dataset that a measure refers to. It is called `referenced`."""
    if plan.referenced is None:
        return ""
    return sql(
        "LEFT JOIN {table} AS referenced ON {same_group}",
        table=table(plan.referenced.table),
        same_group=null_safe_equal(groups_alias, "referenced", plan.referenced.columns),
    )


def _key_columns(lookup: Lookup) -> list[Column]:
    return [replace(column, name=f"_key_{index}") for index, column in enumerate(lookup.using)]


def _key_list(lookup: Lookup) -> str:
    return quote_all(column.name for column in _key_columns(lookup))


def _matches_query(lookup: Lookup, among: Relation | None = None, dimension_table: str | None = None) -> Sql:
    """A query for a lookup table's rows: for every join value, or for those in `among`.

    The latest file that holds a join value decides its match. If that file's rows disagree, the match is ambiguous.
    `dimension_table` is read in place of the dimension's own table.
    """
    using = ", ".join(f"d.{quote(column.name)}" for column in lookup.using)
    selected = {f"_key_{index}": f"d.{quote(column.name)}::{column.type}" for index, column in enumerate(lookup.using)}
    selected |= {column.name: f"d.{quote(column.name)}" for column in lookup.dimension.columns}
    wanted: Fragment = f"ROW({using}) IS NOT NULL"
    if among:
        wanted = sql("({using}) IN {among}", using=using, among=among.sql)
    return sql(
        """SELECT DISTINCT ON ({keys}) {columns}, count(*) OVER (PARTITION BY {keys}) > 1 AS _ambiguous
           FROM (
               SELECT DISTINCT {columns}
               FROM (
                   SELECT {selected}, rank() OVER (PARTITION BY {using} ORDER BY f.position DESC) AS _row
                   FROM {dimension} AS d JOIN ingestion.file_tracker AS f ON f.pid = d._file_id
                   WHERE {wanted}
               ) AS ranked
               WHERE _row = 1
           ) AS latest
           ORDER BY {columns}""",
        keys=_key_list(lookup),
        columns=quote_all(selected),
        selected=select_list(selected),
        using=using,
        dimension=dimension_table or table(lookup.dimension.table),
        wanted=wanted,
    )
