"""Starting runs, and following them."""

from typing import Literal

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, READERS
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.api.responses import run_entry
from cubemill.core.errors import NotFound
from cubemill.transformer import runs

_PATIENCE_SECONDS = 30
_RUN_MESSAGES = {
    "completed": "Pipeline ran successfully",
    "failed": "Some files could not be loaded",
    "running": "Pipeline is still running",
}


class _NewRun(Struct, frozen=True):
    pipeline_name: str


class _RunFilters(Struct, frozen=True):
    pipeline_name: str | None = None
    status: Literal["running", "completed", "failed"] | None = None


async def run_pipeline(call: RequestContext) -> object:
    wanted, runner = await call.json(_NewRun), call.service.runner
    name = (await call.reach()).catalog.pipeline(wanted.pipeline_name).name
    async with call.service.store.database.transaction() as connection:
        run_id = await runner.start_pipeline(connection, name, "request")
    run = await runner.outcome(run_id, _PATIENCE_SECONDS)
    return {"message": _RUN_MESSAGES[run.status], **run_entry(run, await call.reach())}


async def list_runs(call: RequestContext) -> object:
    filters, page, reach = call.query(_RunFilters), call.query(Page), await call.reach()
    names = None if reach.is_total else list(reach.catalog.pipelines)
    async with call.service.store.database.connection() as connection:
        found = await runs.search_runs(
            connection, filters.pipeline_name, filters.status, page.size + 1, page.offset, reach.spec_ids, names
        )
    return page.reply("runs", [run_entry(run, reach) for run in found])


async def get_run(call: RequestContext) -> object:
    reach = await call.reach()
    async with call.service.store.database.connection() as connection:
        run = await runs.get_run(connection, call.path_id("run_id"))
    if not reach.sees_run(run):
        raise NotFound(f"No run has the id {run.run_id}")
    return run_entry(run, reach)


ENDPOINTS = [
    Endpoint(
        "POST", "/ingestion/pipeline", run_pipeline, EDITORS, Audit("pipeline.run", "pipeline_name"), from_cqube=True
    ),
    Endpoint("GET", "/ingestion/runs", list_runs, READERS),
    Endpoint("GET", "/ingestion/runs/{run_id}", get_run, READERS),
]
