"""Drafts: the accepted rows of large files that are still being validated, which a load can read as they are written.

A draft only saves time. Its reader commits nothing until the file is durable and tracked, and has the same checksum.
"""

import asyncio
import io
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cubemill.store.tracker.model import File, FileStats

OFFERED_ABOVE_BYTES = 1 << 20  # a smaller file is validated before a load could begin
WAIT_SECONDS = 30  # a reader holds locks, so it waits only so long for the validation


class Abandoned(Exception):
    """The draft is not going to be the file's accepted rows."""


class Draft:
    """Validation calls `grow`, `finish` and `abandon`, from any thread."""

    def __init__(self, file: File, version: int, offer: Callable[[], object]) -> None:
        self.file = file
        self.version = version  # of the spec
        self.size = 0  # always at the end of a row
        self.row_count = 0
        self.validated = asyncio.Event()  # the tracker has the outcome, or the attempt has ended without one
        self._offer = offer
        self._path: Path | None = None
        self._is_finished = False
        self._is_abandoned = False
        self._changed = threading.Condition()

    def grow(self, path: Path, size: int, new_rows: int) -> None:
        """Records that the file at `path` has grown to `size`. Another path means that validation has started over."""
        with self._changed:
            if self._path not in (None, path):
                self._is_abandoned = True
            was_small = self.size <= OFFERED_ABOVE_BYTES
            self._path = path
            self.size = size
            self.row_count += new_rows
            self._changed.notify_all()
        if was_small and self.size > OFFERED_ABOVE_BYTES and not self._is_abandoned:
            self._offer()

    def finish(self) -> None:
        with self._changed:
            self._is_finished = True
            self._changed.notify_all()

    def abandon(self) -> None:
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()

    def open(self) -> "DraftReader":
        if self._path is None:
            raise Abandoned
        try:
            return DraftReader(self, self._path)
        except FileNotFoundError:  # validation has ended already
            raise Abandoned from None

    async def wait_until_validated(self) -> None:
        try:
            await asyncio.wait_for(self.validated.wait(), WAIT_SECONDS)
        except TimeoutError:
            raise Abandoned from None

    def wait_for_more(self, offset: int) -> int:
        """Blocks until there are bytes past `offset`, and returns how many. 0 means the end of the rows."""
        with self._changed:
            has_news = self._changed.wait_for(
                lambda: self.size > offset or self._is_finished or self._is_abandoned, WAIT_SECONDS
            )
            if self._is_abandoned or not has_news:
                raise Abandoned
            return self.size - offset


class DraftReader(io.RawIOBase):
    """Reads a draft, waiting for rows that are not written yet, and keeps the checksum of what it has read."""

    def __init__(self, draft: Draft, path: Path) -> None:
        self._draft = draft
        self._file = path.open("rb", buffering=0)
        self._crc = 0

    def has_read(self, stats: FileStats) -> bool:
        """Whether it has read exactly the accepted rows that the tracker describes."""
        return (self._file.tell(), self._crc) == (stats.accepted_size, stats.accepted_crc)

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        available = self._draft.wait_for_more(self._file.tell())
        count = self._file.readinto(view[:available]) or 0
        self._crc = zlib.crc32(view[:count], self._crc)
        return count

    def tell(self) -> int:
        return self._file.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Only a seek to the start leaves the checksum of use."""
        self._crc = 0
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()


class Drafts:
    """The drafts that this process offers to its loads."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify
        self._offered: dict[int, Draft] = {}

    @contextmanager
    def writing(self, file: File, version: int) -> Iterator[Draft]:
        """A draft for one attempt at validating a file. It is offered once it is large."""
        loop = asyncio.get_running_loop()

        def offer() -> None:
            if not draft.validated.is_set():
                self._offered[file.pid] = draft
                self._notify()

        draft = Draft(file, version, lambda: loop.call_soon_threadsafe(offer))
        try:
            yield draft
        finally:
            self._offered.pop(file.pid, None)
            draft.finish()
            draft.validated.set()

    @property
    def spec_ids(self) -> list[int | None]:
        return [draft.file.spec_id for draft in self._offered.values()]

    def take(self, pid: int) -> Draft | None:
        """The file's draft, if it has one that no load has tried."""
        return self._offered.pop(pid, None)
