"""Sending files."""

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, SENDERS
from cubemill.api.multipart import read_form
from cubemill.api.request import Endpoint, Id, RequestContext, Target, from_text
from cubemill.api.responses import follow_up
from cubemill.ingestion.receive.uploads import Accepted, Upload
from cubemill.spec.read_options import read_options_from_form

_REPLACEMENT = Audit("file.replace", "replaces", details=("ingestion_name", "file_name", "all_requests", "force"))
_REINGEST = Audit("file.reingest", "pid", details=("all_requests", "force"))


class _Overrides(Struct, frozen=True):
    force: bool = False
    replaces: Id | None = None
    all_requests: bool = False


async def upload(call: RequestContext) -> object:
    uploads = call.service.uploads
    async with uploads.receiving() as buffer:
        form = await read_form(call, buffer)
        target, overrides = Target.of(form.fields), from_text(form.fields, _Overrides)
        sent = Upload(
            target.ingestion_type,
            target.ingestion_name,
            form.file_name,
            call.caller.identity,
            read_options_from_form(form.fields),
            overrides.force,
            overrides.replaces,
            overrides.all_requests,
            sends_only=call.caller.role not in EDITORS,
        )
        (await call.reach()).catalog.target_spec(sent.kind, sent.spec_name)
        if sent.replaces is None:
            return _reply(await uploads.accept(buffer, sent))
        call.caller.require(EDITORS, "Replacing a file")
        async with call.recording(_REPLACEMENT, form.fields | {"file_name": form.file_name}):
            await call.file(sent.replaces)
            return _reply(await uploads.accept(buffer, sent))


async def reingest(call: RequestContext) -> object:
    stated = await call.parameters()
    overrides = from_text(stated, _Overrides)
    file, _ = await call.file(call.path_id("pid"))
    accepted = await call.service.uploads.reingest(
        file.pid,
        read_options_from_form(stated),
        call.caller.identity,
        force=overrides.force,
        all_requests=overrides.all_requests,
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
        Endpoint("POST", f"/ingestion/{name}", upload, SENDERS, from_cqube=True)
        for name in ("csv", "file", "new_programs")
    ),
    Endpoint("POST", "/ingestion/files/{pid}/reingest", reingest, EDITORS, _REINGEST),
]
