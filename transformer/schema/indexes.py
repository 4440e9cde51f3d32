"""The index by which a table's rows are told apart, and taking rows out of the table through it."""

from collections.abc import Iterable
from dataclasses import dataclass

from cubemill.spec.columns import Column, Type
from cubemill.store.db.pool import quote
from cubemill.transformer.sql.temp_tables import Join, Rows, Workspace, alike, all_of


def time_first(columns: Iterable[Column]) -> list[Column]:
    """In this order, a day's rows lie together however long the history is."""
    return sorted(columns, key=lambda column: not column.type.is_temporal)


@dataclass(frozen=True)
class Index:
    """A key is short and never NULL, so it is indexed as it is.

    Other values may be NULL, or too long for an index entry, so they are found by their time and their hash.
    """

    table: str
    columns: tuple[Column, ...]
    is_key: bool = False

    @property
    def time(self) -> str | None:
        return next((quote(column.name) for column in self.columns if column.type.is_temporal), None)

    def create_statement(self, name: str = "") -> str:
        return f"CREATE {'UNIQUE ' * self.is_key}INDEX {name} ON {self.table} ({', '.join(self._terms())})"

    async def take(self, work: Workspace, like: Rows, join: Join = "lateral") -> Rows | None:
        """Deletes and keeps the rows that match one of `like`."""
        return await work.keep_changed(self.delete_statement(like), join)

    def delete_statement(self, like: Rows) -> str:
        """Its cost does not grow with the table."""
        hits = " UNION ALL ".join(f"SELECT ctid FROM {self.table} AS stored WHERE {each}" for each in self._searches())
        found = f"SELECT hit.ctid FROM {like.sql} AS sought, LATERAL ({hits} OFFSET 0) AS hit WHERE {self.may_hold()}"
        return f"DELETE FROM {self.table} AS target WHERE ctid = ANY(ARRAY({found}))"

    def may_hold(self) -> str:
        """Whether a row called `sought` is worth a search. A new day's rows lie beyond all that are stored."""
        if not (first := self._terms()[0] if self.is_key else self.time):
            return "true"
        last = f"(SELECT {first} FROM {self.table} WHERE {first} IS NOT NULL ORDER BY 1 DESC LIMIT 1)"
        return f"(sought.{first} IS NULL OR sought.{first} <= {last})"

    def order(self, of: str = "") -> str:
        """Rows go in fastest in the index's order, and one number sorts far faster than a date and a hash."""
        terms = self._terms(of)
        if not self.is_key and self.time and time_first(self.columns)[0].type is Type.DATE:
            return f"(({terms[0]} - date '2000-01-01')::bigint << 32) + {terms[1]}"
        return ", ".join(terms)

    def _terms(self, of: str = "") -> list[str]:
        names = [of + quote(column.name) for column in time_first(self.columns)]
        if self.is_key:
            return names
        return [*(names[:1] if self.time else ()), f"hash_record(ROW({', '.join(names)}))"]

    def _searches(self) -> list[str]:
        """One search cannot find both `= time` and `IS NULL`."""
        if not self.columns:
            return ["true"]
        tests = [f"{a} = {b}" for a, b in zip(self._terms("stored."), self._terms("sought."), strict=True)]
        if self.is_key:
            return [all_of(tests)]
        tests.append(alike("stored", "sought", self.columns))
        untimed = [f"sought.{self.time} IS NULL", f"stored.{self.time} IS NULL", *tests[1:]]
        return [all_of(tests), all_of(untimed)] if self.time else [all_of(tests)]
