"""What is known about a table before its cells are parsed, as it is for a correction."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.spec.violations import Violation


@dataclass(frozen=True)
class ParseHints:
    decimals: Mapping[str, str | None] = field(default_factory=dict)  # by field, the mark to presume, if any
    date_orders: Mapping[str, str] = field(default_factory=dict)  # by field
    rejected_rows: Mapping[int, Violation] = field(default_factory=dict)  # by row number, whatever their cells hold

    def violations_in(self, row_numbers: pl.Series) -> list[RowViolations]:
        found = []
        for violation in dict.fromkeys(self.rejected_rows.values()):
            numbers = [number for number, reason in self.rejected_rows.items() if reason == violation]
            indexes = row_numbers.is_in(numbers).arg_true()
            if len(indexes):
                found.append(RowViolations.at(indexes, violation))
        return found
