"""Finding a column of dates that a spreadsheet has half converted.

A spreadsheet that expects the month first turns `01/03/2025` into 3 January, and leaves `25/03/2025` as text. So the
column has real dates whose days are all 12 or less, beside text whose days are all above 12.
"""

from datetime import date

import polars as pl

from cubemill.core.errors import Choice, Code
from cubemill.ingestion.parse.date_text import in_words
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector
from cubemill.ingestion.parse.scanning import all_match

_SWAPPABLE = r"\A([0-9]{4})-(0[1-9]|1[0-2])-(0[1-9]|1[0-2])"


class ConvertedDates:
    """What is known of a column's real dates, which arrive in ISO 8601 or as serial numbers."""

    def __init__(self) -> None:
        self._has_late_day = False
        self._example: date | None = None  # one that would be another day with its day and month swapped

    def add(self, iso_cells: pl.Series) -> None:
        if self._has_late_day or iso_cells.is_empty():
            return
        self._has_late_day = not all_match(iso_cells, _SWAPPABLE)
        if self._has_late_day or self._example:
            return
        days = {cell[:10] for cell in iso_cells.to_list() if cell}
        changed = [day for day in days if day[5:7] != day[8:] and not day.startswith("0000")]
        if changed:
            self._example = date.fromisoformat(min(changed))

    def check(self, field: str, typed: FormatDetector) -> None:
        """Raises `Ambiguous` if the column looks half converted. `typed` has the evidence of its other cells."""
        if self._has_late_day or self._example is None or typed.ambiguity or not typed.examples:
            return
        day = self._example
        swapped = date(day.year, day.day, day.month)
        text = next(iter(typed.examples.values()))
        raise Ambiguous(
            f"{field} has text such as '{text}' beside dates such as {in_words(day)}. A spreadsheet may have "
            "swapped the day and the month of those dates when they were typed. Say which is meant",
            code=Code.MIXED_DATES,
            choices=[
                Choice(f"Swap them back: it is {in_words(swapped)}", {"mixed_dates": "swap"}),
                Choice(f"They are right: it is {in_words(day)}", {"mixed_dates": "keep"}),
            ],
        )


def swap_day_and_month(iso_cells: pl.Series) -> pl.Series:
    """A date whose day is above 12 stays as it is."""
    return iso_cells.str.replace(_SWAPPABLE, "${1}-${3}-${2}")
