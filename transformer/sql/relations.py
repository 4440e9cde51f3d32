"""Sets of rows as SQL names them: a relation, and the delta that a transaction makes to a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from cubemill.store.db.sql import quote_all
from cubemill.transformer import thresholds
from cubemill.transformer.sql.fragments import Fragment, Sql, as_sql, join, sql

_UNKNOWN_COUNT = 2**62


@dataclass(frozen=True)
class Relation:
    """A table or a subquery, as it would follow `FROM`, and the most rows that it can have."""

    sql: Sql
    count: int

    @classmethod
    def named(cls, name: str, count: int = _UNKNOWN_COUNT) -> Self:
        """A table, by its quoted name. Without a count, it is taken to be large."""
        return cls(as_sql(name), count)

    @classmethod
    def subquery(cls, query: Fragment, count: int) -> Self:
        return cls(sql("({query})", query=query), count)

    @property
    def is_small(self) -> bool:
        return self.count <= thresholds.SMALL_ROW_COUNT


@dataclass(frozen=True)
class Delta:
    """The rows that one transaction added to a table and removed from it. An updated row is in both."""

    added: Relation | None = None
    removed: Relation | None = None

    @property
    def relations(self) -> list[Relation]:
        """The added rows and the removed rows, leaving out either if there are none."""
        return [rows for rows in (self.added, self.removed) if rows]


def union_all(columns: Iterable[str], relations: Sequence[Relation]) -> Relation:
    """These columns of the rows of all the relations, of which there must be at least one."""
    selected = quote_all(columns)
    selects = [sql("SELECT {selected} FROM {rows} AS part", selected=selected, rows=rows.sql) for rows in relations]
    return Relation.subquery(join(" UNION ALL ", selects), sum(rows.count for rows in relations))
