"""The data folders in a bucket: all of them, or only the files that have been offloaded there.

A paused process may make any of these calls long after it has lost its locks. Three rules keep it from doing harm:

- A growing file is a sequence of pieces, each named for its offset and written only if that name is free.
- Once a file is stored whole, as one object, its pieces are ignored, and all its whole copies are identical.
- A file moves only forwards, so the copy that is furthest on is one that no move will delete.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from cubemill.core.errors import Unavailable
from cubemill.store.files.local import MARKER, Folder, Folders, TempFile, no_such_file, wrong_length
from cubemill.store.tracker.model import folder_route

if TYPE_CHECKING:
    from cubemill.store.files.bucket_client import Bucket

_PIECES = f"{Folder.RECEIVED}/.pieces"
_MAX_COPY_BYTES = 1 << 30  # S3 copies 5 GiB at most, and says nothing while it does
_PIECES_AT_ONCE = 16


class BucketFolders(Folders):
    """Folders in a bucket. Only temporary files, and copies of the files being read, are on the local disk."""

    _ON_DISK = (Folder.RECEIVED,)

    def __init__(self, root: Path, bucket: "Bucket") -> None:
        super().__init__(root)
        self.bucket = bucket
        self._marker_key: str | None = None

    def _write_marker(self, name: str) -> None:
        self.bucket.put(f"{Folder.RECEIVED}/{name}", b"")

    def _remove_marker(self, name: str) -> None:
        self.bucket.delete(f"{Folder.RECEIVED}/{name}")

    def expect(self, database_id: str) -> None:
        """Only `check_writable` looks for the marker, as no other bucket can be mounted in this one's place."""
        self._marker_key = f"{Folder.RECEIVED}/{MARKER}{database_id}"

    def commit(self, temp_file: TempFile, folder: Folder, name: str) -> None:
        temp_file.file.flush()
        self.bucket.put(f"{folder}/{name}", temp_file.path)

    def append(self, folder: Folder, name: str, committed: int, content: bytes) -> None:
        has_start = not committed or self.bucket.size(_piece_key(name, 0)) is not None
        if not has_start or not self.bucket.create(_piece_key(name, committed), content):
            raise wrong_length(name)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with self._local_copy() as copy:
            if not self._download_whole(name, copy):
                joined = self._join(name, self._pieces(name), copy)
                if not self._download_whole(name, copy) and not joined:  # pieces go only once it is whole
                    raise no_such_file(name)
            yield copy.file

    def size(self, name: str) -> int:
        in_pieces = sum(self._pieces(name).values())  # first, as pieces go only once the file is whole
        return max(in_pieces, self._whole_size(name))

    def move(self, name: str, destination: Folder, committed: int | None = None) -> None:
        """Moves a file that has stopped growing, joining its pieces. One that is past `destination` stays there."""
        pieces = self._pieces(name)
        with self._local_copy() as copy:
            joined = self._join(name, pieces, copy)
            needed = committed or 1
            # The whole file is looked for last: if there is none yet, no piece has been deleted and written again.
            if pieces and self._whole_size(name) < needed:
                if joined < needed:
                    return  # some have been removed by hand, and the load will say so
                copy.file.truncate(committed or joined)
                self.commit(copy, destination, name)
            else:
                self._move_whole(name, destination, copy)
        if pieces:
            self.bucket.delete(list(pieces))

    def remove(self, name: str) -> None:
        for key in [*self._pieces(name), *(f"{folder}/{name}" for folder in folder_route(name))]:
            self.bucket.delete(key)

    def discard(self, name: str) -> None:
        for key in (_piece_key(name, 0), f"{folder_route(name)[0]}/{name}"):
            self.bucket.delete(key)

    def names_in(self, *folders: Folder) -> list[str]:
        keys = (key for folder in folders for key in self.bucket.sizes_below(folder))
        return list({_name_in(key) for key in keys})

    def check_writable(self) -> None:
        super().check_writable()
        self.bucket.probe()
        if self._marker_key and self.bucket.size(self._marker_key) is None:
            raise Unavailable(f"The data folders are not in place: {self._marker_key} is missing from the bucket")

    @contextmanager
    def _local_copy(self) -> Iterator[TempFile]:
        temp_file = self.temp_file()
        try:
            yield temp_file
        finally:
            temp_file.discard()

    def _pieces(self, name: str) -> dict[str, int]:
        """The size of each of a file's pieces, by its key."""
        return self.bucket.sizes_below(f"{_PIECES}/{name}")

    def _join(self, name: str, pieces: dict[str, int], copy: TempFile) -> int:
        """Downloads the pieces up to the first gap into `copy`. Returns their length, or 0 if one has gone."""
        offsets = []
        end = 0
        while pieces.get(_piece_key(name, end)):
            offsets.append(end)
            end += pieces[_piece_key(name, end)]

        def download(offset: int) -> int | None:
            return self.bucket.download(_piece_key(name, offset), copy.file, offset)

        with ThreadPoolExecutor(_PIECES_AT_ONCE) as threads:
            ends = list(threads.map(download, offsets))
        if None in ends:
            return 0
        return end

    def _whole_size(self, name: str) -> int:
        """The size of the whole file, or 0 if there is none. In a restored backup, its pieces may be longer."""
        for folder in folder_route(name):
            size = self.bucket.size(f"{folder}/{name}")
            if size:
                return size
        return 0

    def _download_whole(self, name: str, copy: TempFile) -> bool:
        for folder in folder_route(name):
            size = self.bucket.download(f"{folder}/{name}", copy.file)
            if size is not None:
                copy.file.truncate(size)
                return True
        return False

    def _move_whole(self, name: str, destination: Folder, copy: TempFile) -> None:
        route = folder_route(name)
        for folder in route[: route.index(destination)]:
            key = f"{folder}/{name}"
            size = self.bucket.size(key)
            if size is None:
                continue
            target = f"{destination}/{name}"
            if self.bucket.size(target) != size:  # or else an earlier attempt's copy has finished
                if size <= _MAX_COPY_BYTES:
                    self.bucket.copy(key, target)
                elif self._download_whole(name, copy):
                    self.commit(copy, destination, name)
            self._delete_if_copied(key, target, size)

    def _delete_if_copied(self, key: str, target: str, size: int) -> None:
        """A copy that was answered with success may still be pending on Azure, or have failed on S3."""
        if self.bucket.size(target) == size:
            self.bucket.delete(key)
        elif self.bucket.size(key) is not None:  # or else another process has moved the file on
            raise Unavailable(f"The bucket has not finished copying {key}")


