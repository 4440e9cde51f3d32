"""A tracked file: its states, the moves between them, its artifacts, and the folder where each belongs."""

import re
from datetime import datetime
from enum import Enum, StrEnum

from msgspec import Struct, field

from cubemill.core.errors import Choice, Code, Failure
from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.core.row_scope import RowScope
from cubemill.store.files.local import Folder


class Status(StrEnum):
    """A file's state. The values are cQube's words."""

    VALIDATING = "Upload_in_progress"
    UPLOADED = "Uploaded"
    PROCESSING = "Processing"
    LOADED = "Ready_to_archive"
    ARCHIVED = "Archived"
    ERROR = "Error"
    DELETED = "Deleted"


# The states that each state may change to.
MOVES = {
    Status.VALIDATING: {Status.UPLOADED, Status.ERROR, Status.DELETED},
    Status.UPLOADED: {Status.PROCESSING, Status.DELETED},
    Status.PROCESSING: {Status.UPLOADED, Status.LOADED, Status.ERROR, Status.DELETED},
    Status.LOADED: {Status.ARCHIVED, Status.DELETED},
    Status.ARCHIVED: {Status.DELETED},
    Status.ERROR: {Status.DELETED},
    Status.DELETED: {Status.VALIDATING, Status.UPLOADED, Status.LOADED},
}

# The state in which a file comes back, by the state in which another file took it out.
RESTORED_AS = {
    Status.VALIDATING: Status.VALIDATING,
    Status.UPLOADED: Status.UPLOADED,
    Status.PROCESSING: Status.UPLOADED,
    Status.LOADED: Status.LOADED,
    Status.ARCHIVED: Status.LOADED,
}

_FOLDER_OF_ACCEPTED = {
    Status.VALIDATING: Folder.INPUT,
    Status.UPLOADED: Folder.INPUT,
    Status.PROCESSING: Folder.PROCESSING,
    Status.LOADED: Folder.ARCHIVED,
    Status.ARCHIVED: Folder.ARCHIVED,
    Status.ERROR: Folder.ERROR,
    Status.DELETED: Folder.DELETED,
}


class Artifact(Enum):
    """What is kept on disk for a file."""

    ORIGINAL = ".original"  # the bytes as received
    ACCEPTED = ".csv"  # the accepted rows
    REJECTS = ".errors.csv"  # the rejected rows
    VIOLATIONS = ".faults.csv"  # why each was rejected
    WARNINGS = ".warnings.csv"  # what rules that only warn found in the accepted rows


class FileStats(Struct):
    """How much of a file has been validated and written. The sizes are the committed lengths of its artifacts."""

    accepted: int = 0
    rejected: int = 0
    original_size: int = 0
    accepted_size: int = field(default=0, name="landed_size")
    rejects_size: int = 0
    violations_size: int = field(default=0, name="faults_size")
    accepted_crc: int = field(default=0, name="landed_crc")
    requests: int = 0
    passed_over: int = 0  # rows of a correction that earlier ones had accepted, and that were not read
    warnings: int = 0
    warnings_size: int = 0
    non_data_rows: tuple[int, ...] = ()  # the numbers of the first rejected rows that are totals, footnotes or headers

    def size(self, artifact: Artifact) -> int:
        size: int = getattr(self, f"{artifact.name.lower()}_size")
        return size

    def grow(self, artifact: Artifact, by: int) -> None:
        setattr(self, f"{artifact.name.lower()}_size", self.size(artifact) + by)


class KeyCounts(Struct, frozen=True):
    """What loading a file did to a table with a key. The three add up to its accepted rows."""

    new: int  # rows whose key was not stored
    replaced: int  # rows that took the place of a stored row
    repeated: int  # rows that lost to a later row with the same key, in this file or in a later one


def key_count_fields(counts: KeyCounts | None) -> dict[str, int | None]:
    """The counts by the names that a file's entry and a dry run give them."""
    if counts is None:
        return dict.fromkeys(["new_row_count", "replaced_row_count", "repeated_key_count"])
    return {"new_row_count": counts.new, "replaced_row_count": counts.replaced, "repeated_key_count": counts.repeated}


class DatasetCounts(Struct, frozen=True):
    """What loading a file did to the datasets."""

    unmatched: int = 0  # its rows that found no single match in a join
    restated: int = 0  # the loaded rows that it, a dimension's file, moved to other groups or out of a dataset


class StatusChange(Struct, frozen=True):
    status: Status
    at: datetime


