"""Following, moving and deleting files."""

from msgspec import Struct
from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, SIGNED_IN
from cubemill.api.request import Endpoint, Id, Page, RequestContext, Target, from_text, moment
from cubemill.api.responses import file_entry, outlook
from cubemill.core.errors import Invalid, NotFound
from cubemill.spec.violations import parse_as
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Status
from cubemill.transformer.manual_status import move_by_hand


class _Filters(Struct, frozen=True):
    pid: Id | None = None
    file_name: str | None = None
    ingestion_type: str | None = None
    ingestion_name: str | None = None
    file_status: Status | None = None
    sender: str | None = None
    since: str | None = None
    until: str | None = None


class _Move(Struct, frozen=True):
    file_name: str
    status: str


class _Deletion(Struct, frozen=True):
    all_requests: bool = False


async def file_status(call: RequestContext) -> object:
    filters = from_text(_in_one_spelling(await call.parameters()), _Filters)
    if filters.pid is None and filters.file_name is None:
        raise Invalid("Give filename, with ingestion_type and ingestion_name; or pid")
    if entries := await _entries(call, filters):
        return {"response": entries[::-1]}
    raise NotFound("No records found")


async def move_file(call: RequestContext) -> object:
    stated, service = _in_one_spelling(await call.parameters()), call.service
    target, move = Target.of(stated), parse_as(stated, _Move)
    reach = await call.reach()
    spec = reach.catalog.named(target.ingestion_name)
    if spec is None or spec.kind is not target.ingestion_type:
        raise NotFound("No file exists with the given details")
    with reach.censoring(spec.id):
        is_archived = await move_by_hand(service.store, service.runner, spec, move.file_name, move.status)
    return {"message": "File status updated successfully", "ready_to_archive": is_archived}


async def list_files(call: RequestContext) -> object:
    stated, page = _in_one_spelling(dict(call.request.query_params)), call.query(Page)
    status = stated.get("file_status") or stated.get("status")
    filters = from_text({**stated, "file_status": _status(str(status)) if status else ""}, _Filters)
    return page.reply("files", await _entries(call, filters, page.size + 1, page.offset))


async def get_file(call: RequestContext) -> object:
    file, reach = await call.file(call.path_id("pid"))
    return file_entry(file, reach) | outlook(file, reach.whole)


async def delete_file(call: RequestContext) -> object:
    file, reach = await call.file(call.path_id("pid"))
    file, reports = await call.service.loader.delete(file.pid, all_requests=call.query(_Deletion).all_requests)
    rows = file.stats.accepted if file.is_loaded else 0
    return {"message": "File deleted successfully", "pid": file.pid, "rows": rows, "datasets": reach.reports(reports)}


def _status(text: str) -> Status:
    if status := next((each for each in Status if each.lower() == text.lower()), None):
        return status
    raise Invalid(f"The status must be one of {', '.join(Status)}")


def _in_one_spelling(stated: dict[str, object]) -> dict[str, object]:
    """cQube says `filename` on one route and `file_name` on the other."""
    return {"file_name": stated["filename"], **stated} if "filename" in stated else stated


async def _entries(
    call: RequestContext, filters: _Filters, limit: int | None = None, offset: int = 0
) -> list[dict[str, object]]:
    stated, reach = asdict(filters), await call.reach()
    stated.update(since=moment("since", filters.since), until=moment("until", filters.until))
    stated.update(spec_ids=reach.spec_ids, sender=filters.sender or reach.sender)
    if reach.sender not in (None, stated["sender"]):
        return []
    async with call.service.store.database.connection() as connection:
        files = await tracker.search(connection, tracker.Search(**stated), limit, offset)
    return [file_entry(file, reach) for file in files]


_MOVE = Audit("file.move", "file_name", "filename", details=("ingestion_name", "status"))
_DELETION = Audit("file.delete", "pid", details=("all_requests",))

ENDPOINTS = [
    Endpoint("GET", "/ingestion/file-status", file_status, SIGNED_IN, from_cqube=True),
    Endpoint("PUT", "/ingestion/file-status", move_file, EDITORS, _MOVE, from_cqube=True),
    Endpoint("GET", "/ingestion/files", list_files, SIGNED_IN),
    Endpoint("GET", "/ingestion/files/{pid}", get_file, SIGNED_IN),
    Endpoint("DELETE", "/ingestion/files/{pid}", delete_file, EDITORS, _DELETION),
]
