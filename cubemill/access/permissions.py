"""Which changes to specs and pipelines a caller may make."""

from msgspec.structs import replace

from cubemill.access.roles import ADMINS, Forbidden, Role
from cubemill.access.visibility import Visibility
from cubemill.core.errors import Invalid
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.names import format_list
from cubemill.spec.parser import Parsed
from cubemill.transformer.pipelines import NewPipeline


def owned(visibility: Visibility, kind: Kind, name: str) -> Spec:
    """The spec, if the caller may do more than read its rows."""
    spec = visibility.catalog.spec(kind, name)
    if not visibility.sees_inputs(spec):
        raise Forbidden(f"The {spec} is shared with this token's projects only to be read")
    return spec


def changeable(visibility: Visibility, kind: Kind, name: str) -> Spec:
    """The spec, if the caller may change or delete it."""
    spec, own = owned(visibility, kind, name), visibility.caller.projects
    if own is not None and not own.issuperset(spec.definition.projects):
        raise Forbidden(f"The {spec} is also in a project that this token is not; ask an admin to change it")
    return spec


def permitted(visibility: Visibility, parsed: Parsed, before: Spec | None = None) -> Parsed:
    """The definition as this caller may save it."""
    definition, own = parsed.definition, visibility.caller.projects
    earlier = before.definition if before else None
    if own is not None:
        if earlier is None and not definition.projects:
            definition = replace(definition, projects=tuple(sorted(own)))
        _check_projects(own, definition)
        _check_inputs(visibility, definition, earlier)
    if before and earlier and (definition.source, definition.derivation) != (earlier.source, earlier.derivation):
        _check_feeds_no_share(visibility, before)
    if definition.shared and visibility.caller.role is not Role.ADMIN:
        if earlier is None or not earlier.shared:
            visibility.caller.require(ADMINS, "Sharing a dataset")
        elif replace(definition, schedule=earlier.schedule) != earlier:
            note = "The dataset is no longer shared, as it has changed; an admin can share it again."
            return Parsed(replace(definition, shared=False), parsed.comment, [*parsed.notes, note])
    return parsed._replace(definition=definition)


def check_deletable(visibility: Visibility, spec: Spec) -> None:
    """A spec takes its pipelines with it."""
    for name, pipeline in visibility.whole.pipelines.items():
        if (
            spec.id in pipeline.spec_ids
            and pipeline.name != spec.pipeline_name
            and name not in visibility.catalog.pipelines
        ):
            raise Forbidden(f"A pipeline outside this token's projects loads the {spec}; ask an admin to delete it")


def check_pipeline(visibility: Visibility, new: NewPipeline) -> None:
    """A pipeline loads all that its datasets derive from, and gives a source to one that has none."""
    for step in () if visibility.is_total else new.pipeline:
        for kind in Kind:
            if not (name := getattr(step, f"{kind}_name")):
                continue
            spec = visibility.catalog.named(name)
            if spec is None or spec.kind is not kind:
                raise Invalid(f"Cannot find {kind} name")
            inputs = {spec.id}
            if kind is Kind.DATASET and spec.plan is None and new.pipeline_type == "ingest_to_db":
                definition = changeable(visibility, kind, name).definition
                inputs = visibility.catalog.plan(replace(definition, source=step.event_name)).input_ids
            _check_loadable(visibility, inputs)


def _check_feeds_no_share(visibility: Visibility, dataset: Spec) -> None:
    """Otherwise a change one step earlier would alter what the admin agreed to share."""
    if any(each.definition.shared for each in visibility.whole.derived_from(dataset.id)):
        visibility.caller.require(ADMINS, "Redefining a dataset that feeds a shared one")


def _check_projects(own: frozenset[str], definition: Definition) -> None:
    if not definition.projects or not own.issuperset(definition.projects):
        raise Forbidden(
            f"This token can add or remove only its own projects, {format_list(sorted(own))}, and must keep one of them"
        )


def _check_inputs(visibility: Visibility, definition: Definition, before: Definition | None) -> None:
    if definition.source:
        inputs = visibility.catalog.plan(definition).input_ids
        if definition.schedule or (before and before.schedule):
            _check_loadable(visibility, inputs)


def _check_loadable(visibility: Visibility, spec_ids: set[int]) -> None:
    if any(spec.id not in visibility.catalog.specs for spec in visibility.whole.inputs_of(spec_ids)):
        raise Forbidden("This would decide when files outside this token's projects are loaded; ask an admin")
