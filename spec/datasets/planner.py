"""Planning a derived dataset: resolving each name and type in its derivation against the specs that it reads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type, columns_of
from cubemill.spec.datasets import cqube
from cubemill.spec.datasets.formulas import plan_formulas
from cubemill.spec.datasets.lookups import MAX_COLUMNS, plan_join, with_common_type
from cubemill.spec.datasets.model import (
    Aggregate,
    Condition,
    CqubeRecipe,
    DatasetRef,
    Derivation,
    Formula,
    Group,
    Input,
    Lookup,
    Percent,
    Plan,
    PlannedAggregate,
    Source,
)
from cubemill.spec.datasets.scope import Reader, Scope, find_column, is_hidden, names_in
from cubemill.spec.datasets.stored_values import stored
from cubemill.spec.expressions.tree import Call, Expression, Field, Literal
from cubemill.spec.model import Definition, Spec
from cubemill.spec.names import column_names, format_list, format_name, sql_name

_MAX_SOURCES = 16
# With their bookkeeping, the measures must fit in one row of a table.
_MAX_MEASURES = 150
_MAX_PERCENTILES = 30
_MONTHS_IN = {"quarter": 3, "year": 12}


class Planned(NamedTuple):
    """A dataset's plan, the columns of its table, and its time zone, whether or not the plan needs one."""

    plan: Plan
    columns: tuple[Column, ...]
    timezone: str | None


def plan_dataset(definition: Definition, find: Callable[[str], Spec], *, has_clock: bool = False) -> Planned:
    """Plans a derived dataset. `find` gives another spec by name. `has_clock` allows `current_date`, for a query."""
    first = definition.source
    derivation = definition.derivation
    if first is None or derivation is None:
        raise Invalid("it has no aggregate, so it can only be sent ready-made")
    declared = columns_of(definition.schema) if definition.schema else ()
    if isinstance(derivation, CqubeRecipe):
        find(first)  # the pipeline's event must exist, even if the recipe reads another table
        first, derivation = cqube.translate(derivation, first, declared, lambda name: find(name).columns)
    sources = [find(name) for name in (first, *derivation.more_sources)]
    _check_sizes(sources, derivation)
    source_zones = sorted({source.timezone for source in sources if source.timezone})
    timezone = definition.timezone or next(iter(source_zones), definition.default_timezone)
    plan, columns = _Planner(sources, derivation, find, Reader(timezone, has_clock=has_clock)).plan()
    if plan.timezone and len(source_zones) > 1 and not definition.timezone:
        raise Invalid(f"its sources have different time zones ({format_list(source_zones)}); give it a timezone")

    if not declared:
        return Planned(plan, tuple(columns.values()), timezone)
    undeclared = columns.keys() - {column.name for column in declared}
    if undeclared:
        raise Invalid(f"it is grouped by {format_list(sorted(undeclared))}, which its record lacks")
    # A declared type is not used: it could round a figure, or be too small for a sum.
    return Planned(plan, tuple(replace(columns[column.name], field=column.field) for column in declared), timezone)


def _check_sizes(sources: Sequence[Spec], derivation: Derivation) -> None:
    if len(sources) > _MAX_SOURCES or len({source.id for source in sources}) < len(sources):
        raise Invalid(f"from can name at most {_MAX_SOURCES} sources, each once")
    if len(derivation.groups) > MAX_COLUMNS:
        raise Invalid(f"group_by can have at most {MAX_COLUMNS} columns")
    if len(derivation.measures) > _MAX_MEASURES:
        raise Invalid(f"it can have at most {_MAX_MEASURES} measures")
    functions = [measure.function for measure in derivation.measures if isinstance(measure, Aggregate)]
    if functions.count("median") + functions.count("percentile") > _MAX_PERCENTILES:
        raise Invalid(f"it can have at most {_MAX_PERCENTILES} medians and percentiles")


