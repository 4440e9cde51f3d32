"""A file's faults grouped by column and rule, in bounded memory however many there are."""

from typing import BinaryIO

import polars as pl
from msgspec import Struct

from cubemill.ingestion.validate.result import VIOLATION_COLUMNS
from cubemill.store.files import csv_format

_MOST_EXAMPLES = 5


class Example(Struct, frozen=True):
    row: int
    value: str | None


class ErrorGroup(Struct):
    column: str | None
    keyword: str
    message: str  # of its first fault
    count: int = 0
    examples: list[Example] = []


class ErrorSummary:
    def __init__(self, most: int = 1000) -> None:
        self._most = most
        self._groups: dict[tuple[str | None, str], ErrorGroup] = {}

    def add(self, faults: pl.DataFrame) -> None:
        found = faults.group_by("column", "keyword", maintain_order=True).agg(
            pl.col("message").first(), pl.len(), pl.col("row", "value").head(_MOST_EXAMPLES)
        )
        for column, keyword, message, count, rows, values in found.iter_rows():
            # Unwanted keys of JSON records are columns too, and there is no end to them.
            is_past_limit = len(self._groups) >= self._most and (column, keyword) not in self._groups
            key = (None if is_past_limit else column, keyword)
            group = self._groups.setdefault(key, ErrorGroup(*key, message))
            group.count += count
            group.examples = [*group.examples, *map(Example, rows, values)][:_MOST_EXAMPLES]

    def commonest_first(self) -> list[ErrorGroup]:
        return sorted(self._groups.values(), key=lambda group: -group.count)


def stored_groups(content: BinaryIO, size: int) -> list[ErrorGroup]:
    """Of the faults that were kept for a file."""
    groups = ErrorSummary()
    for batch in csv_format.batches(content, size):
        groups.add(batch.cast(VIOLATION_COLUMNS))
    return groups.commonest_first()
