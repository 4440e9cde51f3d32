"""Deciding whether a new file repeats the rows of earlier ones.

Rows are compared by hash. Equal rows of one file form a *group*, and two groups match only if they are the same size.
Two schools' anonymous rows therefore seldom match, although each row of one also occurs in the other.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from cubemill.ingestion.duplicates.comparable import comparable
from cubemill.spec.columns import Column

FILE = "_file_id"

_MOST = 1 / 2
_MOST_OF_REPEATING_ROWS = 3 / 4  # among few distinct rows, some groups are the same size by chance
_TIMES_CHANCE = 10
_PART_OF_SMALL_FILE = 1 / 5


class RowMatcher:
    """Matches the rows of earlier files with those of a new one, by their values in some columns."""

    def __init__(self, columns: Sequence[Column], new_rows: Iterable[pl.DataFrame]) -> None:
        self._hash = pl.struct(comparable(column) for column in columns).hash().alias("hash")
        hashes = pl.concat(rows.select(self._hash) for rows in new_rows)
        self._row_count = hashes.height
        self._groups = hashes.sort("hash").group_by("hash", maintain_order=True).len("size")
        self._found: list[pl.DataFrame] = []

    @property
    def tells_rows_apart(self) -> bool:
        """Whether most of the new file's rows differ from all its others in these columns."""
        return int((self._groups["size"] == 1).sum()) > _MOST * self._row_count

    def add(self, rows: pl.DataFrame) -> None:
        """Takes a batch of earlier rows, each with its file's pid. Only those that the new file also has are kept."""
        hashed = rows.select(FILE, self._hash)
        known = self._groups["hash"]
        nearest = known.gather(known.search_sorted(hashed["hash"], side="left").clip(upper_bound=len(known) - 1))
        self._found.append(hashed.filter(nearest == hashed["hash"]).group_by(FILE, "hash").len("size"))

    def repeated(self, row_counts: Mapping[int, int]) -> dict[int, int]:
        """By pid, how many rows the new file repeats, for each earlier file where that is more than a coincidence."""
        found = self._found_groups()
        matches = found.join(self._groups, on=["hash", "size"])
        by_file = matches.group_by(FILE).agg(groups=pl.len(), rows=pl.col("size").sum())
        repeated = {
            pid: rows for pid, groups, rows in by_file.iter_rows() if self._is_repeat(groups, rows, row_counts[pid])
        }

        # The new file may be made of pieces of many, none of which is large.
        together = found.group_by("hash").agg(pl.col("size").sum()).join(self._groups, on=["hash", "size"])
        if sum(repeated.values()) <= self._share * self._row_count and self._is_most_of_new_file(together.height):
            pieces = found.join(together, on="hash", how="semi").group_by(FILE).agg(pl.col("size").sum())
            return dict(pieces.iter_rows())
        return repeated

    def matching(self) -> dict[int, int]:
        """By pid, how many rows of each earlier file the new file also has, however few."""
        found = self._found_groups()
        shared = pl.min_horizontal("size", "size_right").sum()
        return dict(found.join(self._groups, on="hash").group_by(FILE).agg(shared).iter_rows())

    def _found_groups(self) -> pl.DataFrame:
        """The earlier files' groups whose values the new file has too, each with its size."""
        return pl.concat(self._found).group_by(FILE, "hash").agg(pl.col("size").sum())

    def _is_repeat(self, groups: int, rows: int, earlier_rows: int) -> bool:
        if self._is_most_of_new_file(groups) or rows > self._share * earlier_rows:
            return True
        # How often the new file's rows equal each other shows how many would equal another file's by chance.
        own_repeats = self._row_count - self._groups.height
        by_chance = (1 + own_repeats) * earlier_rows / self._row_count
        enough = float(_TIMES_CHANCE)
        if not own_repeats:  # in a small file whose rows all differ, fewer are no coincidence either
            enough = min(enough, max(2, _PART_OF_SMALL_FILE * self._row_count))
        return self.tells_rows_apart and groups >= enough * max(1, by_chance)

    def _is_most_of_new_file(self, groups: int) -> bool:
        return groups > self._share * self._groups.height

    @property
    def _share(self) -> float:
        return _MOST if self.tells_rows_apart else _MOST_OF_REPEATING_ROWS


def columns_to_compare(
    columns: Sequence[Column], figures: Collection[str], ours: Collection[str], theirs: Collection[str]
) -> tuple[Column, ...]:
    """The columns that two files both fill; none if the files report different things, as meals and marks are."""
    shared = tuple(column for column in columns if column.name in ours and column.name in theirs)
    numeric = {column.name for column in columns if column.type.is_numeric}
    each_has_its_own = numeric & (set(ours) - set(theirs)) and numeric & (set(theirs) - set(ours))
    if each_has_its_own and not any(column.name in figures for column in shared):
        return ()
    return shared
