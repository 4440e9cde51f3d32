"""Finding totals and other rows that hold no records in a sheet that has been unpivoted.

Only the sheet's own layout shows what such a row is, so it is found there. Every row made from it is then rejected.
"""

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.parse.non_data_rows import non_data_violations
from cubemill.ingestion.parse.total_rows import Clues, TotalRows, labelled_rows, row_names
from cubemill.ingestion.readers.base import Unpivoted
from cubemill.spec.columns import Column, Type


def sheet_violations(origin: Unpivoted, column: Column, values: pl.Series, totals: TotalRows) -> list[RowViolations]:
    """`values` are the parsed cells of `column`, which the sheet's columns were stacked into."""
    sheet = origin.cells.as_sent()
    figures = {}
    for position in origin.unpivoted_positions:
        is_here = origin.positions == position
        empty = pl.repeat(None, len(sheet.rows), dtype=pl.String, eager=True)
        texts = empty.scatter(origin.indexes.filter(is_here), values.filter(is_here))
        figure = Column(origin.names[position], f"{column.name}_{position}", column.type)
        if column.type is Type.BOOLEAN:  # the total below a column of ticks counts them
            figure = Column(figure.field, figure.name, Type.INTEGER)
            texts = texts.replace({"true": "1", "false": "0"}).fill_null(sheet.columns[position].str.strip_chars())
        figures[figure] = texts
    labelled = labelled_rows((cells, cells.unique()) for cells in sheet.columns)
    names = [name.strip() for name in origin.names]
    kept = [cells for position, cells in enumerate(origin.cells.columns) if position < origin.unpivoted_positions[0]]
    kept = [cells.str.strip_chars().replace("", None) for cells in kept]
    sheet_names = row_names((cells, cells.unique()) for cells in kept)
    total_rows = totals.find(Clues(sheet, labelled, sheet_names, figures, figures))
    made_from = origin.indexes.to_frame("sheet_index").with_row_index()
    violations = []
    for found in non_data_violations(sheet, names, total_rows):
        rows = made_from.join(found.rows, left_on="sheet_index", right_on="index", maintain_order="left")
        violations.append(RowViolations(found.violations, rows.drop("sheet_index")))
    return violations
