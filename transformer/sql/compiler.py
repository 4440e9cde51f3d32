"""Compiling an expression's tree to SQL. Its names are quoted and its constants are parameters."""

import re

from cubemill.spec.columns import Type
from cubemill.spec.expressions.tree import DATE_PARTS, QUOTIENT_PLACES, TEXT_FORMATS, Call, Expression, Field, Literal
from cubemill.store.db.sql import quote
from cubemill.transformer.sql.fragments import Fragment, array_parameter, join, parameter, sql

_OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "||", "and", "or", "like", "ilike")
_FUNCTIONS = ("coalesce", "nullif", "least", "greatest", "lower", "upper", "length", "replace", "ltrim", "rtrim")
# Without the colon, Postgres would take a zone such as CET for a fixed offset.
_LOCAL_TIME = "({a} AT TIME ZONE (':' || {b}))"
# The first day of a year or a quarter, where years begin b months after January.
_START_OF = (
    "date_larger((date_trunc('GRAIN', {a} - make_interval(0, {b}::int)) + make_interval(0, {b}::int))::date, "
    "'0001-01-01')"
)
# The arguments are a, b and c. Arithmetic is in `numeric`, which does not overflow.
_TEMPLATES = {
    **{operator: f"({{a}} {operator.upper()} {{b}})" for operator in _OPERATORS},
    **{operator: f"({{a}}::numeric {operator} {{b}})" for operator in "+-*"},
    **{part: f"extract({part} FROM {{a}})" for part in DATE_PARTS},
    **{part: f"extract({part} FROM {_LOCAL_TIME})" for part in ("hour", "minute")},
    "/": f"(trim_scale({{a}}::numeric) * 1.{'0' * QUOTIENT_PLACES} / nullif(trim_scale({{b}}::numeric), 0))",
    "%": "({a}::numeric % nullif({b}, 0))",
    "not": "(NOT {a})",
    "is_null": "({a} IS NULL)",
    "abs": "abs({a}::numeric)",
    "round": "round({a}::numeric, {b}::int)",
    "floor": "floor({a}::numeric)",
    "ceil": "ceil({a}::numeric)",
    "trim": "btrim({a}, {b})",
    "substring": "substr({a}, {b}, {c})",
    "lpad": "lpad({a}, {b}::int, {c})",
    "by_code_point": '({a} COLLATE "C")',
    "int32": "{a}::int",
    "make_date": "make_date({a}, {b}, {c})",
    "add_days": "({a} + {b})",
    "days_between": "({a} - {b})",
    "local_date": f"{_LOCAL_TIME}::date",
    "stored_text": "{a}::text",
    "now": "now()",
    # The rest are only in the plans of datasets. The functions in the schema `cubemill` come from a migration.
    **{f"start_of_{grain}": f"date_trunc('{grain}', {{a}}::timestamp)::date" for grain in ("week", "month")},
    **{f"start_of_{grain}": _START_OF.replace("GRAIN", grain) for grain in ("quarter", "year")},
    # The first and last hours that a time can have would otherwise fall in the year 0 or 10000.
    # Unlike `least` and `greatest`, these functions keep a NULL.
    "bounded_local_date": f"date_smaller(date_larger({_LOCAL_TIME}::date, '0001-01-01'), '9999-12-31')",
    "make_date_or_null": "cubemill.make_date_or_null({a}, {b}, {c})",
    "add_days_or_null": "cubemill.add_days_or_null({a}, {b})",
    "substring_or_null": "cubemill.substring_or_null({a}, {b}, {c})",
    "date_or_null": "cubemill.date_or_null({a})",
    "number_or_null": "substring({a} FROM {b})::numeric",
    "percent": "(trim_scale(100 * {a}::numeric) / nullif(trim_scale({b}::numeric), 0))",
}


def to_sql(expression: Expression) -> Fragment:
    """SQL that needs no brackets around it. It raises an error for a row that it cannot be worked out for."""
    match expression:
        case Field(name):
            return quote(name)
        case Literal(text):
            return parameter(text, _sql_type(expression))
        case Call():
            return _call(expression)


def _call(call: Call) -> Fragment:
    constants = [argument for argument in call.arguments[1:] if isinstance(argument, Literal)]
    if call.function in ("in", "in_spans") and len(constants) == len(call.arguments) - 1:
        return _in_constants(call.function, to_sql(call.arguments[0]), constants)
    arguments = [to_sql(argument) for argument in call.arguments]
    match call.function:
        case "case":
            pairs = zip(arguments[:-1:2], arguments[1::2], strict=True)
            branches = join(" ", (sql("WHEN {test} THEN {result}", test=test, result=result) for test, result in pairs))
            return sql("(CASE {branches} ELSE {otherwise} END)", branches=branches, otherwise=arguments[-1])
        case "in":
            return sql("({value} IN ({listed}))", value=arguments[0], listed=join(", ", arguments[1:]))
        case "to_text" if call.arguments[0].type.is_numeric:
            return sql("trim_scale({number}::numeric)::text", number=arguments[0])
        case "to_text":
            return sql("{value}::text", value=arguments[0])
        case "stored" if call.type is Type.TEXT:
            return sql('({value} COLLATE "default")', value=arguments[0])
        case "stored":
            return sql("{value}::{type}", value=arguments[0], type=call.type)
        case "from_text":
            # Text of another form gets a prefix, so that Postgres refuses it and does not guess.
            return sql(
                "regexp_replace({text}, {other_form}, 'not valid: ')::{type}",
                text=arguments[0],
                other_form=parameter(f"^(?! *{TEXT_FORMATS[call.type]} *$)", Type.TEXT),
                type=Type.DATE if call.type is Type.DATE else Type.NUMBER,
            )
        case function if function in _FUNCTIONS:
            return sql("{function}({arguments})", function=function, arguments=join(", ", arguments))
    return sql(_TEMPLATES[call.function], **dict(zip("abc", arguments, strict=False)))


def _in_constants(function: str, value: Fragment, constants: list[Literal]) -> Fragment:
    """However long the list is, it travels as one parameter."""
    texts = [constant.text for constant in constants]
    if function == "in_spans":
        spans = ",".join(f"[{first},{last}]" for first, last in zip(texts[::2], texts[1::2], strict=True))
        return sql("({value} <@ {spans})", value=value, spans=parameter(f"{{{spans}}}", "tstzmultirange"))
    types = set(map(_sql_type, constants))
    type = Type.NUMBER if Type.NUMBER in types else types.pop()
    return sql("({value} = ANY({listed}))", value=value, listed=array_parameter(texts, type))


def _sql_type(literal: Literal) -> Type:
    """An integer column may be compared with 2.5, but only a `bigint` can use its index."""
    if literal.type is Type.INTEGER and not re.fullmatch("-?[0-9]{1,18}", literal.text or "0"):
        return Type.NUMBER
    return literal.type
