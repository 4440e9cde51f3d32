"""The index by which a table's rows are told apart, and the SQL that finds rows through it."""

from collections.abc import Iterable
from dataclasses import dataclass

from cubemill.spec.columns import Column, Type
from cubemill.store.db.sql import quote
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, join, sql
from cubemill.transformer.sql.relations import Relation


def time_first(columns: Iterable[Column]) -> list[Column]:
    """The columns with dates and times first. In this order, a day's rows lie together however long the history is."""
    return sorted(columns, key=lambda column: not column.type.is_temporal)


@dataclass(frozen=True)
class Index:
    """An index on the columns that identify a row.

    A declared key is short and never NULL, so it is indexed as it is. Other values may be NULL, or too long for an
    index entry, so they are indexed by their first date or time and by a hash of them all. With `sorted_by`, the
    rows that are equal in those columns are told apart, and kept in order, by one more column that is never NULL.
    """

    table: str
    columns: tuple[Column, ...]
    is_key: bool = False
    sorted_by: Column | None = None

    @property
    def time_column(self) -> str | None:
        """The quoted name of its first date or time column, if it has one."""
        return next((quote(column.name) for column in self.columns if column.type.is_temporal), None)

    def create_statement(self, name: str = "") -> str:
        kind = "UNIQUE INDEX" if self.is_key else "INDEX"
        return f"CREATE {kind} {name} ON {self.table} ({', '.join(self._terms())})"

    def delete_statement(self, sought: Relation) -> Sql:
        """Deletes the stored rows that match a row of `sought`."""
        return sql("DELETE FROM {table} AS target WHERE {matches}", table=self.table, matches=self.matches_any(sought))

    def matches_any(self, sought: Relation) -> Sql:
        """Whether a stored row matches a row of `sought`, at a cost that does not grow with the table."""
        searches = [
            sql("SELECT ctid FROM {table} AS stored WHERE {condition}", table=self.table, condition=condition)
            for condition in self.search_conditions(also_equal=self.sorted_by)
        ]
        return sql(
            """ctid = ANY(ARRAY(
                   SELECT hit.ctid FROM {sought} AS sought, LATERAL ({searches} OFFSET 0) AS hit WHERE {may_be_stored}
               ))""",
            sought=sought.sql,
            searches=join(" UNION ALL ", searches),
            may_be_stored=self.may_be_stored(),
        )

    def may_be_stored(self) -> str:
        """A condition that is not true of a row called `sought` that sorts after all stored rows, as a new day does."""
        leading = self._terms()[0] if self.is_key else self.time_column
        if not leading:
            return "true"
        last = f"(SELECT {leading} FROM {self.table} WHERE {leading} IS NOT NULL ORDER BY 1 DESC LIMIT 1)"
        return f"(sought.{leading} IS NULL OR sought.{leading} <= {last})"

    def order(self, prefix: str = "") -> str:
        """The `ORDER BY` list that puts rows in the index's order, in which they are inserted fastest."""
        terms = self._terms(prefix)
        if not self.is_key and self.time_column and time_first(self.columns)[0].type is Type.DATE:
            date, row_hash, *rest = terms  # packed into one number, which sorts far faster than the pair
            terms = [f"(({date} - date '2000-01-01')::bigint << 32) + {row_hash}", *rest]
        return ", ".join(terms)

    def scan_order(self, direction: str) -> str:
        """The `ORDER BY` list, `ASC` or `DESC`, in which the index gives rows called `stored` without a sort."""
        return ", ".join(f"{term} {direction}" for term in self._terms("stored."))

    def search_conditions(self, also_equal: Column | None = None) -> list[Fragment]:
        """The conditions under which a row called `stored` matches one called `sought`: one for each index search."""
        pairs = zip(self._identifying_terms("stored."), self._identifying_terms("sought."), strict=True)
        same: list[Fragment] = [f"{stored} = {sought}" for stored, sought in pairs]
        if also_equal:
            same.append(f"stored.{quote(also_equal.name)} = sought.{quote(also_equal.name)}")
        if self.is_key:
            return [all_of(same)]
        same.append(null_safe_equal("stored", "sought", self.columns))  # different values may have the same hash
        if not self.time_column:
            return [all_of(same)]
        # One search cannot find both the rows with an equal time and those with none.
        no_time = f"sought.{self.time_column} IS NULL AND stored.{self.time_column} IS NULL"
        return [all_of(same), all_of([no_time, *same[1:]])]

    def _terms(self, prefix: str = "") -> list[str]:
        """The indexed expressions, with `prefix` before each column's name."""
        terms = self._identifying_terms(prefix)
        if self.sorted_by:
            terms.append(prefix + quote(self.sorted_by.name))
        return terms

    def _identifying_terms(self, prefix: str) -> list[str]:
        names = [prefix + quote(column.name) for column in time_first(self.columns)]
        if self.is_key or not names:
            return names
        row_hash = f"hash_record(ROW({', '.join(names)}))"
        if self.time_column:
            return [names[0], row_hash]
        return [row_hash]
