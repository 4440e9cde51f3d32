"""The catalog: all specs, pipelines and schedules at one moment, and the dependencies between them."""

import copy
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cubemill.core.errors import Code, Invalid, NotFound
from cubemill.spec.datasets.digit_limits import digit_limits
from cubemill.spec.datasets.model import Plan
from cubemill.spec.datasets.plan_cache import PlanCache
from cubemill.spec.datasets.planner import Planned, plan_dataset
from cubemill.spec.field_changes import sent_columns
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.names import sql_name
from cubemill.spec.rules import plan_references
from cubemill.store.jobs.scheduler import Schedule

UNREGISTERED = 0  # the id of a spec that is only being tried, and has no table


class Stored(Struct, frozen=True):
    """A spec as the database holds it, before its columns and plan are worked out."""

    id: int
    version: int
    definition: Definition


class Pipeline(Struct, frozen=True):
    """A named group of specs whose waiting files are loaded together."""

    name: str
    pipeline_type: str
    steps: list[dict[str, Any]]
    spec_ids: tuple[int, ...]


class Catalog:
    """An immutable view of every spec, pipeline and schedule.

    Building one plans every derived dataset and raises `Invalid` if that fails, so a catalog is always consistent.
    """

    def __init__(
        self,
        stored: Iterable[Stored],
        pipelines: Iterable[Pipeline],
        schedules: Iterable[Schedule],
        earlier: "Catalog | None" = None,
    ) -> None:
        """The plans of `earlier` are reused where nothing that they depend on has changed."""
        self._plans: PlanCache = PlanCache(earlier._plans if earlier else None)
        self._stored = {sql_name(row.definition.name): row for row in stored}
        self._by_table: dict[str, Spec] = {}
        for table in self._stored:
            self._resolve(table, ())
        for table, spec in self._by_table.items():
            self._by_table[table] = replace(spec, references=plan_references(spec, self.named))
        limits = digit_limits(self._by_table.values())
        for table, spec in self._by_table.items():
            if spec.id in limits:
                self._by_table[table] = replace(spec, digit_limits=tuple(limits[spec.id]))
        self.specs: Mapping[int, Spec] = {spec.id: spec for spec in self._by_table.values()}  # inputs come first
        self.pipelines: Mapping[str, Pipeline] = {pipeline.name.lower(): pipeline for pipeline in pipelines}
        self.schedules: Mapping[str, Schedule] = {schedule.name.lower(): schedule for schedule in schedules}
        self._schedules_loading: dict[int, list[Schedule]] = {}
        # By spec id, the name of the pipeline that loads its files as soon as they arrive.
        self.loaded_on_arrival: dict[int, str] = {}
        self._index_schedules()

    def subset(self, spec_ids: Set[int], pipelines: Iterable[Pipeline]) -> "Catalog":
        """A catalog of only these specs and pipelines. A dataset in it may have inputs that are left out."""
        subset = copy.copy(self)
        subset._stored = {table: row for table, row in self._stored.items() if row.id in spec_ids}
        subset._by_table = {table: spec for table, spec in self._by_table.items() if spec.id in spec_ids}
        subset.specs = {spec.id: spec for spec in subset._by_table.values()}
        subset.pipelines = {pipeline.name.lower(): pipeline for pipeline in pipelines}
        subset.schedules = {name: schedule for name, schedule in self.schedules.items() if name in subset.pipelines}
        return subset

    def with_version(self, spec: Spec) -> "Catalog":
        """The catalog as it would be with this version of one of its specs."""
        stored = self._stored | {spec.table: Stored(spec.id, spec.version, spec.definition)}
        return Catalog(stored.values(), self.pipelines.values(), self.schedules.values())

    def with_unregistered(self, definition: Definition) -> "Catalog":
        """The catalog as it would be with one more spec. Raises if its name is taken."""
        self.require_free_name(definition)
        stored = [*self._stored.values(), Stored(UNREGISTERED, 1, definition)]
        return Catalog(stored, self.pipelines.values(), self.schedules.values())

    def require_free_name(self, definition: Definition) -> None:
        taken = self.named(definition.name)
        if taken:
            if taken.kind is definition.kind and taken.name.lower() == definition.name.lower():
                raise Invalid(f"{definition.kind.capitalize()} name already exists", code=Code.NAME_TAKEN)
            raise Invalid(f"The name is already taken: the {taken} has the table ingestion.{taken.table}")
        if f"{definition.name}_pipeline".lower() in self.pipelines:
            raise Invalid(f"The pipeline name {definition.name}_pipeline, which this spec needs, is already taken")

    def plan(self, definition: Definition) -> Plan:
        """How a dataset would be derived from the specs in this catalog."""
        return self._plan(definition, ()).plan

    def named(self, name: str) -> Spec | None:
        return self._by_table.get(name) or self._by_table.get(sql_name(name))

    def spec(self, kind: Kind, name: str) -> Spec:
        spec = self.named(name)
        if spec is None or spec.kind is not kind:
            raise NotFound(f"No {kind} found")
        return spec

    def target_spec(self, kind: Kind, name: str) -> Spec:
        """The spec that rows are being sent to. Raises `Invalid` for a derived dataset, which takes none."""
        spec = self.spec(kind, name)
        if spec.plan:
            raise Invalid(
                f"The {spec} is derived from '{spec.definition.source}', so it cannot be sent rows; "
                "a dataset is sent or derived, never both"
            )
        return spec

    def pipeline(self, name: str) -> Pipeline:
        if name.lower() not in self.pipelines:
            raise NotFound("Pipeline name not Found")
        return self.pipelines[name.lower()]

    def derived_from(self, spec_id: int) -> list[Spec]:
        """The datasets that a change to this spec's rows can reach, each after its inputs."""
        reached = {spec_id}
        for spec in self.specs.values():
            if spec.plan and spec.plan.input_ids & reached:
                reached.add(spec.id)
        return [spec for spec in self.specs.values() if spec.id in reached and spec.id != spec_id]

    def figures_of(self, spec_id: int) -> set[str]:
        """The names of this spec's columns that a dataset sums or averages, and that none groups or joins by."""
        summed: set[str] = set()
        descriptive: set[str] = set()
        for dataset in self.specs.values():
            if dataset.plan is None:
                continue
            for source in dataset.plan.sources:
                if source.id == spec_id:
                    descriptive |= source.own_columns(source.groups)
                    descriptive |= {column.name for lookup in source.lookups for column in lookup.using}
                    summed |= source.own_columns(dataset.plan.summed_values(source))
        return summed - descriptive

    def inputs_of(self, spec_ids: Iterable[int]) -> list[Spec]:
        """These specs and all that they are derived from, each after its inputs."""
        reached = set(spec_ids)
        for spec in reversed(list(self.specs.values())):
            if spec.plan and spec.id in reached:
                reached |= spec.plan.input_ids
        return [spec for spec in self.specs.values() if spec.id in reached]

    def loaded_by(self, pipeline: Pipeline) -> list[Spec]:
        """The specs whose waiting files a pipeline loads, dimensions first."""
        sent = (spec for spec in self.inputs_of(pipeline.spec_ids) if not spec.plan)
        return sorted(sent, key=lambda spec: spec.kind is not Kind.DIMENSION)

    def schedules_loading(self, spec_id: int) -> Sequence[Schedule]:
        return self._schedules_loading.get(spec_id, ())

    def _index_schedules(self) -> None:
        for name, schedule in self.schedules.items():
            if schedule.paused or name not in self.pipelines:
                continue
            for spec in self.loaded_by(self.pipelines[name]):
                self._schedules_loading.setdefault(spec.id, []).append(schedule)
                if schedule.on_arrival:
                    self.loaded_on_arrival.setdefault(spec.id, schedule.name)

    def _resolve(self, name: str, wanted_by: tuple[str, ...]) -> Spec:
        """Builds a spec, after its inputs. `wanted_by` is the chain of datasets waiting for it, which shows a cycle."""
        table = sql_name(name)
        if table in self._by_table:
            return self._by_table[table]
        if table in wanted_by:
            cycle = " from ".join([*wanted_by, table])
            raise _Unplannable(f"Datasets cannot be derived in a cycle: {cycle}", spec_ids=self._ids_of(wanted_by))
        if table not in self._stored:
            raise Invalid(f"it names '{name}', but there is no such event, dimension or dataset")
        stored = self._stored[table]
        definition = stored.definition
        if definition.source is None and definition.schema is not None:
            plan = None
            columns = sent_columns(definition)
            timezone = definition.read.timezone
        else:
            plan, columns, timezone = self._plan(definition, (*wanted_by, table))
        self._by_table[table] = Spec(stored.id, stored.version, table, definition, columns, plan, timezone)
        return self._by_table[table]

    def _plan(self, definition: Definition, wanted_by: tuple[str, ...]) -> Planned:
        named = [definition.name]  # the dataset and its inputs, any of which an error may name

        def resolve_input(name: str) -> Spec:
            named.append(name)
            return self._resolve(name, wanted_by)

        try:
            if not wanted_by:  # it is only being tried, and is no part of this catalog
                return plan_dataset(definition, resolve_input)
            return self._plans.plan(definition, resolve_input)
        except _Unplannable:
            raise
        except Invalid as cause:
            message = f"The dataset '{definition.name}' cannot be derived: {cause}"
            raise _Unplannable(message, spec_ids=self._ids_of(named)) from None

    def _ids_of(self, names: Iterable[str]) -> list[int]:
        return [self._stored[table].id for table in map(sql_name, names) if table in self._stored]


class _Unplannable(Invalid):
    """A dataset cannot be planned. The message names it, so the datasets derived from it pass it on unchanged."""
