"""Setting a file's status on request, as cQube's `PUT file-status` does, so that an outside tool can read the file."""

from collections.abc import Sequence

from cubemill.core.errors import Invalid, NotFound
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.runs import Runner, Trigger

_LOAD_TIMEOUT_SECONDS = 30


async def move_files(
    store: Store, runner: Runner, spec: Spec, file_name: str, status: str, *, sender: str | None
) -> bool:
    """Moves the named files, of `sender` if given, to cQube's `status`. Returns whether they are now loaded."""
    wanted = _parse_status(status)
    run_id = None
    async with store.database.connection() as connection:
        async with connection.transaction():
            named = await _find_files(connection, spec, file_name, sender)
            files = [file for file in named if wanted in _allowed_moves(file)]
            if wanted is None or not files:
                raise _move_not_allowed(named[0], status)
            if wanted is Status.ARCHIVED:
                files = [file for file in files if not file.is_loaded]
                if files:
                    run_id = await runner.start(connection, spec.pipeline_name, Trigger.FILE_STATUS, [spec], only=files)
            else:
                await _hold_or_release(connection, files, wanted)
        for file in files:
            await tracker.sync_folders(connection, store.folders, file.pid)
    if run_id is None:
        return wanted is Status.ARCHIVED
    await runner.wait_for(run_id, _LOAD_TIMEOUT_SECONDS)
    return await _are_loaded(store, files)


async def _hold_or_release(connection: Connection, files: Sequence[File], wanted: Status) -> None:
    """`Processing` holds a file, so that runs pass it by. `Uploaded` releases it."""
    for file in files:
        if file.file_status is not wanted:
            await tracker.move(connection, file, wanted, held=wanted is Status.PROCESSING)


async def _are_loaded(store: Store, files: Sequence[File]) -> bool:
    """Whether all the files have been loaded by now. Raises if any has failed."""
    async with store.database.connection() as connection:
        files = [await tracker.get(connection, file.pid) for file in files]
    errors = [f"{file}: {file.error}" for file in files if file.file_status is Status.ERROR]
    if errors:
        spec_ids = [spec_id for file in files for spec_id in file.error_spec_ids]
        raise Invalid("; ".join(errors), spec_ids=spec_ids)
    return all(file.is_loaded for file in files)


def _parse_status(status: str) -> Status | None:
    status = status.lower()
    if status == "uploaded":
        return Status.UPLOADED
    if status.startswith("processing"):
        return Status.PROCESSING
    if status.startswith("completed") or status in ("ready_to_archive", "archived"):
        return Status.ARCHIVED
    return None


def _allowed_moves(file: File) -> list[Status]:
    if file.held:  # it may be held again, since each of cQube's tools says Processing in its turn
        return [Status.PROCESSING, Status.UPLOADED, Status.ARCHIVED]
    if file.file_status is Status.UPLOADED:
        return [Status.PROCESSING, Status.ARCHIVED]
    if not file.holds_rows:
        return []
    return [Status.ARCHIVED]


async def _find_files(connection: Connection, spec: Spec, file_name: str, sender: str | None) -> list[File]:
    """The spec's files that have this name. `<spec>.csv` stands for all of them."""
    if file_name.lower() in (f"{spec.name.lower()}.csv", f"{spec.table}.csv"):
        search = tracker.Search(sender=sender, spec_ids=[spec.id])
    else:
        search = tracker.Search(sender=sender, spec_ids=[spec.id], file_name=file_name)
    files = await tracker.search(connection, search)
    if not files:
        raise NotFound("No file exists with the given details")
    return files


def _move_not_allowed(file: File, status: str) -> Invalid:
    names = []
    for allowed in _allowed_moves(file):
        if allowed is Status.ARCHIVED:
            names += ["Completed", "Ready_to_archive"]
        names.append(allowed)
    listed = ", ".join(names) or "none"
    return Invalid(f"{file} is {file.file_status} and cannot be moved to {status}; allowed: {listed}")
