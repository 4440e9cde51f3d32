"""A parsed batch of cells, from a CSV file, a workbook or any other table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.parse.columns import CellColumn, KeyedValues, trimmed
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.headers import SURPLUS, Header
from cubemill.spec.columns import Column
from cubemill.spec.names import sql_name


@dataclass(frozen=True)
class ParsedCells:
    """See `ParsedBatch` for what each method gives."""

    has_nulls: ClassVar[bool] = False

    cells: Cells
    header: Header
    options: ReadOptions
    columns: Mapping[Column, CellColumn]
    violations: Sequence[RowViolations]
    output_columns: Sequence[Column]  # of the whole file, whose other tables may have more than this one

    @property
    def row_numbers(self) -> pl.Series:
        return self.cells.rows

    @property
    def undeclared(self) -> Collection[str]:
        return self.header.unknown

    @property
    def date_format(self) -> str | None:
        return self.options.date_format

    def records(self, indexes: pl.Series, compared: Collection[str]) -> KeyedValues:
        undeclared = {name: trimmed(self._sent(name), self.options) for name in self.undeclared}
        texts = {column.field: parsed.texts for column, parsed in self.columns.items()} | undeclared
        # Of a field whose value does not matter, it may still matter whether it is there.
        visible = [cells if name in compared else cells.is_null() for name, cells in texts.items()]
        rows = pl.DataFrame({str(position): cells for position, cells in enumerate(visible)})
        first_alike = rows.with_row_index()[indexes].select(pl.col("index").first().over(rows.columns)).to_series()
        representatives = first_alike.unique(maintain_order=True)
        row_keys = pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True).scatter(indexes, first_alike)
        return KeyedValues(self._as_records(representatives, undeclared), representatives, row_keys)

    def typed_rows(self, keep: pl.Series | None, unused: Collection[Column] = ()) -> pl.DataFrame:
        rows = pl.DataFrame([self._texts(column) for column in self.output_columns])
        rows = rows.with_columns(self._nulls().alias(column.name) for column in unused if column in self.columns)
        if keep is None:
            return rows
        return rows.filter(keep)

    def rejected_rows(self, indexes: pl.Series, invalid_fields: Collection[str]) -> pl.DataFrame:
        return self.typed_rows(None)[indexes].with_columns(self._sent("").gather(indexes).alias(SURPLUS))

    def column_labels(self, indexes: pl.Series, fields: pl.Series) -> pl.Series:
        origin = self.cells.origin
        if origin is None or self.options.unpivot is None:
            return fields
        made = {sql_name(self.options.unpivot.names_to), sql_name(self.options.unpivot.values_to)}
        is_made = fields.is_in([column.field for column in self.columns if column.name in made]).fill_null(False)
        headers = pl.Series([name.strip() for name in origin.names]).gather(origin.positions.gather(indexes))
        return headers.zip_with(is_made, fields)

    def values_as_sent(self, indexes: pl.Series, fields: pl.Series) -> pl.Series:
        """The columns concerned are put end to end, so that one lookup finds every value."""
        fields = fields.fill_null("")
        names = fields.unique().to_list()
        height = len(self.row_numbers)
        starts = fields.replace_strict(names, range(0, len(names) * height, height), return_dtype=pl.UInt32)
        return pl.concat([self._sent(name) for name in names]).gather(starts + indexes)

    def _sent(self, name: str) -> pl.Series:
        """The cells of a field or an undeclared column. The empty name gives what lies beyond the header."""
        if not name and self.cells.surplus is not None:
            return self.cells.surplus
        for column, positions in self.header.positions.items():
            if column.field == name:
                return self.cells.columns[positions[0]]
        if name in self.header.unknown:
            return self.cells.columns[self.header.unknown[name]]
        return self._nulls()

    def _texts(self, column: Column) -> pl.Series:
        if column in self.columns:
            return self.columns[column].texts
        return self._nulls().alias(column.name)

    def _nulls(self) -> pl.Series:
        return pl.repeat(None, len(self.row_numbers), dtype=pl.String, eager=True)

    def _as_records(self, indexes: pl.Series, undeclared: Mapping[str, pl.Series]) -> list[dict[str, Any]]:
        """An empty cell is an absent property, or null where the field is required and allows null."""
        values = {column.field: parsed.distinct.values_at(indexes) for column, parsed in self.columns.items()}
        values |= {name: cells.gather(indexes).to_list() for name, cells in undeclared.items()}
        records = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
        nullable = {column.field for column in self.columns if column.required and column.should_not_null is False}
        for name in values.keys() - nullable:
            for record, value in zip(records, values[name], strict=True):
                if value is None:
                    del record[name]
        return records
