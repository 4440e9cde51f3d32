"""Which changes to specs, pipelines and files a caller may make."""

from msgspec.structs import replace

from cubemill.access.roles import ADMINS, EDITORS, Forbidden
from cubemill.access.visibility import Visibility
from cubemill.core.errors import Invalid
from cubemill.spec.catalog import Pipeline
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.names import format_list, format_name
from cubemill.spec.parser import Parsed
from cubemill.store.context import Store
from cubemill.store.tracker import history
from cubemill.store.tracker.model import File
from cubemill.transformer.load.outside_scope import holds_rows_outside
from cubemill.transformer.pipelines import NewPipeline


def owned_spec(visibility: Visibility, kind: Kind, name: str) -> Spec:
    """The spec, if the caller may do more than read its rows."""
    spec = visibility.spec(kind, name)
    if not visibility.sees_inputs(spec):
        raise Forbidden(f"The {spec} is shared with this token's projects only to be read")
    return spec


def sendable_spec(visibility: Visibility, kind: Kind, name: str) -> Spec:
    """The spec, if the caller may send rows to it."""
    spec = visibility.spec(kind, name)
    if visibility.caller.scope and kind is Kind.DIMENSION and not spec.definition.key:
        raise Forbidden(
            f"The {spec} has no key, so a new row may override any other; it needs a token that has no scope"
        )
    return visibility.catalog.target_spec(kind, name)


def changeable_spec(visibility: Visibility, kind: Kind, name: str) -> Spec:
    """The spec, if the caller may change or delete it."""
    spec = owned_spec(visibility, kind, name)
    if not visibility.holds_every_project_of(spec):
        raise Forbidden(f"The {spec} is also in a project in which this token is no editor; ask an admin to change it")
    return spec


def changeable_pipeline(visibility: Visibility, name: str) -> Pipeline:
    """The pipeline, if the caller may schedule or delete it: that decides when each of its specs is loaded."""
    pipeline = visibility.catalog.pipeline(name)
    for spec in visibility.whole.loaded_by(pipeline):
        changeable_spec(visibility, spec.kind, spec.name)
    return pipeline


def check_file_changeable(visibility: Visibility, file: File) -> None:
    if not visibility.may_change_file(file):
        raise Forbidden(
            f"{file} is someone else's, and this token is not an editor of all its spec's rows and projects; "
            "ask its sender or an admin"
        )


async def check_file_in_scope(store: Store, visibility: Visibility, file: File) -> None:
    """Raises if taking the file out would take rows that have left the caller's scope since it was sent.

    Where the file has been replaced, it is its successor that would be taken out.
    """
    plan = visibility.scope_plan(visibility.catalog.specs[file.spec_id or 0], store.settings)
    async with store.database.connection() as connection:
        standing = await history.successor_of(connection, file) or file
        if plan and await holds_rows_outside(connection, plan, standing):
            raise Forbidden(
                f"Some rows of file {standing.pid} are no longer in this token's scope; ask an editor who has no scope"
            )


def permitted_definition(visibility: Visibility, parsed: Parsed, before: Spec | None = None) -> Parsed:
    """Returns the definition as this caller may save it, or raises `Forbidden`.

    A token that is confined to projects puts a new spec in those projects. A shared dataset that anyone but an admin
    changes is no longer shared.
    """
    definition = parsed.definition
    own_projects = visibility.caller.projects_as(EDITORS)
    earlier = before.definition if before else None
    if earlier is None and visibility.whole.named(definition.name) and not visibility.known.named(definition.name):
        raise Invalid(f"The name '{definition.name}' is taken; choose another")  # by what, the caller may not know
    if own_projects is not None:
        if earlier is None and not definition.projects:
            definition = replace(definition, projects=tuple(sorted(own_projects)))
        _check_projects(own_projects, definition)
        _check_inputs(visibility, definition, earlier)
    if before and earlier and (definition.source, definition.derivation) != (earlier.source, earlier.derivation):
        _require_admin_if_feeds_shared(visibility, before)
    if definition.shared and not visibility.caller.has(ADMINS):
        if earlier is None or not earlier.shared:
            visibility.caller.require(ADMINS, "Sharing a dataset")
        elif replace(definition, schedule=earlier.schedule) != earlier:
            note = "The dataset is no longer shared, as it has changed; an admin can share it again."
            return Parsed(replace(definition, shared=False), parsed.comment, [*parsed.notes, note])
    return parsed._replace(definition=definition)


