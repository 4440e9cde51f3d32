"""Headers of several rows, read as one.

    School   Enrolment
             Boys       Girls

Here a field may be called `girls` or `enrolment_girls`. An upper name reaches over the empty cells to its right.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest


class JoinedName(str):
    """A column's name in a header of several rows, which remembers the names that it was made from."""

    parts: tuple[str, ...]  # from the top down, without empty or repeated ones
    row_count: int


def join_rows(rows: Sequence[Sequence[str]], names_field: Callable[[str], bool]) -> list[JoinedName]:
    """One name for each column: the first way to read it that names a field, or else all its names together."""
    names = []
    spanning: list[str] = [""] * len(rows)
    for raw in zip_longest(*rows, fillvalue=""):
        own = [cell.strip() for cell in raw]
        spanning = _with_spanning_names(own, spanning)
        parts = tuple(dict.fromkeys(cell for cell in spanning if cell))
        together = " ".join(parts)
        readings = [together, " ".join(reversed(parts)), *(cell for cell in reversed(own) if cell)]
        name = JoinedName(next((reading for reading in readings if names_field(reading)), together))
        name.parts = parts
        name.row_count = len(rows)
        names.append(name)
    return names


def _with_spanning_names(own: Sequence[str], left: Sequence[str]) -> list[str]:
    """A column's cells, with those above its first name taken from the column to its left."""
    first = next((row for row, cell in enumerate(own) if cell), None)
    if first is None or not any(cell and cell != left[0] for cell in left[first:]):
        return list(own)  # the name to the left has none below it, so it heads only its own column
    return [*left[:first], *own[first:]]


def has_spanning_name(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a name of the upper row heads several of the lower row, to the right of one that heads none."""
    columns = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    has_plain_column = False
    for (above, below), (next_above, next_below) in pairwise(columns):
        if above and below in ("", above):
            has_plain_column = True
        elif above and has_plain_column and next_above in ("", above) and next_below not in ("", below):
            return True
    return False
