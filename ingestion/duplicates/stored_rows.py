"""Reading back the accepted rows of earlier files, to compare a new file with them."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import Conflict
from cubemill.ingestion.duplicates.matching import FILE
from cubemill.ingestion.output.earlier_files import current_rows
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.spec.text import normalized_rows
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, rows_affected
from cubemill.store.files import csv_format
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import Artifact, File


@dataclass
class _JoinedFiles:
    """Files with the same header, end to end. Many small files then cost no more to read than one large one."""

    content: BinaryIO
    pids: list[int] = field(default_factory=list)
    row_counts: list[int] = field(default_factory=list)


class StoredRows(ExitStack):
    """A temporary copy of some files' accepted rows, which lasts until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._by_header: dict[bytes, _JoinedFiles] = {}
        self._columns: Sequence[Column] = ()

    async def add(self, connection: Connection, folders: Folders, spec: Spec, files: Sequence[File]) -> None:
        """Takes each file's rows from its accepted file or, once the retention period has removed that, its table."""
        self._columns = spec.columns
        missing = await asyncio.to_thread(self._add_accepted_files, folders, spec, files)
        for file in missing:
            joined = self._joined(csv_format.header([column.name for column in spec.columns]))
            values = ", ".join(_as_accepted(column) for column in spec.columns)
            query = f"SELECT {values} FROM {quote('ingestion', spec.table)} WHERE _file_id = $1"
            tag = await connection.copy_from_query(query, file.pid, output=joined.content, format="csv")
            joined.pids.append(file.pid)
            joined.row_counts.append(rows_affected(tag))

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows as text, each with its file's pid. It blocks."""
        for joined in self._by_header.values():
            pids = pl.Series(FILE, joined.pids)
            ends = pl.Series(joined.row_counts).cum_sum()
            size = joined.content.seek(0, 2)
            joined.content.seek(0)
            start = 0
            for rows in csv_format.batches(joined.content, size):
                rows = normalized_rows(rows, self._columns)  # earlier versions did not normalise JSON
                numbers = pl.int_range(start, start + rows.height, eager=True)
                yield rows.with_columns(pids.gather(ends.search_sorted(numbers, side="right")))
                start += rows.height

    def _add_accepted_files(self, folders: Folders, spec: Spec, files: Sequence[File]) -> list[File]:
        """Returns the files whose accepted file is gone, is not as it was written, or no longer fits the spec."""
        missing = []
        for file in files:
            try:
                with folders.open(file.name(Artifact.ACCEPTED)) as content:
                    is_added = self._add_if_intact(spec, file, content)
            except (FileNotFoundError, Conflict):
                is_added = False
            if not is_added:
                missing.append(file)
        return missing

    def _add_if_intact(self, spec: Spec, file: File, content: BinaryIO) -> bool:
        if csv_format.checksum(content, file.stats.accepted_size) != file.stats.accepted_crc:
            return False
        content.seek(0)
        with ExitStack() as stack:
            rows, size = current_rows(spec, file, content, stack)
            joined = self._joined(rows.readline())
            for chunk in csv_format.chunks(rows, size):
                joined.content.write(chunk)
        joined.pids.append(file.pid)
        joined.row_counts.append(file.stats.accepted)
        return True

    def _joined(self, header: bytes) -> _JoinedFiles:
        if header not in self._by_header:
            content = self.enter_context(TemporaryFile())  # noqa: SIM115
            content.write(header)
            self._by_header[header] = _JoinedFiles(content)
        return self._by_header[header]


def _as_accepted(column: Column) -> str:
    """SQL for a stored value as an accepted file holds it."""
    if column.type is Type.TIMESTAMP:
        return f"to_json({quote(column.name)}) #>> '{{}}'"
    return f"{quote(column.name)}::text"
