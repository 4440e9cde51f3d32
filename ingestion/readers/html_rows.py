"""Finding the table rows of a web page, and the text that a visitor sees in each cell, while the page is parsed.

No tree is built. The parser calls `RowFinder` for each tag and each piece of text.
"""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext
from cubemill.ingestion.readers.batching import max_row_length

_MAX_DEPTH = 2048
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_BREAK = "\u2028"  # marks where an element separates the text on either side of it: `1<br>2` is not 12
_BREAKS = re.compile(f" ?{_BREAK}[ {_BREAK}]*")
_SEPARATING_TAGS = {
    *("br", "hr", "p", "div", "li", "dt", "dd", "table"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
    *("s", "del", "strike"),
}
_HIDEABLE_TAGS = {"span", "div", "p", "a", "b", "i", "small", "font", "sup", "label"}
_SCRIPT_PREFIXES = {"sup": "^", "sub": "_"}  # `10<sup>3</sup>` is not 103
_ONLY_NUMBERS = re.compile(r"[-+0-9.,\s]*")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


class PageCell(NamedTuple):
    text: str
    rowspan: int  # 0 means to the end of its section
    colspan: int


class PageRow(NamedTuple):
    cells: list[PageCell]
    section: int  # tells one <thead>, <tbody> or <tfoot> from another
    is_in_footer: bool
    is_hidden: bool


class RowReceiver(Protocol):
    """A table is known by the number of its element in the page. Rows that are in no table are in table 0."""

    def start_row(self, table: int) -> None: ...

    def add_row(self, table: int, row: PageRow) -> None: ...

    def end_table(self, table: int) -> None: ...


@dataclass(slots=True)
class _Element:
    """An element that has begun and not yet ended."""

    tag: str
    attributes: Mapping[str, str]
    number: int
    table: int  # the innermost that it is in, or is
    text: io.StringIO | None  # of the innermost cell that it is in, or is
    text_start: int = 0
    is_cell: bool = False
    cells: list[PageCell] = field(default_factory=list)  # if it is a row


class RowFinder:
    def __init__(self, receiver: RowReceiver, context: ReadContext) -> None:
        self.has_table = False
        self._receiver = receiver
        self._context = context
        self._max_length = max_row_length(context.settings)
        self._open = [_Element("", {}, number=0, table=0, text=None)]
        self._element_count = 0
        self._last_td = 0  # the number of the latest <td>

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._open[-1]
        self._element_count += 1
        element = _Element(tag, attributes, self._element_count, parent.table, parent.text)
        self._open.append(element)
        if len(self._open) > _MAX_DEPTH:
            raise Invalid(f"The page's nesting is past the limit of {_MAX_DEPTH:,} elements; close its tags")
        if tag == "td":
            self._last_td = element.number
        if tag in ("td", "th") and parent.tag == "tr":
            element.is_cell = True
            element.text = io.StringIO()
        elif tag == "tr":
            self._receiver.start_row(element.table)
        elif tag == "table":
            self.has_table = True
            element.table = element.number
        elif tag in ("script", "style"):
            element.text = None
        if element.text is not None:
            if tag in _SEPARATING_TAGS:
                self.data(_BREAK)
            element.text_start = element.text.tell()

    def data(self, text: str) -> None:
        cell_text = self._open[-1].text
        if cell_text is None:
            return
        if cell_text.tell() + len(text) <= self._max_length:
            cell_text.write(text)
        elif not self._is_in_layout_cell():
            raise Invalid(self._context.settings.limit_message("max_cell_bytes", "A cell of the page"))

    def end(self, _tag: str) -> None:
        element = self._open.pop()
        parent = self._open[-1]
        if element.is_cell:
            self._end_cell(element, parent)
        elif element.tag == "tr":
            row = PageRow(element.cells, parent.number, parent.tag == "tfoot", _is_hidden(element.attributes))
            self._receiver.add_row(element.table, row)
        elif element.tag == "table":
            self._receiver.end_table(element.number)
        elif element.text is not None:
            self._end_inside_cell(element, element.text)
        if element.tag in _SEPARATING_TAGS:
            self.data(_BREAK)

    def close(self) -> None:
        while len(self._open) > 1:
            self.end("")

    def _is_in_layout_cell(self) -> bool:
        """Whether the current cell holds a table. It may then be as long as the page, and its end can be left out."""
        cell = next(element for element in reversed(self._open) if element.is_cell)
        return self._last_td > cell.number

    def _end_cell(self, cell: _Element, row: _Element) -> None:
        text = cell.text.getvalue() if cell.text else ""
        row.cells.append(PageCell(_visible(text), _span(cell.attributes, "rowspan"), _span(cell.attributes, "colspan")))
        self._context.check_width(len(row.cells))
        self.data(text)  # the cell that holds this one's table, if any, shows its text too

    def _end_inside_cell(self, element: _Element, text: io.StringIO) -> None:
        # A hidden element that holds a whole table is kept: it may just be a tab that is not open.
        if element.tag in _HIDEABLE_TAGS and self._last_td < element.number and _is_hidden(element.attributes):
            text.seek(element.text_start)
            text.truncate()
        elif element.tag in _SCRIPT_PREFIXES:
            text.seek(element.text_start)
            script = text.read()
            if script.strip()[:1].isdigit():
                text.seek(element.text_start)
                text.write(_SCRIPT_PREFIXES[element.tag] + script)


def _is_hidden(attributes: Mapping[str, str]) -> bool:
    if not attributes:
        return False
    is_sort_key = "sortkey" in attributes.get("class", "").split()
    return is_sort_key or "hidden" in attributes or bool(_HIDING_STYLE.search(attributes.get("style", "")))


def _visible(raw: str) -> str:
    text = _WHITE_SPACE.sub(" ", raw).strip()
    if _BREAK not in text:
        return text
    if _ONLY_NUMBERS.fullmatch(text):  # a space between digits could be taken for a thousands separator
        return _BREAKS.sub("\n", text)
    return _BREAKS.sub(" ", text)


def _span(attributes: Mapping[str, str], name: str) -> int:
    """The number at the start of `rowspan` or `colspan`, or 1 if there is none."""
    if name not in attributes:
        return 1
    digits = re.match(r"\s*([0-9]{1,9})", attributes[name])
    if not digits:
        return 1
    return int(digits[1])
