"""Copying a file's accepted rows into a table with `COPY`, with a checksum to show that they are unchanged."""

import asyncio
import io
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeAlias

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.threads import in_background
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.text import normalized_rows
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, rows_affected
from cubemill.store.files import csv_format, missing
from cubemill.store.files.drafts import Draft, DraftReader
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import Artifact, File
from cubemill.transformer import thresholds
from cubemill.transformer.load import copy_binary

SQL = named_queries(__file__)

_BATCH_BYTES_PER_COLUMN = 256 << 10
_MAX_BATCH_BYTES = 3 << 20
_REMEDY = "have the file read again from its original"

# Is shown each batch as it is copied, in a thread. Columns have the types of `copy_binary.DTYPES`, or else are text.
OnBatch: TypeAlias = Callable[[pl.DataFrame], None]


@dataclass(frozen=True, kw_only=True)
class AcceptedRows:
    """A file's accepted rows, open for reading."""

    file: File
    version: int  # of the spec that validated them
    names: list[str]  # of the columns that the file has
    content: BinaryIO
    size: int  # the most bytes to read
    row_count: int | None  # None in a draft
    suits_binary: bool

    @property
    def is_small(self) -> bool:
        return self.row_count is not None and self.row_count <= thresholds.SMALL_ROW_COUNT


# Takes a file's accepted rows, and gives them and their size as the spec now has them. A copy lasts as the stack does.
CurrentRows: TypeAlias = Callable[[Spec, File, BinaryIO, ExitStack], tuple[BinaryIO, int]]


@dataclass(frozen=True)
class AcceptedFiles:
    """Opens validated files: their checksums verified, and their fields as the spec has them now."""

    folders: Folders
    current_rows: CurrentRows

    @asynccontextmanager
    async def open(self, spec: Spec, file: File) -> AsyncIterator[AcceptedRows]:
        with ExitStack() as stack:
            content, size = await asyncio.to_thread(self._open, spec, file, stack)
            names = csv_format.names_in(content.readline())
            yield AcceptedRows(
                file=file,
                version=file.version,
                names=names,
                content=content,
                size=size,
                row_count=file.stats.accepted,
                suits_binary=is_quicker_as_binary(size, file.stats.accepted, len(names)),
            )

    def batches(self, spec: Spec, file: File) -> Iterator[pl.DataFrame]:
        """The rows as text. It blocks."""
        with ExitStack() as stack:
            yield from csv_format.batches(*self._open(spec, file, stack))

    def _open(self, spec: Spec, file: File, stack: ExitStack) -> tuple[BinaryIO, int]:
        return self.current_rows(spec, file, _open_verified(self.folders, file, stack), stack)


def drafted_rows(draft: Draft, reader: DraftReader) -> AcceptedRows:
    """The rows of a file that is being validated. The caller must verify them once it is."""
    content = io.BufferedReader(reader)
    names = csv_format.names_in(content.readline())
    return AcceptedRows(
        file=draft.file,
        version=draft.version,
        names=names,
        content=content,
        size=sys.maxsize,
        row_count=None,
        suits_binary=_has_short_cells(draft.size, draft.row_count, len(names)),
    )


async def copy_rows(
    connection: Connection,
    rows: AcceptedRows,
    schema: str,
    table: str,
    columns: Sequence[Column],
    on_batch: OnBatch | None = None,
) -> int:
    """Copies all the rows, from the first, into a table that has these columns. Returns how many there were."""
    may_be_unnormalized = await connection.fetchval(SQL["begin_file"], str(rows.file.pid), str(rows.version))
    dtypes = {column.name: copy_binary.DTYPES[column.type] for column in columns if column.type in copy_binary.DTYPES}
    as_binary = rows.suits_binary and dtypes.keys() >= set(rows.names)
    rows.content.seek(0)
    batches = csv_format.batches(rows.content, rows.size, _batch_bytes(len(rows.names)), dtypes)
    if may_be_unnormalized:
        batches = (normalized_rows(batch, columns) for batch in batches)
    if on_batch:
        batches = _shown_to(on_batch, batches)
    pieces: Iterator[Any]
    if as_binary:
        pieces = copy_binary.stream(batches)
    elif may_be_unnormalized or on_batch:
        pieces = _as_csv(rows.names, batches)
    else:
        pieces = csv_format.chunks(rows.content, rows.size)
    async with in_background(pieces) as source:
        tag = await connection.copy_to_table(
            table,
            schema_name=schema,
            columns=rows.names,
            source=source,
            format="binary" if as_binary else "csv",
            header=not as_binary,
        )
    if rows.row_count not in (None, rows_affected(tag)):
        raise _damaged_error(rows.file)
    return rows_affected(tag)


def is_quicker_as_binary(size: int, rows: int, columns: int) -> bool:
    """Whether a file of `size` bytes is large enough, and its cells short enough, to gain from a binary `COPY`."""
    is_large = size > thresholds.BINARY_COPY_ABOVE_BATCHES * _batch_bytes(columns)
    return is_large and _has_short_cells(size, rows, columns)


def _has_short_cells(size: int, rows: int, columns: int) -> bool:
    return size < thresholds.BINARY_COPY_BELOW_CELL_BYTES * rows * columns


def _shown_to(on_batch: OnBatch, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for batch in batches:
        on_batch(batch)
        yield batch


def _batch_bytes(columns: int) -> int:
    """The size of a batch to encode.

    It grows with the columns, as each has a fixed cost, and is capped, as encoding takes many times as much memory.
    """
    return min(columns * _BATCH_BYTES_PER_COLUMN, _MAX_BATCH_BYTES)


def _open_verified(folders: Folders, file: File, stack: ExitStack) -> BinaryIO:
    """Opens the accepted rows and verifies their checksum.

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
    return content


def _as_csv(names: list[str], batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    yield csv_format.header(names)
    yield from map(csv_format.encode, batches)


def _damaged_error(file: File) -> Invalid:
    return Invalid(f"{file.system_file_name} has been changed or damaged since it was accepted; {_REMEDY}")