def check_deletable(visibility: Visibility, spec: Spec) -> None:
    """Deleting a spec deletes the pipelines that load it, so the caller must be able to see them all."""
    for name, pipeline in visibility.whole.pipelines.items():
        if (
            spec.id in pipeline.spec_ids
            and pipeline.name != spec.pipeline_name
            and name not in visibility.catalog.pipelines
        ):
            raise Forbidden(f"A pipeline outside this token's projects loads the {spec}; ask an admin to delete it")


def check_pipeline(visibility: Visibility, new: NewPipeline) -> None:
    """Raises unless the caller may load all that the pipeline would load.

    A pipeline loads everything that its datasets derive from. It also gives a source to a dataset that has none, which
    changes that dataset.
    """
    if visibility.is_total:
        return
    for step in new.pipeline:
        for kind in Kind:
            name = getattr(step, f"{kind}_name")
            if not name:
                continue
            spec = visibility.catalog.named(name)
            if spec is None or spec.kind is not kind:
                raise Invalid(f"Cannot find {kind} name")
            inputs = {spec.id}
            if kind is Kind.DATASET and spec.plan is None and new.pipeline_type == "ingest_to_db":
                definition = changeable_spec(visibility, kind, name).definition
                inputs = visibility.catalog.plan(replace(definition, source=step.event_name)).input_ids
            _check_loadable(visibility, inputs)


def _require_admin_if_feeds_shared(visibility: Visibility, dataset: Spec) -> None:
    """Redefining a dataset that feeds a shared one would alter what the admin agreed to share."""
    if any(derived.definition.shared for derived in visibility.whole.derived_from(dataset.id)):
        visibility.caller.require(ADMINS, "Redefining a dataset that feeds a shared one")


def _check_projects(own_projects: frozenset[str], definition: Definition) -> None:
    if not definition.projects or not own_projects.issuperset(definition.projects):
        raise Forbidden(
            f"This token can add or remove only its own projects, {format_list(sorted(own_projects))}, "
            "and must keep one of them"
        )


def _check_inputs(visibility: Visibility, definition: Definition, before: Definition | None) -> None:
    """Raises if a dataset or a rule reads a spec that the caller may not see, or a schedule would load one."""
    for rule in definition.rules:
        is_new = before is None or rule not in before.rules
        if rule.references and is_new and visibility.readable.named(rule.references) is None:
            raise Invalid(f"A rule references '{rule.references}', but this token sees no dimension of that name")
    if definition.expect and definition.expect != (before.expect if before else None):
        for name in definition.expect.dimensions:
            if visibility.readable.named(name) is None:
                raise Invalid(f"expect names '{format_name(name)}', but this token sees no dimension of that name")
    if definition.source:
        inputs = visibility.readable.plan(definition).input_ids
        if definition.schedule or (before and before.schedule):
            _check_loadable(visibility, inputs)
        if definition.schedule != (before.schedule if before else None):
            for spec in visibility.whole.inputs_of(inputs):
                if spec.plan is None:
                    changeable_spec(visibility, spec.kind, spec.name)


def _check_loadable(visibility: Visibility, spec_ids: set[int]) -> None:
    """Raises if loading these specs would also load files that the caller may not see."""
    if any(spec.id not in visibility.catalog.specs for spec in visibility.whole.inputs_of(spec_ids)):
        raise Forbidden("This would decide when files outside this token's projects are loaded; ask an admin")
