"""Finding a table's header, and matching its names to a spec's fields."""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum
from functools import lru_cache
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import encode_json_text
from cubemill.ingestion.readers.joined_headers import has_spanning_name, join_rows
from cubemill.spec.columns import Column
from cubemill.spec.names import format_list, loose_name, sql_name

T = TypeVar("T", bound=list[str])

# The columns that `errors.csv` has besides the spec's fields.
PARENT = "_parent"
ROW = "_row"
ERRORS = "_errors"
SURPLUS = "_surplus"
REJECTS_COLUMNS = (PARENT, ROW, ERRORS, SURPLUS)

HEADER_SEARCH_ROWS = 100
_MAX_NAME_LENGTH = 500


@dataclass(frozen=True)
class Header:
    """Which of a table's columns holds which field."""

    positions: dict[Column, list[int]]  # in the spec's order; several columns for one field must agree
    unknown: dict[str, int]  # names that match no field, and that the option `columns` does not mention
    ignored: list[str]  # all the names that are not used
    aliases: dict[str, Column]  # other JSON keys that match a field, used in a record that lacks the best match


class FoundHeader(NamedTuple, Generic[T]):
    number: int  # of its last row
    names: T
    top_rows: Sequence[Sequence[str]]  # from the first row of the sheet to the header's last


class HeaderMismatch(Invalid):
    """A header lacks required fields."""

    def __init__(self, message: str, names: Sequence[str]) -> None:
        super().__init__(message)
        self.names = names


class _Rank(IntEnum):
    """How a name matches a field. Where several names match one field, the lowest rank wins."""

    EXPLICIT = 0  # the option `columns` decides, or the name can never be a field
    EXACT = 1
    LOOSE = 2  # apart from letter case, spaces and punctuation
    UNKNOWN = 3


class _Match(NamedTuple):
    column: Column | None
    rank: _Rank


class _Score(NamedTuple):
    """How much a row looks like the header. Scores compare by `fields` first."""

    fields: int  # how many of the spec's fields it names
    filled: int  # how many of its cells are not blank


