"""A correction's rows with their cells restored, and the rejected row that each stands for."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.ingestion.corrections.matching import labels_of
from cubemill.ingestion.corrections.restore import Restored, restore
from cubemill.ingestion.corrections.rewrites import PLAIN_NUMBER
from cubemill.ingestion.corrections.sheet import Sheet
from cubemill.ingestion.corrections.stored_rejects import StoredRejects
from cubemill.ingestion.parse.non_data_rows import FOOTNOTE, HEADER, TOTAL
from cubemill.ingestion.parse.total_rows import labelled_rows
from cubemill.ingestion.readers.headers import ERRORS, ROW
from cubemill.spec.columns import Column, Type
from cubemill.spec.names import sql_name
from cubemill.spec.violations import Violation


@dataclass(frozen=True)
class SheetRows:
    restored: Restored
    identities: pl.DataFrame  # `ledger.ROWS`, with a digest for every row
    non_data: dict[int, Violation]  # by row number


def identify_rows(
    sheet: Sheet, stored: StoredRejects | None, ledger_rows: pl.DataFrame, resolved: ResolvedOptions, given: ReadOptions
) -> SheetRows:
    labels = labels_of(sheet, stored)
    restored = restore(sheet, stored, labels, resolved, given)
    rows = pl.DataFrame(
        {"row_label": sheet.cells.rows.cast(pl.String), ROW: labels, "digest": _digests(sheet, restored)}
    )
    # If the parent is a correction itself, its rows stand for those of an earlier file.
    inherited = ledger_rows.filter(pl.col("pid") == sheet.parent).drop("pid", "digest").rename({"row_label": ROW})
    added_label = pl.format("{} #{}", "digest", pl.int_range(pl.len()).over("digest", ROW))
    identities = rows.join(inherited, on=ROW, how="left", maintain_order="left").select(
        "row_label",
        pl.col("first_pid").fill_null(sheet.parent),
        pl.coalesce("first_label", ROW, added_label),
        pl.col("is_added").fill_null(pl.col(ROW).is_null()),
        "digest",
    )
    return SheetRows(restored, identities, _non_data_rows(sheet, stored, labels))


def without_rejected(identities: pl.DataFrame, rejected_rows: Sequence[int]) -> pl.DataFrame:
    """The rows for the ledger, in which one that was rejected again has no digest."""
    is_rejected = pl.col("row_label").cast(pl.Int64).is_in(rejected_rows)
    return identities.with_columns(pl.when(~is_rejected).then("digest"))


def _digests(sheet: Sheet, restored: Restored) -> pl.Series:
    """Equal for rows with the same values, though a spreadsheet has since made `2.5` of `2.50`."""
    texts = pl.repeat("", len(sheet.cells.rows), eager=True)
    for column, (position, *_) in sorted(sheet.header.positions.items(), key=lambda item: _first_name(item[0])):
        cells = restored.cells.columns[position]
        distinct = cells.unique()
        entries = pl.Series([_digest_entry(column, cell) for cell in distinct], dtype=pl.String)
        texts += cells.replace_strict(distinct, entries, return_dtype=pl.String)
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return pl.Series([int.from_bytes(digest, signed=True) for digest in digests], dtype=pl.Int64)


def _digest_entry(column: Column, cell: str) -> str:
    if not cell:
        return ""
    if column.type.is_numeric and re.fullmatch(PLAIN_NUMBER, cell) and len(cell) < 100:
        cell = str(Decimal(cell).as_integer_ratio())
    elif column.type is Type.BOOLEAN:
        cell = cell.lower()
    return repr((_first_name(column), cell))


def _first_name(column: Column) -> str:
    """A digest uses the name that a column began with, so that a rename does not change it."""
    return sql_name([*column.former_names, column.name][0])


def _non_data_rows(sheet: Sheet, stored: StoredRejects | None, labels: pl.Series) -> dict[int, Violation]:
    """The totals, footnotes and repeated headers, which stay rejected until their `_errors` are cleared."""
    errors = sheet.column(ERRORS)
    if stored:
        keywords = labels.replace_strict(stored.non_data, default=None, return_dtype=pl.String)
        found = {index: keywords[index] for index in keywords.is_not_null().arg_true()}
    else:  # only its label can now show that a row was a total
        fields = [sheet.cells.columns[positions[0]] for positions in sheet.header.positions.values()]
        labelled = labelled_rows((cells, cells.unique()) for cells in fields)
        found = {index: TOTAL.keyword for index, is_plain in labelled.items() if is_plain}
    violations = {violation.keyword: violation for violation in (TOTAL, HEADER, FOOTNOTE)}
    return {
        sheet.cells.rows[index]: violations[keyword]
        for index, keyword in found.items()
        if errors is None or errors[index]
    }