class OffloadFolders(Folders):
    """Local folders, whose finished files may have been offloaded to a bucket. The bucket is asked only for those."""

    def __init__(self, root: Path, bucket: "Bucket") -> None:
        super().__init__(root)
        self.bucket = bucket
        self._offloaded = BucketFolders(root, bucket)

    def offload(self, folder: Folder, name: str) -> None:
        """Moves a local file to the same folder in the bucket."""
        path = self._root / folder / name
        if path.exists():
            self.bucket.put(f"{folder}/{name}", path)
            path.unlink(missing_ok=True)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with ExitStack() as closing:
            try:
                content = closing.enter_context(super().open(name))
            except FileNotFoundError:
                content = closing.enter_context(self._offloaded.open(name))
            yield content

    def size(self, name: str) -> int:
        return super().size(name) or self._offloaded.size(name)

    def move(self, name: str, destination: Folder, committed: int | None = None) -> None:
        self._require_in_place()
        if self._find(name):
            super().move(name, destination, committed)
        else:
            self._offloaded.move(name, destination, committed)

    def remove(self, name: str) -> None:
        super().remove(name)
        self._offloaded.remove(name)


def _piece_key(name: str, offset: int) -> str:
    return f"{_PIECES}/{name}/{offset:012}"


def _name_in(key: str) -> str:
    """The name of the file that a key belongs to, whether the key is a piece's or a whole file's."""
    if key.startswith(f"{_PIECES}/"):
        return key.split("/")[2]
    return key.split("/")[-1]
