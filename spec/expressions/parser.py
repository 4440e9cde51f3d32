"""Parsing an expression: sqlglot's syntax tree becomes the typed tree, and whatever is not in the language fails."""

import re
from collections.abc import Sequence
from itertools import islice

from sqlglot import exp

from cubemill.core.text import normalized
from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions.syntax import mistake, position_of, syntax_tree
from cubemill.spec.expressions.tree import (
    DATE_PARTS,
    TEXT_FORMATS,
    Call,
    Expression,
    Field,
    Literal,
    between,
    condition,
    walk,
)
from cubemill.spec.expressions.types import WrongType, as_type, describe, typed_call, unify
from cubemill.spec.names import nearest_hint, sql_name

FUNCTIONS = (
    *("coalesce", "nullif", "abs", "round", "floor", "ceil", "least", "greatest", "lower", "upper", "trim"),
    *("length", "substring", "lpad", "replace", "extract", "make_date"),
)
_MAX_DEPTH = 100
_MAX_PARTS = 5000
_MAX_PLACES = 1000  # that `round` keeps, and that `lpad` fills

_NULL = Literal(None, Type.TEXT)
_ZERO = Literal("0", Type.INTEGER)
_SPACE = Literal(" ", Type.TEXT)
_OPERANDS: dict[str, Expression | None] = {"this": None, "expression": None}
_OPERAND: dict[str, Expression | None] = {"this": None}
# By sqlglot's class: the function, and sqlglot's name for each of its arguments, with the default if it has one.
_CALLS: dict[type[exp.Expr], tuple[str, dict[str, Expression | None]]] = {
    exp.Add: ("+", _OPERANDS),
    exp.Sub: ("-", _OPERANDS),
    exp.Mul: ("*", _OPERANDS),
    exp.Div: ("/", _OPERANDS),
    exp.Mod: ("%", _OPERANDS),
    exp.And: ("and", _OPERANDS),
    exp.Or: ("or", _OPERANDS),
    exp.Not: ("not", _OPERAND),
    exp.Like: ("like", _OPERANDS),
    exp.Abs: ("abs", _OPERAND),
    exp.Round: ("round", {"this": None, "decimals": _ZERO}),
    exp.Floor: ("floor", _OPERAND),
    exp.Ceil: ("ceil", _OPERAND),
    exp.Lower: ("lower", _OPERAND),
    exp.Upper: ("upper", _OPERAND),
    exp.Trim: ("trim", {"this": None, "expression": _SPACE}),
    exp.Length: ("length", _OPERAND),
    exp.Substring: ("substring", {"this": None, "start": None, "length": Literal("1000000000", Type.INTEGER)}),
    exp.Pad: ("lpad", {"this": None, "expression": None, "fill_pattern": _SPACE}),
    exp.Replace: ("replace", {"this": None, "expression": None, "replacement": None}),
    exp.DateFromParts: ("make_date", {"year": None, "month": None, "day": None}),
}
_TRIMS = {"LEADING": "ltrim", "TRAILING": "rtrim"}
_COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_CAST_TYPES = {
    **dict.fromkeys(["SMALLINT", "INT", "BIGINT"], Type.INTEGER),
    **dict.fromkeys(["TEXT", "VARCHAR"], Type.TEXT),
    "DECIMAL": Type.NUMBER,
    "DATE": Type.DATE,
    "TIMESTAMPTZ": Type.TIMESTAMP,
    "BOOLEAN": Type.BOOLEAN,
}
_TIME_PARTS = ("hour", "minute")


def parse(
    text: str, columns: Sequence[Column], wanted: Type | None = None, *, timezone: str = "UTC", has_clock: bool = False
) -> Expression:
    """The tree of an expression over these columns. Raises `Invalid` with the place of the first mistake.

    Days begin in `timezone`. `has_clock` allows `current_date` and `now()`.
    """
    syntax = syntax_tree(text, [column.field for column in columns])
    expression = _Parser(text, columns, timezone, has_clock).convert(syntax, wanted)
    if next(islice(walk(expression), _MAX_PARTS, None), None):
        raise mistake(text, 0, "the expression has too many parts")
    return expression


def names_in(text: str) -> list[tuple[str, str]]:
    """The prefix, which may be empty, and the name of each column that an expression reads."""
    return [(sql_name(column.table), sql_name(column.name)) for column in syntax_tree(text).find_all(exp.Column)]


