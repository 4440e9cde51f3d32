"""A validated file that is about to be stored, or that a dry run is asking about."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from cubemill.core.read_options import ReadOptions
from cubemill.spec.model import Spec
from cubemill.store.tracker.model import File


@dataclass(frozen=True)
class Replacement:
    """Which earlier files go when a new one loads."""

    position: int | None = None  # those at this place in the load order
    source_id: int | None = None
    full_refresh_id: int | None = None  # with this, all that the source fetched before

    def removes(self, file: File) -> bool:
        if self.full_refresh_id is not None and file.source_id == self.source_id:
            return file.full_refresh_id != self.full_refresh_id
        return file.position == self.position


@dataclass(frozen=True, kw_only=True)
class Submission:
    spec: Spec
    pid: int | None  # None in a dry run
    sender: str
    sends_only: bool  # whether its sender may change only their own files
    timezone: str  # in which a question names a day
    digest: bytes
    options: ReadOptions
    force: bool
    replaces: Sequence[int]  # as its sender named them
    replacement: Replacement
    original_pid: int | None  # of the file whose rejected rows it corrects
    row_count: int  # of its accepted rows
    ranges: Mapping[str, Sequence[str]]  # see `value_ranges`
    accepted_rows: Callable[[], Iterator[pl.DataFrame]]  # as text, from the top each time; it blocks

    def may_change(self, file: File) -> bool:
        return not self.sends_only or file.sender == self.sender

    def is_compared_with(self, file: File) -> bool:
        """Whether repeating this file's rows would count them twice. A correction completes its original's rows."""
        is_relative = self.original_pid is not None and self.original_pid in (file.pid, file.parent)
        is_earlier = self.pid is None or file.pid < self.pid
        return is_earlier and not is_relative and not self.replacement.removes(file)
