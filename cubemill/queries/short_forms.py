"""The parts of a query as short text, for the command line and for a URL. Each may also be JSON or one line of YAML."""

import csv
import re
from collections.abc import Callable, Iterable
from typing import Any

from cubemill.core.serialization import decode_yaml
from cubemill.queries.model import Filter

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


# By the key of a query, what parses its texts.
PARSERS: dict[str, Callable[[Iterable[str]], object]] = {"columns": columns, "sort": sorts}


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


def _sort(text: str) -> dict[str, str]:
    column, _, direction = text.partition(":")
    return {"column": column, "direction": direction or "asc"}
