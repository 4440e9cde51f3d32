"""The parts of a query as short text, for the command line and for a URL. Each may also be JSON or one line of YAML."""

import csv
import re
from collections.abc import Callable, Iterable
from typing import Any

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_yaml
from cubemill.queries.model import Filter
from cubemill.spec.datasets.model import FUNCTIONS, GRAINS

_FILTER = re.compile(
    r"""\s* (?P<column> [^\s=!<>] [^=!<>]{0,200}? )
        (?: \s* (?P<sign> [!<>]= | [=<>] ) (?![=<>]) (?P<value> .* )
          | \s+ (?P<word> like | ilike | in ) \s (?P<values> .+ )
          | \s+ is \s+ (?P<negated> not \s+ )? null \s* )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def columns(texts: Iterable[str]) -> list[Any]:
    """`district,grade`"""
    return _items(texts, split)


def sorts(texts: Iterable[str]) -> list[Any]:
    """`district,percentage:desc`"""
    return _items(texts, lambda text: map(_sort, split(text)))


def joins(texts: Iterable[str]) -> list[Any]:
    """`school` to join on its key, or `school:school_id`"""
    return _items(texts, lambda text: map(_join, split(text)))


def groups(texts: Iterable[str]) -> list[Any]:
    """`district,month(date),stage=grade/5`"""
    return _items(texts, lambda text: map(_group, _split_expressions(text)))


def measures(texts: Iterable[str]) -> dict[str, Any]:
    """`count(*),total=sum(present),top=percentile(present,0.9),share=total/count`"""
    named: dict[str, Any] = {}
    for item in _items(texts, lambda text: map(_measure, _split_expressions(text))):
        if not isinstance(item, dict) or item.keys() & named.keys():
            raise Invalid("Each measure needs a name of its own, as in total=sum(present)")
        named |= item
    return named


# By the key of a query, what parses its texts.
PARSERS: dict[str, Callable[[Iterable[str]], object]] = {
    "columns": columns,
    "sort": sorts,
    "join": joins,
    "group_by": groups,
    "measures": measures,
}


def filter_of(text: str) -> Filter | None:
    """`grade>=6`, `grade in 4,5`, `name like St%` or `name is null`. None if the text has another form."""
    found = _FILTER.fullmatch(text)
    if found is None:
        return None
    column = found["column"].strip()
    if found["sign"]:
        return Filter(column, found["sign"], found["value"].strip())
    if not found["word"]:
        return Filter(column, "is_null", not found["negated"])
    operator = found["word"].lower()
    value = found["values"].strip()
    if operator == "in":
        return Filter(column, operator, split(value))
    return Filter(column, operator, value)


def split(text: str) -> list[str]:
    """Splits at commas, except within double quotes."""
    return [item.strip() for item in next(csv.reader(text.splitlines(), skipinitialspace=True), [])]


def is_document(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def _items(texts: Iterable[str], parse: Callable[[str], Iterable[Any]]) -> list[Any]:
    """The items of all the texts. One that is a document is an item, or a list of them."""
    items: list[Any] = []
    for text in texts:
        if not is_document(text):
            items += parse(text)
            continue
        document = decode_yaml(text)
        items += document if isinstance(document, list) else [document]
    return items


def _split_expressions(text: str) -> list[str]:
    """Splits at commas, except within quotes or brackets."""
    items = [""]
    depth = 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text, re.DOTALL):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _join(text: str) -> dict[str, object]:
    dimension, *using = text.split(":")
    if using:
        return {"dimension": dimension, "using": using}
    return {"dimension": dimension}


def _group(text: str) -> object:
    name, value = _name_and_value(text)
    grain, argument = _call_of(value)
    if grain in GRAINS:
        return {grain: argument, "name": name or grain}
    if name:
        return {"name": name, "value": value}
    return value


def _measure(text: str) -> dict[str, object]:
    name, value = _name_and_value(text)
    function, argument = _call_of(value)
    if function not in FUNCTIONS:
        if not name:
            raise Invalid(f"A measure is like total=sum(present), count(*) or share=total/count, not '{text[:100]}'")
        return {name: {"formula": value}}
    name = name or "_".join([function, *re.findall(r"\w+", argument)])
    if function == "percentile":
        column, _, fraction = argument.rpartition(",")
        return {name: {function: [column.strip(), decode_yaml(fraction)]}}
    return {name: {function: argument}}


def _name_and_value(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"(\w+)\s*=(.*)", text, re.DOTALL)
    if found is None:
        return "", text
    return found[1], found[2].strip()


def _call_of(text: str) -> tuple[str, str]:
    """The function and the argument of `sum(a)`, or of `sum:a`. `sum(a) / sum(b)` has neither."""
    found = re.fullmatch(r"(\w+)\s*(?:\((.*)\)|:(?!:)(.*))", text, re.DOTALL)
    if found is None or re.match(r"[^(]*\)", _without_pairs(found[2] or "")):
        return "", ""
    return found[1].lower(), (found[2] or found[3] or "").strip()


def _without_pairs(text: str) -> str:
    """The text without what is in quotes or in matching brackets."""
    text = re.sub(r"""'[^']*'|"[^"]*\"""", "", text)
    count = 1
    while count:
        text, count = re.subn(r"\([^()]*\)", "", text)
    return text


def _sort(text: str) -> dict[str, str]:
    column, _, direction = text.partition(":")
    return {"column": column, "direction": direction or "asc"}
