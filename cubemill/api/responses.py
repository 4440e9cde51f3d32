"""How files, runs and schedules are shown to clients."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec
from starlette.responses import Response

from cubemill.access.visibility import Visibility
from cubemill.core.serialization import encode_json, encode_json_text
from cubemill.core.time_zones import time_zone
from cubemill.ingestion.corrections import ledger
from cubemill.spec.model import Kind
from cubemill.store.context import Store
from cubemill.store.jobs.scheduler import Schedule
from cubemill.store.tracker import history
from cubemill.store.tracker.history import Links
from cubemill.store.tracker.model import File, Status, key_count_fields
from cubemill.transformer.runs import Run


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode_json(content), status, headers, media_type="application/json")


async def file_entries(store: Store, files: Sequence[File], visibility: Visibility) -> list[dict[str, object]]:
    """Files as the API shows them."""
    async with store.database.connection() as connection:
        links = await history.links_of(connection, files)
        open_counts = await ledger.open_counts(connection, files)
        non_data = await ledger.open_non_data_counts(connection, files)
    return [_file_entry(file, links[file.pid], open_counts[file.pid], non_data[file.pid], visibility) for file in files]


def _dataset_count_fields(file: File, visibility: Visibility) -> dict[str, int | None]:
    """The rows that a dimension's file moved are those of other specs, which the caller may not be allowed to count."""
    counts = file.dataset_counts if file.is_loaded else None
    restated = None
    if counts and file.ingestion_type == Kind.DIMENSION and visibility.sees_dependents(file.spec_id):
        restated = counts.restated
    return {"unmatched_row_count": counts.unmatched if counts else None, "restated_row_count": restated}


def _file_entry(
    file: File, links: Links, open_count: int, non_data_count: int, visibility: Visibility
) -> dict[str, object]:
    failure = visibility.failure_of(file, links)
    notes = list(file.notes)
    catalog = visibility.whole
    if file.file_status is Status.UPLOADED and file.spec_id and not catalog.schedules_loading(file.spec_id):
        notes.append(_describe_next_load(visibility, file.spec_id))
    if file.held:
        notes.append("The file is held for an outside tool, until that tool moves it on.")
    return {
        "pid": file.pid,
        "file_name": file.uploaded_file_name,
        "system_file_name": file.system_file_name,
        "ingestion_type": file.ingestion_type,
        "ingestion_name": file.ingestion_name,
        "version": file.version,
        "file_status": file.file_status,
        "filesize": file.stats.original_size,
        "sha256": file.digest.hex() if file.digest else None,
        "created_at": file.created_at,
        "updated_at": file.updated_at,
        "total_data_count": file.stats.accepted + file.stats.rejected,
        "processed_data_count": file.stats.accepted,
        "error_data_count": file.stats.rejected,
        "warning_count": file.stats.warnings,
        "open_error_count": open_count,
        "non_data_count": non_data_count,
        **key_count_fields(file.key_counts if file.is_loaded else None),
        **_dataset_count_fields(file, visibility),
        "error": failure.message if failure else None,
        "error_code": failure.code if failure else None,
        "choices": failure.choices if failure and file.replaced_by is None else (),
        "notes": notes,
        "sender": file.sender,
        "requests": file.stats.requests,
        "replaces": file.replaces,
        "replaced_files": links.replaced,
        "replaced_by": file.replaced_by,
        "parent": file.parent,
        "corrections": links.corrections,
        "deleted_with": file.deleted_with,
        "bytes_kept": file.expired_at is None,
        "may_change": visibility.may_change_file(file),
        "may_run": visibility.may_run(file.spec_id),
        "history": file.history,
    }


def run_entry(run: Run, visibility: Visibility) -> dict[str, object]:
    """A run as the API shows it, without what the caller may not see."""
    entry = msgspec.structs.asdict(run)
    del entry["spec_ids"], entry["failures"]
    entry["datasets"] = visibility.reports(run.datasets)
    entry["errors"] = [visibility.redact(failure) for failure in run.failures]
    if visibility.caller.scope:  # a run loads the files of every sender
        entry |= {"files": None, "rows": None, "errors": []}
    return entry


def follow_up(pid: int | None, spec_id: int | None, visibility: Visibility) -> dict[str, object]:
    """The fields that say where to follow accepted data, and when it will load."""
    return {
        "pid": pid,
        "status_url": f"/ingestion/file-status?pid={pid}",
        "next": _describe_next_load(visibility, spec_id or 0),
    }


def load_outlook(file: File, visibility: Visibility) -> dict[str, object]:
    """When the file will load, as a keyword and as a sentence. A sender cannot list the schedules to find out."""
    if file.held or file.file_status not in (Status.UPLOADED, Status.PROCESSING):
        return {"loads": None, "next": None}
    schedules = visibility.whole.schedules_loading(file.spec_id or 0)
    if any(schedule.on_arrival for schedule in schedules):
        loads = "on_arrival"
    elif schedules:
        loads = "on_schedule"
    else:
        loads = "on_request"
    return {"loads": loads, "next": _describe_next_load(visibility, file.spec_id or 0)}


async def undo_outlook(store: Store, file: File, visibility: Visibility) -> dict[str, object] | None:
    """The files that undoing this one would take out and bring back. None if the caller cannot undo it."""
    if file.file_status is Status.DELETED or not visibility.may_change_file(file):
        return None
    async with store.database.connection() as connection:
        corrections = await history.corrections_of(connection, [file.pid])
        restored = await history.restored_by_undoing(connection, file)

    def summary(each: File) -> dict[str, object]:
        name = each.uploaded_file_name if visibility.sees_file(each) else None
        return {"pid": each.pid, "file_name": name, "rows": each.stats.accepted}

    return {
        "takes_out": [summary(each) for each in (file, *corrections) if each.file_status is not Status.ERROR],
        "brings_back": [summary(each) for each in restored],
    }


def next_runs(schedule: Schedule, count: int = 5) -> list[datetime]:
    """The next times at which the schedule fires, in its own time zone."""
    return [time.astimezone(time_zone(schedule.timezone)) for time in schedule.next_runs(count)]


def _describe_next_load(visibility: Visibility, spec_id: int) -> str:
    schedules = visibility.whole.schedules_loading(spec_id)
    if any(schedule.on_arrival for schedule in schedules):
        return "It loads on arrival."
    times = [time for schedule in schedules for time in schedule.next_runs(1)]
    if times:
        return f"It loads at {min(times).isoformat()}."
    if not visibility.may_run(spec_id):
        return "No schedule exists yet to load it, so it waits until an editor starts a run."
    body = encode_json_text({"pipeline_name": visibility.whole.specs[spec_id].pipeline_name})
    return f"No schedule exists yet to load it; to load it now, POST /ingestion/pipeline with {body}"
