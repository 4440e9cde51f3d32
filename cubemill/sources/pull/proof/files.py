"""Tells by its bytes what a fetched file is: unchanged, moved, grown, a correction, or new.

A path alone proves nothing. If today.csv has new bytes while archive/today.csv has its old ones, nothing was corrected.
"""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from cubemill.core.errors import Invalid
from cubemill.core.settings import MIB
from cubemill.core.text import to_storable
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.sources.config import on_change_required
from cubemill.sources.connectors import source_type_of
from cubemill.sources.connectors.base import Item
from cubemill.sources.model import Definition
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull.attempt import Attempt
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.new_files import Listing
from cubemill.spec.model import Spec
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File

SQL = named_queries(__file__)

# Fetches a file only to hash it.
DigestOf: TypeAlias = Callable[[Item], Awaitable[bytes]]


@dataclass(frozen=True)
class FileMatch:
    """What a fetched file is. With neither field, it is new."""

    same_as: File | None = None  # its rows are this file's, so it is not loaded
    replaces: File | None = None


class KnownFiles:
    """What one pull knows of the bytes at each path of its place."""

    def __init__(
        self,
        attempt: Attempt,
        place_id: int,
        before: Mapping[str, Checkpoint],
        listing: Listing,
        digest_of: DigestOf,
        *,
        starts_over: bool,
    ) -> None:
        self._attempt = attempt
        self._place_id = place_id
        self._before = before
        self._listed = listing.paths
        self._digest_of = digest_of
        self._starts_over = starts_over
        self._files_change = source_type_of(attempt.source.definition.source_type or "").files_change

        self._unread: defaultdict[int | None, dict[str, Item]] = defaultdict(dict)  # by size, then by path
        for item in (*listing.ready, *listing.growing):
            self._unread[item.size][to_storable(item.path)] = item
        unchanged = self._listed.difference(*self._unread.values())
        self._paths_before: defaultdict[bytes | None, set[str]] = defaultdict(set)  # by digest, at the last pull
        self._paths_now: defaultdict[bytes | None, set[str]] = defaultdict(set)
        for path, checkpoint in before.items():
            if not checkpoint.is_gone:
                self._paths_before[checkpoint.digest].add(path)
            if path in unchanged:
                self._paths_now[checkpoint.digest].add(path)

    def digest_before(self, path: str) -> bytes | None:
        return self._before.get(path, Checkpoint()).digest

    def note_fetched(self, item: Item, digest: bytes) -> None:
        path = to_storable(item.path)
        self._unread[item.size].pop(path, None)
        self._paths_now[digest].add(path)

    def is_unchanged(self, path: str, digest: bytes) -> bool:
        """Whether the file is as the last pull left it, and nobody has asked for it again."""
        return digest == self.digest_before(path) and not self._starts_over and not self._attempt.job.path

    async def match(self, path: str, buffer: UploadBuffer, definition: Definition, spec: Spec) -> FileMatch:
        is_asked_for = self._attempt.job.path is not None
        if definition.is_full:  # just this file is fetched again, and the checkpoints may be those of a failed pull
            async with self._attempt.transaction() as connection:
                return FileMatch(replaces=await tracker.fetched_as(connection, self._attempt.source.id, spec.id, path))

        digest = buffer.digest.digest()
        versions = await self._earlier_versions(path, spec)
        if versions and digest == self.digest_before(path) and not is_asked_for and versions[0].holds_rows:
            return FileMatch(same_as=versions[0])
        if versions and await self._replaces(path, buffer, definition, spec, versions):
            return FileMatch(replaces=versions[0])
        if is_asked_for:
            return FileMatch()
        return FileMatch(same_as=await self._moved_from(path, digest, spec))

    async def record_missing(self) -> None:
        """Records which paths have gone. One whose bytes have moved is forgotten, so that its next file is new."""
        if not self._files_change:  # such a connector does not list what it has fetched
            return
        missing = self._before.keys() - self._listed
        moved = {path for path in missing if self._paths_now[self._before[path].digest]}
        were_gone = {path for path, checkpoint in self._before.items() if checkpoint.is_gone}
        async with self._attempt.transaction() as connection:
            await checkpoints.remove(connection, self._place_id, moved)
            await checkpoints.set_gone(connection, self._place_id, missing - were_gone, is_gone=True)
            await checkpoints.set_gone(connection, self._place_id, were_gone - missing, is_gone=False)

    async def _replaces(
        self, path: str, buffer: UploadBuffer, definition: Definition, spec: Spec, versions: Sequence[File]
    ) -> bool:
        is_correction = self._attempt.job.path or definition.on_change == "replace"
        if spec.unique_columns and not is_correction:
            return False  # its key counts each row once
        if not is_correction and definition.on_change is None:
            raise Invalid(on_change_required(f"It has changed, and the {spec} has no key"))
        if await asyncio.to_thread(_has_grown_from, buffer, versions[0]):
            return True
        if not is_correction:
            return False
        for version in versions:
            if await self._is_kept_elsewhere(path, version, spec):
                return False
        return True

    async def _is_kept_elsewhere(self, path: str, file: File, spec: Spec) -> bool:
        """Whether other paths have the file's bytes, and would lose their rows if it were replaced."""
        others = await self._count_other_paths(path, file)
        return others > 0 and others >= len(await self._loaded_copies(path, file.digest, spec))

    async def _moved_from(self, path: str, digest: bytes, spec: Spec) -> File | None:
        """The loaded file with these bytes, if they have left its path. While they are there too, this is a copy."""
        was_at_another_path = self._files_change and self._paths_before[digest] - {path}
        if not was_at_another_path and not self._starts_over:
            return None
        copies = await self._loaded_copies(path, digest, spec)
        if copies and await self._count_other_paths(path, copies[0]) < len(copies):
            return copies[0]
        return None

    async def _count_other_paths(self, path: str, file: File) -> int:
        """How many other paths have the file's bytes now. Any that the pull has yet to reach, and may, is fetched."""
        for size in (file.stats.original_size, None):
            for item in list(self._unread[size].values()):
                self.note_fetched(item, await self._digest_of(item))
        return len(self._paths_now[file.digest] - {path})

    async def _earlier_versions(self, path: str, spec: Spec) -> list[File]:
        """The files that a replacement for this path's last bytes would take out, newest first."""
        fetched = await self._with_bytes(path, self.digest_before(path), spec)
        if not fetched:
            return []
        async with self._attempt.transaction() as connection:
            successor = await history.successor_of(connection, fetched[0])
            if successor and successor.full_refresh_id:  # it replaced all of the source's files, not this one
                return []
            position = (successor or fetched[0]).position
            versions = tracker.files_of(await connection.fetch(SQL["at_position"], position))
        if versions and versions[0].source_path not in (path, fetched[0].source_path):
            return []  # a file from another path has taken their place, so its rows are no longer this path's
        return versions

    async def _loaded_copies(self, path: str, digest: bytes | None, spec: Spec) -> list[File]:
        return [file for file in await self._with_bytes(path, digest, spec) if file.holds_rows]

    async def _with_bytes(self, path: str, digest: bytes | None, spec: Spec) -> list[File]:
        """The source's files with this digest. Those that came from `path` are first."""
        if digest is None:
            return []
        async with self._attempt.transaction() as connection:
            rows = await connection.fetch(SQL["with_bytes"], self._attempt.source.id, spec.id, digest, path)
        return tracker.files_of(rows)


def _has_grown_from(buffer: UploadBuffer, earlier: File) -> bool:
    """Whether the buffer holds all the bytes of the earlier file, and then more."""
    size = earlier.stats.original_size
    if buffer.size <= size:
        return False
    content = buffer.temp_file.file
    content.seek(0)
    digest = hashlib.sha256()
    for start in range(0, size, MIB):
        digest.update(content.read(min(MIB, size - start)))
    return digest.digest() == earlier.digest
