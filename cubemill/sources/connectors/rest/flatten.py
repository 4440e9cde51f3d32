"""Turns a record with objects and lists inside it into flat rows."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from cubemill.sources.connectors.base import SourceError
from cubemill.spec.names import loose_name

Row = dict[str, Any]


class Flattener:
    """Flattens records to fit `fields`, the fields of the spec, if there is one yet.

    Unnesting repeats the rest of a record, and with it the figures that will be summed. So unless a list is named in
    `unnest`, it is unnested only if the spec has a field from inside it.
    """

    def __init__(self, fields: Iterable[str] | None, unnest: str | bool) -> None:
        names = {loose_name(field) for field in fields or ()}
        self._is_field = lru_cache(1 << 12)(lambda name: loose_name(name) in names)
        self._has_spec = fields is not None
        self._unnest = unnest
        self._unnested_list: str | None = None

    @property
    def has_unnested(self) -> bool:
        """Whether a list has been unnested, so that a record may be more than one row."""
        return self._unnested_list is not None

    def rows(self, record: Any) -> list[Any]:
        """The flat rows for one record. A record that is not an object stays as it is, to be rejected as a row."""
        if not isinstance(record, dict):
            return [record]
        types = set(map(type, record.values()))  # runs for every record, and `map` loops in C
        if dict not in types and list not in types:
            return [record]
        row = self._flatten(record, "", {})
        lists = [name for name, value in row.items() if type(value) is list and self._is_unnested(name, value)]
        if not lists:
            return [row]
        self._unnested_list = self._unnested_list or lists[0]
        others = set(lists) - {self._unnested_list}
        if others:
            raise SourceError(
                f"The records hold the lists '{self._unnested_list}' and '{min(others)}'. Set unnest to the one whose "
                "items are to be rows, or to false"
            )
        items = row.pop(self._unnested_list)
        if not items:
            return [row]
        return [self._with_item(row, self._unnested_list, item) for item in items]

    def _is_unnested(self, name: str, items: list[Any]) -> bool:
        """Whether each item of the list `name` is to be a row of its own."""
        if self._unnest is not True:
            return name == self._unnest
        objects = (item for item in items if isinstance(item, dict))
        if not self._has_spec:
            return any(objects)
        inner = (key for item in objects for key in self._flatten(item, f"{name}.", {}))
        return not self._is_field(name) and any(map(self._is_field, inner))

    def _with_item(self, row: Row, name: str, item: object) -> Row:
        if isinstance(item, dict):
            return self._flatten(item, f"{name}.", dict(row))
        return {**row, name: item}

    def _flatten(self, members: Row, prefix: str, row: Row) -> Row:
        """Adds the members to `row` under dotted names. An object stays whole if the spec has a field for it."""
        for key, value in members.items():
            name = prefix + key
            if type(value) is dict and not self._is_field(name):
                self._flatten(value, f"{name}.", row)
            elif name in row:
                raise SourceError(f"Once flattened, a record has two values for '{name}'")
            else:
                row[name] = value
        return row