class _Parser:
    def __init__(self, text: str, columns: Sequence[Column], timezone: str, has_clock: bool) -> None:
        self._text = text
        self._columns = {column.name: column for column in columns}
        self._fields = {column.field: column for column in columns}
        self._timezone = timezone
        self._has_clock = has_clock

    def convert(self, node: exp.Expr, wanted: Type | None = None) -> Expression:
        try:
            if node.depth > _MAX_DEPTH:
                raise WrongType("the expression is nested too deeply")
            expression = self._convert(node)
            if node.args.get("negate"):
                expression = condition("not", expression)
            return as_type(expression, wanted or expression.type, self._timezone)
        except WrongType as error:
            raise mistake(self._text, position_of(node), str(error)) from None

    def _convert(self, node: exp.Expr) -> Expression:
        if type(node) in _CALLS:
            return self._call(node)
        if type(node) in _COMPARISONS:
            return self._comparison(_COMPARISONS[type(node)], node.this, node.expression)
        match node:
            case exp.Paren():
                return self.convert(node.this)
            case exp.Column() if not node.table:
                return self._field(node.name)
            case exp.Column() if not node.db and isinstance(node.this, exp.Identifier):
                return self._prefixed_field(node.table, node.name)
            case exp.Null():
                return _NULL
            case exp.Boolean():
                return Literal(str(node.this).lower(), Type.BOOLEAN)
            case exp.Literal() if node.is_string:
                return Literal(str(normalized(node.name)), Type.TEXT)
            case exp.Literal():
                return _number(node.name)
            case exp.Neg() if isinstance(node.this, exp.Literal) and not node.this.is_string:
                return _number(f"-{node.this.name}")
            case exp.Neg():
                return typed_call("-", _ZERO, self.convert(node.this))
            case exp.DPipe():
                sides = (self._cast(self.convert(side), Type.TEXT) for side in (node.this, node.expression))
                return typed_call("||", *sides)
            case exp.Between() if not node.args.get("symmetric"):
                return self._comparison("between", node.this, node.args["low"], node.args["high"])
            case exp.In() if node.expressions:
                return self._comparison("in", node.this, *node.expressions)
            case exp.Is() if isinstance(node.expression, exp.Null):
                return condition("is_null", self.convert(node.this))
            case exp.Case():
                return self._case(node)
            case exp.Cast() if type(node) is exp.Cast:
                return self._cast(self.convert(node.this), _cast_type(node.to))
            case exp.Coalesce() | exp.Least() | exp.Greatest():
                return self._choice(node.key, [node.this, *node.expressions])
            case exp.Nullif():
                return self._choice("nullif", [node.this, node.expression])
            case exp.Extract():
                return self._extract(node.name.lower(), self.convert(node.expression))
            case exp.CurrentTimestamp():
                return self._now()
            case exp.CurrentDate() if not node.this:
                return self._cast(self._now(), Type.DATE)
        raise WrongType(_not_in_language(node))

    def _field(self, name: str) -> Field:
        column = self._columns.get(sql_name(name))
        if column is None:
            raise WrongType(f"there is no column '{name[:60]}'{nearest_hint(sql_name(name), self._columns)}")
        return Field(column.name, column.type)

    def _prefixed_field(self, prefix: str, name: str) -> Field:
        """Only a dataset's columns have prefixes, as in `attendance.present`. Their `field` has the prefix too."""
        field = f"{sql_name(prefix)}.{sql_name(name)}"
        if field not in self._fields:
            raise WrongType(f"there is no column '{field[:120]}'{nearest_hint(field, self._fields)}")
        return Field(self._fields[field].name, self._fields[field].type)

    def _call(self, node: exp.Expr) -> Call:
        function, defaults = _CALLS[type(node)]
        if isinstance(node, exp.Pad) and not node.args["is_left"]:
            raise WrongType("there is no function rpad")
        if isinstance(node, exp.Trim):
            function = _TRIMS.get(node.args.get("position") or "", function)
        if any(isinstance(value, exp.Expr) and name not in defaults for name, value in node.args.items()):
            raise WrongType(f"{function} has too many arguments")
        arguments = []
        for name, default in defaults.items():
            argument = self.convert(node.args[name]) if node.args.get(name) else default
            if argument is None:
                raise WrongType(f"{function} has too few arguments")
            arguments.append(argument)
        call = typed_call(function, *arguments)
        _check_constant_argument(call)
        return call

    def _comparison(self, operator: str, *nodes: exp.Expr) -> Call:
        """A time that is compared with a date counts as its day."""
        operands = [self.convert(node) for node in nodes]
        if any(operand.type is Type.TIMESTAMP for operand in operands) and any(map(_is_date, operands)):
            operands = [self._cast(part, Type.DATE) if part.type is Type.TIMESTAMP else part for part in operands]
        compared, type = unify(operands, self._timezone)
        if operator not in ("=", "!=", "in"):
            compared = _ordered(compared, type)
        if operator == "between":
            return between(*compared)
        return condition(operator, *compared)

    def _choice(self, function: str, nodes: Sequence[exp.Expr]) -> Call:
        arguments, type = unify([self.convert(node) for node in nodes], self._timezone)
        if function in ("least", "greatest"):
            arguments = _ordered(arguments, type)
        return Call(function, arguments, type)

    def _case(self, node: exp.Case) -> Call:
        branches = node.args["ifs"]
        if node.this:
            subject = self.convert(node.this)
            pairs = (unify([subject, self.convert(branch.this)], self._timezone)[0] for branch in branches)
            tests: list[Expression] = [condition("=", *pair) for pair in pairs]
        else:
            tests = [self.convert(branch.this, Type.BOOLEAN) for branch in branches]
        results = [self.convert(branch.args["true"]) for branch in branches]
        results.append(self.convert(node.args["default"]) if node.args.get("default") else _NULL)
        (*thens, otherwise), type = unify(results, self._timezone)
        return Call("case", (*(part for pair in zip(tests, thens, strict=True) for part in pair), otherwise), type)

    def _cast(self, value: Expression, type: Type) -> Expression:
        if value.type is type or (isinstance(value, Literal) and value.type is Type.TEXT):
            return as_type(value, type, self._timezone)
        if (value.type, type) == (Type.TIMESTAMP, Type.DATE):
            return Call("local_date", (value, Literal(self._timezone, Type.TEXT)), type)
        if value.type.is_numeric and type.is_numeric:  # rounding leaves an integer as it is
            return Call("round", (value, _ZERO), type)
        if value.type is Type.TEXT and type in TEXT_FORMATS:
            return Call("from_text", (value,), type)
        if type is Type.TEXT and value.type not in (Type.TIMESTAMP, Type.JSON):
            return Call("to_text", (value,), type)
        if (value.type, type) == (Type.BOOLEAN, Type.INTEGER):
            return Call("case", (value, _number("1"), condition("not", value), _ZERO, Literal(None, type)), type)
        raise WrongType(f"{describe(value.type)} cannot be turned into {describe(type)}")

    def _extract(self, part: str, value: Expression) -> Call:
        if part in _TIME_PARTS:
            time = as_type(value, Type.TIMESTAMP, self._timezone)
            return Call(part, (time, Literal(self._timezone, Type.TEXT)), Type.INTEGER)
        if part not in DATE_PARTS:
            raise WrongType(f"extract takes one of {', '.join(DATE_PARTS + _TIME_PARTS)}")
        if value.type is Type.TIMESTAMP:
            value = self._cast(value, Type.DATE)
        return Call(part, (as_type(value, Type.DATE),), Type.INTEGER)

    def _now(self) -> Call:
        if not self._has_clock:
            raise WrongType("current_date and now() are only for rules, as a stored value must not depend on the day")
        return Call("now", (), Type.TIMESTAMP)


