"""Planning an event's `expect`: who must report, in which periods, and the coverage view that follows from it."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column, Type, name_pairs
from cubemill.spec.model import Definition, Expect, Kind, Spec
from cubemill.spec.names import checked_sql_name, format_name, nearest_hint, sql_name

PERIOD = Column("period", "period", Type.DATE, required=True)
REPORTED = Column("reported", "reported", Type.BOOLEAN, required=True)

_SUFFIX = "_coverage"


class Expectation(Struct, frozen=True):
    """An event's `expect`, with its dimensions and columns found."""

    given: Expect
    event: Spec
    dimension: Spec
    using: tuple[Column, ...]  # of the dimension
    event_using: tuple[Column, ...]  # the event's column for each of those
    date: Column
    holidays: Spec | None

    @property
    def identity(self) -> tuple[Column, ...]:
        """The columns that tell apart those who must report."""
        if self.dimension.definition.key:
            return self.dimension.unique_columns[: len(self.dimension.definition.key)]  # without a history's `from`
        return self.using

    @property
    def holiday_date(self) -> Column | None:
        return _only_date(self.holidays) if self.holidays else None

    @property
    def inputs(self) -> list[Spec]:
        return [spec for spec in (self.event, self.dimension, self.holidays) if spec]

    @property
    def view(self) -> Spec:
        """The coverage view, described as a dataset so that it can be queried like one. It has the event's id."""
        name = self.event.table + _SUFFIX
        key = (PERIOD.field, *(column.field for column in self.identity))
        definition = Definition(Kind.DATASET, name, key=key, projects=self.event.definition.projects)
        columns = (PERIOD, *self.dimension.columns, REPORTED)
        return Spec(self.event.id, self.event.version, name, definition, columns, timezone=self.event.timezone)


def plan_expectations(catalog: Catalog) -> dict[int, Expectation]:
    """Every event's expectation, by its id. Raises `Invalid` if one does not fit the other specs."""
    planned = {}
    for spec in catalog.specs.values():
        if spec.definition.expect:
            planned[spec.id] = plan_expectation(spec, spec.definition.expect, catalog.named)
    return planned


def expectation_of(event: Spec, catalog: Catalog) -> Expectation | None:
    """None if the event expects nothing, or if the catalog lacks a dimension that the coverage view would show."""
    expect = event.definition.expect
    if expect is None or not all(map(catalog.named, expect.dimensions)):
        return None
    return plan_expectation(event, expect, catalog.named)


def event_of_view(view_name: str, catalog: Catalog) -> Spec | None:
    """The event whose coverage view, if it has one, has this name."""
    name = sql_name(view_name)
    if not name.endswith(_SUFFIX):
        return None
    return catalog.named(name.removesuffix(_SUFFIX))


def plan_expectation(event: Spec, given: Expect, find: Callable[[str], Spec | None]) -> Expectation:
    """`find` gives another spec by name."""
    try:
        return _plan(event, given, find)
    except Invalid as cause:
        involved = [event, *map(find, given.dimensions)]
        spec_ids = [spec.id for spec in involved if spec]
        raise Invalid(f"The expect of the {event} cannot be kept: {cause}", spec_ids=spec_ids) from None


def _plan(event: Spec, given: Expect, find: Callable[[str], Spec | None]) -> Expectation:
    if event.kind is not Kind.EVENT:
        raise Invalid("only an event can have one")
    view_name = checked_sql_name(event.table + _SUFFIX, "coverage view's")
    if find(view_name):
        raise Invalid(f"its view needs the name {view_name}, which another spec has")
    if given.since and given.until and given.until < given.since:
        raise Invalid("until is before since")
    dimension = _dimension_named(given.dimension, find)
    for column in dimension.columns:
        if column.name in (PERIOD.name, REPORTED.name):
            raise Invalid(f"the {dimension} has a field '{column.field}', and the coverage view needs that name")
    holidays = None
    if given.holidays is not None:
        holidays = _dimension_named(given.holidays, find)
        _only_date(holidays)
    matched = _matched_columns(event, dimension, name_pairs(given.using or dimension.definition.key))
    date = _date_column(event, given.date_field)
    return Expectation(given, event, dimension, tuple(matched), tuple(matched.values()), date, holidays)


def _dimension_named(name: str, find: Callable[[str], Spec | None]) -> Spec:
    spec = find(name)
    if spec is None or spec.kind is not Kind.DIMENSION:
        raise Invalid(f"it needs a dimension called '{format_name(name)}'")
    return spec


def _matched_columns(event: Spec, dimension: Spec, pairs: Mapping[str, str]) -> dict[Column, Column]:
    """By each of the dimension's columns, the event's."""
    if not pairs:
        raise Invalid(f"the {dimension} has no key, so it needs 'using'")
    matched = {}
    for name, their_name in pairs.items():
        ours = _column_named(event, name)
        theirs = _column_named(dimension, their_name)
        if not ours.type.is_comparable_with(theirs.type):
            raise Invalid(f"'{name}' is {ours.type} here but {theirs.type} in the {dimension}")
        matched[theirs] = ours
    return matched


def _date_column(event: Spec, name: str | None) -> Column:
    if name is None:
        dates = [column for column in event.columns if column.type.is_temporal]
        if len(dates) != 1:
            raise Invalid(
                f"it needs 'date', the field that says when a row is for, as the event has {len(dates)} dates"
            )
        return dates[0]
    column = _column_named(event, name)
    if not column.type.is_temporal:
        raise Invalid(f"its date '{name}' must be a date or a time, but it is {column.type}")
    return column


def _only_date(holidays: Spec) -> Column:
    dates = [column for column in holidays.columns if column.type is Type.DATE]
    if len(dates) != 1:
        raise Invalid(f"'except' takes a dimension with one date field, and the {holidays} has {len(dates)}")
    return dates[0]


def _column_named(spec: Spec, name: str) -> Column:
    by_name = {column.name: column for column in spec.columns}
    if sql_name(name) not in by_name:
        raise Invalid(f"the {spec} has no field '{format_name(name)}'{nearest_hint(sql_name(name), by_name)}")
    return by_name[sql_name(name)]
