"""The data folders in a bucket: all of them, or only the files that have been shipped there.

A paused process may make any of these calls long after it has lost its locks. Three rules keep it from doing harm:

- A growing file is a row of pieces, each named for its offset and written only if that name is free.
- Once a file is whole its pieces count for nothing, and all its whole copies are alike.
- A file moves only forwards, so the copy that is furthest on is one that no move will delete.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from cubemill.store.files.local import Folder, Folders, TempFile, no_such_end, no_such_file
from cubemill.store.tracker.model import folder_route

if TYPE_CHECKING:
    from cubemill.store.files.bucket_client import Bucket

_PIECES = f"{Folder.RECEIVED}/.pieces"
_LARGEST_COPY = 1 << 30  # S3 copies 5 GiB at most, and says nothing while it does
_PIECES_AT_ONCE = 16


class BucketFolders(Folders):
    """Only drafts, and copies of the files being read, are on the local disk."""

    _ON_DISK = (Folder.RECEIVED,)

    def __init__(self, root: Path, bucket: "Bucket") -> None:
        super().__init__(root)
        self.bucket = bucket

    def commit(self, temp_file: TempFile, folder: Folder, name: str) -> None:
        temp_file.file.flush()
        self.bucket.put(f"{folder}/{name}", temp_file.path)

    def append(self, folder: Folder, name: str, committed: int, content: bytes) -> None:
        has_start = not committed or self.bucket.size(_piece(name, 0)) is not None
        if not has_start or not self.bucket.create(_piece(name, committed), content):
            raise no_such_end(name)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with self._scratch() as copy:
            if not self._download_whole(name, copy):
                joined = self._join(name, self._pieces(name), copy)
                if not self._download_whole(name, copy) and not joined:  # pieces go only once it is whole
                    raise no_such_file(name)
            yield copy.file

    def move(self, name: str, home: Folder, committed: int | None = None) -> None:
        """The file must have stopped growing. One that is further on than `home` stays there."""
        pieces = self._pieces(name)
        with self._scratch() as copy:
            joined, needed = self._join(name, pieces, copy), committed or 1
            # The whole is looked for last: if there is none yet, no piece has been deleted and written again.
            if pieces and self._whole_size(name) < needed:
                if joined < needed:
                    return  # some have been removed by hand, and the load will say so
                copy.file.truncate(committed or joined)
                self.commit(copy, home, name)
            else:
                self._move_whole(name, home, copy)
        if pieces:
            self.bucket.delete(list(pieces))

    def remove(self, name: str) -> None:
        for key in [*self._pieces(name), *(f"{folder}/{name}" for folder in folder_route(name))]:
            self.bucket.delete(key)

    def discard(self, name: str) -> None:
        for key in (_piece(name, 0), f"{folder_route(name)[0]}/{name}"):
            self.bucket.delete(key)

    def names_in(self, *folders: Folder) -> list[str]:
        keys = (key for folder in folders for key in self.bucket.sizes_below(folder))
        return list({key.split("/")[2 if key.startswith(f"{_PIECES}/") else -1] for key in keys})

    def check_writable(self) -> None:
        super().check_writable()
        self.bucket.probe()

    @contextmanager
    def _scratch(self) -> Iterator[TempFile]:
        temp_file = self.temp_file()
        try:
            yield temp_file
        finally:
            temp_file.discard()

    def _pieces(self, name: str) -> dict[str, int]:
        return self.bucket.sizes_below(f"{_PIECES}/{name}")

    def _join(self, name: str, pieces: dict[str, int], copy: TempFile) -> int:
        """Gives the length up to the first gap."""
        offsets, end = [], 0
        while size := pieces.get(_piece(name, end)):
            offsets.append(end)
            end += size
        with ThreadPoolExecutor(_PIECES_AT_ONCE) as threads:
            ends = list(threads.map(lambda at: self.bucket.download(_piece(name, at), copy.file, at), offsets))
        return 0 if None in ends else end

    def _whole_size(self, name: str) -> int:
        """0 if it is not whole. A restored backup may hold a whole that its pieces have since outgrown."""
        return next((size for folder in folder_route(name) if (size := self.bucket.size(f"{folder}/{name}"))), 0)

    def _download_whole(self, name: str, copy: TempFile) -> bool:
        for folder in folder_route(name):
            if (size := self.bucket.download(f"{folder}/{name}", copy.file)) is not None:
                copy.file.truncate(size)
                return True
        return False

    def _move_whole(self, name: str, home: Folder, copy: TempFile) -> None:
        route = folder_route(name)
        for folder in route[: route.index(home)]:
            key = f"{folder}/{name}"
            if (size := self.bucket.size(key)) is None:
                continue
            if size <= _LARGEST_COPY:
                is_copied = self.bucket.copy(key, f"{home}/{name}")
            elif is_copied := self._download_whole(name, copy):
                self.commit(copy, home, name)
            if is_copied:
                self.bucket.delete(key)


class OffloadFolders(Folders):
    """Local folders, whose finished files may have been shipped to a bucket. The bucket is asked only for those."""

    def __init__(self, root: Path, bucket: "Bucket") -> None:
        super().__init__(root)
        self.bucket = bucket
        self._shipped = BucketFolders(root, bucket)

    def ship(self, folder: Folder, name: str) -> None:
        if (path := self._root / folder / name).exists():
            self.bucket.put(f"{folder}/{name}", path)
            path.unlink(missing_ok=True)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with ExitStack() as closing:
            try:
                content = closing.enter_context(super().open(name))
            except FileNotFoundError:
                content = closing.enter_context(self._shipped.open(name))
            yield content

    def move(self, name: str, home: Folder, committed: int | None = None) -> None:
        if self._find(name):
            super().move(name, home, committed)
        else:
            self._shipped.move(name, home, committed)

    def remove(self, name: str) -> None:
        super().remove(name)
        self._shipped.remove(name)


def _piece(name: str, offset: int) -> str:
    return f"{_PIECES}/{name}/{offset:012}"
