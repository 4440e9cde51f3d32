"""Progress bars on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from cubemill.cli.output import escape_controls, print_notes
from cubemill.core.errors import NotFound

if TYPE_CHECKING:
    from rich.progress import Progress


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
