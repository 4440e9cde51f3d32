"""What a caller may see. Whatever is out of reach is answered for as if it did not exist."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from cubemill.access.roles import Caller, Role
from cubemill.core.errors import Conflict, Failure, Invalid
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.model import Spec
from cubemill.store.tracker.model import File
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.runs import Run

_HIDDEN_DEPENDENT = "A dataset that this token cannot see depends on this spec and does not allow it; ask an admin"
_ANOTHER_FILE = (
    "This file repeats or corrects rows of the file with pid {pid}, and could count them twice. "
    "An editor can replace that file; force=true would load both"
)


class Visibility:
    def __init__(self, caller: Caller, whole: Catalog) -> None:
        self.caller, self.whole = caller, whole
        self.is_total = caller.projects is None and caller.role is not Role.INGEST
        self.catalog = whole if self.is_total else _visible(whole, caller.projects, caller.role)

    @property
    def spec_ids(self) -> list[int] | None:
        """None means all, even those that have been deleted."""
        return None if self.caller.projects is None else list(self.catalog.specs)

    @property
    def sender(self) -> str | None:
        """Whose files it is limited to."""
        return self.caller.identity if self.caller.role is Role.INGEST else None

    def sees_inputs(self, spec: Spec) -> bool:
        """False for a dataset that is visible only as it is shared: its rows show, but not how they are made."""
        return _inputs(self.whole, spec) <= self.catalog.specs.keys()

    def sees_file(self, file: File) -> bool:
        in_projects = self.caller.projects is None or file.spec_id in self.catalog.specs
        return in_projects and self.sender in (None, file.sender)

    def sees_run(self, run: Run) -> bool:
        is_named = run.pipeline_name.lower() in self.catalog.pipelines
        return self.is_total or (is_named and set(run.spec_ids) <= self.catalog.specs.keys())

    def reports(self, reports: Iterable[Report]) -> list[Report]:
        """A report holds keys from the dataset's source, so a share is not enough."""
        return [
            each
            for each in reports
            if self.is_total or ((dataset := self.catalog.named(each.dataset)) and self.sees_inputs(dataset))
        ]

    def error_of(self, file: File) -> str | None:
        """A file's error as this caller may read it. An ingest token is told only the pid of another file."""
        if file.failure is None:
            return None
        other_pids = [pid for pid in file.failure.pids if pid != file.pid]
        if self.sender and other_pids:
            return _ANOTHER_FILE.format(pid=other_pids[-1])
        return self.redact(file.failure)

    def redact(self, failure: Failure) -> str:
        """The failure's message, or a neutral one if it concerns a spec that is hidden from this caller."""
        if self._hides_any(failure.spec_ids):
            return _HIDDEN_DEPENDENT
        return failure.message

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
    """The rule itself."""
    seen: set[int] = set()
    for spec in whole.specs.values():  # inputs come first
        in_projects = projects is None or not projects.isdisjoint(spec.definition.projects)
        may_derive = role is not Role.INGEST and (spec.definition.shared or _inputs(whole, spec) <= seen)
        if in_projects and (spec.plan is None or may_derive):
            seen.add(spec.id)
    return whole.subset(seen, [each for each in whole.pipelines.values() if _involved(whole, each) <= seen])


def _inputs(catalog: Catalog, spec: Spec) -> set[int]:
    """A dataset in cQube's spelling may name one source and be computed from another."""
    source = catalog.named(spec.definition.source or "")
    return (spec.plan.input_ids if spec.plan else set()) | ({source.id} if source else set())


def _involved(catalog: Catalog, pipeline: Pipeline) -> set[int]:
    named = (catalog.named(name) for step in pipeline.steps for key, name in step.items() if key != "transformer_name")
    return {spec.id for spec in (*catalog.inputs_of(pipeline.spec_ids), *filter(None, named))}
