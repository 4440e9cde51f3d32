"""How many digits a number may have if a dataset with very many averages reads it.

A group is one Postgres row of at most 8,160 bytes, in which an average takes its figure, a sum and a count. With more
than about 135 averages, long numbers would not fit, and one such value would fail its whole file's load.
"""

from collections.abc import Iterable

from cubemill.spec.columns import Type
from cubemill.spec.datasets.model import Plan
from cubemill.spec.expressions.tree import fields_of
from cubemill.spec.model import DigitLimit, Spec

_ROW_BYTES = 8160 - 96  # less its header and the count of the group's rows
_VALUE_BYTES = 27  # the most that any value takes in the row; Postgres stores a longer one elsewhere
_COUNT_BYTES = 8
_SUM_AND_COUNT_BYTES = 32
_MAX_DIGIT_GROUPS = 10  # a number takes three bytes, and two for each group of four digits


def digit_limits(specs: Iterable[Spec]) -> dict[int, list[DigitLimit]]:
    """By spec id, the limits that these specs' datasets put on its columns."""
    limits: dict[int, list[DigitLimit]] = {}
    for plan in filter(None, (spec.plan for spec in specs)):
        averages = [each.value for each in plan.aggregates if each.function == "avg" and each.value]
        groups = _digit_groups(plan, len(averages))
        if groups is None:
            continue
        averaged = {field.name for value in averages for field in fields_of(value)}
        for source in (*plan.sources, *(lookup.dimension for lookup in plan.lookups)):
            for column in source.columns:
                if column.name in averaged and column.type is Type.NUMBER:
                    limit = DigitLimit(column.name, before=groups // 2 * 4, after=(groups + 1) // 2 * 4)
                    limits.setdefault(source.id, []).append(limit)
    return limits


def _digit_groups(plan: Plan, average_count: int) -> int | None:
    """How many groups of four digits each average has room for. None if it has room for any number."""
    if not average_count:
        return None
    percentile_count = sum(each.function == "percentile" for each in plan.aggregates)  # each takes the room of two
    other_count = len(plan.measures) + len(plan.formula_names) + percentile_count - average_count
    room = _ROW_BYTES - len(plan.groups) * _VALUE_BYTES - other_count * (_VALUE_BYTES + _COUNT_BYTES)
    average_bytes = room // average_count - _SUM_AND_COUNT_BYTES
    if average_bytes >= _VALUE_BYTES:
        return None
    return min((average_bytes - 3) // 2, _MAX_DIGIT_GROUPS)
