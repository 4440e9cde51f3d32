"""What the shared code needs of a server: one read-only snapshot, whose values come as text."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import polars as pl

from cubemill.sources.connectors.base import Pull
from cubemill.sources.connectors.database.config import DatabaseConfig

Kind = Literal["number", "time", "other"]  # a date counts as a time


@dataclass(frozen=True)
class Column:
    name: str
    sql: str  # selects its value in a form that ingestion reads exactly
    kind: Kind = "other"
    convert: Callable[[pl.Series], pl.Series] | None = None  # finishes what `sql` could not


class Snapshot(ABC):
    """A connection in a read-only transaction, which sees the database as it was at one moment."""

    errors: ClassVar[tuple[type[Exception], ...]]  # what the driver raises
    tables_query: ClassVar[str]  # selects the name of each table and view that the user may read

    @classmethod
    @abstractmethod
    async def open(cls, config: DatabaseConfig, pull: Pull, address: str, tls: ssl.SSLContext | None) -> Self: ...

    @abstractmethod
    async def close(self) -> None:
        """Drops the connection, without a commit and without waiting for unread rows."""

    @abstractmethod
    def quote(self, *parts: str) -> str:
        """An identifier, or a dotted path of them, as SQL."""

    @abstractmethod
    async def check_syntax(self, select: str) -> None:
        """Has the server parse the text without running it. Raises unless it is exactly one whole statement."""

    @abstractmethod
    async def columns(self, relation: str) -> list[Column]:
        """The columns of what may stand after FROM."""

    @abstractmethod
    async def stream(self, columns: Sequence[Column], source: str, take: Callable[[bytes], None]) -> None:
        """Passes whole rows to `take`, a few at a time, as the CSV of `COPY`. `source` is all that follows FROM."""

    @abstractmethod
    async def values(self, select: str) -> list[str]:
        """The values of a query of one column, as text and without nulls."""
