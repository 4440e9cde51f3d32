"""Routes that take an uploaded file, or read a stored one again."""

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, SENDERS
from cubemill.api.multipart import Form, read_form
from cubemill.api.request import Endpoint, Id, RequestContext, Target, parse_parameters
from cubemill.api.responses import follow_up
from cubemill.core.errors import Code, Invalid
from cubemill.ingestion.receive.uploads import Accepted, Upload
from cubemill.spec.read_options import read_options_from_form

_AUDIT_REPLACE = Audit(
    "file.replace", "replaces", details=("ingestion_name", "file_name", "all_requests", "force", "confirm")
)
_AUDIT_REINGEST = Audit("file.reingest", "pid", details=("all_requests", "force", "confirm"))
_CONFIRMABLE = (Code.MOST_ROWS_REJECTED, Code.DROPS_USED_ROWS)


class _Overrides(Struct, frozen=True):
    force: bool = False
    replaces: Id | None = None
    all_requests: bool = False
    confirm: str = ""

    @property
    def confirmed(self) -> tuple[Code, ...]:
        names = [name.strip() for name in self.confirm.split(",") if name.strip()]
        if not set(names) <= set(_CONFIRMABLE):
            raise Invalid(f"confirm takes {' or '.join(_CONFIRMABLE)}, or both with a comma between them")
        return tuple(code for code in _CONFIRMABLE if code in names)


async def parse_upload(context: RequestContext, form: Form) -> Upload:
    """The upload that a form describes. Raises if the caller may not see its spec."""
    target = Target.parse(form.fields)
    overrides = parse_parameters(form.fields, _Overrides)
    new_upload = Upload(
        target.ingestion_type,
        target.ingestion_name,
        form.file_name,
        context.caller.identity,
        read_options_from_form(form.fields),
        overrides.force,
        overrides.replaces,
        overrides.all_requests,
        sends_only=context.caller.role not in EDITORS,
        idempotency_key=context.idempotency_key,
        confirmed=overrides.confirmed,
    )
    visibility = await context.visibility()
    visibility.catalog.target_spec(new_upload.kind, new_upload.spec_name)
    return new_upload


async def require_replaceable(context: RequestContext, new_upload: Upload) -> None:
    """Raises if the caller may not replace the file that the upload names."""
    if new_upload.replaces is not None:
        context.caller.require(EDITORS, "Replacing a file")
        await context.file(new_upload.replaces)


async def upload_file(context: RequestContext) -> object:
    uploads = context.service.uploads
    async with uploads.receiving() as buffer:
        form = await read_form(context, buffer)
        new_upload = await parse_upload(context, form)
        if new_upload.replaces is None:
            return _reply(await uploads.accept(buffer, new_upload))
        context.caller.require(EDITORS, "Replacing a file")
        async with context.recording(_AUDIT_REPLACE, form.fields | {"file_name": form.file_name}):
            await require_replaceable(context, new_upload)
            return _reply(await uploads.accept(buffer, new_upload))


async def reingest(context: RequestContext) -> object:
    given = await context.parameters()
    overrides = parse_parameters(given, _Overrides)
    file, _ = await context.file(context.path_id("pid"))
    accepted = await context.service.uploads.reingest(
        file.pid,
        read_options_from_form(given),
        context.caller.identity,
        force=overrides.force,
        all_requests=overrides.all_requests,
        confirmed=overrides.confirmed,
    )
    return _reply(accepted)


def _reply(accepted: Accepted) -> dict[str, object]:
    file = accepted.file
    reply = {"message": "File is being processed", "duplicate": accepted.is_duplicate}
    reply |= follow_up(file.pid, file.spec_id, accepted.catalog)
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
    Endpoint("POST", "/ingestion/files/{pid}/reingest", reingest, EDITORS, _AUDIT_REINGEST),
]
