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
    where: Annotated[tuple[Filter | str, ...], Meta(max_length=100)] | dict[str, Any] | str = ()
    sort: Annotated[tuple[Sort, ...], Meta(max_length=32)] = ()
    limit: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    cursor: str | None = None
    replaced: bool = False
    timezone: str | None = None
    # These are as in a dataset's definition, whose parser checks them.
    join: Annotated[tuple[dict[str, Any], ...], Meta(max_length=16)] = ()
    group_by: tuple[Any, ...] = ()
    measures: dict[str, Any] = {}
    year_starts: int = 1

    @property
    def is_summary(self) -> bool:
        return bool(self.group_by or self.measures)
