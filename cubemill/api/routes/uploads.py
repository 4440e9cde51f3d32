"""Routes that take an uploaded file, or read a stored one again."""

from collections.abc import Mapping

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.permissions import sendable_spec
from cubemill.access.roles import SENDERS
from cubemill.access.visibility import Visibility
from cubemill.api.multipart import Form, read_form
from cubemill.api.programs import event_of_program
from cubemill.api.request import Endpoint, Id, RequestContext, Target, parse_parameters
from cubemill.api.responses import follow_up
from cubemill.core.errors import Code, Invalid
from cubemill.ingestion.duplicates.restored import check_undone_file
from cubemill.ingestion.receive.full_pulls import answer_full_pull, asks_for_full_pull
from cubemill.ingestion.receive.reingest import reingest
from cubemill.ingestion.receive.uploads import Accepted, Upload, UploadBuffer
from cubemill.spec.model import Kind
from cubemill.spec.read_options import read_options_from_form

_AUDIT_REPLACE = Audit(
    "file.replace", "replaces", details=("ingestion_name", "file_name", "all_requests", "force", "confirm")
)
_AUDIT_REINGEST = Audit("file.reingest", "pid", details=("replaces", "all_requests", "force", "confirm"))
_CONFIRMABLE = (
    Code.MOST_ROWS_REJECTED,
    Code.DROPS_USED_ROWS,
    Code.RESTATES_HISTORY,
    Code.DROPS_CORRECTIONS,
    Code.SOURCE_SHRINKS,
    Code.ALREADY_CORRECTED,
    Code.ORIGINAL_DELETED,
    Code.ORIGINAL_FAILED,
    Code.UNCHECKED_CORRECTION,
    Code.OVERWRITES_LATER_ROWS,
    Code.OTHER_PROGRAM,
)


class _Overrides(Struct, frozen=True):
    force: bool = False
    replaces: tuple[Id, ...] = ()
    all_requests: bool = False
    confirm: str = ""

    @property
    def confirmed(self) -> tuple[Code, ...]:
        names = [name.strip() for name in self.confirm.split(",") if name.strip()]
        if not set(names) <= set(_CONFIRMABLE):
            raise Invalid(f"confirm takes any of these, with commas between them: {', '.join(_CONFIRMABLE)}")
        return tuple(code for code in _CONFIRMABLE if code in names)


def _describe_upload(
    context: RequestContext, visibility: Visibility, target: Target, file_name: str, given: Mapping[str, object]
) -> Upload:
    """The upload that these parameters describe. Raises if the caller may not see its spec."""
    overrides = parse_parameters({**given, "replaces": _split_pids(given.get("replaces"))}, _Overrides)
    options = read_options_from_form(given)
    spec = sendable_spec(visibility, target.ingestion_type, target.ingestion_name)
    return Upload(
        target.ingestion_type,
        target.ingestion_name,
        file_name,
        context.caller.identity,
        options,
        overrides.force,
        overrides.replaces,
        overrides.all_requests,
        sends_only=visibility.changes_only_own_files(spec.id),
        scope=context.caller.scope,
        idempotency_key=context.idempotency_key,
        confirmed=overrides.confirmed,
    )


def _split_pids(given: object) -> object:
    """Pids are separated by commas. In JSON they may also be a list, or one number."""
    if given in (None, ""):
        return []
    if isinstance(given, str):
        return [pid.strip() for pid in given.split(",")]
    if isinstance(given, list):
        return given
    return [given]


def parse_upload(context: RequestContext, visibility: Visibility, form: Form) -> Upload:
    return _describe_upload(context, visibility, Target.parse(form.fields), form.file_name, form.fields)


async def require_replaceable(context: RequestContext, new_upload: Upload) -> None:
    """Raises if the caller may not replace one of the files that the upload names."""
    for pid in dict.fromkeys(new_upload.replaces):
        await context.changeable_file(pid)


async def upload_file(context: RequestContext) -> object:
    async with context.service.uploads.receiving(context.caller.identity) as buffer:
        return await accept_form(context, buffer, await read_form(context, buffer))


async def accept_form(context: RequestContext, buffer: UploadBuffer, form: Form) -> object:
    uploads = context.service.uploads
    await follow_program(context, form)
    new_upload = parse_upload(context, await context.visibility(), form)
    if not new_upload.replaces:
        return _reply(context, await uploads.accept(buffer, new_upload))
    async with context.recording(_AUDIT_REPLACE, form.fields | {"file_name": form.file_name}):
        await require_replaceable(context, new_upload)
        return _reply(context, await uploads.accept(buffer, new_upload))


async def follow_program(context: RequestContext, form: Form, *, is_dry_run: bool = False) -> None:
    """If the form has cQube v5's `program_name`, makes its `ingestion_name` that of the programme's event."""
    program = form.fields.get("program_name", "").strip()
    if not program:
        return
    target = Target.parse(form.fields)
    if target.ingestion_type is Kind.EVENT:
        is_confirmed = Code.OTHER_PROGRAM in _Overrides(confirm=form.fields.get("confirm", "")).confirmed
        form.fields["ingestion_name"] = await event_of_program(
            context, program, target.ingestion_name, is_confirmed=is_confirmed, is_dry_run=is_dry_run
        )


async def reingest_file(context: RequestContext) -> object:
    service = context.service
    given = await context.parameters()
    file, visibility = await context.changeable_file(context.path_id("pid"))
    target = Target(Kind(file.ingestion_type), file.ingestion_name)
    upload = _describe_upload(context, visibility, target, file.uploaded_file_name, given)
    await require_replaceable(context, upload)
    if asks_for_full_pull(file):
        return _reply(context, await answer_full_pull(service.store, service.uploads, file, upload))
    if not upload.force and not upload.replaces:
        await check_undone_file(service.store, visibility.whole, file)
    accepted = await reingest(service.store, service.uploads, file.pid, upload)
    reply = _reply(context, accepted)
    if accepted.is_duplicate:
        reply["next"] = f"The file has been read in this way already, as pid {accepted.file.pid}, so nothing changes."
    return reply


def _reply(context: RequestContext, accepted: Accepted) -> dict[str, object]:
    file = accepted.file
    reply = {"message": "File is being processed", "duplicate": accepted.is_duplicate}
    reply |= follow_up(file.pid, file.spec_id, Visibility(context.caller, accepted.catalog))
    if accepted.is_duplicate:
        reply["next"] = (
            f"The same file came before, as pid {file.pid}, so this copy is not loaded; force=true would load it."
        )
    return reply


ENDPOINTS = [
    *(
        Endpoint("POST", f"/ingestion/{name}", upload_file, SENDERS, from_cqube=True)
        for name in ("csv", "file", "new_programs")
    ),
    Endpoint("POST", "/ingestion/files/{pid}/reingest", reingest_file, SENDERS, _AUDIT_REINGEST),
]
