"""Pieces of SQL that carry their own parameters, so that they can be combined in any order.

A plain `str` is a fragment with no parameters: keywords and quoted identifiers. A value is never written into one.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from string import Formatter
from typing import NoReturn, TypeAlias

from cubemill.store.db.sql import quote


@dataclass(frozen=True)
class _Parameter:
    text: str | list[str | None] | None  # a list for an array
    type: str


@dataclass(frozen=True)
class Sql:
    """SQL text, with its parameters in the places where they are used."""

    parts: tuple[str | _Parameter, ...]

    def render(self) -> tuple[str, list[object]]:
        """Returns the statement and the arguments to run it with.

        The values travel in one array, because a statement may have only 32,767 arguments. Each is read in a
        subquery, so that Postgres converts it from text once and not for every row.
        """
        pieces = []
        values: list[str | None] = []
        for part in self.parts:
            if isinstance(part, str):
                pieces.append(part)
            elif isinstance(part.text, list):
                first = len(values) + 1
                values += part.text
                # The second cast keeps `ANY` from taking the subquery for a set of rows.
                pieces.append(f"(SELECT ($1::text[])[{first}:{len(values)}]::{part.type})::{part.type}")
            else:
                values.append(part.text)
                pieces.append(f"(SELECT ($1::text[])[{len(values)}]::{part.type})")
        statement = "".join(pieces)
        if all(isinstance(part, str) for part in self.parts):
            return statement, []
        return statement, [values]

    def render_with(self, bind: Callable[[object, str], str]) -> str:
        """The text, where `bind` gives the placeholder for each value and type, so that Postgres plans for them."""
        return "".join(part if isinstance(part, str) else bind(part.text, part.type) for part in self.parts)

    def __format__(self, format_spec: str) -> NoReturn:
        raise TypeError("An f-string would lose the parameters of this fragment; combine fragments with sql()")


Fragment: TypeAlias = Sql | str


def sql(template: str, /, **fragments: Fragment) -> Sql:
    """Puts each fragment in the place of its `{name}` in the template, which must be a literal."""
    pieces: list[Fragment] = []
    for text, name, _, _ in Formatter().parse(template):
        pieces.append(text)
        if name is not None:
            pieces.append(fragments[name])
    return join("", pieces)


def parameter(text: str | None, type: str) -> Sql:
    """A value, given as text, that Postgres reads as `type`."""
    return Sql((_Parameter(text, type),))


def array_parameter(texts: Iterable[str | None], type: str) -> Sql:
    """Values, given as text, that Postgres reads as an array of `type`."""
    return Sql((_Parameter(list(texts), f"{type}[]"),))


def as_sql(fragment: Fragment) -> Sql:
    if isinstance(fragment, str):
        return Sql((fragment,))
    return fragment


def join(separator: str, fragments: Iterable[Fragment]) -> Sql:
    parts: list[str | _Parameter] = []
    for index, fragment in enumerate(fragments):
        if index and separator:
            parts.append(separator)
        parts += as_sql(fragment).parts
    return Sql(tuple(parts))


def all_of(conditions: Iterable[Fragment]) -> Sql:
    """The conditions joined by `AND`, or `true` if there are none."""
    return join(" AND ", list(conditions) or ["true"])


def select_list(values: Mapping[str, Fragment]) -> Sql:
    """`value AS "name", ...` for values by their column names."""
    return join(", ", (sql("{value} AS {name}", value=value, name=quote(name)) for name, value in values.items()))
