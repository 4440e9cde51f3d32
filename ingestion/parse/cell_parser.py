"""What every parser of one type of cell is given, and gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from cubemill.ingestion.parse.format_detection import FormatDetector


@dataclass(frozen=True)
class Parsed:
    """Some cells, each of which is null in `texts` and None in `values` if it could not be parsed."""

    texts: pl.Series  # as the accepted file holds them
    values: list[Any]  # as JSON values
    # Why some cells could not be parsed, where the schema's own message would mislead: a mask for each reason.
    reasons: Mapping[str, pl.Series] = field(default_factory=dict)


class CellParser(Protocol):
    def parse(self, cells: pl.Series) -> Parsed:
        """Parses cells that are trimmed and not empty."""

    @property
    def detector(self) -> FormatDetector | None:
        """The evidence for the column's format, if its type can be written in two ways."""

    @property
    def format(self) -> str | None:
        """The decimal mark, or the order of day and month, if any cell has shown it."""

    def resolve(self) -> bool:
        """Fixes the format after the last batch. False if some batch was parsed in another, and must be read again."""

    def notes(self) -> list[str]: ...
