"""Reading headers as values, such as the dates above a register's columns."""

import re
from collections.abc import Sequence

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.text import normalized
from cubemill.ingestion.parse.columns import parser_for
from cubemill.ingestion.parse.format_detection import Ambiguous
from cubemill.ingestion.parse.total_rows import labelled_rows
from cubemill.ingestion.readers.joined_headers import JoinedName
from cubemill.spec.columns import Column, Type
from cubemill.spec.names import loose_name

ANY_DATE = Column("date", "date", Type.DATE)
# Six digits with little else, as in 3/072025 and O3/07/2025; or a day, a word and a year, as in 3 Jly 2025.
_LIKE_A_DATE = re.compile(r"(?:\D{0,2}\d){6,10}\D?|\d{1,2}\W*\w{1,9}\W+\d{2,5}")


def header_values(
    names: Sequence[str], positions: Sequence[int], column: Column | None, options: ReadOptions
) -> dict[int, str]:
    """By position, the text of each of these headers that is a value of the column. With no column, each date.

    Of a header of two rows, the lower name is tried first; then both, as `March 2025` above `7` needs.
    """
    column = column or ANY_DATE
    values: dict[int, str] = {}
    readings = {position: _readings(names[position]) for position in positions if not is_total_header(names[position])}
    for attempt in range(3):
        untried = {position: readings[position][attempt] for position in readings if position not in values}
        parsed = {position: text for position, text in untried.items() if _is_value(text, column, options)}
        has_duplicates = len(set(parsed.values())) < len(parsed)
        if has_duplicates and attempt == 2:
            _refuse_duplicates(list(parsed.values()), column)
        if not has_duplicates:
            values |= parsed
    return dict(sorted(values.items()))


def mistyped_dates(
    names: Sequence[str], positions: Sequence[int], column: Column, options: ReadOptions
) -> dict[int, str]:
    """By position, those of these headers that were meant as dates, such as `31/06/2025`."""
    mistyped = {}
    for position in positions:
        if is_total_header(names[position]):
            continue
        for text in _readings(names[position]):
            if _LIKE_A_DATE.fullmatch(text) and not _is_value(text, column, options):
                mistyped[position] = text
    return mistyped


def is_total_header(name: str) -> bool:
    parts = name.parts if isinstance(name, JoinedName) else (name,)
    cells = pl.Series(parts, dtype=pl.String)
    return bool(labelled_rows([(cells, cells)]))


def _readings(name: str) -> tuple[str, str, str]:
    if isinstance(name, JoinedName) and name.parts:
        return name.parts[-1], " ".join(name.parts), " ".join(reversed(name.parts))
    return name.strip(), name.strip(), name.strip()


def _is_value(text: str, column: Column, options: ReadOptions) -> bool:
    """Whether a header is of the column's type. Where day and month are ambiguous, that is decided by all rows."""
    if not text:
        return False
    if column.type is Type.JSON or normalized(text) in normalized(options.map or {}).get(column.field, ()):
        return True
    if column.type is Type.TEXT and column.enum:
        # A header in another letter case is kept, so that its rows are rejected and not quietly left out.
        return loose_name(text) in map(loose_name, column.enum)
    try:
        texts = parser_for(column, options, None).parse(pl.Series([text])).texts
    except Ambiguous:
        return True
    return not texts.has_nulls()


def _refuse_duplicates(texts: Sequence[str], column: Column) -> None:
    repeated = next(text for text in texts if texts.count(text) > 1)
    raise Invalid(
        f"Several columns are headed '{repeated}', so that {column.field} would be counted more than once. "
        "Correct the headers, and send the file again"
    )
