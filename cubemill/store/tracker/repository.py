"""The file tracker, which records the state of every file. This is the only module that writes its table."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import product

import asyncpg
from msgspec import Struct
from msgspec.structs import astuple

from cubemill.core.errors import Choice, Code, Conflict, Failure, NotFound
from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.core.row_scope import RowScope
from cubemill.core.text import to_storable
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, optional_row_as, row_as
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import MOVES, RESTORED_AS, Artifact, DatasetCounts, File, FileStats, KeyCounts, Status

SQL = named_queries(__file__)


class SpecReference(Struct, frozen=True):
    """What the tracker records of the spec that a file was sent to."""

    id: int
    version: int
    kind: str
    name: str
    table: str


class Origin(Struct, frozen=True):
    """Where a pulled file came from."""

    source_id: int
    path: str
    pull_id: int
    full_refresh_id: int | None = None


class Inheritance(Struct, frozen=True):
    """What a new file takes over from the files that it replaces."""

    replaces: int | None = None
    replaced_pids: tuple[int, ...] = ()
    positions: tuple[int, ...] = ()  # in order; it loads at the last
    parent: int | None = None
    source_id: int | None = None
    source_path: str | None = None


class NewFile(Struct, frozen=True, kw_only=True):
    """What is known of a file when it is accepted."""

    file_name: str
    spec: SpecReference
    sender: str
    status: Status
    stats: FileStats
    digest: bytes | None = None
    options: ReadOptions = ReadOptions()
    force: bool = False
    confirmed: Sequence[Code] = ()
    inherited: Inheritance = Inheritance()
    origin: Origin | None = None
    sends_only: bool = False
    scope: RowScope | None = None


class Search(Struct, frozen=True):
    """Which files to list. `file_name` is the uploaded name or the system name."""

    pid: int | None = None
    file_name: str | None = None
    ingestion_type: str | None = None
    ingestion_name: str | None = None
    file_status: Status | None = None
    sender: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    spec_ids: list[int] | None = None
    spec_ids_of_all_senders: list[int] | None = None  # of other specs, only the files of `own_sender` are listed
    own_sender: str | None = None
    scope: RowScope | None = None


def files_of(rows: Sequence[asyncpg.Record]) -> list[File]:
    return [row_as(File, row) for row in rows]


async def add(connection: Connection, new: NewFile) -> File:
    """Starts tracking a file. Hold the spec's intake lock, which makes the order of pids the order of acceptance."""
    inherited = new.inherited
    origin_columns: tuple[object, ...] = (inherited.source_id, inherited.source_path, None, None)
    if new.origin:
        origin_columns = astuple(new.origin)
    rows = await connection.fetch(
        SQL["add"],
        new.file_name,
        new.spec.table,
        secrets.token_hex(3),  # so that a new database can never overwrite the files of an old one
        new.spec.kind,
        new.spec.name,
        new.status,
        new.spec.id,
        new.spec.version,
        new.sender,
        new.sends_only,
        new.stats,
        new.digest,
        new.options,
        new.force,
        inherited.replaces,
        *origin_columns,
        new.confirmed,
        inherited.replaced_pids,
        max(inherited.positions, default=None),
        inherited.positions[:-1],
        inherited.parent,
        new.scope,
    )
    return files_of(rows)[0]


async def get(connection: Connection, pid: int, *, lock: bool = False) -> File:
    """The file with this pid. With `lock`, nobody else can change it until the transaction ends."""
    row = await connection.fetchrow(SQL["lock" if lock else "get"], pid)
    if row is None:
        raise NotFound(f"There is no file {pid}")
    return row_as(File, row)


async def search(connection: Connection, wanted: Search, limit: int | None = None, offset: int = 0) -> list[File]:
    """The matching files, newest first."""
    filters = astuple(wanted)
    async with connection.transaction():
        await connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")  # drops unused filters
        return files_of(await connection.fetch(SQL["search"], *filters, limit, offset))


async def move(
    connection: Connection, file: File, to: Status, *, error: Failure | None = None, held: bool = False
) -> File:
    """Changes a file's state, provided that nobody else has changed it since `file` was read."""
    [moved] = await move_all(connection, [file], to, error=error, held=held)
    return moved


