"""What a caller may see. Whatever is out of reach is answered for as if it did not exist."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from cubemill.access.roles import Caller, Role
from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.model import Spec
from cubemill.store.tracker.model import File
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.runs import Run

_HIDDEN_DEPENDANT = "A dataset that this token cannot see depends on this spec and does not allow it; ask an admin"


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
        if file.error and self.sender and (others := re.findall(r" \(pid (\d+)\)", file.error)):
            other = next((pid for pid in reversed(others) if int(pid) != file.pid), None)
            if other:
                return (
                    f"This file repeats or mends rows of the file with pid {other}, and could count them twice. "
                    "An editor can replace that file; force=true would load both"
                )
        return file.error and self.censored(file.error, [file.spec_id or 0])

    def censored(self, message: str, spec_ids: Iterable[int]) -> str:
        """A message about these specs, unless it tells of a hidden dataset that depends on them."""
        for spec_id in () if self.is_total else spec_ids:
            for dataset in self.whole.dependents(spec_id):
                named = rf"(?<!\w)({re.escape(dataset.name)}|{re.escape(dataset.table)})(?!\w)"
                if dataset.id not in self.catalog.specs and re.search(named, message):
                    return _HIDDEN_DEPENDANT
        return message

    @contextmanager
    def censoring(self, *spec_ids: int) -> Iterator[None]:
        try:
            yield
        except (Conflict, Invalid) as refusal:
            if (message := self.censored(str(refusal), spec_ids)) == str(refusal):
                raise
            raise Conflict(message) from None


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