class HeaderMatcher:
    """Finds and matches headers for one spec.

    With no columns, as when a spec is being inferred, the header is taken to be the first full row.
    """

    def __init__(self, columns: Sequence[Column], options: ReadOptions) -> None:
        self.columns = columns
        self._options = options
        self._supplied = {sql_name(field) for field in options.supplied_fields()}
        sent = [column for column in columns if column.name not in self._supplied and not column.is_computed]
        self._required = {column for column in sent if column.required}
        self._by_field = {column.field: column for column in columns}
        self._by_former_name = {loose_name(name): column for column in columns for name in column.former_names}
        self._by_name = {column.name: column for column in columns}
        loose_names = [loose_name(column.field) for column in columns]
        self._by_loose_name = {
            name: column for name, column in zip(loose_names, columns, strict=True) if loose_names.count(name) == 1
        }
        self._mapped = {name.strip(): field for name, field in (options.columns or {}).items()}
        unknown = [field for field in self._mapped.values() if field and sql_name(field) not in self._by_name]
        if columns and unknown:
            raise Invalid(
                f"columns maps a header to {format_list(unknown)}, but the fields are {format_list(self._by_field)}"
            )
        self._is_all_supplied = bool(columns) and self._supplied >= self._by_name.keys()

    def find(self, rows: Iterable[Sequence[T]]) -> FoundHeader[T] | None:
        """The header among the top rows, or None if they are blank.

        Each row is given in every way that it can be split, such as once for each possible delimiter. If no row fits
        the spec, this returns the closest, so that `match` can say what it lacks.
        """
        given = self._options.header_rows
        if given:
            return self._at_given_rows(list(islice(rows, given[-1])), given)
        top: list[Sequence[T]] = []
        best: tuple[int, int] | None = None  # the index of the row, and of the way to split it
        is_certain = False
        for splits in islice(rows, HEADER_SEARCH_ROWS):
            top.append(splits)
            if is_certain:  # one more row is needed, which may be the header's second
                break
            split = self._best_split(splits)
            if _is_blank(splits[split]):
                continue
            if best is None or self._is_better(splits[split], top[best[0]][best[1]]):
                best = len(top) - 1, split
            is_certain = self._is_surely_header(top[best[0]][best[1]])
        if best is None:
            return None
        return self._with_second_row([splits[best[1]] for splits in top], best[0])

    def _at_given_rows(self, top: Sequence[Sequence[T]], numbers: Sequence[int]) -> FoundHeader[T] | None:
        if len(top) < numbers[-1]:
            return None
        ways = zip(*(top[number - 1] for number in numbers), strict=True)
        headers = [self._joined(rows) for rows in ways]
        split = self._best_split(headers)
        if _is_blank(headers[split]):
            return None
        return FoundHeader(numbers[-1], headers[split], [splits[split] for splits in top])

    def _with_second_row(self, top: Sequence[T], index: int) -> FoundHeader[T]:
        """The header at this index, joined to the row below or above it if that is part of it."""
        for upper in (index, index - 1):
            if 0 <= upper < len(top) - 1 and self._are_one_header(top[upper], top[upper + 1]):
                return FoundHeader(upper + 2, self._joined(top[upper : upper + 2]), top[: upper + 2])
        return FoundHeader(index + 1, top[index], top[: index + 1])

    def _are_one_header(self, upper: T, lower: T) -> bool:
        joined = self._joined([upper, lower])
        for name, above, below in zip(joined, upper, lower, strict=False):
            is_plain_field = any(column.name not in self._supplied for column in self._columns_named([name]))
            if is_plain_field and name == above.strip() and below.strip() not in ("", name):
                return False  # what stands below a field's name is its first value
        together = len(self._columns_named(joined))
        apart = max(len(self._columns_named(upper)), len(self._columns_named(lower)))
        return together > apart or (together == apart and has_spanning_name(upper, lower))

    def _joined(self, rows: Sequence[T]) -> T:
        """A copy of the last row, which knows where the data begins, with the names of all."""
        header = copy(rows[-1])
        if len(rows) > 1:
            header[:] = join_rows(rows, self._names_field)
        return header

    def _best_split(self, splits: Sequence[T]) -> int:
        return max(range(len(splits)), key=lambda index: (self._score(splits[index]), len(splits[index])))

    def _names_field(self, name: str) -> bool:
        return bool(self._columns_named([name]))

    def column_positions(self, names: Sequence[str]) -> dict[Column, list[int]]:
        """For each field that a header names, the positions of the names that match it best."""
        return self._best_positions(self._match_names(names))

    def unknown_positions(self, names: Sequence[str]) -> list[int]:
        """The positions of the names that match no field, and that the option `columns` does not mention."""
        matches = self._match_names(names)
        return [
            position for position, name in enumerate(names) if name.strip() and matches[position].rank is _Rank.UNKNOWN
        ]

    def fits(self, names: Sequence[str]) -> bool:
        """Whether a header names the required fields or, if none is required, any field."""
        if not self.columns or self._is_all_supplied:
            return bool(names)
        found = self._columns_named(names)
        return bool(found) and found >= self._required

    def nearly_fits(self, names: Sequence[str]) -> bool:
        """Whether a header names more than half of the required fields, and so was probably meant to fit."""
        return len(self._columns_named(names) & self._required) > len(self._required) / 2

    def closest(self, headers: Iterable[Sequence[str]]) -> Sequence[str]:
        """The header that names the most fields."""
        return max(headers, key=self._score)

    def match(self, names: Sequence[str], *, complete: bool = True) -> Header:
        """Matches a header to the spec's fields, or raises `Invalid`.

        `complete` is false for the keys of JSON records: a missing field then rejects a record, not the whole file.
        """
        if complete and not self.fits(names):
            raise self.mismatch_error(names)
        matches = self._match_names(names)
        positions = self._best_positions(matches)
        used = set(chain.from_iterable(positions.values()))
        aliases = {}
        unused = {}
        for position, (name, match) in enumerate(zip(names, matches, strict=True)):
            if position in used:
                continue
            if match.column and not complete:
                aliases[name] = match.column
            elif name.strip() and name.strip() not in REJECTS_COLUMNS:
                unused[name.strip()] = position
        unknown = {name: position for name, position in unused.items() if matches[position].rank is _Rank.UNKNOWN}
        self._check_for_misspelling([column for column in self.columns if column not in positions], unknown)
        return Header(positions, unknown, list(unused), aliases)

    def mismatch_error(self, names: Sequence[str]) -> Invalid:
        """The error for a header that does not fit."""
        found = self._columns_named(names)
        wanted = [column for column in self.columns if column in self._required] or self.columns
        missing = [column.field for column in wanted if column not in found]
        present = format_list(name.strip() for name in names if name.strip()) or "none"
        return HeaderMismatch(
            f"The header lacks {format_list(missing)}; the names found are {present}. "
            "Add or rename the columns, or match them to fields with the reading option columns. "
            "If there is no header, set the header row to 0",
            names,
        )

    def _best_positions(self, matches: Sequence[_Match]) -> dict[Column, list[int]]:
        """For each field that the header names, the positions of the names that match it best."""
        by_rank: dict[Column | None, dict[_Rank, list[int]]] = {}
        for position, (column, rank) in enumerate(matches):
            by_rank.setdefault(column, {}).setdefault(rank, []).append(position)
        return {column: by_rank[column][min(by_rank[column])] for column in self.columns if column in by_rank}

    def _match_names(self, names: Sequence[str]) -> list[_Match]:
        names = [name.strip() for name in names]
        # An entry of `columns` that names one header exactly does not apply to others that resemble it.
        loosely_mapped = {_loose_key(name): field for name, field in self._mapped.items() if name not in names}
        by_name = {name: self._match_name(name, loosely_mapped) for name in set(names)}
        return [by_name[name] for name in names]

    def _match_name(self, name: str, loosely_mapped: Mapping[str, str | None]) -> _Match:
        if name in REJECTS_COLUMNS or len(name) > _MAX_NAME_LENGTH:
            return _Match(None, _Rank.EXPLICIT)
        if name in self._mapped:
            return self._explicit_match(self._mapped[name])
        loose = _loose_key(name)
        if loose in loosely_mapped:
            return self._explicit_match(loosely_mapped[loose])
        if name in self._by_field:
            return _Match(self._by_field[name], _Rank.EXACT)
        column = self._by_loose_name.get(loose) or self._by_name.get(sql_name(name))
        if column:
            return _Match(column, _Rank.LOOSE)
        column = self._by_former_name.get(loose)
        if column:
            return _Match(column, _Rank.EXACT if name in column.former_names else _Rank.LOOSE)
        return _Match(None, _Rank.UNKNOWN)

    def _explicit_match(self, field: str | None) -> _Match:
        """The option `columns` maps a name to a field, or to null to ignore it."""
        return _Match(self._by_name.get(sql_name(field or "")), _Rank.EXPLICIT)

    def _columns_named(self, names: Sequence[str]) -> set[Column]:
        return {match.column for match in self._match_names(names) if match.column}

    def _score(self, names: Sequence[str]) -> _Score:
        return _Score(len(self._columns_named(names)), sum(bool(name.strip()) for name in names))

    def _is_surely_header(self, names: Sequence[str]) -> bool:
        """Whether the search can stop. A row with one field's name may be a label above the table: `Date, 7 March`."""
        if not self._required or not self.fits(names):
            return False
        return len(self._columns_named(names)) >= min(2, len(self.columns))

    def _is_better(self, names: Sequence[str], best: Sequence[str]) -> bool:
        """Whether a row is more likely to be the header than the best row above it."""
        if self._required and self.fits(names) != self.fits(best):
            return self.fits(names)
        score = self._score(names)
        best_score = self._score(best)
        if not self.columns and _is_label_row(best) and not _is_label_row(names) and score.filled > 1:
            starts_like_data = any(name.strip()[:1].isdigit() for name in names[:2])
            return not starts_like_data
        if score.fields or best_score.fields:
            return score.fields > best_score.fields

        # Neither row names a field, so the later one wins only if the earlier one looks like a title.
        if score.filled <= best_score.filled or _has_index_column(best, width=len(names)):
            return False
        if self.columns:
            return best_score.filled == 1
        return best_score.filled <= max(1, score.filled // 2)

    def _check_for_misspelling(self, absent: Sequence[Column], unknown: Iterable[str]) -> None:
        """Raises `Invalid` if the header lacks a field but has an unknown name that looks like it."""
        by_loose_name = {loose_name(name): name for name in unknown}
        for column in absent:
            similar = _similar_names(loose_name(column.field), list(by_loose_name))
            if similar:
                name = by_loose_name[similar[0]]
                raise Invalid(
                    f"The file has no column for '{column.field}', but has '{name}', which looks like it. "
                    "Say whether they are the same. If it is a new field, add it to the spec",
                    code=Code.UNKNOWN_COLUMNS,
                    choices=[
                        self.mapping_choice(f"'{name}' is {column.field}", {name: column.field}),
                        self.mapping_choice(f"'{name}' is something else: leave it out", {name: None}),
                    ],
                )

    def mapping_choice(self, label: str, columns: Mapping[str, str | None]) -> Choice:
        """The choice that adds these entries to the option `columns`."""
        return Choice(label, {"columns": encode_json_text({**self._mapped, **columns})})


@lru_cache(maxsize=1 << 12)
def _loose_key(name: str) -> str:
    """The loose form of a name or, if it is all punctuation, the name itself."""
    return loose_name(name) or name


def _is_blank(names: Sequence[str]) -> bool:
    return not any(name.strip() for name in names)


def _is_label_row(cells: Sequence[str]) -> bool:
    """Whether a row is like `District:,Pune,Block:,Haveli` or `District: Pune,Block: Haveli`."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    alternates = all(cell.endswith((":", ":-")) == (index % 2 == 0) for index, cell in enumerate(filled))
    return alternates or all(": " in cell for cell in filled)


def _has_index_column(names: Sequence[str], width: int) -> bool:
    """Whether a row is like the header that pandas writes: as wide as the data, with no name for the first column."""
    return len(names) == width and not names[0].strip() and bool(names[-1].strip())


def _similar_names(field: str, names: list[str]) -> list[str]:
    """The names that could be meant for a field. Those that differ only in digits, as `meals_2023` does, are not."""
    names = [name for name in names if re.split(r"\d+", name) != re.split(r"\d+", field)]
    overlapping = [name for name in names if min(len(name), len(field)) >= 4 and (field in name or name in field)]
    return get_close_matches(field, names, cutoff=0.8) or overlapping
