"""The question that a JSON or XML file asks when it is not clear which of its lists holds the records."""

from collections.abc import Mapping

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.spec.names import format_list

_MAX_CHOICES = 30


def several_lists_error(problem: str, counts: Mapping[str, int]) -> Invalid:
    """`counts` has the number of records in each list, by its path. The longest list is offered first."""
    longest_first = sorted(counts, key=lambda path: -counts[path])[:_MAX_CHOICES]
    choices = [Choice(f"Read the {counts[path]:,} in {path}", {"record_path": path}) for path in longest_first]
    return Invalid(
        f"{problem}. Say which list holds the records: {format_list(counts)}", code=Code.SEVERAL_LISTS, choices=choices
    )
