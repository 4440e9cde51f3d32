"""Which earlier files an upload replaces, and what it inherits from them."""

from collections.abc import Sequence

from cubemill.core.errors import Choice, Code, Conflict, Invalid
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.store.tracker.repository import Inheritance


async def named_files(connection: Connection, spec: Spec, pids: Sequence[int], *, all_requests: bool) -> list[File]:
    """The files that an upload names in `replaces`. Raises if one of them cannot be replaced."""
    files = [await tracker.get(connection, pid) for pid in dict.fromkeys(pids)]
    for file in files:
        if file.spec_id != spec.id:
            raise Invalid(f"{file} cannot be replaced by this file, as it was not sent to the {spec}")
        if file.file_status is Status.DELETED:
            raise _nothing_to_replace(file, files)
        history.check_removable(file, all_requests=all_requests)
        check_loads_alone(file)
    return files


def _nothing_to_replace(deleted: File, named: Sequence[File]) -> Conflict:
    """A file may go between a question and its answer. Without it, the new file is compared with what is there now."""
    others = ",".join(str(file.pid) for file in named if file is not deleted)
    return Conflict(
        f"{history.describe_deleted(deleted)}.",
        code=Code.NOTHING_TO_REPLACE,
        pids=[deleted.pid],
        choices=[Choice(f"Go on without replacing {deleted}", {"replaces": others})],
    )


def check_loads_alone(file: File) -> None:
    if file.full_refresh_id is not None and not file.has_been(Status.LOADED):
        raise Conflict(f"{file} is of a FULL pull that has not loaded, and cannot load alone; pull the source again")


async def check_replaceable(connection: Connection, inherited: Inheritance, only_of_sender: str | None) -> None:
    """Raises if the files that now hold these positions are not all the upload's to replace."""
    for file in await history.replaced_at(connection, inherited.positions, None):
        if only_of_sender not in (None, file.sender) and file.file_status is not Status.ERROR:
            raise Conflict(
                f"Someone else's file {file.pid} has taken that file's place; only its sender or an editor can "
                "replace it"
            )


def inheritance(named: Sequence[File], stored: File | None = None) -> Inheritance:
    """What a new file takes over from the files that it names, and from the `stored` file that it reads again."""
    if not named and stored is None:
        return Inheritance()
    pids = {file.pid for file in named}
    originals = [file for file in named if file.parent not in pids]  # a correction goes with its original anyway
    positions = {position for file in originals for position in file.positions}
    parent, source_id, source_path = None, None, None
    if len({file.parent for file in originals}) == 1:
        parent = originals[0].parent
    if len({file.source_id for file in originals}) == 1:
        source_id, source_path = originals[-1].source_id, originals[-1].source_path

    if stored:
        if stored.holds_rows or not named or stored.position != stored.pid:
            positions.update(stored.positions)
        if stored.holds_rows:
            pids.add(stored.pid)
        if not stored.has_been(Status.LOADED):
            pids.update(stored.replaced_pids)
        parent = stored.parent or parent
        if stored.source_id:
            source_id, source_path = stored.source_id, stored.source_path
    first = stored or named[0]
    return Inheritance(first.pid, tuple(sorted(pids)), tuple(sorted(positions)), parent, source_id, source_path)