class _Planner:
    """Plans one dataset, with a scope for each of its sources."""

    def __init__(
        self, sources: Sequence[Spec], derivation: Derivation, find: Callable[[str], Spec], reader: Reader
    ) -> None:
        self._derivation = derivation
        self._find = find
        self._reader = reader
        self._scopes = [Scope(source, reader) for source in sources]
        self._outputs: dict[str, Column] = {}
        self._day_groups: set[str] = set()
        self._start_months: dict[str, frozenset[int]] = {}
        self._referenced: Input | None = None

    def plan(self) -> tuple[Plan, dict[str, Column]]:
        """The plan, and the dataset's columns by name, in the order of its definition."""
        derivation = self._derivation
        lookups = [self._plan_joins(scope) for scope in self._scopes]
        with self._explaining("where"):
            conditions = [scope.conditions(derivation.where) for scope in self._scopes]
        groups = [self._plan_group(group) for group in derivation.groups]
        names = column_names([*(column.field for column, _ in groups), *(each.name for each in derivation.measures)])
        measures: list[PlannedAggregate | DatasetRef] = []
        for measure in derivation.measures:
            if isinstance(measure, Aggregate):
                measures.append(self._plan_aggregate(measure))
            elif isinstance(measure, DatasetRef):
                measures.append(self._plan_reference(measure))
        formulas = self._plan_formulas()

        sources = []
        for index, scope in enumerate(self._scopes):
            group_values = tuple(values[index] for _, values in groups)
            has_extremes = any(_is_extreme_of(measure, index) for measure in measures)
            time = _time_of_rows(scope, group_values) if has_extremes else None
            own, *dimensions = scope.inputs()
            joins = (replace(lookup, dimension=read) for lookup, read in zip(lookups[index], dimensions, strict=True))
            where = conditions[index]
            sources.append(Source(own.id, own.table, own.columns, index, tuple(joins), where, group_values, time))
        plan = Plan(
            sources=tuple(sources),
            groups=tuple(column for column, _ in groups),
            measures=tuple(measures),
            formulas=formulas,
            referenced=self._referenced,
            timezone=self._reader.timezone_used,
            day_groups=frozenset(self._day_groups),
            start_months=tuple(self._start_months.items()),
        )
        return plan, {name: self._outputs[name] for name in names}

    def _plan_joins(self, scope: Scope) -> list[Lookup]:
        return [plan_join(join, self._find(join.dimension), scope, self._reader) for join in self._derivation.joins]

    def _plan_group(self, given: Group) -> tuple[Column, list[Expression]]:
        """The group's column, and its value in each source."""
        with self._explaining("group_by"):
            values = [scope.value(given.column) for scope in self._scopes]
        field = given.name
        if not given.alias and not given.grain:
            if not isinstance(values[0], Field) or any(map(is_hidden, values)):
                raise Invalid(f"the group '{format_name(field)}' needs a name, as in {{name: stage, value: ...}}")
            if sql_name(field) != values[0].name:  # it has a prefix, or quotes
                field = values[0].name
        if given.grain in (None, "day") and all(map(_is_own_day, self._scopes, values)):
            self._day_groups.add(sql_name(field))
        start_months = self._start_months_of(given, values)
        if start_months:
            self._start_months[sql_name(field)] = start_months
        if given.grain:
            values = [self._period_of(value, given) for value in values]

        types = {stored(value).type for value in values}
        if types == {Type.INTEGER, Type.NUMBER}:
            types = {Type.NUMBER}
        if len(types) > 1:
            raise Invalid(f"the group '{field}' must have one type in all sources, not {format_list(sorted(types))}")
        column = self._add_output(field, types.pop())
        return column, [stored(value, column.type) for value in values]

    def _start_months_of(self, group: Group, values: Sequence[Expression]) -> frozenset[int]:
        """The months in which the group's periods begin, if they are quarters or years.

        A source's quarter or year counts wholly where its first day falls, so no period may begin inside it.
        """
        of_sources = [_start_months(scope.source, value) for scope, value in zip(self._scopes, values, strict=True)]
        if group.grain not in _MONTHS_IN:
            return max(of_sources, key=bool)
        step = _MONTHS_IN[group.grain]
        months = frozenset(month for month in range(1, 13) if (month - self._derivation.year_starts) % step == 0)
        if any(theirs and not months <= theirs for theirs in of_sources):
            raise Invalid(
                f"a {group.grain} would begin inside one of the periods in '{format_name(group.column)}', whose "
                "figures cannot be divided. Use the source's year_starts, and no period that is shorter than its own"
            )
        return months

    def _period_of(self, value: Expression, group: Group) -> Expression:
        """The first day of the period that a date or a time is in."""
        day = self._reader.day_of(value, group.grain or "day", group.column)
        if group.grain == "day":
            return day
        if group.grain in ("week", "month"):
            return Call(f"start_of_{group.grain}", (day,), Type.DATE)
        months_after_january = Literal(str(self._derivation.year_starts - 1), Type.INTEGER)
        return Call(f"start_of_{group.grain}", (day, months_after_january), Type.DATE)

    def _plan_aggregate(self, given: Aggregate) -> PlannedAggregate:
        with _naming(f"the measure '{given.name}'"):
            index = self._source_index_of(given)
            scope = self._scopes[index]
            value = None
            if given.column is not None and not self._counts_rows_of(given, scope):
                value = stored(scope.value(given.column))
            where = scope.conditions(given.where)
        column = self._add_output(given.name, _aggregate_type(given, value))
        if value and given.function in ("median", "percentile"):
            number = stored(value, Type.NUMBER)
            return PlannedAggregate(column, "percentile", index, number, where, fraction=given.fraction or "0.5")
        return PlannedAggregate(column, given.function, index, value, where, given.none_as_zero)

    def _counts_rows_of(self, measure: Aggregate, scope: Scope) -> bool:
        """Whether the measure is such as `count: meals.*`, for the scope's source."""
        text = measure.column or ""
        return (
            measure.function == "count" and text.endswith(".*") and sql_name(text[:-2].strip('"')) == scope.source.table
        )

    def _source_index_of(self, measure: Aggregate) -> int:
        """The one source that a measure's prefixes name, and that has those of its columns that any source has."""
        if len(self._scopes) == 1:
            return 0
        sources = [scope.source for scope in self._scopes]
        columns = [column for source in sources for column in source.columns]
        candidates = {index for index, scope in enumerate(self._scopes) if self._counts_rows_of(measure, scope)}
        texts = [test.column if isinstance(test, Condition) else test for test in measure.where]
        if not candidates:
            candidates = set(range(len(sources)))
            texts += [measure.column] if measure.column else []
        names = [name for text in texts for name in names_in(text, columns)]
        prefixes = {prefix for prefix, _ in names}
        named = {index for index, source in enumerate(sources) if source.table in prefixes}
        if named:
            candidates &= named if len(named) == 1 else set()
        else:
            for prefix, name in names:
                owners = {index for index, source in enumerate(sources) if find_column(source.columns, name)}
                if owners and not prefix:
                    candidates &= owners
        if not candidates:
            raise Invalid("it reads several sources, whose rows are never paired. Combine their measures in a formula")
        if len(candidates) > 1:
            for _, name in names:
                self._scopes[min(candidates)].column(name)  # an unknown column is the likelier mistake
            example = names[-1][1] if measure.column and names else "*"
            choices = " or ".join(f"{sources[index].table}.{example}" for index in sorted(candidates))
            raise Invalid(f"it must say which source it reads, as in {choices}")
        return candidates.pop()

    def _plan_reference(self, measure: DatasetRef) -> DatasetRef:
        referenced = self._find(measure.dataset)
        column = find_column(referenced.columns, measure.column)
        if column is None or not referenced.unique_columns:
            raise Invalid(f"the {referenced} must have a group_by and the column '{measure.column}'")
        matched = []
        for group in referenced.unique_columns:
            if group.name not in self._outputs:
                raise Invalid(f"it must be grouped by '{group.name}' to take its denominator from the {referenced}")
            matched.append(with_common_type(self._outputs[group.name], group, referenced))
        self._referenced = Input(referenced.id, referenced.table, tuple(matched))
        self._add_output(measure.name, column.type)
        return measure

    def _plan_formulas(self) -> tuple[tuple[tuple[str, Expression], ...], ...]:
        given = [measure for measure in self._derivation.measures if isinstance(measure, Formula | Percent)]
        stages = plan_formulas(given, self._outputs, self._reader)
        types = {name: value.type for stage in stages for name, value in stage}
        for formula in given:
            self._add_output(formula.name, types[sql_name(formula.name)])
        return stages

    def _add_output(self, field: str, type: Type) -> Column:
        column = Column(field, sql_name(field), type)
        self._outputs[column.name] = column
        return column

    def _explaining(self, key: str) -> AbstractContextManager[None]:
        if len(self._scopes) > 1:
            return _naming(f"{key}, which applies to every source alike")
        return _naming(key)


