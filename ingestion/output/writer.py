"""Writing validated batches to a file's artifacts: its accepted rows, its rejected rows and their errors."""

import threading
import zlib
from collections.abc import Iterator, Sequence

import polars as pl

from cubemill.core.errors import Unavailable
from cubemill.ingestion.output import rejects
from cubemill.ingestion.parse.non_data_rows import NON_DATA_KEYWORDS
from cubemill.ingestion.validate.result import VIOLATION_COLUMNS, BatchResult, Rejected
from cubemill.spec.columns import Column
from cubemill.store.files import csv_format
from cubemill.store.files.drafts import Draft
from cubemill.store.files.local import Folders, TempFile
from cubemill.store.tracker.model import Artifact, File, FileStats

_MAX_NON_DATA_ROWS = 1000  # whose numbers a file's tracker entry keeps


def encode_batch(pid: int, columns: Sequence[Column], result: BatchResult, stats: FileStats) -> dict[Artifact, bytes]:
    """The bytes to append to each artifact. The sizes and the checksum in `stats` are advanced past them."""
    pieces = {Artifact.ACCEPTED: csv_format.encode(result.accepted)}
    if result.rejected:
        pieces[Artifact.REJECTS] = rejects.encode(pid, result.rejected)
        pieces[Artifact.VIOLATIONS] = csv_format.encode(result.rejected.errors)
    if result.warnings is not None:
        pieces[Artifact.WARNINGS] = csv_format.encode(result.warnings)
        stats.warnings += result.warnings.height
    for artifact in pieces:
        if not stats.size(artifact):
            pieces[artifact] = _header(artifact, columns) + pieces[artifact]
        stats.grow(artifact, len(pieces[artifact]))
    stats.accepted_crc = zlib.crc32(pieces[Artifact.ACCEPTED], stats.accepted_crc)
    return pieces


def _header(artifact: Artifact, columns: Sequence[Column]) -> bytes:
    if artifact is Artifact.REJECTS:
        return rejects.header(rejects.column_names(columns))
    if artifact in (Artifact.VIOLATIONS, Artifact.WARNINGS):
        return csv_format.header(VIOLATION_COLUMNS.names())
    return csv_format.header([column.name for column in columns])


def _non_data_rows(rejected: Rejected) -> list[int]:
    """The number of each row that is a total, a footnote or a header. Unpivoted rows may share a number."""
    errors = rejected.errors.with_columns(rejected.places["index"])
    found = errors.filter(pl.col("keyword").is_in(NON_DATA_KEYWORDS))
    return found.unique("index", maintain_order=True)["row"].to_list()


class FileWriter:
    """An `Output` that writes an upload's artifacts to temporary files, which count for nothing until `commit`."""

    def __init__(self, folders: Folders, pid: int, draft: Draft | None = None) -> None:
        self._draft = draft
        self._folders = folders
        self._pid = pid
        self._temp_files: dict[Artifact, TempFile] = {}
        self._stopped = threading.Event()
        self._columns: Sequence[Column] = ()
        self.stats = FileStats()

    def start(self, columns: Sequence[Column]) -> None:
        self.discard()
        self._columns = columns
        self.stats = FileStats()

    def write(self, result: BatchResult) -> None:
        if self._stopped.is_set():
            raise Unavailable("The service is stopping")
        for artifact, piece in encode_batch(self._pid, self._columns, result, self.stats).items():
            if artifact not in self._temp_files:
                self._temp_files[artifact] = self._folders.temp_file()
            self._temp_files[artifact].file.write(piece)
        if result.rejected:
            numbers = (*self.stats.non_data_rows, *_non_data_rows(result.rejected))
            self.stats.non_data_rows = numbers[:_MAX_NON_DATA_ROWS]
        if self._draft:
            accepted = self._temp_files[Artifact.ACCEPTED]
            accepted.file.flush()
            self._draft.grow(accepted.path, self.stats.accepted_size, result.accepted.height)

    def accepted_rows(self) -> Iterator[pl.DataFrame]:
        """Reads back, as text, the accepted rows that have been written."""
        temp_file = self._temp_files[Artifact.ACCEPTED]
        temp_file.file.flush()
        with temp_file.path.open("rb") as content:
            yield from csv_format.batches(content, self.stats.accepted_size)

    def stop(self) -> None:
        """Makes the next `write` fail, which ends a validation that is still running in another thread."""
        self._stopped.set()

    def make_durable(self) -> None:
        for temp_file in self._temp_files.values():
            temp_file.make_durable()

    def commit(self, file: File) -> None:
        """Moves into place each artifact to which the file's tracker entry gives a size, and discards the others."""
        for artifact, temp_file in self._temp_files.items():
            if file.stats.size(artifact):
                self._folders.commit(temp_file, file.folder_for(artifact), file.name(artifact))
        self.discard()

    @property
    def has_temp_files(self) -> bool:
        return bool(self._temp_files)

    def discard(self) -> None:
        while self._temp_files:
            _, temp_file = self._temp_files.popitem()
            temp_file.discard()
