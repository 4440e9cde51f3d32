"""The links between files: what a file replaces, what goes with it, and what comes back when it is undone.

A replacement takes over the positions, in the load order, of the files that it names, and a position holds one loaded
file. A correction follows its original out, and back in.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status

SQL = named_queries(__file__)


@dataclass
class Links:
    """What a file's entry says of other files."""

    corrections: list[int] = field(default_factory=list)  # waiting or loaded
    replaced: list[int] = field(default_factory=list)
    error_senders: set[str] = field(default_factory=set)  # of the files that its error names


def check_removable(file: File, *, all_requests: bool) -> None:
    """Refuses to delete or replace a file that is gone already, or that holds more than may have been meant."""
    if file.file_status is Status.DELETED:
        raise Conflict(describe_deleted(file), pids=[file.pid])
    if file.stats.requests > 1 and not all_requests:
        raise Conflict(
            f"{file} holds {file.stats.requests} JSON requests, which would all be taken out.",
            code=Code.SEVERAL_REQUESTS,
            pids=[file.pid],
            choices=[Choice(f"Take all {file.stats.requests:,} requests", {"all_requests": "true"})],
        )


def describe_deleted(file: File) -> str:
    if file.replaced_by:
        return f"{file} has been replaced already, by file {file.replaced_by}"
    if file.deleted_with:
        return f"{file} has been deleted already, with file {file.deleted_with}, whose rows it corrects"
    return f"{file} has been deleted already"


async def replaced_at(connection: Connection, positions: Sequence[int], pid: int | None) -> list[File]:
    """The files that the file `pid`, or a new one, takes out when it loads at these positions.

    Raises if one of them is a merge that also stands for other files, whose rows would be lost.
    """
    if not positions:
        return []
    files = tracker.files_of(await connection.fetch(SQL["at_positions"], positions))
    replaced = []
    for file in files:
        if pid is not None and file.pid >= pid and not file.is_loaded:
            continue
        if set(file.positions) <= set(positions):
            replaced.append(file)
        elif file.file_status is not Status.ERROR:
            raise merged_question(file)
    return replaced


async def replaced_by_loading(connection: Connection, file: File) -> list[File]:
    """The files that this one takes out. A correction that has its failed original's position leaves that original."""
    originals = {original.pid for original in await _originals_of(connection, file)}
    replaced = await replaced_at(connection, file.positions, file.pid)
    return [each for each in replaced if each.pid not in originals or each.file_status is not Status.ERROR]


async def _originals_of(connection: Connection, file: File) -> list[File]:
    """The file that this one corrects, then the file that that one corrects, and so on."""
    originals = []
    while file.parent:
        file = await tracker.get(connection, file.parent)
        originals.append(file)
    return originals


async def first_original(connection: Connection, original_pid: int) -> File:
    """The file that first had the rejected rows of this one, which may be a correction itself."""
    original = await tracker.get(connection, original_pid)
    return [original, *await _originals_of(connection, original)][-1]


def merged_question(merge: File) -> Conflict:
    name = merge.uploaded_file_name
    return Conflict(
        f"{name} has taken this file's place, together with that of other files.",
        code=Code.MERGED_INTO_ANOTHER_FILE,
        pids=[merge.pid],
        choices=[Choice(f"Replace all of {name}, and lose the rows that only it has", {"replaces": str(merge.pid)})],
    )


async def has_loaded_after(connection: Connection, spec_id: int, position: int) -> bool:
    """Whether a file of the spec is loaded at a later position than this."""
    return bool(await connection.fetchval(SQL["has_loaded_after"], spec_id, position))


async def corrections_of(connection: Connection, pids: Collection[int]) -> list[File]:
    """The files, in any state but deleted, that were made from these files' rejected rows, or from theirs in turn."""
    if not pids:
        return []
    return tracker.files_of(await connection.fetch(SQL["corrections"], list(pids)))


async def corrected_files_of_source(connection: Connection, source_id: int, spec_id: int) -> list[int]:
    return [pid for (pid,) in await connection.fetch(SQL["corrected_files_of_source"], source_id, spec_id)]


async def successor_of(connection: Connection, file: File) -> File | None:
    """The file that now stands in a deleted file's place, after any number of replacements."""
    seen = {file.pid}
    while file.replaced_by and file.replaced_by not in seen:
        file = await tracker.get(connection, file.replaced_by)
        if file.file_status is not Status.DELETED:
            return file
        seen.add(file.pid)
    return None