@contextmanager
def _naming(part: str) -> Iterator[None]:
    """Says in which part of the definition a mistake is."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"in {part}, {error}") from None


def _is_own_day(scope: Scope, value: Expression) -> bool:
    """Whether a value is a date or a time as it was sent, also where it has come through other datasets."""
    if not isinstance(value, Field) or not value.type.is_temporal:
        return False
    return scope.source.plan is None or value.name in scope.source.plan.day_groups


def _start_months(source: Spec, value: Expression) -> frozenset[int]:
    """The months in which a value's periods begin, if it is a quarter or a year of the source."""
    if source.plan is None or not isinstance(value, Field):
        return frozenset()
    return dict(source.plan.start_months).get(value.name, frozenset())


def _is_extreme_of(measure: PlannedAggregate | DatasetRef, source_index: int) -> bool:
    if isinstance(measure, DatasetRef):
        return False
    return measure.function in ("min", "max") and measure.source_index == source_index


def _time_of_rows(scope: Scope, group_values: Sequence[Expression]) -> Field | None:
    """One of the source's own dates or times: by preference a date that is grouped by, and then one of its key."""
    source = scope.source
    grouped = [column for column in source.columns if Field(column.name, Type.DATE) in group_values]
    for column in (*grouped, *source.unique_columns, *source.columns):
        if column.type.is_temporal:
            return scope.column(column.name)
    return None


def _aggregate_type(measure: Aggregate, value: Expression | None) -> Type:
    """The type of the aggregate's result."""
    if value is None or measure.function in ("count", "count_distinct"):
        return Type.INTEGER
    if measure.function in ("min", "max"):
        if value.type.is_ordered:
            return value.type
    elif value.type.is_numeric:
        return Type.NUMBER
    given = format_name(measure.column or "")
    raise Invalid(f"'{measure.name}' takes the {measure.function} of '{given}', which is {value.type}")
