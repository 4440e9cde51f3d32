"""A file's errors, a page at a time or grouped by column and keyword, in bounded memory however many there are."""

from typing import BinaryIO

import polars as pl
from msgspec import Struct

from cubemill.ingestion.validate.result import VIOLATION_COLUMNS
from cubemill.spec.violations import RULE
from cubemill.store.files import csv_format

_MOST_EXAMPLES = 5
_MOST_GROUPS = 1000


class Example(Struct, frozen=True):
    row: int
    value: str | None


class ErrorGroup(Struct):
    column: str | None
    keyword: str
    message: str  # of its first error
    count: int = 0
    examples: list[Example] = []


class ErrorSummary:
    def __init__(self) -> None:
        self._groups: dict[tuple[str | None, str, str | None], ErrorGroup] = {}

    def add(self, errors: pl.DataFrame) -> None:
        """Rules share one keyword, so they are told apart by their messages."""
        rules = pl.when(pl.col("keyword") == RULE).then("message").alias("rule")
        # The rows that were unpivoted from one share its number, and would make the same example.
        is_new = pl.struct("row", "value").is_first_distinct()
        found = errors.group_by("column", "keyword", rules, maintain_order=True).agg(
            pl.col("message").first(), pl.len(), pl.col("row", "value").filter(is_new).head(_MOST_EXAMPLES)
        )
        for column, keyword, rule, message, count, rows, values in found.iter_rows():
            # Unwanted keys of JSON records count as columns, and there is no end to them.
            if len(self._groups) >= _MOST_GROUPS and (column, keyword, rule) not in self._groups:
                column = None
            group = self._groups.setdefault((column, keyword, rule), ErrorGroup(column, keyword, message))
            group.count += count
            group.examples = [*group.examples, *map(Example, rows, values)][:_MOST_EXAMPLES]

    def commonest_first(self) -> list[ErrorGroup]:
        return sorted(self._groups.values(), key=lambda group: -group.count)


def read_error_groups(content: BinaryIO, size: int) -> list[ErrorGroup]:
    """The groups of the errors that are stored for a file."""
    summary = ErrorSummary()
    for batch in csv_format.batches(content, size):
        summary.add(batch.cast(VIOLATION_COLUMNS))
    return summary.commonest_first()


def read_error_page(content: BinaryIO, size: int, offset: int, limit: int) -> list[dict[str, object]]:
    """One page of the errors that are stored for a file. It reads no further than that page."""
    page: list[dict[str, object]] = []
    for batch in csv_format.batches(content, size, batch_bytes=1 << 20):
        page += batch.slice(offset, limit - len(page)).cast(VIOLATION_COLUMNS).to_dicts()
        offset = max(0, offset - batch.height)
        if len(page) == limit:
            break
    return page
