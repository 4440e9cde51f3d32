"""Resolving the columns and expressions of a dataset's definition against one source and the dimensions it joins."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets import conditions
from cubemill.spec.datasets.model import Condition, Input, Where
from cubemill.spec.datasets.stored_values import never_failing
from cubemill.spec.expressions.tree import Call, Expression, Field, Literal, fields_of, walk
from cubemill.spec.model import Spec
from cubemill.spec.names import MAX_NAME_BYTES, format_list, format_name, nearest_hint, sql_name

_VALUE_WORDS = ("true", "false", "null", "current_date", "current_timestamp")
_LOCAL_FUNCTIONS = ("bounded_local_date", "hour", "minute")


class Reader:
    """Parses the expressions of one dataset, and records whether any of them depends on its time zone."""

    def __init__(self, timezone: str | None, *, has_clock: bool) -> None:
        self._timezone = timezone
        self._has_clock = has_clock
        self.timezone_used: str | None = None

    def parse(self, text: str, columns: Sequence[Column], wanted: Type | None = None) -> Expression:
        """Text that is just a column's name means that column, even if it could be read as an expression."""
        column = column_named_by(text, columns)
        if column and wanted in (None, column.type):
            return Field(column.name, column.type)
        expression = _parse(text, tuple(columns), wanted, self._timezone or "UTC", has_clock=self._has_clock)
        parts = list(walk(expression))
        is_local = any(isinstance(part, Call) and part.function in _LOCAL_FUNCTIONS for part in parts)
        if is_local and wanted is not Type.BOOLEAN:
            self._require_zone(f"'{format_name(text)}'")
        if is_local or any(isinstance(part, Literal) and part.type is Type.TIMESTAMP for part in parts):
            self.timezone_used = self._timezone or "UTC"
        return expression

    def comparison(self, condition: Condition, column: Field) -> Expression:
        expression = conditions.expression_of(condition, column, self._timezone or "UTC")
        if conditions.depends_on_zone(condition, column):
            self.timezone_used = self._timezone or "UTC"
        return expression

    def day_of(self, value: Expression, part: str, given: str) -> Expression:
        """A date as it is, or the day of a time. `part` and `given` are for messages, such as "month" and "at"."""
        if not value.type.is_temporal:
            raise Invalid(f"the {part} of '{format_name(given)}' needs a date or a time, but it is {value.type}")
        if value.type is Type.DATE:
            return value
        self._require_zone(f"the {part} of the time '{format_name(given)}'")
        self.timezone_used = self._timezone
        return Call("bounded_local_date", (value, Literal(self._timezone, Type.TEXT)), Type.DATE)

    def _require_zone(self, what: str) -> None:
        if self._timezone is None:
            raise Invalid(
                f"{what} depends on the time zone. "
                "Give the dataset a timezone, such as Asia/Kolkata or UTC, or set CUBEMILL_TIMEZONE"
            )


