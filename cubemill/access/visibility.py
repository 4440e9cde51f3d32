"""What a caller may see. Whatever is hidden is treated as if it did not exist."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from cubemill.access.roles import EDITORS, READERS, SENDERS, SIGNED_IN, Caller, Forbidden, Role, Roles
from cubemill.core.errors import Code, Conflict, Failure, Invalid
from cubemill.core.row_scope import RowScope
from cubemill.core.settings import Settings
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.expectations import Expectation, event_of_view, expectation_of
from cubemill.spec.model import Kind, Spec
from cubemill.spec.row_scope import ScopePlan, plan_scope, require_scope_plan
from cubemill.store.tracker.history import Links
from cubemill.store.tracker.model import File
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.runs import Run

_HIDDEN_DEPENDENT = "A dataset that this token cannot see depends on this spec and does not allow it; ask an admin"
_HIDDEN_LOSS = (
    "This replacement drops or changes entries that loaded rows use, so those rows would leave datasets that this "
    "token cannot see. To keep them, put those entries back and send it again."
)
_ANOTHER_FILE = (
    "This file repeats or corrects rows of file {pid}, and could count them twice. An editor can replace that file"
)


class Visibility:
    """One caller's view of the service.

    `whole` is the full catalog, `known` the part that the caller sees on any route, `readable` the part whose rows it
    may read, and `catalog` the part in which it has a role that this route admits.
    """

    def __init__(self, caller: Caller, whole: Catalog) -> None:
        self.caller = caller
        self.whole = whole
        self.is_total = caller.projects_as(READERS) is None and caller.scope is None
        self.known = self._as(SIGNED_IN)
        self.readable = self._as(READERS)
        self.catalog = self._as(caller.route_roles)

    def _as(self, roles: Roles) -> Catalog:
        acting = self.caller.projects_as(roles)
        if self.is_total and acting is None:
            return self.whole
        return _visible(self.whole, self.caller.projects_as(READERS), acting, self.caller.scope)

    def spec(self, kind: Kind, name: str) -> Spec:
        """The spec, if the caller has one of the route's roles for it."""
        spec = self.known.spec(kind, name)
        if spec.id not in self.catalog.specs:
            roles = " or ".join(role for role in self.caller.route_roles if role is not Role.ADMIN)
            raise Forbidden(f"This needs the role {roles} in a project of the {spec}")
        return spec

    def scope_plan(self, spec: Spec, settings: Settings) -> ScopePlan | None:
        """Which rows of a spec or a coverage view the caller may read and send. None means all."""
        if self.caller.scope is None:
            return None
        expectation = self.expectation_named(spec.table)
        if expectation:  # its rows are in scope if the dimension's rows that they show are
            spec = expectation.dimension
        return require_scope_plan(self.caller.scope, spec, self.whole, settings.timezone_or_utc)

    def expectation_of(self, event: Spec) -> Expectation | None:
        """None unless the caller sees all that the event's coverage view shows. A scope does not hide its holidays."""
        acting = self.caller.projects_as(self.caller.route_roles)
        expectation = expectation_of(event, _visible(self.whole, self.caller.projects_as(READERS), acting, None))
        if expectation and {event.id, expectation.dimension.id} <= self.catalog.specs.keys():
            return expectation
        return None

    def expectation_named(self, view_name: str) -> Expectation | None:
        event = event_of_view(view_name, self.catalog)
        if event is None:
            return None
        return self.expectation_of(event)

    @property
    def spec_ids(self) -> list[int] | None:
        """The specs whose files the caller may see. None means all, even those that have been deleted."""
        if self.caller.projects_as(self.caller.route_roles) is None and self.caller.scope is None:
            return None
        return list(self.catalog.specs)

    @property
    def spec_ids_of_all_senders(self) -> list[int] | None:
        """Those of `spec_ids` in which it sees others' files too. The role `ingest` alone shows only its own."""
        if self.caller.projects_as(self._reading_roles) is None:
            return self.spec_ids
        return list(self._as(self._reading_roles).specs)

    @property
    def _reading_roles(self) -> Roles:
        return tuple(role for role in self.caller.route_roles if role in READERS)

    def sees_file(self, file: File) -> bool:
        """A caller with a scope sees only the files that were sent under the same scope."""
        spec_ids = self.spec_ids if file.sender == self.caller.identity else self.spec_ids_of_all_senders
        return (spec_ids is None or file.spec_id in spec_ids) and self.caller.scope in (None, file.scope)

    def sees_inputs(self, spec: Spec) -> bool:
        """Whether the caller sees all that a spec is derived from. A shared dataset may show only its rows."""
        return _inputs(self.whole, spec) <= self.readable.specs.keys()

    def sees_every_file_of(self, spec_id: int | None) -> bool:
        return self.is_total or (self.caller.scope is None and spec_id in self.readable.specs)

    def sees_dependents(self, spec_id: int | None) -> bool:
        """Whether the caller sees every dataset that a spec's rows reach, and all that those are derived from."""
        if self.is_total:
            return True
        datasets = self.whole.derived_from(spec_id or 0)
        return all(self.sees_every_file_of(each.id) and self.sees_inputs(each) for each in datasets)

    def holds_every_project_of(self, spec: Spec) -> bool:
        projects = self.caller.projects_as(EDITORS)
        return projects is None or (bool(spec.definition.projects) and projects.issuperset(spec.definition.projects))

    def changes_only_own_files(self, spec_id: int | None) -> bool:
        """False only of a caller with no scope who is an editor in all of the spec's projects."""
        spec = self.whole.specs.get(spec_id or 0)
        is_editor = self.caller.has(EDITORS) and (spec is None or self.holds_every_project_of(spec))
        return not is_editor or self.caller.scope is not None

    def may_change_file(self, file: File) -> bool:
        """Whether the caller may replace, re-ingest and undo a file that they see."""
        may_send = self.caller.projects_as(SENDERS) is None or file.spec_id in self._as(SENDERS).specs
        return may_send and (file.sender == self.caller.identity or not self.changes_only_own_files(file.spec_id))

    def may_run(self, spec_id: int | None) -> bool:
        """Whether the caller may start the run that loads a spec's files."""
        spec = self.whole.specs.get(spec_id or 0)
        return spec is not None and spec.pipeline_name.lower() in self._as(EDITORS).pipelines

    def sees_run(self, run: Run) -> bool:
        sees_pipeline = run.pipeline_name.lower() in self.catalog.pipelines
        return self.is_total or (sees_pipeline and set(run.spec_ids) <= self.catalog.specs.keys())

    def reports(self, reports: Iterable[Report]) -> list[Report]:
        """The reports that the caller may see. One holds keys of any of the source's rows, so a share is not enough."""
        return [report for report in reports if self._sees_report(report)]

    def _sees_report(self, report: Report) -> bool:
        if self.is_total:
            return True
        dataset = self.known.named(report.dataset)
        return dataset is not None and self.sees_inputs(dataset) and self.caller.scope is None

    def failure_of(self, file: File, links: Links) -> Failure | None:
        """A file's error as this caller may read it. It is told only the pid of a file that it may not see."""
        if file.failure is None:
            return None
        other_pids = [pid for pid in file.failure.pids if pid != file.pid]
        names_others = other_pids and links.error_senders != {self.caller.identity}
        # A question is worded for the file's sender.
        if names_others and not file.failure.choices and not self.sees_every_file_of(file.spec_id):
            return Failure(file.failure.code, _ANOTHER_FILE.format(pid=other_pids[-1]))
        return self.redacted(file.failure)

    def redacted(self, failure: Failure) -> Failure:
        """The failure, or a neutral one if it concerns a hidden spec. A question can still be answered."""
        if not self._hides_any(failure.spec_ids):
            return failure
        if failure.code is Code.DROPS_USED_ROWS:
            return Failure(failure.code, _HIDDEN_LOSS, choices=failure.choices)
        return Failure(Code.CONFLICT, _HIDDEN_DEPENDENT)

    def redact(self, failure: Failure) -> str:
        """The failure's message, or a neutral one if it concerns a spec that is hidden from this caller."""
        return self.redacted(failure).message

    @contextmanager
    def redacting(self) -> Iterator[None]:
        """Replaces a refusal that concerns a hidden spec with a neutral one."""
        try:
            yield
        except (Conflict, Invalid) as refusal:
            if self._hides_any(refusal.spec_ids):
                raise Conflict(_HIDDEN_DEPENDENT) from None
            raise

    def _hides_any(self, spec_ids: Iterable[int]) -> bool:
        return any(spec_id in self.whole.specs and spec_id not in self.known.specs for spec_id in spec_ids)


