"""Prints results. Data may hold anything, so nothing reaches a terminal as markup or as a control character."""

import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal

from rich.cells import cell_len

from cubemill.client import Reply
from cubemill.core.serialization import encode_json_text

# Control characters, and the marks that reorder a line. Joiners stay, as Indian scripts need them.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Escapes unsafe characters as JSON does, so that JSON text keeps its meaning."""
    return _UNSAFE.sub(lambda found: "\\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def print_lines(*lines: str) -> None:
    for line in lines:
        print(escape_controls(line), flush=True)


def print_notes(*lines: str) -> None:
    """Prints to standard error what is not part of a command's result."""
    for line in lines:
        print(escape_controls(line), file=sys.stderr)


def print_error(problem: object) -> None:
    print_notes(f"cubemill: {problem}")


def print_json(value: object) -> None:
    print_lines(encode_json_text(value))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Prints aligned columns. No cell is cut or wrapped to fit, since part of a number reads as another number."""
    values = [headings, *rows]
    cells = [[escape_controls(_cell_text(value)) for value in row] for row in values]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(type(value) in (int, Decimal) for value in column) for column in zip(*values, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        padded = [_pad(cell, width, is_number) for cell, width, is_number in zip(row, widths, numeric, strict=True)]
        print((indent + "  ".join(padded)).rstrip())


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return f"{value:f}"
    return encode_json_text(value)


def _pad(cell: str, width: int, align_right: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if align_right else cell + padding


def print_page(headings: list[str], rows: list[list[object]], page: Reply, if_empty: str) -> None:
    if rows:
        print_table(headings, rows)
    elif page["page"] == 1:
        print_lines(if_empty)
    else:
        print_lines("The list ends before this page.")
    if page["next_page"]:
        print_notes(f"There are more: --page {page['next_page']}")


def format_time(timestamp: str) -> str:
    """Shortens an ISO time from the API to the form `2024-03-07 09:30:00`."""
    return timestamp[:19].replace("T", " ")
