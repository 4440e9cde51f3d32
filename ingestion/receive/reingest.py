"""Reading a stored file again: to answer its question, to validate it against today's spec, or to take back an undo."""

import asyncio
import dataclasses

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.receive import replacing
from cubemill.ingestion.receive.uploads import Accepted, Upload, UploadBuffer, UploadReceiver, earlier_copy
from cubemill.spec.catalog import Catalog
from cubemill.spec.field_changes import options_of, with_layout_of
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.files import retention
from cubemill.store.tracker import history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status


async def reingest(store: Store, uploads: UploadReceiver, pid: int, upload: Upload) -> Accepted:
    """Sends the stored original of the file `pid` again. What `upload` leaves unsaid is as it was the first time."""
    async with store.database.connection() as connection:
        file = await tracker.get(connection, pid)
        if file.open and file.spec_id:  # no request may be appended while it is copied
            await tracker.close_open_files(connection, [file.spec_id], file.sender)
            file = await tracker.get(connection, pid)

    advice = "upload it again" if file.file_status is Status.DELETED else "upload it as its replacement"
    async with uploads.receiving(upload.sender) as buffer:
        await read_original(store, file, buffer, advice)
        async with store.database.transaction() as connection:
            catalog, spec = await uploads.lock_intake(connection, upload)
            file = await tracker.get(connection, pid)
            if file.spec_id != spec.id:
                raise Conflict(f"The spec of {file} has been deleted")
            accepted = await _accept(connection, uploads, buffer, upload, catalog, spec, file)
    return accepted


async def read_original(store: Store, file: File, buffer: UploadBuffer, advice: str) -> None:
    """Fills the buffer with a file's bytes as they were received. `advice` says what to do if they are gone."""
    try:
        await asyncio.to_thread(_copy_original, store, file, buffer)
    except FileNotFoundError:
        cause = await retention.explain_missing(store, file)
        raise Conflict(f"{cause}; {advice}") from None


def _copy_original(store: Store, file: File, buffer: UploadBuffer) -> None:
    with store.folders.open(file.name(Artifact.ORIGINAL)) as original:
        buffer.copy(original, file.stats.original_size)
    if buffer.size < file.stats.original_size or file.digest not in (None, buffer.digest.digest()):
        raise FileNotFoundError
    buffer.temp_file.make_durable()


async def _accept(
    connection: Connection,
    uploads: UploadReceiver,
    buffer: UploadBuffer,
    upload: Upload,
    catalog: Catalog,
    spec: Spec,
    file: File,
) -> Accepted:
    _check_readable_again(file, upload)
    options = upload.options.with_defaults(options_of(file, spec.definition))
    options = with_layout_of(file, options, spec.definition)
    if file.digest is None:  # it holds JSON requests, whose senders have been told which records were rejected
        options = options.with_defaults(ReadOptions(json_types="strict"))
    upload = dataclasses.replace(
        upload, options=options, force=upload.force or file.force, scope=upload.scope or file.scope
    )
    successor = await history.successor_of(connection, file)
    if successor and successor.file_status is not Status.ERROR and _is_same_reading(successor, buffer, upload, spec):
        return Accepted(successor, catalog, is_duplicate=True)
    is_unchanged = _is_same_reading(file, buffer, upload, spec)
    if is_unchanged and file.holds_rows and await history.corrections_of(connection, [file.pid]):
        return Accepted(file, catalog, is_duplicate=True)  # reading it again could only lose its corrections

    pids = [pid for pid in upload.replaces if pid != file.pid and pid not in file.replaced_pids]
    named = await replacing.named_files(connection, spec, pids, all_requests=upload.all_requests)
    if successor and successor.holds_rows and successor not in named:
        positions = {position for each in (file, *named) for position in each.positions}
        if not positions.issuperset(successor.positions):
            raise _successor_question(file, successor)
        named.append(successor)
    inherited = replacing.inheritance(named, file)
    await replacing.check_replaceable(connection, inherited, upload.only_of_sender)
    earlier = await earlier_copy(connection, spec, buffer, upload, inherited)
    if earlier:
        return Accepted(earlier, catalog, is_duplicate=True)

    if is_unchanged and successor is None and _can_be_reopened(file):
        return Accepted(await tracker.reopen(connection, file, upload.sender), catalog)
    new = await uploads.track(connection, buffer, upload, spec, inherited)
    for reading in (file, successor):
        if reading and not reading.holds_rows:
            await tracker.supersede(connection, reading, new)
    return Accepted(new, catalog)


def _successor_question(file: File, successor: File) -> Conflict:
    """Asks before a file takes the place of a successor that has replaced other files too."""
    if successor.digest != file.digest:
        return history.merged_question(successor)
    return Conflict(
        f"This file has been read again as file {successor.pid}, which replaces other files. "
        f"To have those back, undo file {successor.pid} first.",
        code=Code.MERGED_INTO_ANOTHER_FILE,
        pids=[successor.pid],
        choices=[Choice("Read it again, and leave those files replaced", {"replaces": str(successor.pid)})],
    )


def _check_readable_again(file: File, upload: Upload) -> None:
    replacing.check_loads_alone(file)
    if file.file_status is not Status.DELETED:
        history.check_removable(file, all_requests=upload.all_requests)
    elif file.deleted_with and file.restore_to and not upload.force:
        raise Conflict(
            f"{file} holds corrected rows of file {file.deleted_with}. It went with that file, and comes back with it.",
            code=Code.DELETED_WITH_ORIGINAL,
            choices=[Choice("Load these rows without the rest", {"force": "true"})],
        )


def _is_same_reading(file: File, buffer: UploadBuffer, upload: Upload, spec: Spec) -> bool:
    """Whether the upload would only do again what `file` did."""
    has_same_bytes = file.digest == buffer.digest.digest()
    is_read_alike = (file.options, file.force, file.version) == (upload.options, upload.force, spec.version)
    has_same_answers = set(upload.replaces) <= set(file.replaced_pids) and set(upload.confirmed) <= set(file.confirmed)
    return has_same_bytes and is_read_alike and has_same_answers


def _can_be_reopened(file: File) -> bool:
    """Whether an undone file can be validated again under its own pid, to which its corrections refer."""
    was_valid = file.has_been(Status.UPLOADED) and file.error is None
    return file.file_status is Status.DELETED and was_valid and file.full_refresh_id is None