@lru_cache(maxsize=256)
def _visible(
    whole: Catalog, reading: frozenset[str] | None, acting: frozenset[str] | None, scope: RowScope | None
) -> Catalog:
    """The specs of the projects `acting`, for a caller who may read in the projects `reading`. None means all."""
    readable: set[int] = set()
    for spec in whole.specs.values():  # inputs come first
        if _is_in(spec, reading) and (spec.plan is None or spec.definition.shared or _inputs(whole, spec) <= readable):
            readable.add(spec.id)
    specs = [spec for spec in whole.specs.values() if _is_in(spec, acting) and (not spec.plan or spec.id in readable)]
    seen = {spec.id for spec in specs if scope is None or plan_scope(scope, spec, whole)}
    pipelines = [pipeline for pipeline in whole.pipelines.values() if _involved(whole, pipeline) <= seen]
    return whole.subset(seen, pipelines)


def _is_in(spec: Spec, projects: frozenset[str] | None) -> bool:
    return projects is None or not projects.isdisjoint(spec.definition.projects)


def _inputs(catalog: Catalog, spec: Spec) -> set[int]:
    """The ids of a dataset's inputs. One in cQube's format may name one source and be computed from another."""
    input_ids: set[int] = set()
    if spec.plan:
        input_ids |= spec.plan.input_ids
    source = catalog.named(spec.definition.source or "")
    if source:
        input_ids.add(source.id)
    return input_ids


def _involved(catalog: Catalog, pipeline: Pipeline) -> set[int]:
    """The ids of the specs that a pipeline loads, derives or names in a step."""
    names = [name for step in pipeline.steps for key, name in step.items() if key != "transformer_name"]
    specs = [*catalog.inputs_of(pipeline.spec_ids), *(catalog.named(name) for name in names)]
    return {spec.id for spec in specs if spec is not None}
