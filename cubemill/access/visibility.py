"""What a caller may see. Whatever is hidden is treated as if it did not exist."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from cubemill.access.roles import EDITORS, SENDERS, Caller, Role
from cubemill.core.errors import Code, Conflict, Failure, Invalid
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.model import Spec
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
    """One caller's view of the service. `whole` is the full catalog, and `catalog` the part that the caller sees."""

    def __init__(self, caller: Caller, whole: Catalog) -> None:
        self.caller = caller
        self.whole = whole
        self.is_total = caller.projects is None and caller.role is not Role.INGEST
        self.catalog = whole
        if not self.is_total:
            self.catalog = _visible(whole, caller.projects, caller.role)

    @property
    def spec_ids(self) -> list[int] | None:
        """The specs whose files the caller may see. None means all, even those that have been deleted."""
        if self.caller.projects is None:
            return None
        return list(self.catalog.specs)

    @property
    def sender(self) -> str | None:
        """The sender to whose files the caller is limited, if it is: an ingest token sees only its own."""
        if self.caller.role is Role.INGEST:
            return self.caller.identity
        return None

    def sees_inputs(self, spec: Spec) -> bool:
        """Whether the caller sees all that a spec is derived from. A shared dataset may show only its rows."""
        return _inputs(self.whole, spec) <= self.catalog.specs.keys()

    def sees_file(self, file: File) -> bool:
        in_projects = self.caller.projects is None or file.spec_id in self.catalog.specs
        return in_projects and self.sender in (None, file.sender)

    def holds_every_project_of(self, spec: Spec) -> bool:
        return self.caller.projects is None or self.caller.projects.issuperset(spec.definition.projects)

    def changes_only_own_files(self, spec_id: int | None) -> bool:
        """True of an ingest token, and of an editor who shares the spec with a project that is not theirs."""
        spec = self.whole.specs.get(spec_id or 0)
        return self.caller.role not in EDITORS or (spec is not None and not self.holds_every_project_of(spec))

    def may_change_file(self, file: File) -> bool:
        """Whether the caller may replace, re-ingest and undo a file that they see."""
        is_theirs = file.sender == self.caller.identity or not self.changes_only_own_files(file.spec_id)
        return self.caller.role in SENDERS and is_theirs

    def sees_run(self, run: Run) -> bool:
        sees_pipeline = run.pipeline_name.lower() in self.catalog.pipelines
        return self.is_total or (sees_pipeline and set(run.spec_ids) <= self.catalog.specs.keys())

    def reports(self, reports: Iterable[Report]) -> list[Report]:
        """The reports that the caller may see. One holds keys of the dataset's source, so a share is not enough."""
        return [report for report in reports if self._sees_report(report)]

    def _sees_report(self, report: Report) -> bool:
        if self.is_total:
            return True
        dataset = self.catalog.named(report.dataset)
        return dataset is not None and self.sees_inputs(dataset)

    def failure_of(self, file: File, links: Links) -> Failure | None:
        """A file's error as this caller may read it. An ingest token is told only the pid of another sender's file."""
        if file.failure is None:
            return None
        other_pids = [pid for pid in file.failure.pids if pid != file.pid]
        names_others = self.sender and other_pids and links.error_senders != {self.sender}
        if names_others and not file.failure.choices:  # a question is worded for the file's sender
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
        return any(spec_id in self.whole.specs and spec_id not in self.catalog.specs for spec_id in spec_ids)


@lru_cache(maxsize=64)
def _visible(whole: Catalog, projects: frozenset[str] | None, role: Role | None) -> Catalog:
    """The part of the catalog that a caller with these projects and this role sees."""
    seen: set[int] = set()
    for spec in whole.specs.values():  # inputs come first
        in_projects = projects is None or not projects.isdisjoint(spec.definition.projects)
        sees_derived = role is not Role.INGEST and (spec.definition.shared or _inputs(whole, spec) <= seen)
        if in_projects and (spec.plan is None or sees_derived):
            seen.add(spec.id)
    pipelines = [pipeline for pipeline in whole.pipelines.values() if _involved(whole, pipeline) <= seen]
    return whole.subset(seen, pipelines)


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
