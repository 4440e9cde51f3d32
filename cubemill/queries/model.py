"""A query, as its caller gives it."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    operator: str = "="
    value: Any = None


class Sort(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    direction: str = "asc"


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    columns: tuple[str, ...] = ()
    where: Annotated[tuple[Filter | Annotated[str, Meta(max_length=100_000)], ...], Meta(max_length=100)] | str = ()
    sort: Annotated[tuple[Sort, ...], Meta(max_length=32)] = ()
    limit: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    cursor: str | None = None
    replaced: bool = False
    timezone: str | None = None
