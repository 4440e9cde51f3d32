"""Finding the rejected row that each row of a correction came from. They may have been sorted, deleted or added."""

from collections import defaultdict

import polars as pl

from cubemill.ingestion.corrections.rewrites import is_rewritten
from cubemill.ingestion.corrections.sheet import Sheet, trimmed
from cubemill.ingestion.corrections.stored_rejects import StoredRejects, row_number
from cubemill.ingestion.readers.headers import ROW


def labels_of(sheet: Sheet, stored: StoredRejects | None) -> pl.Series:
    """The label of each row's rejected row, or null. With nothing stored, `_row` has to be believed."""
    labels = sheet.column(ROW)
    if labels is None:
        return pl.repeat(None, len(sheet.cells.rows), dtype=pl.String, eager=True).alias(ROW)
    if stored is None:
        return labels.alias(ROW).set(~labels.str.contains(r"\A[0-9]{1,12}( #[0-9]{1,6})?\z"), None)
    is_known = labels.is_in(stored.rows[ROW].implode())
    found = labels.set(~is_known, None).to_list()
    if not is_known.all():
        _match_shared_numbers(sheet, stored, labels, found)
    return pl.Series(ROW, found, pl.String)


def _match_shared_numbers(sheet: Sheet, stored: StoredRejects, labels: pl.Series, found: list[str | None]) -> None:
    """A download from the first release has a bare `7` for both `7 #1` and `7 #2`. The most alike are paired first."""
    by_number = defaultdict(list)
    for position, number in enumerate(row_number(stored.rows[ROW])):
        by_number[number].append(position)
    columns = [
        (trimmed(stored.rows[column.field]), trimmed(sheet.cells.columns[positions[0]]))
        for column, positions in sheet.header.positions.items()
        if column.field in stored.rows.columns
    ]

    def differences(index: int, position: int) -> int:
        pairs = ((first[position], sent[index]) for first, sent in columns)
        return sum(first != sent and not is_rewritten(first, sent) for first, sent in pairs)

    candidates = [
        (differences(index, position), index, position)
        for index, label in enumerate(labels)
        if found[index] is None
        for position in by_number.get(label, ())
    ]
    taken = set()
    for _, index, position in sorted(candidates):
        if found[index] is None and position not in taken:
            found[index] = stored.rows[ROW][position]
            taken.add(position)