class Scope:
    """The columns of one source and of the dimensions joined to it so far. It records those that are read.

    A name means the column of the first input that has it. `attendance.present` names the input as well.
    A dimension's column that an earlier input hides is reached only so, and keeps the prefix in its name.
    """

    def __init__(self, source: Spec, reader: Reader) -> None:
        self.source = source
        self._reader = reader
        self._inputs: list[Spec] = []
        self._columns: list[Column] = []  # a prefixed column has the prefix in its `field`
        self._input_index: dict[str, int] = {}
        self._read: dict[str, Column] = {}
        self.add(source)

    def add(self, spec: Spec) -> None:
        """Brings in a dimension's columns."""
        for column in spec.columns:
            if column.name not in self._input_index:
                self._input_index[column.name] = len(self._inputs)
                self._columns.append(Column(column.field, column.name, column.type))
                self._columns.append(Column(f"{spec.table}.{column.name}", column.name, column.type))
                if spec is not self.source:  # so that a measure of a joined column can say whose rows it counts
                    self._columns.append(Column(f"{self.source.table}.{column.name}", column.name, column.type))
        for column in hidden_columns(spec, self._columns):
            self._input_index[column.name] = len(self._inputs)
            self._columns.append(column)
        self._inputs.append(spec)

    def inputs(self) -> list[Input]:
        """The source and then each dimension, with the columns that have been read from it."""
        return [
            Input(spec.id, spec.table, tuple(read for name, read in self._read.items() if self._input_index[name] == i))
            for i, spec in enumerate(self._inputs)
        ]

    def column(self, given: str) -> Field:
        column = column_named_by(given, self._columns) or find_column(self._columns, sql_name(given))
        if column is None:
            hint = nearest_hint(sql_name(given), self._input_index)
            available = "; ".join(
                f"{spec} has {format_list(column.name for column in spec.columns)}" for spec in self._inputs
            )
            raise Invalid(f"there is no column '{format_name(given)}'{hint} ({available})")
        field = Field(column.name, column.type)
        self._record(field)
        return field

    def value(self, text: str, wanted: Type | None = None) -> Expression:
        """A column or an expression."""
        if wanted is None and _is_one_name(text):
            return self.column(text)
        try:
            expression = self._reader.parse(text, self._columns, wanted)
        except Invalid:
            if wanted is None and sql_name(text) in self._input_index:  # such as "Total marks" for total_marks
                return self.column(text)
            raise
        self._record(expression)
        return expression

    def conditions(self, where: Where) -> tuple[Expression, ...]:
        """The conditions that a row must all meet. `a and b` gives two."""
        planned: list[Expression] = []
        for test in where:
            if isinstance(test, Condition):
                planned.append(self._reader.comparison(test, self.column(test.column)))
            else:
                planned += _split_at_and(self.value(test, Type.BOOLEAN))
        return tuple(planned)

    def _record(self, expression: Expression) -> None:
        for field in fields_of(expression):
            self._read.setdefault(field.name, Column(field.name, field.name, field.type))


def hidden_columns(dimension: Spec, visible: Iterable[Column]) -> list[Column]:
    """The dimension's columns that are not among `visible` with their prefix, each with the prefix in its name."""
    fields = {column.field for column in visible}
    types = {f"{dimension.table}.{column.name}": column.type for column in dimension.columns}
    return [
        Column(name, name, type)
        for name, type in types.items()
        if name not in fields and len(name.encode()) <= MAX_NAME_BYTES
    ]


def is_hidden(value: Expression) -> bool:
    """Whether it is a dimension's column that has the name of an earlier input's."""
    return isinstance(value, Field) and "." in value.name


def name_in_dimension(brought: Column) -> str:
    """The dimension's own name for a column that a join brings."""
    return brought.name.rpartition(".")[2]


def find_column(columns: Iterable[Column], name: str) -> Column | None:
    return next((column for column in columns if column.name == name), None)


def column_named_by(text: str, columns: Iterable[Column]) -> Column | None:
    """The column whose field or name is exactly this text, but for letter case."""
    lowered = text.lower()
    return next((column for column in columns if lowered in (column.name, column.field.lower())), None)


def names_in(text: str, columns: Sequence[Column]) -> list[tuple[str, str]]:
    """The prefix, which may be empty, and the name of each column in an expression."""
    column = column_named_by(text, columns)
    if column:
        return [("", column.name)]
    if _is_one_name(text):
        return [("", sql_name(text))]
    from cubemill.spec.expressions import parser  # sqlglot is slow to import, and most datasets do not need it

    try:
        return parser.names_in(text)
    except Invalid:
        if find_column(columns, sql_name(text)):
            return [("", sql_name(text))]
        raise


def _is_one_name(text: str) -> bool:
    return not text or (text.isidentifier() and text.lower() not in _VALUE_WORDS)


def _split_at_and(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Call) and condition.function == "and":
        for part in condition.arguments:
            yield from _split_at_and(part)
    else:
        yield condition


@lru_cache(maxsize=4096)
def _parse(
    text: str, columns: tuple[Column, ...], wanted: Type | None, timezone: str, *, has_clock: bool
) -> Expression:
    from cubemill.spec.expressions import parser

    return never_failing(parser.parse(text, columns, wanted, timezone=timezone, has_clock=has_clock))
