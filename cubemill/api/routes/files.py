"""Routes that show and list files, set a file's status, and delete a file."""

from msgspec import Struct
from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, SENDERS, SIGNED_IN
from cubemill.api.request import Endpoint, Id, Page, RequestContext, Target, parse_parameters, parse_time
from cubemill.api.responses import file_entries, load_outlook, undo_outlook
from cubemill.core.errors import Invalid, NotFound
from cubemill.ingestion.duplicates.restored import check_restored_files
from cubemill.spec.violations import parse_as
from cubemill.store.files import retention
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.load.loader import Undo
from cubemill.transformer.manual_status import move_files


class _Filters(Struct, frozen=True):
    pid: Id | None = None
    file_name: str | None = None
    ingestion_type: str | None = None
    ingestion_name: str | None = None
    file_status: Status | None = None
    sender: str | None = None
    since: str | None = None
    until: str | None = None


class _StatusChange(Struct, frozen=True):
    file_name: str
    status: str


class _Deletion(Struct, frozen=True):
    all_requests: bool = False
    skip_restore: bool = False
    force: bool = False
    purge: bool = False


async def file_status(context: RequestContext) -> object:
    filters = parse_parameters(_normalize_file_name(await context.parameters()), _Filters)
    if filters.pid is None and filters.file_name is None:
        raise Invalid("Give filename, with ingestion_type and ingestion_name; or pid")
    entries = await _search(context, filters)
    if not entries:
        raise NotFound("No records found")
    return {"response": entries[::-1]}


async def set_file_status(context: RequestContext) -> object:
    service = context.service
    given = _normalize_file_name(await context.parameters())
    target = Target.parse(given)
    change = parse_as(given, _StatusChange)
    visibility = await context.visibility()
    spec = visibility.catalog.named(target.ingestion_name)
    if spec is None or spec.kind is not target.ingestion_type:
        raise NotFound("No file exists with the given details")
    sender = context.caller.identity if visibility.changes_only_own_files(spec.id) else None
    with visibility.redacting():
        is_archived = await move_files(
            service.store, service.runner, spec, change.file_name, change.status, sender=sender
        )
    return {"message": "File status updated successfully", "ready_to_archive": is_archived}


async def list_files(context: RequestContext) -> object:
    given = _normalize_file_name(dict(context.request.query_params))
    page = context.query(Page)
    status = given.get("file_status") or given.get("status")
    if status:
        given["file_status"] = _parse_status(str(status))
    filters = parse_parameters(given, _Filters)
    return page.reply("files", await _search(context, filters, page.size + 1, page.offset))


async def get_file(context: RequestContext) -> object:
    file, visibility = await context.file(context.path_id("pid"))
    [entry] = await file_entries(context.service.store, [file], visibility)
    undo = await undo_outlook(context.service.store, file, visibility)
    return entry | load_outlook(file, visibility) | {"undo": undo}


async def delete_file(context: RequestContext) -> object:
    service = context.service
    file, visibility = await context.changeable_file(context.path_id("pid"))
    wanted = context.query(_Deletion)
    undo = Undo(deleted=[], restored=[], reports=[])
    if file.file_status is not Status.DELETED or not wanted.purge:
        if not wanted.skip_restore and not wanted.force:
            await check_restored_files(service.store, visibility.whole, file)
        with visibility.redacting():
            undo = await service.loader.delete(
                file.pid, all_requests=wanted.all_requests, restore=not wanted.skip_restore, scope=context.caller.scope
            )
    if wanted.purge:
        await retention.purge(service.store, file.pid)
    return {
        "message": "File deleted successfully",
        "pid": file.pid,
        "rows": _loaded_rows(undo.deleted),
        "corrections": [each.pid for each in undo.deleted if each.pid != file.pid],
        "restored": [each.pid for each in undo.restored],
        "restored_rows": _loaded_rows(undo.restored),
        "datasets": visibility.reports(undo.reports),
    }


def _loaded_rows(files: list[File]) -> int:
    return sum(file.stats.accepted for file in files if file.is_loaded)


def _parse_status(text: str) -> Status:
    for status in Status:
        if status.lower() == text.lower():
            return status
    raise Invalid(f"The status must be one of {', '.join(Status)}")


def _normalize_file_name(given: dict[str, object]) -> dict[str, object]:
    """Accepts `filename` for `file_name`: cQube uses the first on one route and the second on another."""
    if "filename" in given:
        return {"file_name": given["filename"], **given}
    return given


async def _search(
    context: RequestContext, filters: _Filters, limit: int | None = None, offset: int = 0
) -> list[dict[str, object]]:
    visibility = await context.visibility()
    given = asdict(filters)
    given.update(since=parse_time("since", filters.since), until=parse_time("until", filters.until))
    given.update(spec_ids=visibility.spec_ids, spec_ids_of_all_senders=visibility.spec_ids_of_all_senders)
    given.update(own_sender=context.caller.identity, scope=context.caller.scope)
    async with context.service.store.database.connection() as connection:
        files = await tracker.search(connection, tracker.Search(**given), limit, offset)
    return await file_entries(context.service.store, files, visibility)


_AUDIT_MOVE = Audit("file.move", "file_name", "filename", details=("ingestion_name", "status"))
_AUDIT_DELETE = Audit("file.delete", "pid", details=("all_requests", "skip_restore", "force", "purge"))

ENDPOINTS = [
    Endpoint("GET", "/ingestion/file-status", file_status, SIGNED_IN, from_cqube=True),
    Endpoint("PUT", "/ingestion/file-status", set_file_status, EDITORS, _AUDIT_MOVE, from_cqube=True),
    Endpoint("GET", "/ingestion/files", list_files, SIGNED_IN),
    Endpoint("GET", "/ingestion/files/{pid}", get_file, SIGNED_IN),
    Endpoint("DELETE", "/ingestion/files/{pid}", delete_file, SENDERS, _AUDIT_DELETE),
]
