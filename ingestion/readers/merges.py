"""Merged cells. The value of the top left cell stands in every place that is covered; other values there are hidden."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.sheets import (
    CELL_SCHEMA,
    CELLS_PER_MERGED_PLACE,
    Merge,
    Sheet,
    cell_key,
    cell_name,
    cell_sizes,
    check_size,
)

# Digits, with at most a sign, a currency or a unit around them.
_FIGURE = r"\A\D{0,4}\d[\d\s.,']*\D{0,3}\z"


def resolve_merges(sheet: Sheet, file_size: int, settings: Settings) -> tuple[Sheet, pl.DataFrame]:
    """The sheet without its hidden values, and the copies of merged values, with the `top` and `left` of each source.

    A row with no value of its own gets no copies, because it only makes the row above it taller. Nor does a title.
    `file_size` is what counts against the limit on cells already.
    """
    if not sheet.merges or sheet.cells.is_empty():
        return sheet, pl.DataFrame(schema={**CELL_SCHEMA, "top": pl.UInt32(), "left": pl.UInt32()})
    merges = pl.DataFrame(sheet.merges, dict.fromkeys(Merge._fields, pl.Int64), orient="row")
    merges = merges.with_columns(
        pl.col("bottom").clip(upper_bound=sheet.cells["row"][-1]),
        pl.col("right").clip(upper_bound=settings.max_columns - 1),
    ).filter(pl.col("bottom") >= pl.col("top"), pl.col("right") >= pl.col("left"))
    areas = (merges["bottom"] - merges["top"] + 1) * (merges["right"] - merges["left"] + 1)
    check_size(file_size + CELLS_PER_MERGED_PLACE * int(areas.sum()), settings)

    merges = merges.cast(pl.UInt32)
    covered = _covered_places(merges)
    cells = sheet.cells.filter(~cell_key().is_in(covered.select(cell_key()).to_series().implode()))
    sources = cells.rename({"row": "top", "column": "left"})
    copies = covered.join(sources, on=["top", "left"]).filter(
        pl.col("row").is_in(cells["row"].unique().implode()),
        ~pl.col("row").is_in(_title_rows(cells, merges).implode()),
    )
    check_size(file_size + int(cell_sizes(copies["text"]).sum()), settings)
    return replace(sheet, cells=cells), copies.select(*CELL_SCHEMA, "top", "left").sort("row", "column")


def _covered_places(merges: pl.DataFrame) -> pl.DataFrame:
    """The `row` and `column` of each place in a merge but its first, beside the merge's `top` and `left`."""
    rows = pl.int_ranges("top", pl.col("bottom") + 1, dtype=pl.UInt32)
    columns = pl.int_ranges("left", pl.col("right") + 1, dtype=pl.UInt32)
    places = merges.with_columns(row=rows).explode("row").with_columns(column=columns).explode("column")
    is_first = (pl.col("row") == pl.col("top")) & (pl.col("column") == pl.col("left"))
    return places.filter(~is_first).select("row", "column", "top", "left")


def _title_rows(cells: pl.DataFrame, merges: pl.DataFrame) -> pl.Series:
    """The rows in which every value is merged across columns. Repeated in each, a title would look like a header."""
    wide = merges.filter(pl.col("right") > pl.col("left")).select(row="top", column="left")
    is_wide = cell_key().is_in(wide.select(cell_key()).to_series().implode())
    candidates = cells.filter(pl.col("row").is_in(wide["row"].implode()))
    return candidates.group_by("row").agg(is_title=is_wide.all()).filter("is_title")["row"]


def copies_to_use(copies: pl.DataFrame, figure_columns: Collection[int], answer: str | None) -> pl.DataFrame:
    """`answer` is the option `merged_figures`. If it is not set and a figure would be repeated, raises a question."""
    is_figure = pl.col("column").is_in(list(figure_columns)) & pl.col("text").str.contains(_FIGURE)
    if answer == "repeat":
        return copies
    if answer == "once":
        return copies.filter(~is_figure)
    figures = copies.filter(is_figure)
    if figures.is_empty():
        return copies
    first = figures.row(0, named=True)
    raise Invalid(
        f"The figure in {cell_name(first['top'], first['left'])} is merged with "
        f"{cell_name(first['row'], first['column'])}. Say whether it counts once, or for each cell that it covers",
        code=Code.MERGED_FIGURE,
        choices=[
            Choice("A merged figure counts once, in its first cell", {"merged_figures": "once"}),
            Choice("A merged figure holds for each cell that it covers", {"merged_figures": "repeat"}),
        ],
    )