async def move_all(
    connection: Connection, files: Sequence[File], to: Status, *, error: Failure | None = None, held: bool = False
) -> list[File]:
    """Like `move`, for files in one state. If it raises, some may have moved, so call it in a transaction."""
    if not files:
        return []
    status = files[0].file_status
    if to not in MOVES[status]:
        raise Conflict(f"{files[0]} is {status} and cannot become {to}")
    error_columns: tuple[object, ...] = (None, None, None, None, None)
    if error:
        error_columns = (to_storable(error.message), error.code, error.spec_ids, error.pids, _storable_choices(error))
    rows = await connection.fetch(SQL["move"], [file.pid for file in files], status, to, held, *error_columns)
    moved = {file.pid: file for file in files_of(rows)}
    for file in files:
        if file.pid not in moved:
            raise Conflict(f"{file} is no longer {status}; ask for its status and try again")
    return [moved[file.pid] for file in files]


async def delete(
    connection: Connection, file: File, *, replaced_by: int | None = None, deleted_with: int | None = None
) -> None:
    """Marks a file as deleted. If another file is the cause, it can be restored; but a failed one never is."""
    restore_to = None
    if replaced_by or deleted_with:
        restore_to = RESTORED_AS.get(file.file_status)
    await move(connection, file, Status.DELETED)
    await connection.execute(SQL["set_cause_of_deletion"], file.pid, replaced_by, deleted_with, restore_to)


async def supersede(connection: Connection, file: File, successor: File) -> None:
    """Records that a failed or deleted file has been read again as `successor`. A failure is then no longer open."""
    if file.file_status is Status.ERROR:
        await move(connection, file, Status.DELETED)
    await connection.execute(SQL["supersede"], file.pid, successor.pid)


async def change_successor(connection: Connection, successor_pid: int, new_pid: int) -> None:
    await connection.execute(SQL["change_successor"], successor_pid, new_pid)


async def leave_deleted(connection: Connection, successor_pid: int) -> None:
    """Records that the files which this one replaced are not to be restored."""
    await connection.execute(SQL["leave_deleted"], successor_pid)


async def reopen(connection: Connection, file: File, caller_identity: str) -> File:
    """Has a deleted file validated again. Its earlier rows are no longer among its artifacts."""
    file = await get(connection, file.pid, lock=True)
    if file.file_status is not Status.DELETED or file.expired_at:
        raise Conflict(f"{file} has just changed; ask for its status and try again")
    await record_stats(connection, file.pid, file.version, FileStats(original_size=file.stats.original_size), ())
    await connection.execute(SQL["set_reopened_by"], file.pid, caller_identity)
    return await move(connection, file, Status.VALIDATING)


async def hold(connection: Connection, file: File) -> None:
    """Makes runs skip a file that is in Processing."""
    await connection.execute(SQL["hold"], file.pid)


async def record_stats(connection: Connection, pid: int, version: int, stats: FileStats, notes: Sequence[str]) -> File:
    """Commits what has been written to a file's artifacts."""
    storable_notes = [to_storable(note) for note in notes]
    return files_of(await connection.fetch(SQL["record_stats"], pid, version, stats, storable_notes))[0]


async def record_dataset_counts(connection: Connection, pid: int, counts: DatasetCounts) -> None:
    await connection.execute(SQL["record_dataset_counts"], pid, counts)


async def record_key_counts(connection: Connection, counts_by_pid: Mapping[int, KeyCounts]) -> None:
    if counts_by_pid:
        await connection.executemany(SQL["record_key_counts"], counts_by_pid.items())


async def add_note(connection: Connection, pids: Sequence[int], note: str) -> None:
    """Adds a note to each of these files that does not have it yet."""
    await connection.execute(SQL["add_note"], pids, note)


async def close_open_files(connection: Connection, spec_ids: Sequence[int], sender: str | None = None) -> None:
    """Closes the files to which JSON requests are being appended, for one sender or for all."""
    await connection.execute(SQL["close_open_files"], spec_ids, sender)


async def begin_validation(connection: Connection, pid: int, process: str) -> File | None:
    """Records that `process` has begun an attempt, and gives the file new artifact names for it.

    Returns None if the file is no longer waiting for validation.
    """
    return optional_row_as(File, await connection.fetchrow(SQL["begin_validation"], pid, process))


