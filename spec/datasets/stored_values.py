"""Fitting an expression for a dataset: it must fail for no row, and its value must fit the column that stores it."""

from cubemill.spec.columns import Type
from cubemill.spec.expressions.tree import TEXT_FORMATS, Call, Expression, Field, Literal

_NEVER_FAILING = {
    "make_date": "make_date_or_null",
    "add_days": "add_days_or_null",
    "substring": "substring_or_null",
    "local_date": "bounded_local_date",
}
_SMALL_RESULTS = (
    *("year", "quarter", "month", "week", "day", "doy", "dow", "isodow", "hour", "minute"),
    *("length", "days_between"),
)
_NO_LARGER_THAN_ARGUMENTS = ("case", "coalesce", "nullif", "least", "greatest", "%")
_BIGINT_DIGITS = 18


def never_failing(expression: Expression) -> Expression:
    """The same expression, but NULL where it cannot be worked out, so that one row cannot block its file's load."""
    if not isinstance(expression, Call):
        return expression
    arguments = tuple(map(never_failing, expression.arguments))
    match expression.function:
        case "int32":
            return arguments[0]
        case "from_text" if expression.type is Type.DATE:
            return Call("date_or_null", arguments, Type.DATE)
        case "from_text":
            pattern = Literal(f"^ *({TEXT_FORMATS[expression.type]}) *$", Type.TEXT)
            return Call("number_or_null", (*arguments, pattern), expression.type)
    return Call(_NEVER_FAILING.get(expression.function, expression.function), arguments, expression.type)


def stored(expression: Expression, type: Type | None = None) -> Expression:
    """The value as a column holds it: in `type`, or else in its own. An integer that may pass 64 bits is a number."""
    if type is None:
        type = expression.type
        if type is Type.INTEGER and not _fits_bigint(expression):
            type = Type.NUMBER
    if isinstance(expression, Field) and expression.type is type:
        return expression
    return Call("stored", (expression,), type)


def _fits_bigint(expression: Expression) -> bool:
    match expression:
        case Literal(text):
            return len(text or "") <= _BIGINT_DIGITS
        case Call(function, arguments) if function in _NO_LARGER_THAN_ARGUMENTS:
            return all(_fits_bigint(argument) for argument in arguments if argument.type.is_numeric)
        case Call("floor" | "ceil", (Call("/", (Call(function), Literal(type=Type.INTEGER))),)):
            return function in _SMALL_RESULTS
        case Call(function):
            return function in _SMALL_RESULTS
    return True
