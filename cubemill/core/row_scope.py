"""A row scope, as a token or a JWT gives it and as the files that were sent under it keep it."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from cubemill.core.serialization import as_text
from cubemill.core.text import normalized

Value: TypeAlias = Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00]*$")] | int | bool
Values: TypeAlias = Annotated[tuple[Value, ...], Meta(min_length=1, max_length=10_000)]


class RowScope(Struct, frozen=True, forbid_unknown_fields=True):
    """Those rows of a dimension that have one of the given values in each column of `where`."""

    dimension: str
    where: Annotated[dict[str, Value | Values], Meta(min_length=1, max_length=16)]

    def texts(self, column: str) -> list[str]:
        """The values of one column of `where`."""
        given = self.where[column]
        values = given if isinstance(given, tuple) else (given,)
        return [normalized(as_text(value)) for value in values]

    def __hash__(self) -> int:
        return hash((self.dimension, frozenset(self.where.items())))

    def __str__(self) -> str:
        tests = (f"{column} is {' or '.join(self.texts(column))}" for column in self.where)
        return f"{self.dimension} where {' and '.join(tests)}"
