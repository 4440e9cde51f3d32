"""Turns a query's `where` into expressions over the columns that the query reads."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Self

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_text, encode_json_text
from cubemill.core.text import normalized
from cubemill.queries.model import Filter
from cubemill.queries.short_forms import filter_of
from cubemill.spec.columns import Column, Type, as_list
from cubemill.spec.datasets.conditions import expression_of
from cubemill.spec.datasets.parser import parse_where
from cubemill.spec.datasets.scope import hidden_columns
from cubemill.spec.datasets.stored_values import never_failing
from cubemill.spec.expressions import filters
from cubemill.spec.expressions.tree import Expression, Field
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list, format_name, sql_name

_COMPARISONS = {sign: sign for sign in ("=", "!=", "<", "<=", ">", ">=")} | {"equals": "=", "gt": ">", "lt": "<"}
_CONNECTIVE = re.compile(r"\s(?:and|or)\s[\s(]*(?:not\s)?", re.IGNORECASE)
_OPERATORS = [*_COMPARISONS, "like", "ilike", "in", "is_null"]
_NUMBER = (r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?", "a number")
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_VALUE_FORMATS = {  # stricter than Postgres, which would guess at 01/02/2023
    Type.INTEGER: _NUMBER,
    Type.NUMBER: _NUMBER,
    Type.BOOLEAN: ("true|false", "true or false"),
    Type.DATE: (_DAY, "a date such as 2023-02-13"),
    Type.TIMESTAMP: (f"{_DAY}([Tt ][0-9:.]+([Zz]|[+-][0-9:]+)?)?", "a time such as 2023-02-13T09:30:00Z"),
    Type.TEXT: (r"(?s)[^\0]*", "text with no NUL character"),
}


class Columns:
    """The columns that a query may name. `owner` says whose they are, for a message."""

    def __init__(self, owner: str, columns: Sequence[Column], timezone: str) -> None:
        self._owner = owner
        self._by_name = {column.name: column for column in columns}
        self._prefixed: list[Column] = []
        self._timezone = timezone

    @classmethod
    def of_join(cls, spec: Spec, hidden: Sequence[Column], dimensions: Sequence[Spec], timezone: str) -> Self:
        """A name means the column of the first input that has it. An expression may also say `school.district`."""
        joined = cls(" joined to the ".join([f"The {spec}", *map(str, dimensions)]), (), timezone)
        for each in (spec, *dimensions):
            new = [column for column in each.columns if column.name not in joined._by_name]
            joined._by_name |= {column.name: column for column in new}
            joined._prefixed += [Column(f"{each.table}.{column.name}", column.name, column.type) for column in new]
            joined._prefixed += hidden_columns(each, joined._prefixed)
        joined._by_name |= {column.name: column for column in hidden}
        return joined

    @property
    def all(self) -> list[Column]:
        return list(self._by_name.values())

    def has(self, name: str) -> bool:
        return sql_name(name[:500]) in self._by_name

    def named(self, name: str) -> Column:
        if not self.has(name):
            raise Invalid(f"{self._owner} has no column '{format_name(name)}'; it has {format_list(self._by_name)}")
        return self._by_name[sql_name(name[:500])]

    def conditions(
        self, where: tuple[Filter | str, ...] | dict[str, Any] | str, *, never_fail: bool
    ) -> list[Expression]:
        """`where` is as in a dataset, or a list of filters. Text in the list is a short filter, or else an expression.

        Postgres may test a row before it applies the caller's scope, so an error could tell of a row outside it.
        `never_fail` gives NULL in place of an error, as in a dataset.
        """
        conditions = self._listed(where) if isinstance(where, tuple) else self._as_in_dataset(where)
        if never_fail:
            return list(map(never_failing, conditions))
        return conditions

    def _as_in_dataset(self, where: dict[str, Any] | str) -> list[Expression]:
        conditions = []
        for test in parse_where(where):
            if isinstance(test, str):
                conditions.append(self._expression(test))
            else:
                column = self.named(test.column)
                conditions.append(expression_of(test, Field(column.name, column.type), self._timezone))
        return conditions

    def _listed(self, where: Sequence[Filter | str]) -> list[Expression]:
        conditions = []
        for test in where:
            if isinstance(test, Filter):
                conditions.append(self._filter(test))
            else:
                conditions.append(self.short_filter(test) or self._expression(test))
        return conditions

    def _expression(self, text: str) -> Expression:
        from cubemill.spec.expressions.parser import parse  # sqlglot is slow to import, and most queries need none

        try:
            return parse(text, self.all + self._prefixed, Type.BOOLEAN, timezone=self._timezone, has_clock=True)
        except Invalid as error:
            raise Invalid(f"In where, {error}") from None

    def short_filter(self, text: str) -> Expression | None:
        """None unless the text tests a column against a value of its type that is written without SQL's quotes."""
        test = filter_of(text)
        if test is None or any(str(value).startswith(("'", "(")) for value in as_list(test.value)[:1]):
            return None
        if self._joins_tests(text):
            return None
        try:
            return self._filter(test)
        except Invalid:
            return None

    def _joins_tests(self, text: str) -> bool:
        """Whether an `and` or an `or` is followed by a test of a column, unlike that in `state = Jammu and Kashmir`."""
        tests = map(filter_of, _CONNECTIVE.split(text)[1:])
        return any(test and self.has(test.column) for test in tests)

    def _comparison(self, column: Field, operator: str, values: list[object]) -> Expression:
        texts = [_as_text(column.name, column.type, value) for value in values]
        try:
            return filters.comparison(column, operator, texts, self._timezone)
        except ValueError:
            raise Invalid(f"The query holds a wrong value: {format_list(texts)} is no date or time") from None

    def _filter(self, condition: Filter) -> Expression:
        found = self.named(condition.column)
        column = Field(found.name, found.type)
        operator = condition.operator.lower()
        value = condition.value
        if operator in _COMPARISONS:
            return self._comparison(column, _COMPARISONS[operator], [value])
        if operator in ("like", "ilike"):
            pattern = _as_text(column.name, Type.TEXT, value)
            if pattern.replace("\\\\", "").endswith("\\"):
                raise Invalid(f"The pattern for {column.name} ends in a backslash; write two to match one")
            return filters.pattern_test(column, operator, pattern)
        if operator == "in":
            if not isinstance(value, list):
                raise Invalid(f"The value of 'in' on {column.name} must be a list")
            return self._comparison(column, operator, value)
        if operator == "is_null":
            is_null = value is None or _as_text("is_null", Type.BOOLEAN, value) == "true"
            return filters.null_test(column, is_null=is_null)
        raise Invalid(f"There is no operator '{format_name(condition.operator)}'; use one of {format_list(_OPERATORS)}")


def _as_text(name: str, type: Type, value: object) -> str:
    """Validates a filter's value against the column's type, and returns it as text."""
    if value is None:
        raise Invalid(f"The filter on {name} has no value; to find empty cells, use the operator is_null")
    value = normalized(value)
    if type is Type.JSON:
        return encode_json_text(value)
    pattern, description = _VALUE_FORMATS[type]
    text = as_text(value)
    if not isinstance(value, str | int | Decimal) or not re.fullmatch(pattern, text):
        raise Invalid(f"The value for {name} must be {description}, not {format_name(text)}")
    return text