class File(Struct, frozen=True, kw_only=True):
    """A row of `ingestion.file_tracker`."""

    pid: int
    uploaded_file_name: str
    system_file_name: str
    ingestion_type: str
    ingestion_name: str
    file_status: Status
    created_at: datetime
    updated_at: datetime
    expired_at: datetime | None  # when the retention period, or a purge, removed its artifacts
    purged: bool
    spec_id: int | None  # None once the spec is deleted
    version: int  # of the spec that validated it
    position: int  # its place in the load order, which a replacement inherits
    merged_positions: tuple[int, ...]  # if it replaces several files, the earlier ones' positions
    sender: str
    sends_only: bool  # its sender may change only their own files
    scope: RowScope | None  # its sender's; rows outside it are rejected
    reopened_by: str | None  # who last had it loaded again after an undo
    stats: FileStats = field(name="tally")
    attempt_count: int = field(name="checks")  # how many times its validation has begun
    open: bool  # JSON requests are still being appended
    held: bool  # in Processing, but runs skip it
    folders_synced: bool = field(name="filed")  # its artifacts are in the folders that its state calls for
    digest: bytes | None  # SHA-256 of an upload
    options: ReadOptions
    resolved_options: ResolvedOptions | None  # once it is validated, if it has rejected rows
    force: bool
    confirmed: tuple[Code, ...]  # the questions that its sender has answered with "load it all the same"
    key_counts: KeyCounts | None
    dataset_counts: DatasetCounts | None
    replaces: int | None  # the file that it reads again, or else the first of `replaced_pids`
    replaced_pids: tuple[int, ...]  # the files that it was sent to replace
    replaced_by: int | None
    deleted_with: int | None  # the original that took this correction out with it
    restore_to: Status | None  # its state if its successor is undone, or its original comes back
    parent: int | None  # the original file, whose rejected rows this one corrects
    source_id: int | None
    source_path: str | None
    pull_id: int | None
    full_refresh_id: int | None = field(name="snapshot")
    staged: bool  # more files of its full refresh may come
    error: str | None
    error_code: Code | None
    error_spec_ids: tuple[int, ...]
    error_pids: tuple[int, ...]
    error_choices: tuple[Choice, ...]
    notes: tuple[str, ...]
    history: tuple[StatusChange, ...]

    @property
    def failure(self) -> Failure | None:
        """Why the file was not loaded."""
        if self.error is None or self.error_code is None:
            return None
        return Failure(self.error_code, self.error, self.error_spec_ids, self.error_pids, self.error_choices)

    @property
    def is_loaded(self) -> bool:
        return self.file_status in (Status.LOADED, Status.ARCHIVED)

    @property
    def holds_rows(self) -> bool:
        """Whether it is loaded or is still to be: it has neither failed nor been deleted."""
        return self.file_status not in (Status.ERROR, Status.DELETED)

    @property
    def is_finished(self) -> bool:
        """Whether nothing more happens to the file unless someone asks for it."""
        return self.file_status in (Status.ARCHIVED, Status.ERROR, Status.DELETED)

    @property
    def limiting_scope(self) -> RowScope | None:
        """The scope that limits what its load takes out or brings back. None if an editor has had it read again."""
        if self.sends_only and self.reopened_by in (None, self.sender):
            return self.scope
        return None

    @property
    def positions(self) -> tuple[int, ...]:
        return (*self.merged_positions, self.position)

    @property
    def sent_at(self) -> datetime:
        """When it last began to wait for validation."""
        times = (change.at for change in self.history if change.status is Status.VALIDATING)
        return max(times, default=self.created_at)

    def has_been(self, status: Status) -> bool:
        return any(change.status is status for change in self.history)

    def name(self, artifact: Artifact) -> str:
        """An artifact's name on disk. Of the client's file name, only a harmless extension is used."""
        ending: str = artifact.value
        if artifact is not Artifact.ORIGINAL:
            return self.system_file_name.removesuffix(".csv") + ending
        extension = re.search(r"\.[a-z0-9]{1,8}(\.gz)?\Z", self.uploaded_file_name.lower())
        if extension:
            ending += extension[0]
        return self.system_file_name.partition(".")[0] + ending

    def artifact_named(self, name: str) -> Artifact | None:
        return next((artifact for artifact in Artifact if self.name(artifact) == name), None)

    def folder_for(self, artifact: Artifact) -> Folder:
        """The folder where an artifact belongs in the file's present state."""
        accepted_folder = _FOLDER_OF_ACCEPTED[self.file_status]
        if artifact is Artifact.ACCEPTED or self.file_status is Status.DELETED:
            return accepted_folder
        if artifact is not Artifact.ORIGINAL:
            return Folder.ERROR
        if accepted_folder in (Folder.INPUT, Folder.PROCESSING):
            return Folder.RECEIVED
        return accepted_folder

    def __str__(self) -> str:
        return f"{self.uploaded_file_name} (file {self.pid})"


def folder_route(name: str) -> list[Folder]:
    """The folders that an artifact of this name may pass through, in order."""
    if Artifact.ORIGINAL.value in name:
        first = [Folder.RECEIVED, Folder.ARCHIVED]
    elif name.endswith((Artifact.REJECTS.value, Artifact.VIOLATIONS.value, Artifact.WARNINGS.value)):
        first = []
    else:
        first = [Folder.INPUT, Folder.PROCESSING, Folder.ARCHIVED]
    return [*first, Folder.ERROR, Folder.DELETED, Folder.UNTRACKED]


def pid_in(name: str) -> int | None:
    """The pid in an artifact's name, or None if Cubemill would not have made that name."""
    found = re.match(r"[^.]+_([0-9]{1,18})_[0-9a-f]{6}(\.[0-9]+)?\.(csv|original|errors|faults|warnings)\b", name)
    if found is None:
        return None
    return int(found[1])
