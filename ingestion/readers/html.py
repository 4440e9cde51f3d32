"""The tables of a web page. A cell that spans rows or columns stands in each of them."""

import re
from typing import BinaryIO

from lxml import etree
from lxml.etree import _Element as Element

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.encoding import whole_text
from cubemill.ingestion.readers.grids import numbered_tables
from cubemill.ingestion.readers.registry import damaged

_CELLS_FOR_FREE = 1_000_000  # beyond these, a page may span one cell for each of its characters
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_BREAK = "\u2028"
_BREAKS = re.compile(f" ?{_BREAK}[ {_BREAK}]*")
_SET_APART = (
    *("br", "hr", "p", "div", "li", "dt", "dd", "table"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
    *("s", "del", "strike"),
)
_ONLY_FIGURES = re.compile(r"[-+0-9.,\s]*")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    text = whole_text(content, context, "CSV")
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True, huge_tree=True)
    page = etree.fromstring(text.encode() or b" ", parser)
    for fault in parser.error_log.filter_from_fatals():  # the parser stopped there, and kept what it had
        raise damaged("web page", fault.message)
    if page is None or page.find(".//table") is None:
        raise Invalid("The page has no <table>")
    etree.strip_elements(page, "script", "style", with_tail=False)
    for element in page.iter("span", "div", "p", "a", "b", "i", "small", "font", "sup", "label"):
        if _is_hidden(element) and element.find(".//td") is None:  # a whole table may only be in a closed tab
            element.clear(keep_tail=True)
    for element in page.iter(*_SET_APART):
        element.text, element.tail = _BREAK + (element.text or ""), _BREAK + (element.tail or "")
    for element in page.iter("sup", "sub"):  # a footnote or a power must not become one more digit
        if "".join(element.itertext()).strip()[:1].isdigit():
            element.text = ("^" if element.tag == "sup" else "_") + (element.text or "")

    rows_by_table: dict[Element | None, list[Element]] = {}
    for row in page.iter("tr"):
        rows_by_table.setdefault(next(row.iterancestors("table"), None), []).append(row)
    grids, room = [], _CELLS_FOR_FREE + len(text)
    for rows in rows_by_table.values():
        grids.append(grid := _grid(rows, room, context))
        room -= len(grid) * max(map(len, grid))
    return numbered_tables(grids, context)


def _grid(rows: list[Element], room: int, context: ReadContext) -> list[list[str | None]]:
    grid = []
    hanging: dict[int, tuple[str, int]] = {}  # by column: a text from above, and the last row that it reaches
    for number, row in enumerate(sorted(rows, key=lambda each: each.getparent().tag == "tfoot")):  # type: ignore[union-attr]
        if next(row.itersiblings("tr", preceding=True), None) is None:  # no span leaves its <thead> or <tbody>
            hanging = {}
        texts = {at: text for at, (text, last) in hanging.items() if last >= number}
        cells, at = list(row.iterchildren("td", "th")), 0
        for cell in cells:
            while at in texts:
                at += 1
            text = _text(cell)
            down = _span(cell, "rowspan") or len(rows)
            across = 1 if len(cells) == 1 and not texts and down == 1 else _span(cell, "colspan") or 1  # 1: a title
            context.check_width(at + across)
            for place in range(at, at + across):
                texts[place] = text
                if down > 1:
                    hanging[place] = text, number + down - 1
        grid.append([texts.get(at) for at in range(max(texts, default=-1) + 1)])
        if len(rows) * len(grid[-1]) > room:
            raise Invalid("The page's tables span far more cells than they fill; check colspan and rowspan")
    return grid


def _is_hidden(element: Element) -> bool:
    is_sort_key = "sortkey" in element.get("class", "").split()
    return is_sort_key or element.get("hidden") is not None or bool(_HIDING_STYLE.search(element.get("style", "")))


def _text(cell: Element) -> str:
    """Between figures a break stays one, as a space there could be taken to separate thousands."""
    text = _WHITE_SPACE.sub(" ", "".join(cell.itertext())).strip()
    return _BREAKS.sub("\n" if _ONLY_FIGURES.fullmatch(text) else " ", text) if _BREAK in text else text


def _span(cell: Element, attribute: str) -> int:
    stated = cell.get(attribute)
    return int(found[1]) if stated and (found := re.match(r"\s*([0-9]{1,9})", stated)) else 1
