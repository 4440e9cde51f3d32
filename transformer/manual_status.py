"""Moving files on by hand, as cQube's `PUT file-status` does, so that an outside tool can read them."""

from collections.abc import Sequence

from cubemill.core.errors import Invalid, NotFound
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.db.pool import Connection
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.runs import Runner

_PATIENCE_SECONDS = 30


async def move_by_hand(store: Store, runner: Runner, spec: Spec, file_name: str, status: str) -> bool:
    """Says whether the files are now loaded and archived."""
    wanted = _meant(status)
    run_id = None
    async with store.database.connection() as connection:
        async with connection.transaction():
            named = await _named(connection, spec, file_name)
            files = [file for file in named if wanted in _allowed(file)]
            if wanted is None or not files:
                raise _refusal(named[0], status)
            if wanted is not Status.ARCHIVED:
                for file in files:
                    if file.file_status is not wanted:
                        await tracker.move(connection, file, wanted, held=wanted is Status.PROCESSING)
            elif files := [file for file in files if not file.is_loaded]:
                run_id = await runner.start(connection, spec.pipeline_name, "file-status", [spec], only=files)
        for file in files:
            await tracker.sync_folders(connection, store.folders, file.pid)
    store.wakeup.notify()
    if run_id is None:
        return wanted is Status.ARCHIVED
    await runner.outcome(run_id, _PATIENCE_SECONDS)
    async with store.database.connection() as connection:
        files = [await tracker.get(connection, file.pid) for file in files]
    if failed := [f"{file}: {file.error}" for file in files if file.file_status is Status.ERROR]:
        spec_ids = [spec_id for file in files for spec_id in file.error_spec_ids]
        raise Invalid("; ".join(failed), spec_ids=spec_ids)
    return all(file.is_loaded for file in files)


def _meant(status: str) -> Status | None:
    status = status.lower()
    if status.startswith("processing"):
        return Status.PROCESSING
    if status.startswith("completed") or status in ("ready_to_archive", "archived"):
        return Status.ARCHIVED
    return Status.UPLOADED if status == "uploaded" else None


def _allowed(file: File) -> Sequence[Status]:
    if file.held:  # cQube's tools each say Processing, one after another
        return Status.PROCESSING, Status.UPLOADED, Status.ARCHIVED
    if file.file_status is Status.UPLOADED:
        return Status.PROCESSING, Status.ARCHIVED
    return () if file.file_status in (Status.ERROR, Status.DELETED) else (Status.ARCHIVED,)


async def _named(connection: Connection, spec: Spec, file_name: str) -> list[File]:
    every = file_name.lower() in (f"{spec.name.lower()}.csv", f"{spec.table}.csv")
    files = await tracker.search(connection, tracker.Search(file_name=None if every else file_name, spec_ids=[spec.id]))
    if not files:
        raise NotFound("No file exists with the given details")
    return files


def _refusal(file: File, status: str) -> Invalid:
    names = ", ".join(
        "Completed, Ready_to_archive, Archived" if each is Status.ARCHIVED else each for each in _allowed(file)
    )
    return Invalid(f"{file} is {file.file_status} and cannot be moved to {status}; allowed: {names or 'none'}")