async def take_out(connection: Connection, files: Sequence[File], *, successor: File | None) -> list[File]:
    """Marks files and their corrections as deleted, and returns them all as they were. Hold the lock on their rows."""
    successor_pid = successor.pid if successor else None
    original_of: dict[int, int | None] = {file.pid: None for file in files}
    if successor:
        original_of |= {file.pid: None for file in await left_by_earlier_readings(connection, successor)}
    for pid in sorted(original_of, reverse=True):  # so that a correction is put down to its first original
        original_of |= {correction.pid: pid for correction in await corrections_of(connection, [pid])}

    taken_out = []
    for pid, original_pid in sorted(original_of.items()):
        file = await tracker.get(connection, pid, lock=True)
        if pid == successor_pid or file.file_status is Status.DELETED:
            continue
        if original_pid:
            await tracker.delete(connection, file, deleted_with=original_pid)
        else:
            await tracker.delete(connection, file, replaced_by=successor_pid)
        taken_out.append(file)
    return taken_out


async def left_by_earlier_readings(connection: Connection, file: File) -> list[File]:
    """The corrections of the failed or deleted files that this one reads again."""
    earlier = tracker.files_of(await connection.fetch(SQL["replaced_by"], file.pid))
    return await corrections_of(connection, [reading.pid for reading in earlier])


async def follow_deleted_original(connection: Connection, file: File) -> bool:
    """Deletes a correction whose original was deleted while it was being validated. Returns whether it did."""
    for original in await _originals_of(connection, file):
        if original.file_status is Status.DELETED and original.history[-1].at > file.sent_at:
            await tracker.delete(connection, file, deleted_with=original.deleted_with or original.pid)
            return True
    return False


async def restored_by_undoing(connection: Connection, file: File) -> list[File]:
    """The files that this one replaced, and their corrections. A FULL pull's come back with the last of its files."""
    if await _remaining_in_full_refresh(connection, file):
        return []
    replaced = tracker.files_of(await connection.fetch(SQL["replaced_by"], file.pid))
    originals = [each for each in replaced if each.restore_to]
    return [*originals, *await restored_with(connection, originals)]


async def restored_with(connection: Connection, originals: Sequence[File]) -> list[File]:
    """The corrections that were taken out with these files."""
    corrections = await connection.fetch(SQL["deleted_with"], [file.pid for file in originals])
    return [file for file in tracker.files_of(corrections) if file.restore_to]


async def release_replaced(connection: Connection, undone: File) -> None:
    """Unlinks an undone file from those that it replaced. They pass to another file of its FULL pull, if any."""
    remaining_pid = await _remaining_in_full_refresh(connection, undone)
    if remaining_pid:
        await tracker.change_successor(connection, undone.pid, remaining_pid)
    else:
        await tracker.leave_deleted(connection, undone.pid)


async def _remaining_in_full_refresh(connection: Connection, file: File) -> int | None:
    if file.full_refresh_id is None:
        return None
    pid: int | None = await connection.fetchval(SQL["remaining_in_full_refresh"], file.full_refresh_id, file.pid)
    return pid


async def copies_of(connection: Connection, file: File) -> list[File]:
    """A deleted file, and the deleted files that hold its rows too: its earlier readings and its corrections."""
    replaced = tracker.files_of(await connection.fetch(SQL["replaced_by"], file.pid))
    readings = [each for each in replaced if each.digest == file.digest and not each.restore_to]
    copies = [file, *readings]
    return [*copies, *tracker.files_of(await connection.fetch(SQL["deleted_with"], [each.pid for each in copies]))]


async def links_of(connection: Connection, files: Sequence[File]) -> dict[int, Links]:
    """The links of each of these files, by its pid."""
    named_in_errors = [pid for file in files for pid in file.error_pids]
    relatives = await connection.fetch(SQL["relatives"], [file.pid for file in files], named_in_errors)
    links: defaultdict[int, Links] = defaultdict(Links)
    for relative in relatives:
        if relative["parent"] and relative["file_status"] not in (Status.ERROR, Status.DELETED):
            links[relative["parent"]].corrections.append(relative["pid"])
        if relative["replaced_by"]:
            links[relative["replaced_by"]].replaced.append(relative["pid"])
    senders = {relative["pid"]: relative["sender"] for relative in relatives}
    for file in files:
        links[file.pid].replaced = sorted({*links[file.pid].replaced, *file.replaced_pids})
        links[file.pid].error_senders = {senders.get(pid, "") for pid in file.error_pids}
    return links
