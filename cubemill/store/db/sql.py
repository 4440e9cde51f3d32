"""Writing SQL and reading its results. This is the one place where identifiers are quoted."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import asyncpg
import msgspec

T = TypeVar("T")


def quote(*parts: str) -> str:
    """An identifier, or a dotted path of them, as SQL."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def quote_all(names: Iterable[str]) -> str:
    """Identifiers as a comma-separated SQL list."""
    return ", ".join(quote(name) for name in names)


def named_queries(module_file: str) -> dict[str, str]:
    """The queries in the `.sql` file beside a module, by the name in the `-- name:` line above each."""
    text = Path(module_file).with_suffix(".sql").read_text()
    pieces = re.split(r"^-- name: (\w+)\n", text, flags=re.M)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def row_as(row_type: type[T], row: asyncpg.Record) -> T:
    """A row as a Struct whose fields are named for its columns."""
    return msgspec.convert(dict(row), row_type)


def optional_row_as(row_type: type[T], row: asyncpg.Record | None) -> T | None:
    """Like `row_as`, for a query that may find no row."""
    if row is None:
        return None
    return row_as(row_type, row)


def rows_affected(command_tag: str) -> int:
    """The row count in what `execute` returns, such as `INSERT 0 12`."""
    return int(command_tag.rpartition(" ")[2])
