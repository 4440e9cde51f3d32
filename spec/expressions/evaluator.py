"""Evaluating an expression for a batch of rows in Polars, with the results that Postgres would give.

Where Polars is exact, it works on whole columns. Elsewhere a function of `scalars` is called once for each distinct
set of arguments.
"""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial, reduce
from typing import Any, NamedTuple

import polars as pl

from cubemill.spec.columns import Type
from cubemill.spec.expressions import scalars
from cubemill.spec.expressions.series import as_text, in_one_dtype, typed
from cubemill.spec.expressions.tree import Call, Expression, Field, Literal

_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_ON_COLUMNS: dict[str, Callable[..., pl.Series]] = {
    "not": operator.invert,
    "is_null": pl.Series.is_null,
    "||": operator.add,
    "by_code_point": lambda text: text,
    "length": lambda text: text.str.len_chars(),
    "days_between": lambda later, earlier: later.to_physical() - earlier.to_physical(),
    "year": lambda day: day.dt.year(),
    "quarter": lambda day: day.dt.quarter(),
    "month": lambda day: day.dt.month(),
    "week": lambda day: day.dt.week(),
    "day": lambda day: day.dt.day(),
    "doy": lambda day: day.dt.ordinal_day(),
    "dow": lambda day: day.dt.weekday() % 7,
    "isodow": lambda day: day.dt.weekday(),
}
_ON_LOCAL_TIMES: dict[str, Callable[[pl.Series], pl.Series]] = {
    "local_date": lambda time: time.dt.date(),
    "hour": lambda time: time.dt.hour().cast(pl.Int64),
    "minute": lambda time: time.dt.minute().cast(pl.Int64),
}


class Evaluated(NamedTuple):
    values: pl.Series  # see `series`
    failed: pl.Series  # a mask of the rows for which it could not be worked out, whose values mean nothing


