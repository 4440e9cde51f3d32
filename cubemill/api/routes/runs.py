"""Routes that start a pipeline's run, and show runs."""

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, READERS
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.api.responses import run_entry
from cubemill.core.errors import NotFound
from cubemill.transformer import runs
from cubemill.transformer.runs import RunFilters, RunStatus, Trigger

_WAIT_SECONDS = 30
_RUN_MESSAGES = {
    RunStatus.COMPLETED: "Pipeline ran successfully",
    RunStatus.FAILED: "Some files could not be loaded",
    RunStatus.RUNNING: "Pipeline is still running",
}


class _NewRun(Struct, frozen=True):
    pipeline_name: str


async def run_pipeline(context: RequestContext) -> object:
    runner = context.service.runner
    body = await context.json(_NewRun)
    name = (await context.visibility()).catalog.pipeline(body.pipeline_name).name
    async with context.service.store.database.transaction() as connection:
        run_id = await runner.start_pipeline(connection, name, Trigger.REQUEST)
    run = await runner.wait_for(run_id, _WAIT_SECONDS)
    return {"message": _RUN_MESSAGES[run.status], **run_entry(run, await context.visibility())}


async def list_runs(context: RequestContext) -> object:
    filters = context.query(RunFilters)
    page = context.query(Page)
    visibility = await context.visibility()
    names = None if visibility.is_total else list(visibility.catalog.pipelines)
    async with context.service.store.database.connection() as connection:
        found = await runs.search_runs(connection, filters, page.size + 1, page.offset, visibility.spec_ids, names)
    return page.reply("runs", [run_entry(run, visibility) for run in found])


async def get_run(context: RequestContext) -> object:
    visibility = await context.visibility()
    async with context.service.store.database.connection() as connection:
        run = await runs.get_run(connection, context.path_id("run_id"))
    if not visibility.sees_run(run):
        raise NotFound(f"No run has the id {run.run_id}")
    return run_entry(run, visibility)


ENDPOINTS = [
    Endpoint(
        "POST", "/ingestion/pipeline", run_pipeline, EDITORS, Audit("pipeline.run", "pipeline_name"), from_cqube=True
    ),
    Endpoint("GET", "/ingestion/runs", list_runs, READERS),
    Endpoint("GET", "/ingestion/runs/{run_id}", get_run, READERS),
]
