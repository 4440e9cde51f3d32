"""Showing that a large file has no key twice, from the batches as they are copied, so that Postgres need not."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cubemill.spec.columns import Column
from cubemill.transformer.load.copy_binary import DTYPES

_MOST_ROWS = 4_000_000  # whose hashes are held in memory


class KeyHashes:
    """The hashes of a file's keys. Its methods block."""

    def __init__(self, key: Sequence[Column]) -> None:
        self._names = [column.name for column in key]
        self._hashes: list[NDArray[np.uint64]] = []
        self._row_count = 0
        # Other types are read as text, in which one value has several spellings, such as 1.5 and 1.50.
        self._is_complete = all(column.type in DTYPES for column in key)

    def add(self, batch: pl.DataFrame) -> None:
        self._row_count += batch.height
        if self._row_count > _MOST_ROWS or not set(self._names) <= set(batch.columns):
            self._is_complete = False
        if self._is_complete:
            self._hashes.append(batch.select(self._names).hash_rows().to_numpy())

    def are_distinct(self) -> bool:
        """True proves that no key is repeated. False proves nothing, as two keys may have one hash."""
        if not self._is_complete or not self._hashes:
            return False
        hashes = np.concatenate(self._hashes)
        hashes.sort()
        return bool(np.all(hashes[1:] != hashes[:-1]))
