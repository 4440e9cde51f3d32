"""Undoing what a spreadsheet did to a correction's cells, while keeping what its sender typed.

The cells that were not touched show how the spreadsheet writes dates and decimals, and so how to read the others.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from cubemill.core.csv_escape import unescape_formulas
from cubemill.core.errors import Choice, Code, Failure
from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.ingestion.corrections.rewrites import ISO_DATE, PLAIN_NUMBER, NumericDate, has_become_date, is_rewritten
from cubemill.ingestion.corrections.sheet import Sheet, trimmed
from cubemill.ingestion.corrections.stored_rejects import StoredRejects
from cubemill.ingestion.parse.date_text import in_words
from cubemill.ingestion.parse.numbers import rounded_cells
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.headers import ROW
from cubemill.spec.columns import Column, Type

_LIKE_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"


@dataclass(frozen=True)
class Restored:
    cells: Cells
    untouched: Mapping[int, pl.Series]  # by column position, a mask of the cells that have their first values
    rewritten_count: int  # how many of those had been rewritten
    decimals: Mapping[str, str | None]  # by field, the mark to presume in the numbers that were typed
    questions: list[Failure]  # about how to read a cell
    damaged: str | None  # describes a cell that was typed, and then seems to have lost digits

    @property
    def untouched_rows(self) -> pl.Series:
        """A mask of the rows that are as they were downloaded."""
        mask = pl.repeat(True, len(self.cells.rows), eager=True)
        for is_untouched in self.untouched.values():
            mask &= is_untouched
        return mask


def restore(
    sheet: Sheet, stored: StoredRejects | None, labels: pl.Series, resolved: ResolvedOptions, given: ReadOptions
) -> Restored:
    comparisons = _compare(sheet, stored, labels, as_typed=bool(given.as_typed))
    evidence = _Evidence(comparisons)
    reader = _CellReader(sheet, evidence, resolved, given, stored.comma_fields if stored else frozenset())
    columns = list(sheet.cells.columns)
    exact = dict(sheet.cells.exact)
    errors = dict(sheet.cells.errors)
    untouched = {}
    rewritten_count = 0
    for comparison in comparisons:
        position = comparison.position
        read = [reader.read(comparison.column, pair) for pair in comparison.distinct]
        outcomes = pl.DataFrame(read, schema={"cell": pl.String, "is_untouched": pl.Boolean}, orient="row")
        columns[position], untouched[position] = outcomes[comparison.pair_of_row].get_columns()
        differs = pl.Series([pair.first != pair.sent for pair in comparison.distinct], dtype=pl.Boolean)
        rewritten_count += int((differs.gather(comparison.pair_of_row) & untouched[position]).sum())
        errors[position] = comparison.is_error & ~untouched[position]
        if stored:
            were_errors = stored.error_cells.filter(column=comparison.column.field)["value"]
            errors[position] |= columns[position].is_in(were_errors.implode())
        if comparison.column.type.is_numeric:
            is_plain = columns[position].str.contains(rf"\A{PLAIN_NUMBER}\z")
            exact[position] = is_plain.zip_with(untouched[position], comparison.is_number)
    cells = replace(sheet.cells, columns=columns, exact=exact, errors=errors)
    decimals = {column.field: reader.presumed_decimal(column) for column in sheet.header.positions}
    return Restored(cells, untouched, rewritten_count, decimals, list(reader.questions.values()), reader.damaged)


@dataclass(frozen=True)
class _Pair:
    """A cell as it was downloaded and as it was sent. Both are trimmed, and empty for a blank."""

    first: str
    sent: str
    is_rewritten: bool  # whether they differ, and only by what spreadsheets do
    is_text: bool  # whether a workbook stored it as text


@dataclass(frozen=True)
class _Comparison:
    column: Column
    position: int
    distinct: list[_Pair]
    pair_of_row: pl.Series  # a position in `distinct`
    is_number: pl.Series  # the cells that a workbook stored as numbers
    is_error: pl.Series  # and those that it holds as errors


def _compare(sheet: Sheet, stored: StoredRejects | None, labels: pl.Series, *, as_typed: bool) -> list[_Comparison]:
    downloaded = labels.to_frame()
    if stored:
        downloaded = downloaded.join(stored.rows, on=ROW, how="left", maintain_order="left")
    blanks = pl.repeat("", len(labels), eager=True)
    comparisons = []
    for column, positions in sheet.header.positions.items():
        for position in positions:
            first = trimmed(downloaded.get_column(column.field, default=blanks))
            sent = trimmed(sheet.cells.columns[position])
            sent = sent.zip_with(sent == first, trimmed(unescape_formulas(sent)))
            is_error = sheet.cells.errors.get(position, blanks != "")
            # A workbook's number that is too long for it is an error: the rounded number, and then a remark.
            rounded = sent.str.extract(rf"\A({PLAIN_NUMBER}) ").set(~is_error, None)
            sent = rounded.fill_null(sent)
            is_number = sheet.cells.exact.get(position, blanks != "") | rounded.is_not_null()
            rows = pl.DataFrame({"first": first, "sent": sent, "is_number": is_number})
            distinct = rows.unique(maintain_order=True).with_row_index()
            pairs = []
            for _, before, after, was_number in distinct.iter_rows():
                is_text = sheet.is_workbook and not was_number
                was_rewritten = not as_typed and _is_rewritten(column, before, after, stored, is_text=is_text)
                pairs.append(_Pair(before, after, was_rewritten, is_text))
            pair_of_row = rows.join(distinct, on=rows.columns, how="left", maintain_order="left")["index"]
            comparisons.append(_Comparison(column, position, pairs, pair_of_row, is_number, is_error))
    return comparisons


def _is_rewritten(column: Column, first: str, sent: str, stored: StoredRejects | None, *, is_text: bool) -> bool:
    """A cell that was rejected for its notation is meant to come back in another, which must not be undone.

    `is_text` is for a workbook's cell that is no number. It is as it was typed, unless it is a date or a boolean.
    """
    if first == sent or not first or stored is None:
        return False
    if is_text and not re.match(rf"{ISO_DATE}|[0-9]+:", sent):
        return sent in ("true", "false") and first.lower() == sent and column.type is Type.TEXT
    if column.type.is_numeric:
        number = first.replace(",", ".") if column.field in stored.comma_fields else first
        return re.fullmatch(PLAIN_NUMBER, number) is not None and is_rewritten(first, sent)
    if column.type.is_temporal and re.match(ISO_DATE, sent):
        return False
    if column.type.is_temporal and not re.match(ISO_DATE, first):
        return has_become_date(first, sent)
    return is_rewritten(first, sent)


class _Evidence:
    """What the untouched cells show about the program that saved the sheet."""

    def __init__(self, comparisons: list[_Comparison]) -> None:
        pairs = [pair for comparison in comparisons for pair in comparison.distinct]
        kept = [pair.first for pair in pairs if pair.first == pair.sent]
        rewritten = [pair for pair in pairs if pair.is_rewritten]
        self.orders = _date_orders(rewritten)
        self.keeps_dates = not rewritten and any(re.fullmatch(ISO_DATE, cell) for cell in kept)
        self.keeps_zeros = any(map(_is_padded, kept))
        self.padded_widths = {
            comparison.column: max((len(p.first) for p in comparison.distinct if _is_padded(p.first)), default=0)
            for comparison in comparisons
        }
        fractions = [pair for pair in pairs if re.fullmatch(r"-?[0-9]+\.[0-9]+", pair.first)]
        self.decimal = None
        if any(pair.is_rewritten and "," in pair.sent for pair in fractions):
            self.decimal = ","
        elif any(pair.first == pair.sent or (pair.is_rewritten and "." in pair.sent) for pair in fractions):
            self.decimal = "."


def _is_padded(cell: str) -> bool:
    return re.fullmatch("0[0-9]+", cell) is not None


def _date_orders(rewritten: list[_Pair]) -> set[str]:
    """The orders that ISO dates were rewritten in. `4/25/2025` outranks `4/6/2025`, which may have been retyped."""
    certain: set[str] = set()
    likely: set[str] = set()
    for pair in rewritten:
        written = NumericDate.of(pair.sent)
        if written and re.match(ISO_DATE, pair.first):
            orders = written.orders_that_give(pair.first)
            if len(written.readings()) == 1:
                certain |= orders
            elif len(orders) == 1:
                likely |= orders
    return certain or likely


class _CellReader:
    """Decides what each cell stands for, and collects the doubts."""

    def __init__(
        self,
        sheet: Sheet,
        evidence: _Evidence,
        resolved: ResolvedOptions,
        given: ReadOptions,
        comma_fields: frozenset[str],
    ) -> None:
        self.questions: dict[Code, Failure] = {}
        self.damaged: str | None = None
        self._sheet = sheet
        self._evidence = evidence
        self._resolved = resolved
        self._given = given
        self._comma_fields = comma_fields

    def read(self, column: Column, pair: _Pair) -> tuple[str, bool]:
        """The cell to validate, and whether it is the one that was downloaded."""
        if pair.first == pair.sent:
            return self._first_value(column, pair.first), True
        if self._given.as_typed:
            return pair.sent, False
        if pair.is_rewritten and not self._has_swapped_day_and_month(column, pair):
            return self._first_value(column, pair.first), True
        if column.type is Type.NUMBER and self._has_point_taken_for_thousands(column, pair):
            return pair.first, True
        if column.type.is_temporal:
            return self._typed_date(column, pair), False
        if column.type is Type.TEXT and not pair.is_text and self._has_lost_digits(column, pair.sent):
            self.damaged = f"{column.field} has '{pair.sent}'"
        return pair.sent, False

    def presumed_decimal(self, column: Column) -> str | None:
        """A number that is typed may follow the original or the sheet, so a mark is presumed only if they agree."""
        shown = self._evidence.decimal or self._sheet.table.decimal
        if column.field in self._comma_fields:
            shown = ","
        elif self._sheet.is_workbook or self._given.as_typed:
            shown = "."
        if self._resolved.formats.get(column.field, shown) != shown:
            return None
        return shown

    def _first_value(self, column: Column, cell: str) -> str:
        if column.field in self._comma_fields and re.fullmatch("-?[0-9]+,[0-9]+", cell):
            return cell.replace(",", ".")
        return cell

    def _has_swapped_day_and_month(self, column: Column, pair: _Pair) -> bool:
        written = NumericDate.of(pair.sent)
        if not written or not re.match(ISO_DATE, pair.first):
            return False
        if len(self._evidence.orders) > 1:  # some have been swapped, but which?
            return column.type.is_temporal and len(set(written.readings().values())) > 1
        return bool(self._evidence.orders) and not self._evidence.orders & written.orders_that_give(pair.first)

    def _has_point_taken_for_thousands(self, column: Column, pair: _Pair) -> bool:
        """Where the decimal mark is a comma, a spreadsheet makes 1234 of `1.234`. So may a person."""
        if not re.fullmatch(_LIKE_THOUSANDS, pair.first) or pair.sent != pair.first.replace(".", ""):
            return False
        if self._sheet.table.decimal == "." == self._evidence.decimal and not self._given.decimal:
            return False
        mark = self._given.decimal or self._evidence.decimal
        if mark != "," and not self._given.decimal:
            self.questions[Code.AMBIGUOUS_DECIMAL] = Failure(
                Code.AMBIGUOUS_DECIMAL,
                f"{column.field} had {pair.first} and now has {pair.sent}, which a spreadsheet may have done. "
                "Say which is meant",
                choices=(
                    Choice(f"It is {pair.first}", {"decimal": ","}),
                    Choice(f"It is {pair.sent}", {"decimal": "."}),
                ),
            )
        return mark == ","

    def _has_lost_digits(self, column: Column, cell: str) -> bool:
        """Whether a code was typed as `00732` and saved as `732`, or typed in full and saved as `2.72501E+11`."""
        if "E+" in cell:
            return not rounded_cells(pl.Series([cell])).is_empty()
        is_short = cell.isdigit() and not _is_padded(cell) and len(cell) < self._evidence.padded_widths[column]
        return is_short and not self._evidence.keeps_zeros

    def _typed_date(self, column: Column, pair: _Pair) -> str:
        """In ISO, if a spreadsheet may have rewritten it. Otherwise it is left to be read as the original was."""
        cell = pair.sent
        written = NumericDate.of(cell)
        if not written or not written.readings():
            return cell
        readings = written.readings()
        orders = self._evidence.orders
        if self._given.date_format:
            orders = {order for order in readings if written.date_format(order) == self._given.date_format}
            if not orders:
                return cell
        elif self._sheet.is_workbook or self._evidence.keeps_dates or written.text in pair.first:
            return cell
        if len(orders) == 1 and orders <= readings.keys():
            days = {readings[order] for order in orders}
        else:
            days = set(readings.values())
        day = min(days)
        is_year_known = not written.has_short_year or (orders and day.year <= datetime.now(UTC).year + 1)
        if len(days) > 1 or not (is_year_known or self._given.date_format):
            self.questions.setdefault(Code.AMBIGUOUS_DATE, self._date_question(column, written))
            return cell
        return day.isoformat() + written.time

    def _date_question(self, column: Column, written: NumericDate) -> Failure:
        usual_order = self._resolved.formats.get(column.field)
        readings = sorted(written.readings().items(), key=lambda reading: reading[0] != usual_order)
        days = {in_words(day): written.date_format(order) for order, day in readings}
        return Failure(
            Code.AMBIGUOUS_DATE,
            f"{column.field} has '{written.text}', which could be {' or '.join(days)}, "
            "as a spreadsheet may have rewritten it. Say which is meant",
            choices=tuple(
                Choice(f"{written.text} is {day}", {"date_format": pattern}) for day, pattern in days.items()
            ),
        )
