"""Settling, over a whole column, which of two spellings it uses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from cubemill.core.errors import Invalid


@dataclass(frozen=True)
class Choice:
    """A value for a reading option, and how it would read the cell in doubt."""

    option: str
    value: str
    reading: str


class Ambiguous(Invalid):
    """The file can be read in several ways, and only its sender can say which."""

    def __init__(self, message: str, choices: Sequence[Choice]) -> None:
        super().__init__(message)
        self.choices = choices


@dataclass(frozen=True)
class Ambiguity:
    """A cell that the two spellings read differently."""

    cell: str
    readings: Mapping[str, str]


class FormatDetector:
    """Batches are read by the spelling that leads so far. If another wins, the file must be read again."""

    def __init__(self, first: str, second: str, *, stated: str | None = None, presumed: str | None = None) -> None:
        self._names = (first, second)
        self._stated, self._presumed = stated, presumed
        self._given = stated
        self._proofs: Counter[str] = Counter()
        self._witnesses: set[str] = set()  # of the cells that prove a spelling, enough to tell one from several
        self._used: set[str] = set()
        self.examples: dict[str, str] = {}  # for each spelling, a cell that only it can read
        self.doubt: Ambiguity | None = None

    @property
    def favoured(self) -> str | None:
        """The spelling that needs one proof at most."""
        return self._stated or self._presumed

    @property
    def certain(self) -> str | None:
        """The spelling, if no further cell could change it."""
        return self._stated or (self._presumed if self._proofs[self._presumed or ""] else None)

    @property
    def leader(self) -> str:
        return self.certain or max(self._names, key=lambda name: self._proofs[name])

    @property
    def known(self) -> str | None:
        """The leader, unless nothing at all speaks for it."""
        return self.leader if self._given or self._presumed or self.examples or self.doubt else None

    @property
    def is_open(self) -> bool:
        """Whether some cell can be read both ways and the others do not agree on which is meant."""
        proved = {name for name in self._names if self._proofs[name]} | {self._presumed} - {None}
        return self.doubt is not None and not self.certain and len(proved) != 1

    def choose(self, cells: pl.Series, readings: Mapping[str, pl.Series]) -> pl.Series:
        """Weighs how each spelling reads these cells (null: it cannot), and gives the leader's reading."""
        first, second = (readings[name] for name in self._names)
        if first.equals(second):
            return first
        for name, ours, theirs in zip(self._names, (first, second), (second, first), strict=True):
            if len(only := cells.filter(ours.is_not_null() & theirs.is_null())):
                self._proofs[name] += len(only)
                self.examples.setdefault(name, only[0])
                self._witnesses.update(only.head(2))
        if self.doubt is None and len(places := (first != second).arg_true()):
            self.doubt = Ambiguity(cells[places[0]], {name: readings[name][places[0]] for name in self._names})
        self._used.add(self.leader)
        return readings[self.leader]

    def resolve(self) -> bool:
        """Fixes the spelling, and says whether everything was read by it."""
        self._stated = self.leader
        was_right, self._used = self._used <= {self.leader}, set()
        return was_right

    def lone_proof(self) -> str:
        """Words for a note, if one cell decided how others are read: it may be a slip."""
        if self.doubt is None or self._presumed or len(self._witnesses) != 1:
            return ""
        cell, reading = self.doubt.cell, self.doubt.readings[self.leader]
        return f" Only the cell '{self.examples[self.leader]}' shows that, and it makes '{cell}' {reading}; check it."

    def mixture(self) -> str:
        """Words for a message, if the column holds both spellings."""
        return " (it also has both '{}' and '{}')".format(*self.examples.values()) if len(self.examples) == 2 else ""
