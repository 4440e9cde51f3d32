"""Turns the arguments of `Client.query` into the body of `POST /query`."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import msgspec

Where: TypeAlias = str | Mapping[str, object] | Sequence[str | Mapping[str, object]]
Sort: TypeAlias = str | Iterable[str]


def query_body(name: str, sort: Sort | None, others: Mapping[str, object]) -> object:
    body = {"name": name, **{key: value for key, value in others.items() if value is not None}}
    if sort is not None:
        body["sort"] = [_sort(text) for text in as_names(sort)]
    return _plain(body)


def as_names(names: str | Iterable[str]) -> list[str]:
    if isinstance(names, str):
        return [names]
    return list(names)


def _sort(text: str) -> dict[str, str]:
    """Reads `percentage` or `percentage:desc`."""
    column, _, direction = text.partition(":")
    return {"column": column, "direction": direction or "asc"}


def _plain(value: object) -> object:
    """The value in JSON's types, even if it was taken from a frame."""
    return msgspec.to_builtins(value, builtin_types=[Decimal], enc_hook=_from_frame)


def _from_frame(value: Any) -> object:
    """Converts a pandas time, a NumPy number, or a series or array of any library."""
    for method in ("isoformat", "to_list", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"A query cannot hold a {type(value).__name__}")
