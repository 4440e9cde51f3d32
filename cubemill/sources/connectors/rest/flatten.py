"""Turning a record with objects and lists inside it into flat rows."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from cubemill.sources.connectors.base import SourceError
from cubemill.spec.names import loose_name

Row = dict[str, Any]


class Flattener:
    """`fields` are those of the spec, if there is one yet.

    Unnesting repeats the rest of a record, and with it the figures that will be summed. So unless a list is named in
    `unnest`, it is unnested only if the spec has a field from inside it.
    """

    def __init__(self, fields: Iterable[str] | None, unnest: str | bool) -> None:
        names = set(map(loose_name, fields or ()))
        self._is_field = lru_cache(1 << 12)(lambda name: loose_name(name) in names)
        self._has_spec, self._unnest = fields is not None, unnest
        self._chosen: str | None = None

    def rows(self, record: Any) -> list[Any]:
        """What is not an object stays as it is, to be rejected as a row."""
        if not isinstance(record, dict):
            return [record]
        kinds = set(map(type, record.values()))
        if dict not in kinds and list not in kinds:
            return [record]
        row = self._flat(record, "", {})
        lists = [name for name, value in row.items() if type(value) is list and self._is_unnested(name, value)]
        if not lists:
            return [row]
        self._chosen = self._chosen or lists[0]
        if others := set(lists) - {self._chosen}:
            raise SourceError(
                f"The records hold the lists '{self._chosen}' and '{min(others)}'. Set unnest to the one whose "
                "items are to be rows, or to false"
            )
        items = row.pop(self._chosen)
        return [self._with_item(row, self._chosen, item) for item in items] or [row]

    def _is_unnested(self, name: str, items: list[Any]) -> bool:
        if self._unnest is not True:
            return name == self._unnest
        objects = (item for item in items if isinstance(item, dict))
        if not self._has_spec:
            return any(objects)
        inner = (key for item in objects for key in self._flat(item, f"{name}.", {}))
        return not self._is_field(name) and any(map(self._is_field, inner))

    def _with_item(self, row: Row, name: str, item: object) -> Row:
        return self._flat(item, f"{name}.", dict(row)) if isinstance(item, dict) else {**row, name: item}

    def _flat(self, members: Row, prefix: str, row: Row) -> Row:
        """An object stays whole if the spec has a field for it."""
        for key, value in members.items():
            name = prefix + key
            if type(value) is dict and not self._is_field(name):
                self._flat(value, f"{name}.", row)
            elif name in row:
                raise SourceError(f"Once flattened, a record has two values for '{name}'")
            else:
                row[name] = value
        return row
