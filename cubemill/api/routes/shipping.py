"""Routes for the schedules on which finished files move to a bucket."""

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import next_runs
from cubemill.store.files import offload


class _NewSchedule(Struct, frozen=True):
    scheduled_type: str
    scheduled_at: str
    timezone: str | None = None


async def set_schedule(context: RequestContext) -> object:
    body = await context.json(_NewSchedule)
    timezone = body.timezone or context.service.store.settings.timezone_or_utc
    schedule = await offload.set_schedule(context.service.store, body.scheduled_type, body.scheduled_at, timezone)
    return {
        "message": f"{schedule.name} files have been successfully scheduled",
        "next_runs": next_runs(schedule),
    }


async def remove_schedule(context: RequestContext) -> object:
    await offload.remove_schedule(context.service.store, context.path("scheduled_type"))
    return {"message": "These files will stay in the local folders"}


_AUDIT_SET = Audit("shipping.set", "scheduled_type", details=("scheduled_at", "timezone"))

ENDPOINTS = [
    Endpoint("POST", "/spec/s3", set_schedule, ADMINS, _AUDIT_SET, from_cqube=True),
    Endpoint(
        "DELETE", "/spec/s3/{scheduled_type}", remove_schedule, ADMINS, Audit("shipping.delete", "scheduled_type")
    ),
]
