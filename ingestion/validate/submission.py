"""A validated file that is about to be stored, or that a dry run is asking about."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cubemill.core.errors import Code
from cubemill.core.read_options import ReadOptions
from cubemill.core.row_scope import RowScope
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import history
from cubemill.store.tracker.model import File


@dataclass(frozen=True)
class Replacement:
    """Which earlier files go when a new one loads."""

    pids: frozenset[int] = frozenset()  # those that it replaces, and their corrections
    position: int | None = None  # the place in the load order that it takes over
    source_id: int | None = None
    full_refresh_id: int | None = None  # with this, all that the source fetched before
    corrections: frozenset[int] = frozenset()  # those of `pids` that go only because their original does

    def replaces(self, file: File) -> bool:
        return self.removes(file) and file.pid not in self.corrections

    def removes(self, file: File) -> bool:
        if self.full_refresh_id is not None and file.source_id == self.source_id:
            return file.full_refresh_id != self.full_refresh_id
        return file.pid in self.pids


async def replacement_at(
    connection: Connection, spec: Spec, positions: Sequence[int], file: File | None = None
) -> Replacement:
    """What goes when a stored `file`, or else a new one, loads at these positions."""
    pids = {replaced.pid for replaced in await history.replaced_at(connection, positions, file.pid if file else None)}
    if file is None:
        return await _with_corrections(connection, Replacement(frozenset(pids), max(positions, default=None)))
    if file.source_id and file.full_refresh_id:
        pids.update(await history.corrected_files_of_source(connection, file.source_id, spec.id))
    pids.update(correction.pid for correction in await history.left_by_earlier_readings(connection, file))
    replacement = Replacement(frozenset(pids), file.position, file.source_id, file.full_refresh_id)
    return await _with_corrections(connection, replacement)


async def _with_corrections(connection: Connection, replacement: Replacement) -> Replacement:
    pids = replacement.pids
    corrections = frozenset(file.pid for file in await history.corrections_of(connection, pids))
    return replace(replacement, pids=pids | corrections, corrections=corrections - pids)


@dataclass(frozen=True, kw_only=True)
class Submission:
    spec: Spec
    pid: int | None  # None in a dry run
    is_reopened: bool = False  # it was undone and is validated again, so files with later pids came before it
    sender: str
    sends_only: bool  # whether its sender may change only their own files
    scope: RowScope | None
    timezone: str  # in which a question names a day
    digest: bytes
    options: ReadOptions
    force: bool
    confirmed: Sequence[Code] = ()
    replaces: Sequence[int]  # as its sender named them
    replacement: Replacement
    original_pid: int | None  # of the file whose rejected rows it corrects
    row_count: int  # of its accepted rows
    rejected_count: int = 0
    is_pulled: bool = False  # a source has fetched it, so no person has chosen what it replaces
    ranges: Mapping[str, Sequence[str]]  # see `value_ranges`
    accepted_rows: Callable[[], Iterator[pl.DataFrame]]  # as text, from the top each time; it blocks

    def may_change(self, file: File) -> bool:
        return not self.sends_only or file.sender == self.sender

    def is_compared_with(self, file: File) -> bool:
        """Whether repeating this file's rows would count them twice. A correction completes its original's rows."""
        is_relative = self.original_pid is not None and self.original_pid in (file.pid, file.parent)
        is_earlier = self.pid is None or file.pid < self.pid or (self.is_reopened and file.pid != self.pid)
        return is_earlier and not is_relative and not self.replacement.removes(file)
