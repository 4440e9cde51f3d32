"""The tables of a web page. A cell that spans rows or columns is a merged cell, as in a workbook."""

from dataclasses import replace
from typing import BinaryIO

from lxml import etree

from cubemill.core.errors import Invalid
from cubemill.core.settings import MIB, Settings
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.encoding import read_text_chunks
from cubemill.ingestion.readers.grids import table_name, tables_in_sheets
from cubemill.ingestion.readers.html_rows import PageRow, RowFinder
from cubemill.ingestion.readers.registry import damaged_file_error
from cubemill.ingestion.readers.sheets import Cell, Merge, Sheet, SheetBuilder

_BASE_CELL_BUDGET = 1_000_000  # beyond these, a page may span one cell for each of its characters
_MAX_TABLES = 10_000
_MAX_FOOTER_CELLS = 100_000
_LAST_ROW = 2**31  # of a span that goes on to the end of its section, until that end is known


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    settings = context.settings
    page = _Page(settings)
    finder = RowFinder(page, context)
    parser = etree.HTMLParser(target=finder, encoding="utf-8", no_network=True, huge_tree=True)  # type: ignore[call-overload]
    parser.feed(b" ")  # it refuses to parse nothing
    for chunk in read_text_chunks(content, context.options, MIB):
        if content.tell() > settings.max_json_bytes:
            raise Invalid(f"{settings.limit_message('max_json_bytes', 'The page')}; send it as CSV")
        page.cell_budget += len(chunk)
        parser.feed(chunk.encode(errors="replace"))
    parser.close()
    fatal_errors = parser.feed_error_log.filter_from_fatals()
    if fatal_errors:  # the parser stopped there, and gave only what came before
        raise damaged_file_error("web page", fatal_errors[0].message)
    if not finder.has_table:
        raise Invalid("The page has no <table>")
    return tables_in_sheets(page.sheets(), context)


class _Page:
    """Receives the rows of a page's tables, which may be inside one another."""

    def __init__(self, settings: Settings) -> None:
        self.cell_budget = _BASE_CELL_BUDGET
        self._settings = settings
        self._order: list[int] = []  # the tables, by their first rows
        self._open: dict[int, _TableBuilder] = {}
        self._finished: dict[int, Sheet] = {}

    def start_row(self, table: int) -> None:
        if table in self._open:
            return
        if len(self._order) == _MAX_TABLES:
            raise Invalid(f"The page is past the limit of {_MAX_TABLES:,} tables; send the one that is meant")
        self._order.append(table)
        self._open[table] = _TableBuilder(self, SheetBuilder(self._settings, list(self._finished.values())))

    def add_row(self, table: int, row: PageRow) -> None:
        self._open[table].add(row)

    def end_table(self, table: int) -> None:
        if table in self._open:
            self._finished[table] = self._open.pop(table).build()

    def sheets(self) -> list[Sheet]:
        self.end_table(0)
        sheets = [self._finished[table] for table in self._order]
        return [replace(sheet, name=table_name(index, len(sheets))) for index, sheet in enumerate(sheets)]

    def cover(self, places: int) -> None:
        self.cell_budget -= places
        if self.cell_budget < 0:
            raise Invalid("The page's tables span far more cells than they fill; check colspan and rowspan")

    def width_of(self, colspan: int) -> int:
        return min(colspan or 1, self._settings.max_columns)


class _TableBuilder:
    """Places the cells of one table, with its footer last."""

    def __init__(self, page: _Page, builder: SheetBuilder) -> None:
        self._page = page
        self._builder = builder
        self._footer: list[PageRow] = []
        self._footer_cells = 0
        self._row_count = 0
        self._section: int | None = None
        self._earlier_merges = 0  # how many were made before this section
        self._covered_until: dict[int, int] = {}  # by column position, the last row that a cell above covers

    def add(self, row: PageRow) -> None:
        if not row.is_in_footer:
            self._place(row)
            return
        self._footer.append(row)
        self._footer_cells += 1 + len(row.cells)
        if self._footer_cells > _MAX_FOOTER_CELLS:
            raise Invalid(f"A table's <tfoot> is past the limit of {_MAX_FOOTER_CELLS:,} cells")

    def build(self) -> Sheet:
        for row in self._footer:
            self._place(row)
        self._end_section()
        return self._builder.build(None)

    def _place(self, row: PageRow) -> None:
        if row.section != self._section:
            self._end_section()
            self._section = row.section
        self._row_count += 1
        number = self._row_count
        if row.is_hidden:
            self._builder.hide_rows(number)
        self._covered_until = {position: last for position, last in self._covered_until.items() if last >= number}
        self._page.cover(len(self._covered_until))
        position = 0
        for text, rowspan, colspan in row.cells:
            while position in self._covered_until:
                position += 1
            width = self._page.width_of(colspan)
            self._page.cover(width)
            self._builder.add(number, position, Cell(text))
            bottom = number + rowspan - 1 if rowspan else _LAST_ROW
            if bottom > number or width > 1:
                self._builder.add_merge(Merge(number, position, bottom, position + width - 1))
            if bottom > number:
                self._covered_until |= dict.fromkeys(range(position, position + width), bottom)
            position += width

    def _end_section(self) -> None:
        """No span leaves its <thead> or <tbody>."""
        merges = self._builder.merges
        ended = (merge._replace(bottom=min(merge.bottom, self._row_count)) for merge in merges[self._earlier_merges :])
        merges[self._earlier_merges :] = [
            merge for merge in ended if merge.bottom > merge.top or merge.right > merge.left
        ]
        self._earlier_merges = len(merges)
        self._covered_until = {}
