"""The tables of a web page. A cell that spans rows or columns is a merged cell, as in a workbook."""

import re
from itertools import groupby
from typing import BinaryIO

from lxml import etree
from lxml.etree import _Element as Element

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.encoding import read_whole_text
from cubemill.ingestion.readers.grids import table_name, tables_in_sheets
from cubemill.ingestion.readers.registry import damaged_file_error
from cubemill.ingestion.readers.sheets import Cell, Merge, Sheet, SheetBuilder

_BASE_CELL_BUDGET = 1_000_000  # beyond these, a page may span one cell for each of its characters
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_BREAK = "\u2028"  # marks where an element separates the text on either side of it
_BREAKS = re.compile(f" ?{_BREAK}[ {_BREAK}]*")
_SEPARATING_TAGS = (
    *("br", "hr", "p", "div", "li", "dt", "dd", "table"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
    *("s", "del", "strike"),
)
_HIDEABLE_TAGS = ("span", "div", "p", "a", "b", "i", "small", "font", "sup", "label")
_SCRIPT_PREFIXES = {"sup": "^", "sub": "_"}
_ONLY_NUMBERS = re.compile(r"[-+0-9.,\s]*")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    text = read_whole_text(content, context, suggested_format="CSV")
    page = _parse_page(text)
    _remove_invisible_text(page)
    _mark_boundaries(page)

    rows_by_table: dict[Element | None, list[Element]] = {}
    for row in page.iter("tr"):
        table = next(row.iterancestors("table"), None)
        rows_by_table.setdefault(table, []).append(row)
    sheets: list[Sheet] = []
    cell_budget = _BASE_CELL_BUDGET + len(text)
    for rows in rows_by_table.values():
        builder = SheetBuilder(context.settings, sheets)
        cell_budget -= _add_rows(rows, builder, cell_budget, context)
        sheets.append(builder.build(table_name(len(sheets), len(rows_by_table))))
    return tables_in_sheets(sheets, context)


def _parse_page(text: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True, huge_tree=True)
    page = etree.fromstring(text.encode() or b" ", parser)
    fatal_errors = parser.error_log.filter_from_fatals()
    if fatal_errors:  # the parser stopped there, and kept only what came before
        raise damaged_file_error("web page", fatal_errors[0].message)
    if page is None or page.find(".//table") is None:
        raise Invalid("The page has no <table>")
    return page


def _remove_invisible_text(page: Element) -> None:
    etree.strip_elements(page, "script", "style", with_tail=False)
    for element in page.iter(*_HIDEABLE_TAGS):
        # A hidden element that holds a whole table is kept: it may just be a tab that is not open.
        if _is_hidden(element) and element.find(".//td") is None:
            element.clear(keep_tail=True)


def _is_hidden(element: Element) -> bool:
    is_sort_key = "sortkey" in element.get("class", "").split()
    return is_sort_key or element.get("hidden") is not None or bool(_HIDING_STYLE.search(element.get("style", "")))


def _mark_boundaries(page: Element) -> None:
    """Keeps apart text that would run together without its tags: `1<br>2` is not 12, nor is `10<sup>3</sup>` 103."""
    for element in page.iter(*_SEPARATING_TAGS):
        element.text = _BREAK + (element.text or "")
        element.tail = _BREAK + (element.tail or "")
    for element in page.iter(*_SCRIPT_PREFIXES):
        if "".join(element.itertext()).strip()[:1].isdigit():
            element.text = _SCRIPT_PREFIXES[str(element.tag)] + (element.text or "")


def _add_rows(rows: list[Element], builder: SheetBuilder, cell_budget: int, context: ReadContext) -> int:
    """Adds the cells of one table, with its footer last. Gives how many places they cover."""
    area = 0
    number = 0
    for _, grouped in groupby(sorted(rows, key=_is_in_footer), key=Element.getparent):
        section = list(grouped)
        last_row = number + len(section)  # no span leaves its <thead> or <tbody>
        covered_until: dict[int, int] = {}  # by column position, the last row that a cell above covers
        for row in section:
            number += 1
            if _is_hidden(row):
                builder.hidden_rows.append(range(number, number + 1))
            position = 0
            for cell in row.iterchildren("td", "th"):
                while covered_until.get(position, 0) >= number:
                    position += 1
                height = _span(cell, "rowspan") or len(rows)  # 0 means to the end
                bottom = min(last_row, number + height - 1)
                width = min(_span(cell, "colspan") or 1, context.settings.max_columns)
                area += (bottom - number + 1) * width
                if area > cell_budget:
                    raise Invalid("The page's tables span far more cells than they fill; check colspan and rowspan")
                builder.add(number, position, Cell(_cell_text(cell)))
                builder.add_merge(Merge(number, position, bottom, position + width - 1))
                if bottom > number:
                    covered_until |= dict.fromkeys(range(position, position + width), bottom)
                position += width
    return area


def _is_in_footer(row: Element) -> bool:
    parent = row.getparent()
    return parent is not None and parent.tag == "tfoot"


def _cell_text(cell: Element) -> str:
    text = _WHITE_SPACE.sub(" ", "".join(cell.itertext())).strip()
    if _BREAK not in text:
        return text
    if _ONLY_NUMBERS.fullmatch(text):  # a space between digits could be taken for a thousands separator
        return _BREAKS.sub("\n", text)
    return _BREAKS.sub(" ", text)


def _span(cell: Element, attribute: str) -> int:
    """The number at the start of `rowspan` or `colspan`, or 1 if there is none."""
    value = cell.get(attribute)
    if not value:
        return 1
    digits = re.match(r"\s*([0-9]{1,9})", value)
    if not digits:
        return 1
    return int(digits[1])
