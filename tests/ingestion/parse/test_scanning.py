"""Python scans a few cells and Polars scans many, and they must find the same."""

import sys

import polars as pl
import pytest

from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse.columns import trimmed
from cubemill.ingestion.parse.scanning import all_match


@pytest.mark.parametrize("count", [1, 1000])
@pytest.mark.parametrize(
    ("cell", "matches"), [("12", True), (None, True), ("12\n", False), ("\n12", False), ("", False), ("१२", False)]
)
def test_a_pattern_matches_alike_in_few_cells_and_in_many(cell, matches, count):
    assert all_match(pl.Series(["7"] * count + [cell]), r"\A[0-9]+\z") is matches


def test_a_single_cell_loses_every_kind_of_space():
    characters = pl.Series([chr(code) for code in range(sys.maxunicode) if not 0xD800 <= code <= 0xDFFF])
    spaces = characters.filter(characters.str.strip_chars() == "")
    assert {trimmed(pl.Series([f"{space}a{space}"]), ReadOptions()).item() for space in spaces} == {"a"}
