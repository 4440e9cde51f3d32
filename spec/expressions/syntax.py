"""An expression's text: its syntax tree from sqlglot, renaming its columns, and errors that point into it."""

import re
from collections.abc import Callable, Collection

import sqlglot
from sqlglot import exp

from cubemill.core.errors import Invalid

MAX_LENGTH = 2000
_MAX_NODES = 10_000  # sqlglot backtracks, so without a limit `date(date(date(...)))` would take it hours
_SHOWN_AROUND = 40  # characters on either side of a mistake


def syntax_tree(text: str, fields: Collection[str] = ()) -> exp.Expr:
    """Raises `Invalid` unless the text is one piece of SQL. Text that is exactly one of `fields` means that field."""
    if text in fields:
        name = exp.Identifier(this=text, quoted=True)
        name.meta.update(start=0, end=len(text) - 1)
        return exp.Column(this=name)
    if len(text) > MAX_LENGTH:
        raise mistake(text, MAX_LENGTH, f"an expression can have at most {MAX_LENGTH:,} characters")
    if "\0" in text:
        raise mistake(text, text.index("\0"), "an expression cannot have a NUL character")
    try:
        statements = sqlglot.parse(text, read="postgres", max_nodes=_MAX_NODES)
    except sqlglot.ParseError as error:
        raise mistake(text, _position_of_error(text, error), "this is not valid SQL") from None
    except sqlglot.TokenError:
        opening = max(text.rfind(mark) for mark in ("'", '"', "/*", "$"))
        raise mistake(text, max(opening, 0), "a quote or a comment is not closed") from None
    except RecursionError:
        raise mistake(text, 0, "the expression is nested too deeply") from None
    if len(statements) > 1:
        raise mistake(text, text.rindex(";"), "only one expression is allowed")
    if not statements or statements[0] is None:
        raise mistake(text, 0, "the expression is empty")
    return statements[0]


def rename_columns(text: str, rename: Callable[[str, str], str], fields: Collection[str] = ()) -> str:
    """The expression with the name that `rename` gives for each column and its prefix. The rest stays as written."""
    columns = syntax_tree(text, fields).find_all(exp.Column)
    for column in sorted(columns, key=position_of, reverse=True):
        new_name = rename(column.name, column.table)
        if new_name != column.name:
            text = text[: column.this.meta["start"]] + _as_identifier(new_name) + text[column.this.meta["end"] + 1 :]
    return text


def _as_identifier(name: str) -> str:
    """The name, in double quotes unless it is a plain word that SQL does not use."""
    keywords = sqlglot.Dialect.get_or_raise("postgres").tokenizer_class.KEYWORDS
    if re.fullmatch("[a-z_][a-z0-9_]*", name) and name.upper() not in keywords:
        return name
    return '"' + name.replace('"', '""') + '"'


def position_of(node: exp.Expr) -> int:
    """Where a node starts in its text. sqlglot records this only for names, literals and functions."""
    starts = [part.meta["start"] for part in node.walk() if "start" in part.meta]
    if not starts and node.parent:
        return position_of(node.parent)
    return int(min(starts, default=0))


def mistake(text: str, position: int, problem: str) -> Invalid:
    """An error that says what is wrong, and shows the text with a mark at the place."""
    before = text[max(position - _SHOWN_AROUND, 0) : position]
    after = text[position : position + _SHOWN_AROUND]
    excerpt = re.sub(r"[\s\0]+", " ", f"{before}▶{after}")
    return Invalid(f"{problem}, at character {position + 1}: {excerpt}")


def _position_of_error(text: str, error: sqlglot.ParseError) -> int:
    """sqlglot gives the line and the column at which the unexpected token ends."""
    if not error.errors or error.errors[0].get("line") is None:
        return 0
    details = error.errors[0]
    lines_before = text.splitlines(keepends=True)[: details["line"] - 1]
    return max(sum(map(len, lines_before)) + int(details["col"]) - len(details["highlight"]), 0)
