"""Finding a table's header, and matching its names to a spec's fields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from typing import TypeVar

from spec.columns import Column
from spec.names import listed, loose_name, sql_name
from spec.options import ReadOptions
from store.errors import Invalid

T = TypeVar("T", bound=Sequence[str])

PARENT, ROW, ERRORS, SURPLUS = "_parent", "_row", "_errors", "_surplus"  # the extra columns of `errors.csv`
NEAR_THE_TOP = 100


@dataclass(frozen=True)
class Header:
    positions: dict[Column, list[int]]  # in the spec's order; several columns for one field must agree
    unknown: dict[str, int]  # names that match no field and were not set aside in `columns`
    ignored: list[str]


class HeaderMatcher:
    """With no columns, as when a spec is inferred, the header is taken to be the first full row."""

    def __init__(self, columns: Sequence[Column], options: ReadOptions) -> None:
        self.columns = columns
        self._options = options
        self._required = {column for column in columns if column.required}
        self._by_field = {column.field: column for column in columns}
        self._by_name = {column.name: column for column in columns}
        loose = [loose_name(column.field) for column in columns]
        self._by_loose_name = {
            name: column for name, column in zip(loose, columns, strict=True) if loose.count(name) == 1
        }
        self._mapped = {loose_name(name) or name: field for name, field in (options.columns or {}).items()}
        if columns and (unknown := [f for f in self._mapped.values() if f and sql_name(f) not in self._by_name]):
            raise Invalid(f"columns maps a header to {listed(unknown)}, but the fields are {listed(self._by_field)}")

    def find(self, rows: Iterable[Sequence[T]]) -> tuple[int, T] | None:
        """The header's row number and cells. Each row comes in every way that it can be split.

        If no row will do, this gives the closest, for `match` to say what it lacks.
        """
        stated = self._options.header_row
        candidates = enumerate(islice(rows, stated or NEAR_THE_TOP), start=1)
        best = None
        for number, splits in candidates:
            names = max(splits, key=self._score)
            if (stated and number < stated) or not any(name.strip() for name in names):
                continue
            if self._required and self.fits(names):
                return number, names
            if best is None or self._is_better(names, best[1]):
                best = number, names
        return best

    def fits(self, names: Sequence[str]) -> bool:
        """Whether a header names the required fields or, if none is required, any field."""
        found = self._found(names)
        return found >= self._required and bool(found or (not self.columns and names))

    def is_nearly(self, names: Sequence[str]) -> bool:
        """Whether a header that does not fit was surely meant to."""
        return len(self._found(names) & self._required) > len(self._required) / 2

    def closest(self, headers: Iterable[Sequence[str]]) -> Sequence[str]:
        return max(headers, key=self._score)

    def match(self, names: Sequence[str], *, complete: bool = True) -> Header:
        """`complete` is false for records, each of which answers for its own missing fields."""
        if complete and not self.fits(names):
            raise self.refusal(names)
        matches = [self._lookup(name) for name in names]
        positions = {}
        for column in self.columns:
            if ranks := {position: rank for position, (found, rank) in enumerate(matches) if found == column}:
                positions[column] = [position for position, rank in ranks.items() if rank == min(ranks.values())]
        used = {position for each in positions.values() for position in each}
        spare = {name.strip(): at for at, name in enumerate(names) if at not in used and name.strip()}
        spare = {name: at for name, at in spare.items() if name not in (PARENT, ROW, ERRORS, SURPLUS)}
        unknown = {name: at for name, at in spare.items() if matches[at] == (None, 3)}
        self._check_no_near_miss([column for column in self.columns if column not in positions], unknown)
        return Header(positions, unknown, list(spare))

    def refusal(self, names: Sequence[str]) -> Invalid:
        found = self._found(names)
        missing = [
            column.field for column in self.columns if column not in found and (column.required or not self._required)
        ]
        named = listed(filter(None, map(str.strip, names))) or "none"
        return Invalid(
            f"The header lacks {listed(missing)}; the names found are {named}. "
            "Add or rename the columns, or map them with the option columns (header_row=0 if there is no header)"
        )

    def _lookup(self, name: str) -> tuple[Column | None, int]:
        """The column, and how far the name is from exact."""
        name = name.strip()
        if name in (PARENT, ROW, ERRORS, SURPLUS) or len(name) > 500:
            return None, 0
        loose = loose_name(name)
        if (loose or name) in self._mapped:
            return self._by_name.get(sql_name(self._mapped[loose or name] or "")), 0
        if name in self._by_field:
            return self._by_field[name], 1
        column = self._by_loose_name.get(loose) or self._by_name.get(sql_name(name))
        return column, 2 if column else 3

    def _found(self, names: Sequence[str]) -> set[Column]:
        return {column for name in names if (column := self._lookup(name)[0])}

    def _score(self, names: Sequence[str]) -> tuple[int, int]:
        return len(self._found(names)), sum(bool(name.strip()) for name in names)

    def _is_better(self, names: Sequence[str], best: Sequence[str]) -> bool:
        (found, filled), (best_found, best_filled) = self._score(names), self._score(best)
        is_after_title = not found and not best_found and filled > best_filled and best_filled <= max(1, filled // 2)
        return found > best_found or (is_after_title and (best_filled == 1 or not self.columns))

    def _check_no_near_miss(self, absent: Sequence[Column], unknown: Iterable[str]) -> None:
        loosened = {name: loose_name(name) for name in unknown}
        for column in absent:
            ours = loose_name(column.field)
            if name := next((name for name, theirs in loosened.items() if _look_alike(ours, theirs)), None):
                raise Invalid(
                    f"The file has no column for '{column.field}', but has '{name}', which looks like it. Say which is "
                    f'meant with the option columns: {{"{name}": "{column.field}"}}, or {{"{name}": null}} to ignore it'
                )


def _look_alike(ours: str, theirs: str) -> bool:
    shorter, longer = sorted((ours, theirs), key=len)
    if len(shorter) >= 4 and shorter in longer:
        return True
    similarity = SequenceMatcher(None, ours, theirs)
    return similarity.quick_ratio() >= 0.8 and similarity.ratio() >= 0.8
