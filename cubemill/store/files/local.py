"""The data folders: durable writes, appends and moves of files that the tracker names."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from cubemill.core.errors import Unavailable

# An empty file with this name, and then a database's id, says whose the folders are.
MARKER = ".database-"
_ABANDONED_SECONDS = 24 * 3600


class Folder(StrEnum):
    """The data folders, in the order that files pass through them."""

    UNTRACKED = "untracked-files"
    RECEIVED = "received-files"
    INPUT = "input-files"
    PROCESSING = "processing-files"
    ARCHIVED = "archived-files"
    ERROR = "error-files"
    DELETED = "deleted-files"


class TempFile:
    """A file being written. Nothing else sees it until it is committed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = path.open("w+b")
        fcntl.flock(self.file, fcntl.LOCK_EX)  # shows that its writer is alive

    def make_durable(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def discard(self) -> None:
        """Removes the file. This does nothing to one that has been committed."""
        self.path.unlink(missing_ok=True)
        with suppress(OSError):  # closing flushes, which fails on a full disk
            self.file.close()


class Folders:
    """The data folders on a local disk. Every method blocks, so call it from a thread."""

    _ON_DISK: tuple[Folder, ...] = tuple(Folder)

    def __init__(self, root: Path) -> None:
        self._root = root
        self._temp_dir = root / Folder.RECEIVED / ".drafts"
        for folder in self._ON_DISK:
            (root / folder).mkdir(parents=True, exist_ok=True)
        self._temp_dir.mkdir(exist_ok=True)
        sync_directory(root)
        self._paths = {folder: root / folder for folder in Folder}
        self._required = [self._temp_dir, *(self._paths[folder] for folder in self._ON_DISK)]

    def marked_ids(self) -> list[str]:
        """The ids of the databases that have marked these folders as theirs."""
        return [name.removeprefix(MARKER) for name in self.names_in(Folder.RECEIVED) if name.startswith(MARKER)]

    def mark(self, database_id: str) -> None:
        """Marks the folders as this database's, and no other's."""
        others = set(self.marked_ids()) - {database_id}
        self._write_marker(MARKER + database_id)
        for other in others:
            self.unmark(other)

    def unmark(self, database_id: str) -> None:
        self._remove_marker(MARKER + database_id)

    def _write_marker(self, name: str) -> None:
        (self._root / Folder.RECEIVED / name).touch()
        sync_directory(self._root / Folder.RECEIVED)

    def _remove_marker(self, name: str) -> None:
        (self._root / Folder.RECEIVED / name).unlink(missing_ok=True)

    def expect(self, database_id: str) -> None:
        """From now on, refuses to use the folders whenever they lack this database's marker."""
        self._required.append(self._root / Folder.RECEIVED / (MARKER + database_id))

    def _require_in_place(self) -> None:
        """Raises a transient error if the folders have been removed, unmounted or swapped for others."""
        for path in self._required:
            if not path.exists():
                raise Unavailable(f"The data folders are not in place: {path.relative_to(self._root)} is missing")

    def temp_file(self) -> TempFile:
        self._require_in_place()
        return TempFile(self._temp_dir / secrets.token_hex(16))

    def commit(self, temp_file: TempFile, folder: Folder, name: str) -> None:
        """Durably puts a temporary file in a folder.

        Only one writer may ever use a name, or a paused one could replace what another committed.
        """
        temp_file.make_durable()
        self._require_in_place()
        temp_file.path.rename(self._paths[folder] / name)
        sync_directory(self._paths[folder])

    def append(self, folder: Folder, name: str, committed: int, content: bytes) -> None:
        """Durably adds `content` to a file that ends at `committed`; to any other, raises `FileNotFoundError`.

        No byte is ever written twice, as the writer of an uncommitted tail may be paused, not dead.
        """
        self._require_in_place()
        path = self._paths[folder] / name
        with path.open("r+b" if committed else "ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise wrong_length(name) from None
            if file.seek(0, os.SEEK_END) != committed:
                raise wrong_length(name)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if not committed:
            sync_directory(path.parent)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """Opens the file, in whichever folder it is. It stays readable if it is moved meanwhile."""
        for folder in Folder:
            try:
                file = (self._paths[folder] / name).open("rb")
            except FileNotFoundError:
                continue
            with file:
                yield file
            return
        self._require_in_place()
        raise no_such_file(name)

    def size(self, name: str) -> int:
        """The length of the file, in whichever folder it is, or 0 if there is none."""
        for folder in Folder:
            with suppress(FileNotFoundError):
                return (self._paths[folder] / name).stat().st_size
        return 0

    def move(self, name: str, destination: Folder, committed: int | None = None) -> None:
        """Brings the file to `destination` from wherever it is, cutting off any bytes past `committed`."""
        self._require_in_place()
        path = self._find(name)
        if path is None:
            return
        if committed is not None and path.stat().st_size > committed:
            os.truncate(path, committed)
        if path.parent.name != destination:
            path.rename(self._paths[destination] / name)
            sync_directory(self._paths[destination])

    def _find(self, name: str) -> Path | None:
        paths = (self._paths[folder] / name for folder in Folder)
        return next((path for path in paths if path.exists()), None)

    def remove(self, name: str) -> None:
        """Durably removes the file from every folder that has it."""
        self._require_in_place()
        self.discard(name)

    def discard(self, name: str) -> None:
        """Removes what may have been written under a name to which nothing was committed."""
        for folder in Folder:
            with suppress(FileNotFoundError):
                (self._paths[folder] / name).unlink()
                sync_directory(self._paths[folder])

    def names_in(self, *folders: Folder) -> list[str]:
        self._require_in_place()
        return [path.name for folder in folders for path in (self._paths[folder]).iterdir()]

    def check_writable(self) -> None:
        probe = self.temp_file()
        try:
            probe.file.write(b".")
            probe.file.flush()
        finally:
            probe.discard()

    def remove_abandoned_temp_files(self) -> None:
        """Removes the temporary files that no writer has locked. An empty one may be too new to be locked yet."""
        self._require_in_place()
        for path in self._temp_dir.iterdir():
            with suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
                status = path.stat()
                if status.st_size or status.st_mtime < time.time() - _ABANDONED_SECONDS:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()


def no_such_file(name: str) -> FileNotFoundError:
    return FileNotFoundError(f"{name} is no longer in the data folders")


def wrong_length(name: str) -> FileNotFoundError:
    return FileNotFoundError(f"{name} does not end at its committed length")


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
