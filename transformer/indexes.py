"""The index by which a table's rows are told apart, and taking rows out of the table through it."""

from collections.abc import Iterable
from dataclasses import dataclass

from spec.columns import Column
from store.database import quote
from transformer.workspace import Rows, Workspace, alike, all_of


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

    async def take(self, work: Workspace, like: Rows) -> Rows | None:
        """Deletes and keeps the rows that match one of `like`, at a cost that does not grow with the table."""
        found = " UNION ALL ".join(
            f"SELECT hit.ctid FROM {like.sql} AS sought, "
            f"LATERAL (SELECT ctid FROM {self.table} AS stored WHERE {match} OFFSET 0) AS hit WHERE {worth_trying}"
            for worth_trying, match in self._searches()
        )
        return await work.keep_changed(f"DELETE FROM {self.table} AS target WHERE ctid = ANY(ARRAY({found}))", "index")

    def _terms(self, of: str = "") -> list[str]:
        names = [of + quote(column.name) for column in time_first(self.columns)]
        if self.is_key:
            return names
        return [*(names[:1] if self.time else ()), f"hash_record_extended(ROW({', '.join(names)}), 0)"]

    def _searches(self) -> list[tuple[str, str]]:
        """Which sought rows are worth looking up, and how. One search cannot find both `= time` and `IS NULL`."""
        if not self.columns:
            return [("true", "true")]
        tests = [f"{a} = {b}" for a, b in zip(self._terms("stored."), self._terms("sought."), strict=True)]
        if not self.is_key:
            tests.append(alike("stored", "sought", self.columns))
        if not (first := self._terms()[0] if self.is_key else self.time):
            return [("true", all_of(tests))]
        # A new day's rows lie beyond all that are stored, and need no search.
        last = f"(SELECT {first} FROM {self.table} WHERE {first} IS NOT NULL ORDER BY 1 DESC LIMIT 1)"
        searches = [(f"sought.{first} <= {last}", all_of(tests))]
        if not self.is_key:
            searches.append((f"sought.{first} IS NULL", all_of([f"stored.{first} IS NULL", *tests[1:]])))
        return searches
