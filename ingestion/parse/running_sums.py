"""The arithmetic of totals: whether a row's figures are the sums of the rows before it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cubemill.spec.columns import Column

Numbers: TypeAlias = NDArray[np.float64]  # a column's, with NaN where a row has none
Figures: TypeAlias = Mapping[Column, Numbers]

_PERHAPS_A_QUANTITY = re.compile(r"_no_?$")  # `students_no` is one, and `school_no` is not
_ROUNDING = 0.01
_SEVERAL_ROWS = 3
_SMALLEST_PRODUCT = 100  # figures as small as 3 and 4 often add up by chance


class Label(Enum):
    """What a row shows of being a total, apart from its figures."""

    FORMULA = auto()  # a workbook says so
    PLAIN = auto()  # `Total`
    WORD = auto()  # `Pune Total`, which may be a name
    UNNAMED = auto()
    NONE = auto()


class _Sum(NamedTuple):
    value: float
    terms: int  # how many rows added something to it


class _Sums(NamedTuple):
    """A `_Sum` for each row."""

    values: Numbers
    terms: NDArray[np.int64]


class _Row(NamedTuple):
    place: int  # its index in the batch
    figures: dict[Column, float]
    before: dict[Column, _Sum]  # the sums of the batch's rows before it
    previous: dict[Column, float]  # the figures of the row just before it
    is_last: bool


class _RunningSum:
    """One column's sum over the rows that are not totals, up to the start of the current batch."""

    def __init__(self) -> None:
        self.value = 0.0
        self.terms = 0
        self._section_starts = {0.0: 0}  # the sum and its terms at the start of the table, and at each total

    def terms_of(self, claimed: float, before: _Sum) -> int | None:
        """How many rows since the start or an earlier total add up to `claimed`. `before` is this batch's share."""
        for rounding in (0, -_ROUNDING, _ROUNDING):
            start = round(self.value + before.value - claimed + rounding, 2)
            if start in self._section_starts:
                return self.terms + before.terms - self._section_starts[start]
        return None

    def start_section(self, before: _Sum) -> None:
        self._section_starts[round(self.value + before.value, 2)] = self.terms + before.terms

    def add(self, value: float, terms: int) -> None:
        self.value += value
        self.terms += terms


class RunningSums:
    """Adds up a table's rows in the order in which they are given, and finds the totals among them."""

    def __init__(self) -> None:
        self._sums: defaultdict[Column, _RunningSum] = defaultdict(_RunningSum)
        self._has_sections = False
        self.doubtful: list[int] = []  # the last batch's rows in which a figure adds up, but that is not enough

    @np.errstate(all="ignore")  # absurdly large figures add up to infinity
    def find_totals(self, figures: Figures, labels: Mapping[int, Label]) -> list[int]:
        """The indexes of a batch's rows that hold the sums since the start, or since an earlier total."""
        self.doubtful = []
        if not figures:
            return [index for index, label in labels.items() if label is Label.FORMULA]
        before = {column: _sums_before(cells) for column, cells in figures.items()}
        height = len(next(iter(figures.values())))

        # Going through every row in Python is slow, and is needed only once a total has started a new section.
        start = 0
        if not self._has_sections:
            candidates = _rows(figures, before, sorted({*labels, *self._equal_to_a_sum(figures, before)}))
            start = next((row.place for row in candidates if self._is_total(row, labels)), height)
        totals = []
        for row in _rows(figures, before, range(start, height)):
            if self._is_total(row, labels):
                totals.append(row.place)
                self._exclude(row)
        for column, cells in figures.items():
            self._sums[column].add(*sum_of(cells))
        return totals

    def allow_total_on_top(self, figures: Figures) -> None:
        """Lets a later total leave out the first of these rows, which may be a total too."""
        for column, cells in figures.items():
            self._sums[column].start_section(sum_of(cells[:1]))

    def without(self, figures: Figures) -> "RunningSums":
        """New sums, which start from all that these have added up apart from the given rows."""
        rest = RunningSums()
        for column, cells in figures.items():
            left_out = sum_of(cells)
            whole = self._sums[column]
            rest._sums[column].add(whole.value - left_out.value, whole.terms - left_out.terms)
        return rest

    def _equal_to_a_sum(self, figures: Figures, before: Mapping[Column, _Sums]) -> Iterator[int]:
        for column, cells in figures.items():
            difference = cells - before[column].values - self._sums[column].value
            yield from np.flatnonzero((np.abs(difference) < 2 * _ROUNDING) & (cells != 0)).tolist()

    def _is_total(self, row: _Row, labels: Mapping[int, Label]) -> bool:
        label = labels.get(row.place, Label.NONE)
        claimed = row.figures
        if label is not Label.PLAIN:
            sure = {column: value for column, value in claimed.items() if not _PERHAPS_A_QUANTITY.search(column.name)}
            claimed = sure or claimed
        terms = {column: self._sums[column].terms_of(value, row.before[column]) for column, value in claimed.items()}
        if _is_convincing(label, claimed, terms, row):
            return True
        if any((terms[column] or 0) >= _SEVERAL_ROWS and abs(claimed[column]) >= _SMALLEST_PRODUCT for column in terms):
            self.doubtful.append(row.place)
        return False

    def _exclude(self, total: _Row) -> None:
        """Starts a new section at a total, and leaves its own figures out of the sums."""
        self._has_sections = True
        for column, before in total.before.items():
            value = total.figures.get(column, 0)
            self._sums[column].start_section(before)
            self._sums[column].add(-value, -bool(value))


