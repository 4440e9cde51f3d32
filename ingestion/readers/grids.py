"""Finding the header in a sheet, and making a `Table` of the rows below it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, numbered_names, title_notes
from cubemill.ingestion.readers.batching import BATCH_CELLS
from cubemill.ingestion.readers.headers import FoundHeader
from cubemill.ingestion.readers.merges import copies_to_use, resolve_merges
from cubemill.ingestion.readers.number_formats import Meaning, meaning_of, shown
from cubemill.ingestion.readers.sheets import (
    CELL_SCHEMA,
    Cell,
    Kind,
    Sheet,
    SheetBuilder,
    cell_name,
    cell_sizes,
    check_size,
    rows_between,
)
from cubemill.spec.columns import Type
from cubemill.spec.names import sql_name

_SHOWN_AS_STORED = r"\A(?:-?[1-9][0-9]{0,14}|0|-?[0-9]{1,9}\.[0-9]{0,5}[1-9])\z"  # in a plain number format
_NOT_A_FIGURE = re.compile(r"(?:^|_)(?:id|code|sno|serial|(?:s|sl|sr|serial)_no|year)_?$")
_MOST_HIDDEN_ROWS_NAMED = 5


def tables_in_sheets(sheets: Sequence[Sheet], context: ReadContext) -> list[Table]:
    """One table for each sheet that is not empty."""
    tables = []
    file_size = max((sheet.running_size for sheet in sheets), default=0)
    for sheet in sheets:
        if sheet.cells.is_empty():
            continue
        visible, copies = resolve_merges(sheet, file_size, context.settings)
        file_size += int(cell_sizes(copies["text"]).sum())
        table = _Grid(visible, copies, context).table()
        if table:
            tables.append(table)
    return tables


def numbered_tables(grids: Sequence[Sequence[Sequence[str | None]]], context: ReadContext) -> list[Table]:
    """The tables of a document, each given as rows of texts."""
    sheets: list[Sheet] = []
    for rows in grids:
        builder = SheetBuilder(context.settings, sheets)
        for number, row in enumerate(rows, start=1):
            for position, text in enumerate(row):
                builder.add(number, position, Cell(text or ""))
        sheets.append(builder.build(table_name(len(sheets), len(grids))))
    return tables_in_sheets(sheets, context)


def table_name(index: int, count: int) -> str | None:
    """If a web page or PDF has several tables, the option `sheet` names them 1, 2 and so on."""
    return str(index + 1) if count > 1 else None


class _Grid:
    """Lays a sheet's cells out in rows and columns, a batch at a time."""

    def __init__(self, sheet: Sheet, copies: pl.DataFrame, context: ReadContext) -> None:
        self._context = context
        self._sheet = sheet
        self._copies = copies  # of merged values
        self._row_numbers = self._sheet.cells["row"].unique(maintain_order=True)
        columns = pl.concat([self._sheet.cells["column"].unique(), self._copies["column"].unique()])
        self._width = max((column + 1 for column in columns if column < context.settings.max_columns), default=1)
        self._special_formats = [
            position for position, code in enumerate(sheet.formats) if meaning_of(code) is not Meaning.NUMBER
        ]

    def table(self) -> Table | None:
        header = self._find_header()
        if header is None:
            return None
        names = self._without_widened_names(header)
        first_row = self._context.options.data_row or header.number + 1
        return Table(
            names,
            lambda: self._batches(names, header.number, first_row),
            sheet=self._sheet.name,
            notes=[*title_notes(header.number, names), *self._hidden_row_notes(first_row)],
            top_rows=header.top_rows,
        )

    def _find_header(self) -> FoundHeader[list[str]] | None:
        """With `header_row=0`, the names are the spec's fields."""
        matcher = self._context.matcher
        if self._context.options.header_row == 0:
            names = [column.field for column in matcher.columns] or numbered_names(self._width)
            return FoundHeader(0, names + [""] * (self._width - len(names)), ())
        return matcher.find([row] for row in self._top_rows())

    def _top_rows(self) -> Iterator[list[str]]:
        """The rows from the first on, empty ones too, for as long as they are asked for."""
        for number in range(1, max(self._row_numbers.tail(1), default=0) + 1):
            texts = [""] * self._width
            cells = self._cells_between(number, number, self._copies)
            for _, column, text, kind, number_format in cells.filter(cells["column"] < self._width).iter_rows():
                texts[column] = self._shown(text, number_format, None).text if kind == Kind.NUMBER else text
            yield texts

    def _without_widened_names(self, header: FoundHeader[list[str]]) -> list[str]:
        """The names, but for those that were merged into an empty column only to make room."""
        in_header = rows_between(self._copies, header.number, header.number)
        widened = set(in_header.filter(pl.col("column") > pl.col("left"))["column"])
        if widened:
            widened -= set(self._sheet.cells.filter(pl.col("row") > header.number)["column"].unique())
        return ["" if position in widened else name for position, name in enumerate(header.names)]

    def _hidden_row_notes(self, first_row: int) -> list[str]:
        if not self._sheet.hidden_rows:
            return []
        filled = self._row_numbers.filter(self._row_numbers >= first_row)
        starts = filled.search_sorted(pl.Series([rows.start for rows in self._sheet.hidden_rows]))
        stops = filled.search_sorted(pl.Series([rows.stop for rows in self._sheet.hidden_rows]))
        count = (stops - starts).sum()
        if not count:
            return []
        hidden = (str(row) for start, stop in zip(starts, stops, strict=True) for row in filled[start:stop])
        named = ", ".join(islice(hidden, _MOST_HIDDEN_ROWS_NAMED))
        if count > _MOST_HIDDEN_ROWS_NAMED:
            named += f" and {count - _MOST_HIDDEN_ROWS_NAMED:,} more"
        return [f"Hidden rows were read like the others: {named}."]

    def _batches(self, names: Sequence[str], header_row: int, first_row: int) -> Iterator[Cells]:
        rows = self._row_numbers.filter(self._row_numbers >= first_row)
        self._check_span(len(rows))
        types, figure_columns = self._field_types(names)
        named = [position for position, name in enumerate(names) if name.strip()]
        copies = self._copies.filter(pl.col("top") > header_row, pl.col("row") >= first_row)
        copies = copies.filter(pl.col("column").is_in(named))
        copies = copies_to_use(copies, figure_columns, self._context.options.merged_figures)
        totals = self._total_rows()
        batch_size = max(1, BATCH_CELLS // len(names))
        for start in range(0, len(rows), batch_size):
            yield self._batch(rows.slice(start, batch_size), len(names), copies, types, totals)

    def _check_span(self, height: int) -> None:
        """Only the sheet that is read is refused for a stray cell, not the workbook."""
        settings = self._context.settings
        beyond = (self._sheet.cells["column"] >= settings.max_columns).arg_true()
        if not beyond.is_empty():
            place = cell_name(*self._sheet.cells.row(beyond[0])[:2])
            what = f"With its cell {place}, the number of columns"
            raise Invalid(f"{settings.limit_message('max_columns', what)}. Delete any stray cell beside the table")
        check_size(height * self._width, settings)

    def _field_types(self, names: Sequence[str]) -> tuple[dict[int, Type], list[int]]:
        """By position, the type of the field that each column fills; and the positions of those that hold figures."""
        matcher = self._context.matcher
        unpivot = self._context.options.unpivot
        fields = {
            position: column for column, positions in matcher.column_positions(names).items() for position in positions
        }
        for column in matcher.columns:
            if unpivot and column.name == sql_name(unpivot.values_to):
                fields |= dict.fromkeys(matcher.unknown_positions(names), column)
        figure_columns = [
            position
            for position, column in fields.items()
            if column.type.is_numeric and not _NOT_A_FIGURE.search(column.name)
        ]
        return {position: column.type for position, column in fields.items()}, figure_columns

    def _total_rows(self) -> pl.Series:
        """The rows whose numbers are mostly SUM formulas over their own columns. One other may be a serial number."""
        sums = pl.Series("row", self._sheet.sum_rows, pl.UInt32).value_counts(name="sums")
        if sums.is_empty():
            return sums["row"]
        numbers = self._sheet.cells.filter(pl.col("row").is_in(sums["row"].implode()), kind=Kind.NUMBER.value)
        counts = numbers.group_by("row").len("numbers").join(sums, on="row")
        return counts.filter(pl.col("numbers") <= 2 * pl.col("sums") + 1)["row"]

    def _cells_between(self, first: int, last: int, copies: pl.DataFrame) -> pl.DataFrame:
        copies = rows_between(copies, first, last).select(CELL_SCHEMA.names())
        return pl.concat([rows_between(self._sheet.cells, first, last), copies], rechunk=True)

    def _batch(
        self, rows: pl.Series, width: int, copies: pl.DataFrame, types: Mapping[int, Type], totals: pl.Series
    ) -> Cells:
        cells = self._cells_between(rows[0], rows[-1], copies)
        height = len(rows)
        # Where each cell belongs if the columns are put end to end, and then which cell belongs in each place.
        places = cells["column"] * height + rows.search_sorted(cells["row"])
        indexes = pl.repeat(None, height * width, dtype=pl.UInt32, eager=True)
        indexes = indexes.scatter(places, pl.int_range(cells.height, dtype=pl.UInt32, eager=True))
        laid_out = cells.select("text", "kind", "format")[indexes]

        texts = []
        exact: dict[int, pl.Series] = {}
        errors: dict[int, pl.Series] = {}
        for position in range(width):
            column = self._with_formats(laid_out.slice(position * height, height), types.get(position))
            texts.append(column["text"])
            for masks, kind in ((exact, Kind.NUMBER), (errors, Kind.ERROR)):
                mask = column["kind"].eq_missing(kind.value)
                if mask.any():
                    masks[position] = mask
        is_total = None if totals.is_empty() else rows.is_in(totals.implode())
        return Cells(texts, rows.cast(pl.Int64).alias("_row"), exact=exact, errors=errors, totals=is_total)

    def _with_formats(self, column: pl.DataFrame, field_type: Type | None) -> pl.DataFrame:
        """One column's cells, with each number as its format shows it. Each distinct number is worked out once."""
        is_number = column["kind"] == Kind.NUMBER.value
        if not is_number.any():
            return column
        may_change = column["format"].is_in(self._special_formats) | ~column["text"].str.contains(_SHOWN_AS_STORED)
        is_serial_from_1904 = self._sheet.counts_from_1904 and field_type in (Type.DATE, Type.TIMESTAMP)
        indexes = (is_number & (may_change | is_serial_from_1904)).arg_true()
        if indexes.is_empty():
            return column
        stored = column.select("text", "format")[indexes]
        distinct = stored.unique()
        cells = [self._shown(text, number_format, field_type) for text, number_format in distinct.iter_rows()]
        distinct = distinct.with_columns(
            shown=pl.Series([cell.text for cell in cells]),
            kind=pl.Series([cell.kind.value for cell in cells], dtype=pl.UInt8),
        )
        changed = stored.join(distinct, on=["text", "format"], how="left", maintain_order="left")
        return column.with_columns(
            column["text"].scatter(indexes, changed["shown"]), column["kind"].scatter(indexes, changed["kind"])
        )

    def _shown(self, stored: str, format_position: int, field_type: Type | None) -> Cell:
        number_format = self._sheet.formats[format_position]
        return shown(stored, number_format, field_type, counts_from_1904=self._sheet.counts_from_1904)
