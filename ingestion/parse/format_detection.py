"""Detecting which of two formats a column uses: day first or month first, decimal point or decimal comma.

`03/04/2024` can be read both ways, but `25/04/2024` only day first. A cell of the second sort is evidence for its
format. If a column has an ambiguous cell, and evidence for neither format or for both, the sender is asked.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from cubemill.core.errors import Invalid


class Ambiguous(Invalid):
    """The file can be read in several ways, and only its sender can say which."""


@dataclass(frozen=True)
class Ambiguity:
    """A cell that both formats can parse, with different results."""

    cell: str
    readings: Mapping[str, str]  # by format


class FormatDetector:
    """Collects evidence for two formats, a batch at a time.

    Each batch is parsed in the format that leads so far. If the other one wins in the end, the file must be read again.

    `given` is a format that the sender named; it overrides all evidence. `presumed` is one that the kind of file
    suggests, as a comma-separated file suggests a decimal point; one cell of evidence confirms it, and it
    takes two to overturn it.
    """

    def __init__(self, first: str, second: str, *, given: str | None = None, presumed: str | None = None) -> None:
        self._formats = (first, second)
        self.given = given
        self._presumed = presumed
        self._fixed = given  # also set by `resolve`
        self._evidence_counts: Counter[str] = Counter()
        self._evidence_sample: set[str] = set()  # enough of the cells to tell one from several
        self._formats_used: set[str] = set()
        self.examples: dict[str, str] = {}  # for each format, a cell that only it can parse
        self.ambiguity: Ambiguity | None = None  # the first one seen

    @property
    def expected(self) -> str | None:
        """The format that is fixed or presumed, and so needs one cell of evidence at most."""
        return self._fixed or self._presumed

    @property
    def certain(self) -> str | None:
        """The format, if no further cell could change it."""
        if self._fixed:
            return self._fixed
        if self._presumed and self._evidence_counts[self._presumed]:
            return self._presumed
        return None

    @property
    def leader(self) -> str:
        """The certain format, or else the one with more evidence. In a tie, the presumed or the first wins."""
        return self.certain or max(
            self._formats, key=lambda name: (self._evidence_counts[name], name == self._presumed)
        )

    @property
    def known(self) -> str | None:
        """The leader, or None if no option and no cell has had any bearing on the format."""
        if self.given or self._presumed or self.examples or self.ambiguity:
            return self.leader
        return None

    @property
    def unresolved(self) -> Ambiguity | None:
        """The ambiguous cell, if there is one and the other cells do not agree on one format."""
        supported = set(self.examples)
        if self._presumed and len(self._evidence_sample) < 2:
            supported.add(self._presumed)
        if self.certain or len(supported) == 1:
            return None
        return self.ambiguity

    def choose(self, cells: pl.Series, readings: Mapping[str, pl.Series]) -> pl.Series:
        """Records the evidence in a batch, and returns the batch as the leading format parses it.

        `readings` has the cells as each format parses them, with null where it cannot.
        """
        first_name, second_name = self._formats
        first, second = readings[first_name], readings[second_name]
        if first.equals(second):
            return first
        self.add_evidence(first_name, cells.filter(first.is_not_null() & second.is_null()))
        self.add_evidence(second_name, cells.filter(second.is_not_null() & first.is_null()))
        if self.ambiguity is None:
            differing = (first != second).arg_true()
            if len(differing):
                index = differing[cells.gather(differing).arg_min() or 0]  # as the cells come in no fixed order
                self.ambiguity = Ambiguity(cells[index], {first_name: first[index], second_name: second[index]})
        self._formats_used.add(self.leader)
        return readings[self.leader]

    def add_evidence(self, name: str, cells: pl.Series) -> None:
        """Records cells that make sense only in this format."""
        if cells.is_empty():
            return
        self._evidence_counts[name] += len(cells)
        self._evidence_sample.update(cells.head(2))
        self.examples.setdefault(name, cells[0])

    def borrow(self, others: Sequence["FormatDetector"]) -> None:
        """Adds the evidence of other columns, if this one has a cell that needs it."""
        if self.ambiguity is None:
            return
        for other in others:
            self._evidence_counts |= other._evidence_counts
            self._evidence_sample |= other._evidence_sample
            self.examples = other.examples | self.examples

    def resolve(self) -> bool:
        """Fixes the leader as the format, and returns whether every batch so far was parsed in it."""
        self._fixed = self.leader
        is_consistent = self._formats_used <= {self._fixed}
        self._formats_used = set()
        return is_consistent

    def weak_evidence_note(self) -> str:
        """A warning if a single cell, which may be a typing slip, decided how others are read. Otherwise empty."""
        if self.ambiguity is None or self.given or self._presumed or len(self._evidence_sample) != 1:
            return ""
        example = self.examples[self.leader]
        if example == self.ambiguity.cell:
            return ""
        reading = self.ambiguity.readings[self.leader]
        return f" Only the cell '{example}' shows that, and it makes '{self.ambiguity.cell}' {reading}; check it."

    def mixed_formats_note(self) -> str:
        """A remark for an error message if the column holds both formats. Otherwise empty."""
        if len(self.examples) < 2:
            return ""
        first, second = self.examples.values()
        return f" (it also has both '{first}' and '{second}')"