async def end_validation(connection: Connection, pid: int, process: str) -> None:
    """Records that `process` survived its attempt, so that the attempt does not count as a crash."""
    await connection.execute(SQL["end_validation"], pid, process)


async def crash_count(connection: Connection, pid: int, process: str) -> int:
    """How many processes other than `process` died while validating the file. Hold the file's job claim."""
    count: int = await connection.fetchval(SQL["crash_count"], pid, process)
    return count


async def reset_crash_count(connection: Connection, pid: int) -> None:
    """Forgets earlier crashes: a file that has been read to its end did not cause them."""
    await connection.execute(SQL["reset_crash_count"], pid)


async def set_original(connection: Connection, file: File, original: File) -> None:
    """Records that `file` corrects rejected rows of `original`."""
    await connection.execute(SQL["set_original"], file.pid, original.pid)


async def set_options(connection: Connection, file: File, version: int, options: ReadOptions) -> File:
    """Gives a file the options that it needs under a later version of its spec."""
    return files_of(await connection.fetch(SQL["set_options"], file.pid, version, options))[0]


async def set_resolved_options(connection: Connection, file: File, resolved: ResolvedOptions) -> None:
    await connection.execute(SQL["set_resolved_options"], file.pid, resolved)


async def unstage(connection: Connection, full_refresh_id: int) -> list[File]:
    """Records that a full refresh has all its files, and returns them."""
    return files_of(await connection.fetch(SQL["unstage"], full_refresh_id))


async def detach_staged(connection: Connection, source_id: int) -> list[File]:
    """Detaches the files of a source's incomplete full refresh from their pull, and returns them."""
    return files_of(await connection.fetch(SQL["detach_staged"], source_id))


async def detach_from_pull(connection: Connection, pids: Sequence[int]) -> None:
    await connection.execute(SQL["detach_from_pull"], pids)


async def expire(connection: Connection, pid: int, note: str, *, purged: bool = False) -> File | None:
    """Records that a file's artifacts are being removed. Returns None if they are gone, or are needed again."""
    return optional_row_as(File, await connection.fetchrow(SQL["expire"], pid, note, purged))


async def request_folder_sync(connection: Connection, pids: Sequence[int]) -> None:
    """Has the artifacts of those of these files that are finished moved to their folders again."""
    await connection.execute(SQL["request_folder_sync"], pids)


async def original_of(connection: Connection, spec_id: int, pid: int | None, *, before: int | None) -> File | None:
    """The file with this pid, if a correction sent to this spec under the pid `before` could come from it."""
    if not pid or (before is not None and pid >= before):
        return None
    original = optional_row_as(File, await connection.fetchrow(SQL["get"], pid))
    if original is None or original.spec_id != spec_id:
        return None
    return original


async def fetched_as(connection: Connection, source_id: int, spec_id: int, path: str) -> File | None:
    """The latest file that a source fetched from this path, or the file that has replaced it."""
    return optional_row_as(File, await connection.fetchrow(SQL["fetched_as"], source_id, spec_id, path))


async def pending_moves(connection: Connection) -> list[int]:
    """The pids of files whose artifacts are not yet in the folders that their state calls for."""
    return [row["pid"] for row in await connection.fetch(SQL["pending_moves"])]


async def sync_folders(connection: Connection, folders: Folders, *pids: int) -> None:
    """Moves files' artifacts to the folders that their states call for; a loaded file is then archived."""
    async with connection.transaction():
        files = files_of(await connection.fetch(SQL["lock_unsynced"], pids))
        if not files:
            return
        await asyncio.to_thread(_move_artifacts, folders, files)
        await move_all(connection, [file for file in files if file.file_status is Status.LOADED], Status.ARCHIVED)
        await connection.execute(SQL["mark_folders_synced"], [file.pid for file in files])


def _move_artifacts(folders: Folders, files: Sequence[File]) -> None:
    for file, artifact in product(files, Artifact):
        size = file.stats.size(artifact)
        if size or artifact is Artifact.ORIGINAL:
            folders.move(file.name(artifact), file.folder_for(artifact), size)
        else:  # an attempt that was never committed may have left it
            folders.discard(file.name(artifact))


def _storable_choices(error: Failure) -> list[Choice]:
    return [
        Choice(to_storable(choice.label), {name: to_storable(value) for name, value in choice.options.items()})
        for choice in error.choices
    ]
