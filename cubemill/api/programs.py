"""Finding the event that cQube v5's `program_name` stands for, and the pipeline of a `processor_group_name`."""

from cubemill.access.permissions import changeable_pipeline, sendable_spec
from cubemill.access.visibility import Visibility
from cubemill.api.request import RequestContext
from cubemill.core.errors import Choice, Code, Conflict, Invalid, NotFound
from cubemill.cqube.names import event_name
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import checked_sql_name, format_list, format_name
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)


async def event_of_program(
    context: RequestContext, program: object, name: str, *, is_confirmed: bool, is_dry_run: bool = False
) -> str:
    """The name of the event `<program>_<name>` or, if there is none, of `<name>`.

    The second belongs to the first programme that sends to it. Any other is asked whether it means to share it.
    """
    if not isinstance(program, str):
        raise Invalid("program_name must be text")
    program = checked_sql_name(program.strip(), "programme")
    visibility = await context.visibility()
    own = visibility.known.named(event_name(program, name))
    if own and own.kind is Kind.EVENT:
        return own.name

    spec = sendable_spec(visibility, Kind.EVENT, name)
    async with context.service.store.database.transaction() as connection:
        await locks.take(connection, Lock.INTAKE, [spec.id])
        senders = [row["program_name"] for row in await connection.fetch(SQL["senders"], spec.id)]
        if senders and program not in senders and not is_confirmed:
            raise _question(spec, program, senders)
        if not is_dry_run:
            await connection.execute(SQL["add_sender"], spec.id, program)
    return spec.name


def processor_group(visibility: Visibility, name: str) -> str:
    """The pipeline of this name, or else that of the spec of this name. Raises unless the caller may change it."""
    catalog = visibility.catalog
    if name.lower() in catalog.pipelines:
        return changeable_pipeline(visibility, name).name
    spec = catalog.named(name)
    if spec is None:
        raise NotFound(
            f"Could not find the processor group '{format_name(name)}'. Name a programme's namespace, a pipeline or "
            "a spec. cQube's adapters have no counterpart, and a source has a schedule of its own"
        )
    return changeable_pipeline(visibility, spec.pipeline_name).name


def _question(spec: Spec, program: str, senders: list[str]) -> Conflict:
    return Conflict(
        f"The {spec} takes the rows of {format_list(senders)}, and these are of {program}. "
        f"To keep them apart, register an event called {event_name(program, spec.name)} and send them again.",
        code=Code.OTHER_PROGRAM,
        choices=[Choice("They belong together: add them", {"confirm": Code.OTHER_PROGRAM.value})],
    )
