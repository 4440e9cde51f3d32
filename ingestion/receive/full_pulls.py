"""Answering a question that a source's FULL pull has asked. Its files load only together, so all are sent again."""

import dataclasses

from cubemill.core.errors import Conflict
from cubemill.ingestion.receive.reingest import read_original
from cubemill.ingestion.receive.uploads import Accepted, Upload, UploadReceiver
from cubemill.spec.model import Kind
from cubemill.store.context import Store
from cubemill.store.tracker import full_refresh
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status


def asks_for_full_pull(file: File) -> bool:
    return file.full_refresh_id is not None and file.file_status is Status.ERROR and bool(file.error_choices)


async def answer_full_pull(store: Store, uploads: UploadReceiver, asking: File, answer: Upload) -> Accepted:
    """Sends the kept files of the pull again as a new full refresh, and returns the copy of `asking`."""
    accepted = {}
    async with store.database.transaction() as connection:
        await uploads.lock_intake(connection, answer)
        files = await full_refresh.reopen(connection, asking)
        if not files:
            raise Conflict(f"The FULL pull of {asking} was cut short or is not the latest; pull the source again")
        refresh_id = await full_refresh.begin(connection)
        for file in files:
            upload = _as_pulled(file, refresh_id)
            if file.pid == _subject_of(asking):
                upload = _with_answer(upload, answer)
            async with uploads.receiving(upload.sender) as buffer:
                await read_original(store, file, buffer, "pull the source again")
                accepted[file.pid] = await uploads.accept_within(connection, buffer, upload)
        await full_refresh.complete(connection, refresh_id)
    return accepted[asking.pid]


def _subject_of(asking: File) -> int:
    """The pid of the file that the question is about. A load's question goes to any file of the pull, and names it."""
    was_being_loaded = any(change.status is Status.PROCESSING for change in asking.history)
    if was_being_loaded:
        return asking.error_pids[0]
    return asking.pid


def _as_pulled(file: File, refresh_id: int) -> Upload:
    return Upload(
        Kind(file.ingestion_type),
        file.ingestion_name,
        file.uploaded_file_name,
        file.sender,
        file.options,
        force=file.force,
        replaces=file.replaced_pids,
        all_requests=True,  # an earlier answer has agreed to that
        confirmed=file.confirmed,
        origin=tracker.Origin(file.source_id or 0, file.source_path or "", file.pull_id or 0, refresh_id),
    )


def _with_answer(upload: Upload, answer: Upload) -> Upload:
    return dataclasses.replace(
        upload,
        options=answer.options.with_defaults(upload.options),
        force=answer.force or upload.force,
        replaces=answer.replaces or upload.replaces,
        all_requests=answer.all_requests or not answer.replaces,
        confirmed=answer.confirmed or upload.confirmed,
    )
