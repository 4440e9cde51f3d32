"""Converting stored values to a narrower type, with the parsers and the validator that an upload would meet."""

from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import as_cell, decode_json
from cubemill.ingestion.parse.columns import ColumnParser, parser_for
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.reshape.word_map import translated
from cubemill.spec.columns import Type, columns_of
from cubemill.spec.model import Conversion
from cubemill.spec.names import sql_name
from cubemill.spec.validator import RecordValidator

_SCHEMAS = {
    Type.INTEGER: {"type": "integer"},
    Type.NUMBER: {"type": "number"},
    Type.BOOLEAN: {"type": "boolean"},
    Type.TEXT: {"type": "string"},
    Type.DATE: {"type": "string", "format": "date"},
    Type.TIMESTAMP: {"type": "string", "format": "date-time"},
}
_ANY_LENGTH = 2**31  # the values are stored already


class Converted(NamedTuple):
    texts: pl.Series  # as an accepted file holds them
    invalid: list[str]  # the distinct values that do not convert


def conversion_of(field: str, old_type: Type, new_type: Type, read: ReadOptions) -> Conversion:
    """The read options say how text is written. A value of any other type is in the one form that Cubemill stores."""
    if old_type not in (Type.TEXT, Type.JSON):
        return Conversion(field, old_type, new_type, ReadOptions(decimal=".", timezone=read.timezone))
    words = {name: mapping for name, mapping in (read.map or {}).items() if sql_name(name) == sql_name(field)}
    options = replace(read.inherited(), decimal=read.decimal, mixed_dates=read.mixed_dates, map=words or None)
    return Conversion(field, old_type, new_type, options)


class Converter:
    """Converts one field's values, batch after batch."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        record = {"type": "object", "properties": {conversion.field: _SCHEMAS[conversion.new_type]}}
        [self._column] = columns_of(record)
        self._validator = RecordValidator(record, [self._column], (), _ANY_LENGTH)
        cell_parser = parser_for(self._column, conversion.read, None, conversion.date_order)
        self._parser = ColumnParser(self._column, cell_parser, conversion.read, is_key=False)

    def convert(self, stored: pl.Series) -> Converted:
        cells = self._as_cells(stored)
        parsed = self._parser.parse(cells, cells.unique(), None, None)
        positions = [position for position, _ in self._validator.invalid_values(self._column, parsed.distinct.values)]
        indexes = [parsed.distinct.rows_with(positions)["index"], *(found.rows["index"] for found in parsed.violations)]
        invalid = stored.gather(pl.concat(indexes)).unique().sort().to_list()
        return Converted(parsed.texts.alias(stored.name), invalid)

    def resolve(self) -> Conversion:
        """The conversion, with the format that the values have shown. Raises `Invalid` if they leave a doubt."""
        cell_parser = self._parser.cell_parser
        cell_parser.resolve()
        conversion = self._conversion
        read = conversion.read
        if conversion.new_type.is_temporal:
            # How ISO dates sit beside the others is settled for all the values, so no part of them is asked again.
            settled = replace(read, mixed_dates="swap" if read.mixed_dates == "swap" else "keep")
            return replace(conversion, read=settled, date_order=cell_parser.format)
        return replace(conversion, read=replace(read, decimal=cell_parser.format))

    def require_one_reading(self) -> None:
        """Raises `Invalid` if the values converted so far could mean something else."""
        if not self._parser.cell_parser.resolve():
            raise Invalid(f"{self._conversion.field} is not written in one format")

    def _as_cells(self, stored: pl.Series) -> pl.Series:
        read = self._conversion.read
        if self._conversion.old_type is Type.TIMESTAMP:
            instants = stored.str.to_uppercase().str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
            return instants.dt.convert_time_zone(read.timezone or "UTC").dt.to_string("%F %T%.f").fill_null(stored)
        cells = stored
        if self._conversion.old_type is Type.JSON:
            cells = pl.Series([text and _json_as_cell(text) for text in stored], dtype=pl.String)
        for words in (read.map or {}).values():
            cells = translated(Cells([cells], pl.int_range(len(cells), eager=True)), 0, words).columns[0]
        return cells


def _json_as_cell(text: str) -> str | None:
    return as_cell(decode_json(text))