def _number(text: str) -> Expression:
    is_whole = re.fullmatch(TEXT_FORMATS[Type.INTEGER], text)
    return as_type(Literal(text, Type.TEXT), Type.INTEGER if is_whole else Type.NUMBER)


def _is_date(value: Expression) -> bool:
    if isinstance(value, Literal) and value.type is Type.TEXT:
        return bool(re.fullmatch(TEXT_FORMATS[Type.DATE], value.text or ""))
    return value.type is Type.DATE


def _ordered(values: tuple[Expression, ...], type: Type) -> tuple[Expression, ...]:
    """Values that are to be put in order. Text goes by code point, whatever the database's collation."""
    if not type.is_ordered:
        raise WrongType(f"{describe(type)} has no order")
    if type is Type.TEXT:
        return tuple(Call("by_code_point", (value,), type) for value in values)
    return values


def _cast_type(target: exp.DataType) -> Type:
    if target.expressions or not isinstance(target.this, exp.DType) or target.this.name not in _CAST_TYPES:
        raise WrongType("cast takes integer, numeric, text, date, timestamptz or boolean, with no size")
    return _CAST_TYPES[target.this.name]


def _check_constant_argument(call: Call) -> None:
    """A pattern, a width and a number of places are written out, so that no row can make the work unbounded."""
    if call.function not in ("like", "round", "lpad"):
        return
    constant = call.arguments[1]
    if not isinstance(constant, Literal) or constant.text is None:
        raise WrongType(f"the second argument of {call.function} must be a constant")
    if call.function != "like" and abs(int(constant.text)) > _MAX_PLACES:
        raise WrongType(f"the second argument of {call.function} can be at most {_MAX_PLACES:,}")
    if call.function == "like" and constant.text.replace("\\\\", "").endswith("\\"):
        raise WrongType("a pattern cannot end with a backslash")


def _not_in_language(node: exp.Expr) -> str:
    if node.find(exp.Query):
        return "a subquery is not allowed"
    if isinstance(node, exp.Anonymous):
        return f"there is no function {node.name[:60]}{nearest_hint(node.name.lower(), FUNCTIONS)}"
    if isinstance(node, exp.Func):
        return f"this function is not allowed; the functions are {', '.join(FUNCTIONS)}"
    if isinstance(node, exp.Alias):
        return "an operator is missing; a name with a space goes in double quotes"
    if isinstance(node, exp.Interval):
        return "an interval is not allowed; add or subtract whole days, as in date + 7"
    return "this is not part of the expression language"