class Evaluator:
    """Evaluates expressions for the same rows. These are valid, and are as an accepted file holds them."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows
        self._columns: dict[str, pl.Series] = {}
        self._failed = self._mask(False)

    def evaluate(self, expression: Expression) -> Evaluated:
        self._failed = self._mask(False)
        values = self._values(expression, self._mask(True))
        return Evaluated(values, self._failed)

    def assign(self, name: str, values: pl.Series) -> None:
        """Gives a column new values, for the expressions that are evaluated from now on."""
        self._columns[name] = values

    def _mask(self, value: bool) -> pl.Series:
        return pl.repeat(value, self._rows.height, dtype=pl.Boolean, eager=True)

    def _values(self, expression: Expression, needed: pl.Series) -> pl.Series:
        """`needed` marks the rows whose result depends on this part. Only those can fail in it."""
        match expression:
            case Literal(text, type):
                return self._constant(text, type)
            case Field(name, type):
                if name not in self._columns:
                    cells = self._rows.get_column(name, default=self._constant(None, Type.TEXT))
                    self._columns[name] = typed(cells, type)
                return self._columns[name]
            case Call("and" | "or"):
                return self._connective(expression, needed)
            case Call("case"):
                return self._case(expression, needed)
            case Call("coalesce"):
                return self._coalesce(expression, needed)
            case Call(_, arguments):
                return self._call(expression, [self._values(part, needed) for part in arguments], needed)

    def _constant(self, text: str | None, type: Type) -> pl.Series:
        return typed(pl.Series([text], dtype=pl.String), type).new_from_index(0, self._rows.height)

    def _connective(self, call: Call, needed: pl.Series) -> pl.Series:
        left = self._values(call.arguments[0], needed)
        if call.function == "and":
            return left & self._values(call.arguments[1], needed & left.fill_null(True))
        return left | self._values(call.arguments[1], needed & ~left.fill_null(False))

    def _case(self, call: Call, needed: pl.Series) -> pl.Series:
        *branches, otherwise = call.arguments
        chosen = []
        for test, result in zip(branches[::2], branches[1::2], strict=True):
            applies = needed & self._values(test, needed).fill_null(False)
            chosen.append((applies, self._values(result, applies)))
            needed = needed & ~applies
        values = self._values(otherwise, needed)
        for applies, results in chosen:
            values = _where(applies, results, values, call.type)
        return values

    def _coalesce(self, call: Call, needed: pl.Series) -> pl.Series:
        values = self._values(call.arguments[0], needed)
        for part in call.arguments[1:]:
            is_null = values.is_null()
            values = _where(is_null, self._values(part, needed & is_null), values, call.type)
        return values

    def _call(self, call: Call, arguments: list[pl.Series], needed: pl.Series) -> pl.Series:
        """A function that needs all its arguments."""
        function = call.function
        if function == "now":
            return self._constant(datetime.now(UTC).isoformat(), Type.TIMESTAMP)
        first, *others = arguments
        compare = partial(self._compare, call.arguments[0].type, needed)
        if function in _COMPARISONS:
            return compare(function, first, others[0])
        if function in _ON_COLUMNS:
            values = _ON_COLUMNS[function](*arguments)
            return values.cast(pl.Int64) if call.type is Type.INTEGER else values
        if function in _ON_LOCAL_TIMES:
            return _ON_LOCAL_TIMES[function](first.dt.convert_time_zone(_constant_text(call)))
        match function:
            case "in":
                return reduce(operator.or_, (compare("=", first, other) for other in others))
            case "nullif":
                return _where(compare("=", first, others[0]), self._constant(None, call.type), first, call.type)
            case "least" | "greatest":
                for other in others:
                    is_better = compare("<" if function == "least" else ">", other, first) | first.is_null()
                    first = _where(is_better, other, first, call.type)
                return first
            case "like":
                return first.str.contains(_like_as_regex(_constant_text(call)))
            case "add_days":
                days = first.to_physical().cast(pl.Int64) + others[0].cast(pl.Int64)
                is_outside = ~days.is_between(_FIRST_DAY, _LAST_DAY).fill_null(True)
                self._failed |= is_outside & needed
                return days.set(is_outside, None).cast(pl.Date)
            case "to_text":
                return as_text(first, call.arguments[0].type)
            case "from_text":
                return self._by_value(partial(scalars.from_text, call.type), arguments, [Type.TEXT], call.type, needed)
            case "+" | "-" | "*":
                exact = in_one_dtype(arguments, to_multiply=function == "*")
                if exact:
                    return pl.Series(_ARITHMETIC[function](*exact))
        types = [part.type for part in call.arguments]
        return self._by_value(scalars.FUNCTIONS[function], arguments, types, call.type, needed)

    def _compare(self, type: Type, needed: pl.Series, sign: str, left: pl.Series, right: pl.Series) -> pl.Series:
        function = scalars.FUNCTIONS[sign]
        sides: list[pl.Series] | None = [left, right]
        if type.is_numeric and not left.dtype == right.dtype == pl.Int64:
            sides = in_one_dtype([left, right])
        if sides is None:
            return self._by_value(function, [left, right], [type, type], Type.BOOLEAN, needed)
        return pl.Series(function(*sides))

    def _by_value(
        self,
        function: Callable[..., Any],
        arguments: Sequence[pl.Series],
        types: Sequence[Type],
        result_type: Type,
        needed: pl.Series,
    ) -> pl.Series:
        """Calls a function for each distinct set of arguments. Where one of them is NULL, so is the result."""
        frame = pl.DataFrame({str(position): values for position, values in enumerate(arguments)})
        varying = [values.name for values in frame if not values.eq_missing(values.head(1)).all()] or ["0"]
        distinct = frame.unique(varying)
        texts: list[str | None] = []
        failed = []
        for row in distinct.iter_rows():
            try:
                texts.append(_text_of_result(function, row, types))
                failed.append(False)
            except (ArithmeticError, ValueError):
                texts.append(None)
                failed.append(True)
        results = distinct.select(varying).with_columns(
            value=typed(pl.Series(texts, dtype=pl.String), result_type), failed=pl.Series(failed, dtype=pl.Boolean)
        )
        by_row = frame.select(varying).join(results, on=varying, how="left", nulls_equal=True, maintain_order="left")
        self._failed |= by_row["failed"] & needed
        return by_row["value"]


def _text_of_result(function: Callable[..., Any], row: Sequence[Any], types: Sequence[Type]) -> str | None:
    if None in row:
        return None
    result = function(*(Decimal(value) if type.is_numeric else value for value, type in zip(row, types, strict=True)))
    if isinstance(result, Decimal):
        return scalars.plain(result)
    if isinstance(result, bool):
        return str(result).lower()
    return None if result is None else str(result)


def _where(mask: pl.Series, chosen: pl.Series, otherwise: pl.Series, type: Type) -> pl.Series:
    if type.is_numeric:
        chosen, otherwise = in_one_dtype([chosen, otherwise]) or (as_text(chosen, type), as_text(otherwise, type))
    return chosen.zip_with(mask.fill_null(False), otherwise)


def _constant_text(call: Call) -> str:
    """The second argument of a function that takes a pattern or a time zone there."""
    constant = call.arguments[1]
    assert isinstance(constant, Literal) and constant.text is not None
    return constant.text


def _like_as_regex(pattern: str) -> str:
    wildcards = {"%": ".*", "_": "."}
    pieces = re.findall(r"(?s)\\.|.", pattern)
    return r"(?s)\A" + "".join(wildcards.get(piece, pl.escape_regex(piece[-1])) for piece in pieces) + r"\z"
