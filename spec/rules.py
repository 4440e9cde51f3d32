"""Planning a spec's rules and computed fields: each expression is parsed, and each dimension is found."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type, name_pairs
from cubemill.spec.datasets.model import LATEST
from cubemill.spec.expressions.tree import Expression, fields_of
from cubemill.spec.history import date_candidates
from cubemill.spec.model import Kind, Reference, Rule, Spec
from cubemill.spec.names import format_list, format_name, nearest_hint, sql_name


class Check(Struct, frozen=True):
    """A `check` rule, ready to be evaluated."""

    rule: Rule
    condition: Expression
    columns: tuple[Column, ...]  # that it reads


class Computed(Struct, frozen=True):
    """A computed field, ready to be evaluated."""

    column: Column
    text: str
    value: Expression
    columns: tuple[Column, ...]  # that it reads; its own stands for the value that was sent

    @property
    def reads_sent_value(self) -> bool:
        return self.column in self.columns


def plan_checks(rules: Sequence[Rule], columns: tuple[Column, ...], timezone: str) -> list[Check]:
    checks = []
    for number, rule in enumerate(rules, start=1):
        if rule.check is None:
            continue
        try:
            condition = _parse(rule.check, columns, Type.BOOLEAN, timezone, has_clock=True)
        except Invalid as error:
            raise Invalid(f"In rule {number}, {error}") from None
        checks.append(Check(rule, condition, _columns_read(condition, columns)))
    return checks


def plan_computed(texts: Mapping[str, str], columns: tuple[Column, ...], timezone: str) -> list[Computed]:
    """The computed fields, each after those that it reads."""
    planned = {}
    for field, text in texts.items():
        column = _column_named(field, columns, "computed")
        if column in planned:
            raise Invalid(f"computed names '{column.field}' twice")
        if column.type is Type.JSON:
            raise Invalid(f"'{field}' holds JSON, so it cannot be computed")
        # A quotient may well be whole. If it is not, the schema rejects its row.
        wanted = Type.NUMBER if column.type.is_numeric else column.type
        try:
            value = _parse(text, columns, wanted, timezone, has_clock=False)
        except Invalid as error:
            raise Invalid(f"In the computed field '{field}', {error}") from None
        planned[column] = Computed(column, text, value, _columns_read(value, columns))

    inputs = {column: planned.keys() & set(field.columns) - {column} for column, field in planned.items()}
    try:
        return [planned[column] for column in TopologicalSorter(inputs).static_order()]
    except CycleError as error:
        cycle = format_list(column.field for column in error.args[1][1:])
        raise Invalid(f"These fields are computed from each other: {cycle}") from None


def plan_references(spec: Spec, find: Callable[[str], Spec | None]) -> tuple[Reference, ...]:
    """The spec's `references` rules. `find` gives another spec by name."""
    references = []
    for rule in spec.definition.rules:
        if rule.references is None:
            continue
        dimension = find(rule.references)
        if dimension is None or dimension.kind is not Kind.DIMENSION or dimension.id == spec.id:
            message = f"A rule of the {spec} references '{rule.references}', but no other dimension has that name"
            raise Invalid(message, spec_ids=[spec.id])
        try:
            matched = _matched_columns(spec, rule, dimension)
            date_column = _date_column(spec, rule, dimension)
        except Invalid as error:
            message = f"The {spec} cannot reference the {dimension}: {error}"
            raise Invalid(message, spec_ids=[spec.id, dimension.id]) from None
        history = dimension.history if date_column else None
        references.append(
            Reference(
                rule, dimension.id, dimension.table, tuple(matched), tuple(matched.values()), history, date_column
            )
        )
    return tuple(references)


def plan_day(column: Column, timezone: str) -> Expression:
    """A date as it is, or the day of a time."""
    return _parse(f'cast("{column.name}" as date)', (column,), Type.DATE, timezone, has_clock=False)


def _date_column(spec: Spec, rule: Rule, dimension: Spec) -> Column | None:
    """The column on whose day the dimension must have the key. None if any of its rows will do."""
    if rule.as_of == LATEST:
        return None
    if rule.as_of is not None:
        column = _column_named(rule.as_of, spec.columns, "as_of")
        if not column.type.is_temporal:
            raise Invalid(f"as_of needs a date or a time, but '{column.field}' is {column.type}")
        if dimension.history is None:
            raise Invalid("the rule has an as_of, but the dimension has no history")
        return column
    if dimension.history is None:
        return None
    dates = date_candidates(spec)
    if len(dates) > 1:
        raise Invalid(
            f"the dimension has history, and there are several dates ({format_list(each.field for each in dates)}). "
            f"Give the rule an as_of: the date that decides, or {LATEST}"
        )
    return next(iter(dates), None)


def _matched_columns(spec: Spec, rule: Rule, dimension: Spec) -> dict[Column, str]:
    """The spec's columns that the rule looks up, each with its name in the dimension."""
    pairs = name_pairs(rule.using or dimension.definition.key)
    if not pairs:
        raise Invalid("the dimension has no key, so the rule needs 'using'")
    matched = {}
    for name, their_name in pairs.items():
        ours = _column_named(name, spec.columns, "the rule")
        theirs = _column_named(their_name, dimension.columns, "in the dimension, the rule")
        if not ours.type.is_comparable_with(theirs.type):
            raise Invalid(f"'{name}' is {ours.type} here but {theirs.type} there")
        if ours.type in (Type.TIMESTAMP, Type.JSON):
            raise Invalid(f"'{name}' is {ours.type}, which a rule cannot look up")
        matched[ours] = theirs.name
    return matched


def _column_named(name: str, columns: Sequence[Column], named_by: str) -> Column:
    by_name = {column.name: column for column in columns}
    if sql_name(name) not in by_name:
        hint = nearest_hint(sql_name(name), by_name)
        raise Invalid(f"{named_by} names '{format_name(name)}', which is not a declared field{hint}")
    return by_name[sql_name(name)]


def _columns_read(expression: Expression, columns: Sequence[Column]) -> tuple[Column, ...]:
    by_name = {column.name: column for column in columns}
    return tuple(by_name[field.name] for field in fields_of(expression))


@lru_cache(maxsize=4096)
def _parse(text: str, columns: tuple[Column, ...], wanted: Type, timezone: str, *, has_clock: bool) -> Expression:
    from cubemill.spec.expressions.parser import parse  # sqlglot is slow to import, and most specs do not need it

    return parse(text, columns, wanted, timezone=timezone, has_clock=has_clock)
