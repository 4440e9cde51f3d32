"""Reusing a dataset's plan from one catalog to the next, so that a change to one spec does not plan them all again."""

from collections.abc import Callable
from typing import NamedTuple

from cubemill.spec.datasets.planner import Planned, plan_dataset
from cubemill.spec.model import Definition, Spec


class _Entry(NamedTuple):
    definition: Definition
    inputs: dict[str, Spec]  # by the name under which the planner asked for each
    planned: Planned


class PlanCache:
    """The plans of one catalog's datasets. It takes over those of an earlier catalog that still hold."""

    def __init__(self, earlier: "PlanCache | None" = None) -> None:
        self._earlier = earlier._entries if earlier else {}
        self._entries: dict[str, _Entry] = {}

    def plan(self, definition: Definition, find: Callable[[str], Spec]) -> Planned:
        """The same as `plan_dataset`, whose result depends only on the definition and on what `find` gives."""
        entry = self._earlier.get(definition.name)
        if entry is None or not _still_holds(entry, definition, find):
            entry = _new_entry(definition, find)
        self._entries[definition.name] = entry
        return entry.planned


def _still_holds(entry: _Entry, definition: Definition, find: Callable[[str], Spec]) -> bool:
    if definition.schema is not None:  # equal schemas may list their fields in different orders
        return False
    return entry.definition == definition and all(find(name) == spec for name, spec in entry.inputs.items())


def _new_entry(definition: Definition, find: Callable[[str], Spec]) -> _Entry:
    inputs = {}

    def find_and_record(name: str) -> Spec:
        inputs[name] = find(name)
        return inputs[name]

    return _Entry(definition, inputs, plan_dataset(definition, find_and_record))
