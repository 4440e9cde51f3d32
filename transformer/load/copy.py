"""Copying a file's accepted rows into a table with `COPY`, once its checksum shows that they are unchanged."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO

from cubemill.core.errors import Invalid
from cubemill.core.threads import prefetch
from cubemill.spec.columns import Column
from cubemill.spec.text import normalized_rows
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, rows_affected
from cubemill.store.files import csv_format, missing
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import Artifact, File
from cubemill.transformer import thresholds
from cubemill.transformer.load import copy_binary

SQL = named_queries(__file__)

_BATCH_BYTES_PER_COLUMN = 128 << 10
_MAX_BATCH_BYTES = 3 << 20
_REMEDY = "re-ingest the file to validate its original again"


async def copy_accepted_rows(
    connection: Connection, folders: Folders, file: File, schema: str, table: str, columns: Sequence[Column]
) -> list[str]:
    """Returns the names of those of the table's `columns` that the file has."""
    may_be_unnormalized = await connection.fetchval(SQL["begin_file"], str(file.pid), str(file.version))
    size = file.stats.accepted_size
    rows = file.stats.accepted
    dtypes = {column.name: copy_binary.DTYPES[column.type] for column in columns if column.type in copy_binary.DTYPES}
    with ExitStack() as stack:
        content, names = await asyncio.to_thread(_open_verified, folders, file, stack)
        as_binary = dtypes.keys() >= set(names) and is_quicker_as_binary(size, rows, len(names))
        if may_be_unnormalized:
            as_binary = False
            pieces = _normalized_csv(content, size, names, columns)
        elif as_binary:
            pieces = copy_binary.stream(csv_format.batches(content, size, _batch_bytes(len(names)), dtypes))
        else:
            pieces = csv_format.chunks(content, size)
        tag = await connection.copy_to_table(
            table,
            schema_name=schema,
            columns=names,
            source=_read_in_thread(stack.enter_context(prefetch(pieces))),
            format="binary" if as_binary else "csv",
            header=not as_binary,
        )
    if rows_affected(tag) != rows:
        raise _damaged_error(file)
    return names


def is_quicker_as_binary(size: int, rows: int, columns: int) -> bool:
    """Whether a file of `size` bytes is large enough, and its cells short enough, to gain from a binary `COPY`."""
    is_large = size > thresholds.BINARY_COPY_ABOVE_BATCHES * _batch_bytes(columns)
    has_short_cells = size < thresholds.BINARY_COPY_BELOW_CELL_BYTES * rows * columns
    return is_large and has_short_cells


def _batch_bytes(columns: int) -> int:
    """The size of a batch to encode.

    It grows with the columns, as each has a fixed cost, and is capped, as encoding takes many times as much memory.
    """
    return min(columns * _BATCH_BYTES_PER_COLUMN, _MAX_BATCH_BYTES)


def _open_verified(folders: Folders, file: File, stack: ExitStack) -> tuple[BinaryIO, list[str]]:
    """Opens the accepted rows and verifies their checksum. Returns the open file and the names of its columns.

    Missing or damaged rows fail the file only if they can be made again from its original.
    """
    try:
        content = stack.enter_context(folders.open(file.name(Artifact.ACCEPTED)))
    except FileNotFoundError as error:
        missing.require_original(folders, file)
        raise Invalid(f"{error}; {_REMEDY}") from None
    if csv_format.checksum(content, file.stats.accepted_size) != file.stats.accepted_crc:
        missing.require_original(folders, file)
        raise _damaged_error(file)
    content.seek(0)
    names = csv_format.names_in(content.readline())
    content.seek(0)
    return content, names


def _normalized_csv(content: BinaryIO, size: int, names: list[str], columns: Sequence[Column]) -> Iterator[bytes]:
    yield csv_format.header(names)
    for rows in csv_format.batches(content, size):
        yield csv_format.encode(normalized_rows(rows, columns))


async def _read_in_thread(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(next, pieces, b""):
        yield piece


def _damaged_error(file: File) -> Invalid:
    return Invalid(f"{file.system_file_name} has been changed or damaged since it was accepted; {_REMEDY}")