def _is_convincing(
    label: Label, claimed: Mapping[Column, float], terms: Mapping[Column, int | None], row: _Row
) -> bool:
    """The weaker the label, the more the arithmetic must show. Some columns may hold a year or an average."""
    if label is Label.FORMULA:
        return True
    figure_count = sum(map(bool, claimed.values()))
    all_add_up = bool(claimed) and None not in terms.values()

    def sums_of_at_least(row_count: int) -> list[Column]:
        return [column for column, value in claimed.items() if value and (terms[column] or 0) >= row_count]

    if label is Label.PLAIN:
        return all_add_up or bool(sums_of_at_least(2))
    if label is Label.WORD:
        return (all_add_up and figure_count > 0) or bool(sums_of_at_least(2))
    if label is Label.UNNAMED and 2 * len(sums_of_at_least(2)) > figure_count:
        return True
    sums = sums_of_at_least(_SEVERAL_ROWS)
    if len(sums) < max(2, figure_count / 2) or abs(math.prod(claimed[column] for column in sums)) < _SMALLEST_PRODUCT:
        return False
    # Columns in proportion, as a quantity and its cost are, add up together by a single chance.
    shares = {round(row.previous[column] / claimed[column], 6) for column in sums}
    return len(shares) > 1 or row.is_last


@np.errstate(all="ignore")
def sum_of(numbers: Numbers) -> _Sum:
    terms = _zero_for_none(numbers)
    return _Sum(float(terms.sum()), int(np.count_nonzero(terms)))


def _zero_for_none(numbers: Numbers) -> Numbers:
    return np.where(np.isnan(numbers), 0.0, numbers)


def _previous(numbers: Numbers) -> Numbers:
    """For each row, the figure of the row before it, or 0."""
    return np.concatenate([[0.0], _zero_for_none(numbers[:-1])])


def _sums_before(numbers: Numbers) -> _Sums:
    previous = _previous(numbers)
    return _Sums(np.cumsum(previous), np.cumsum(previous != 0))


def _rows(figures: Figures, before: Mapping[Column, _Sums], indexes: Sequence[int]) -> Iterator[_Row]:
    if not indexes:
        return
    wanted = np.array(indexes)
    own = {column: cells[wanted].tolist() for column, cells in figures.items()}
    values = {column: sums.values[wanted].tolist() for column, sums in before.items()}
    terms = {column: sums.terms[wanted].tolist() for column, sums in before.items()}
    previous = {column: _previous(cells)[wanted].tolist() for column, cells in figures.items()}
    last = len(next(iter(figures.values()))) - 1
    for place, index in enumerate(indexes):
        yield _Row(
            index,
            {column: numbers[place] for column, numbers in own.items() if not math.isnan(numbers[place])},
            {column: _Sum(values[column][place], terms[column][place]) for column in before},
            {column: numbers[place] for column, numbers in previous.items()},
            is_last=index == last,
        )
