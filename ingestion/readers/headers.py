"""Finding a table's header, and matching its names to a spec's fields."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import TypeVar

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column
from cubemill.spec.names import format_list, loose_name, sql_name
from cubemill.spec.read_options import ReadOptions

T = TypeVar("T", bound=Sequence[str])

PARENT, ROW, ERRORS, SURPLUS = "_parent", "_row", "_errors", "_surplus"
REJECTS_COLUMNS = (PARENT, ROW, ERRORS, SURPLUS)  # its columns beside the spec's fields
NEAR_THE_TOP = 100


@dataclass(frozen=True)
class Header:
    positions: dict[Column, list[int]]  # in the spec's order; several columns for one field must agree
    unknown: dict[str, int]  # names that match no field and were not set aside in `columns`
    ignored: list[str]
    aliases: dict[str, Column]  # other spellings of a key, which count in a record that lacks the closest one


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
        self._mapped = {name.strip(): field for name, field in (options.columns or {}).items()}
        if columns and (unknown := [f for f in self._mapped.values() if f and sql_name(f) not in self._by_name]):
            raise Invalid(
                f"columns maps a header to {format_list(unknown)}, but the fields are {format_list(self._by_field)}"
            )

    def find(self, rows: Iterable[Sequence[T]]) -> tuple[int, T] | None:
        """The header's row number and cells. Each row comes in every way that it can be split.

        If no row will do, this gives the closest, for `match` to say what it lacks.
        """
        stated = self._options.header_row
        candidates = enumerate(islice(rows, stated or NEAR_THE_TOP), start=1)
        best = None
        for number, splits in candidates:
            names = max(splits, key=lambda split: (self._score(split), len(split)))
            if (stated and number < stated) or not any(name.strip() for name in names):
                continue
            if best is None or self._is_better(names, best[1]):
                best = number, names
            # A lone name may be a label above the table (`Date, 7 March`), so a fuller header is still looked for.
            if self._required and self.fits(best[1]) and len(self._found(best[1])) >= min(2, len(self.columns)):
                break
        return best

    def fits(self, names: Sequence[str]) -> bool:
        """Whether a header names the required fields or, if none is required, any field."""
        found = self._found(names)
        return found >= self._required and bool(found or (not self.columns and names))

    def nearly_fits(self, names: Sequence[str]) -> bool:
        """Whether a header that does not fit was surely meant to."""
        return len(self._found(names) & self._required) > len(self._required) / 2

    def closest(self, headers: Iterable[Sequence[str]]) -> Sequence[str]:
        return max(headers, key=self._score)

    def match(self, names: Sequence[str], *, complete: bool = True) -> Header:
        """`complete` is false for records, each of which answers for its own missing fields."""
        if complete and not self.fits(names):
            raise self.mismatch_error(names)
        matches = self._matches(names)
        ranked: dict[Column | None, dict[int, list[int]]] = {}
        for position, (column, rank) in enumerate(matches):
            ranked.setdefault(column, {}).setdefault(rank, []).append(position)
        positions = {column: ranked[column][min(ranked[column])] for column in self.columns if column in ranked}
        used = {position for each in positions.values() for position in each}
        others = {} if complete else {at: each for at, (each, _) in enumerate(matches) if each and at not in used}
        used |= others.keys()
        spare = {name.strip(): at for at, name in enumerate(names) if at not in used and name.strip()}
        spare = {name: at for name, at in spare.items() if name not in REJECTS_COLUMNS}
        unknown = {name: at for name, at in spare.items() if matches[at] == (None, 3)}
        self._check_no_near_miss([column for column in self.columns if column not in positions], unknown)
        return Header(positions, unknown, list(spare), {names[at]: column for at, column in others.items()})

    def mismatch_error(self, names: Sequence[str]) -> Invalid:
        found = self._found(names)
        missing = [
            column.field for column in self.columns if column not in found and (column.required or not self._required)
        ]
        named = format_list(filter(None, map(str.strip, names))) or "none"
        return Invalid(
            f"The header lacks {format_list(missing)}; the names found are {named}. "
            "Add or rename the columns, or map them with the option columns (header_row=0 if there is no header)"
        )

    def _matches(self, names: Sequence[str]) -> list[tuple[Column | None, int]]:
        """For each name, its column, and how far it is from exact."""
        names = [name.strip() for name in names]
        # An entry of `columns` that names one header exactly is not about the others that resemble it.
        loosely = {_loose(name): field for name, field in self._mapped.items() if name not in names}
        by_name = {name: self._lookup(name, loosely) for name in set(names)}
        return [by_name[name] for name in names]

    def _lookup(self, name: str, loosely_mapped: Mapping[str, str | None]) -> tuple[Column | None, int]:
        if name in REJECTS_COLUMNS or len(name) > 500:
            return None, 0
        loose = _loose(name)
        if name in self._mapped or loose in loosely_mapped:
            return self._by_name.get(sql_name(self._mapped.get(name, loosely_mapped.get(loose)) or "")), 0
        if name in self._by_field:
            return self._by_field[name], 1
        column = self._by_loose_name.get(loose) or self._by_name.get(sql_name(name))
        return column, 2 if column else 3

    def _found(self, names: Sequence[str]) -> set[Column]:
        return {column for column, _ in self._matches(names) if column}

    def _score(self, names: Sequence[str]) -> tuple[int, int]:
        return len(self._found(names)), sum(bool(name.strip()) for name in names)

    def _is_better(self, names: Sequence[str], best: Sequence[str]) -> bool:
        if self._required and self.fits(names) != self.fits(best):
            return self.fits(names)
        (found, filled), (best_found, best_filled) = self._score(names), self._score(best)
        if not self.columns and _is_labels(best) and not _is_labels(names) and filled > 1:
            return not any(name.strip()[:1].isdigit() for name in names[:2])
        is_after_title = not found and not best_found and filled > best_filled and best_filled <= max(1, filled // 2)
        is_indexed = len(best) == len(names) and not best[0].strip() and bool(best[-1].strip())  # as pandas writes it
        return found > best_found or (is_after_title and not is_indexed and (best_filled == 1 or not self.columns))

    def _check_no_near_miss(self, absent: Sequence[Column], unknown: Iterable[str]) -> None:
        by_loose_name = {loose_name(name): name for name in unknown}
        for column in absent:
            if alike := _look_alikes(loose_name(column.field), list(by_loose_name)):
                name = by_loose_name[alike[0]]
                raise Invalid(
                    f"The file has no column for '{column.field}', but has '{name}', which looks like it. Say which is "
                    f'meant with the option columns: {{"{name}": "{column.field}"}}, or {{"{name}": null}} to ignore it'
                    ". If it is a new field, add it to the spec"
                )


@lru_cache(maxsize=1 << 12)
def _loose(name: str) -> str:
    return loose_name(name) or name


def _is_labels(cells: Sequence[str]) -> bool:
    """Whether a row is like `District:,Pune,Block:,Haveli`."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_paired = all(cell.endswith((":", ":-")) == (at % 2 == 0) for at, cell in enumerate(filled))
    return is_paired or all(": " in cell for cell in filled)


def _look_alikes(ours: str, theirs: list[str]) -> list[str]:
    """Names that differ only in their digits, such as `meals_2023` and `meals_2024`, are different fields."""
    theirs = [each for each in theirs if re.split(r"\d+", each) != re.split(r"\d+", ours)]
    overlapping = [each for each in theirs if min(len(each), len(ours)) >= 4 and (ours in each or each in ours)]
    return get_close_matches(ours, theirs, cutoff=0.8) or overlapping
