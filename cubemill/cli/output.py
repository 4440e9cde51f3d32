"""Prints results. Data may hold anything, so nothing reaches a terminal as markup or as a control character."""

import io
import re
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import httpx2
import yaml
from rich.cells import cell_len

from cubemill.client import Reply
from cubemill.core.errors import Invalid, NotFound
from cubemill.core.serialization import encode_json_text

if TYPE_CHECKING:
    from rich.progress import Progress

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


def pluralize(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


class _Dumper(yaml.SafeDumper):
    """Writes decimals exactly, and quotes text such as `1e5` that the service would read as a number."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[0-9.]+[eE][-+]?[0-9]+\Z"), None)
_Dumper.add_representer(Decimal, lambda dumper, number: dumper.represent_scalar("tag:yaml.org,2002:float", str(number)))


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Text with a line break or a control character gets double quotes, the one style in which all are escaped."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


_Dumper.add_representer(str, _represent_text)


def yaml_lines(document: object) -> list[str]:
    """A list or object of plain values takes one line, unless it is the whole document."""
    node = _Dumper(io.StringIO(), sort_keys=False, default_flow_style=None).represent_data(document)
    if isinstance(node, yaml.CollectionNode):
        node.flow_style = False
    text: str = yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=120)
    return text.splitlines()


@contextmanager
def open_with_progress(file: Path) -> Iterator[BinaryIO]:
    """Opens a file. On a terminal, a bar shows how much of it has been read."""
    if not file.is_file():
        raise NotFound(f"There is no file {file}")
    with _progress_bars() as progress, progress.open(file, "rb", description=escape_controls(file.name)) as content:
        yield content


@contextmanager
def showing_stages() -> Iterator[Callable[[str, int | None], Callable[[int], None]]]:
    """Gives a function that begins a stage of so many bytes, and returns one to count them.

    On a terminal each stage has a bar, and elsewhere a line.
    """

    def begin(name: str, size: int | None) -> Callable[[int], None]:
        if progress.disable:
            print_notes(f"{name}...")
        for earlier in progress.tasks:
            progress.update(earlier.id, total=earlier.completed)
        return partial(progress.advance, progress.add_task(name, total=size))

    with _progress_bars() as progress:
        yield begin


def _progress_bars() -> "Progress":
    from rich.console import Console  # slow to import, and most commands show no bar
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def save_download(response: httpx2.Response, output: Path | None) -> None:
    """Streams a response to the file `output`, or else to standard output."""
    if output:
        _save_atomically(response, output.resolve())
    elif sys.stdout.isatty():
        for line in response.iter_lines():
            print_lines(line)
    else:
        sys.stdout.buffer.writelines(response.iter_bytes())


def _save_atomically(response: httpx2.Response, output: Path) -> None:
    """Writes through a temporary file, so that a broken download cannot pass for a whole one."""
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise Invalid(f"Cannot write {output}; name a file in a folder that exists")
    temp_file = output.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with temp_file.open("xb") as file:
            if output.exists():
                temp_file.chmod(output.stat().st_mode)
            file.writelines(response.iter_bytes())
        temp_file.replace(output)
    finally:
        temp_file.unlink(missing_ok=True)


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
