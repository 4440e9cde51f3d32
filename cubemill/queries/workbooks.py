"""Writes an export as an Excel workbook. A stored value that a cell of its type would change is written as text."""

import io
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from decimal import Context, Decimal
from tempfile import TemporaryDirectory

import polars as pl
import xlsxwriter

from cubemill.core import xlsx
from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone
from cubemill.queries.formats import as_text
from cubemill.spec.columns import Column, Type

_MAX_DIGITS = 15
_MAX_EXPONENT = 307
_FIRST_DAY = "1900-03-01"  # spreadsheets disagree about the days before it
_LAST_DAY = "9999-12-31"  # in some zones, its times are in a year that no cell holds
_TIME_COLUMN_WIDTH = 32


class Workbook:
    """One sheet, whose rows wait in a temporary file until `finish`."""

    def __init__(self, columns: Sequence[Column], timezone: str, quotients: Collection[str]) -> None:
        """`quotients` names the columns, such as percentages, whose last digits a cell may round away."""
        self._columns = columns
        self._zone = time_zone(timezone)
        self._quotients = quotients
        self._content = io.BytesIO()
        self._temp_dir = TemporaryDirectory(prefix="cubemill-")
        options = {"constant_memory": True, "tmpdir": self._temp_dir.name, "remove_timezone": True, "use_zip64": True}
        self._workbook = xlsxwriter.Workbook(self._content, options)
        self._sheet = self._workbook.add_worksheet("Rows")
        self._text = self._workbook.add_format(xlsx.TEXT_FORMAT)
        self._integer = self._workbook.add_format({"num_format": "0"})  # or else a long one shows as 1.2E+11
        self._date = self._workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._time = self._workbook.add_format({"num_format": f'yyyy-mm-dd hh:mm:ss "{timezone}"'})
        self._row = 0
        self._sheet.freeze_panes(1, 0)
        for position, column in enumerate(columns):
            width = _TIME_COLUMN_WIDTH if column.type is Type.TIMESTAMP else xlsx.COLUMN_WIDTH
            self._sheet.set_column(position, position, width)
            self._write_text(position, column.name)

    def write(self, rows: pl.DataFrame) -> bytes:
        writers = [self._cell_writer(column) for column in self._columns]
        for cells in rows.select(map(as_text, self._columns)).iter_rows():
            self._row += 1
            for position, cell in enumerate(cells):
                if cell is not None:
                    writers[position](position, cell)
        return b""

    def finish(self) -> bytes:
        self._workbook.close()
        return self._content.getvalue()

    def close(self) -> None:
        self._sheet.row_data_fh.close()
        self._temp_dir.cleanup()

    def _cell_writer(self, column: Column) -> Callable[[int, str], None]:
        if column.type is Type.NUMBER and column.name in self._quotients:
            return self._write_quotient
        writers = {
            Type.INTEGER: self._write_number,
            Type.NUMBER: self._write_number,
            Type.BOOLEAN: self._write_boolean,
            Type.DATE: self._write_date,
            Type.TIMESTAMP: self._write_time,
        }
        return writers.get(column.type, self._write_text)

    def _write_text(self, position: int, text: str) -> None:
        if not xlsx.fits_in_cell(text):
            raise Invalid(
                f"A value of {self._columns[position].name} is longer than the {xlsx.MAX_CELL_LENGTH:,} characters "
                "that a workbook's cell holds; leave that column out, or export as csv"
            )
        xlsx.write_text(self._sheet, self._row, position, text, self._text)

    def _write_number(self, position: int, text: str) -> None:
        number = Decimal(text)
        digits = text.replace(".", "").strip("-0")
        is_whole = "." not in text
        is_too_long = len(digits) > _MAX_DIGITS or number.adjusted() >= _MAX_DIGITS
        if is_too_long or number.adjusted() < -_MAX_EXPONENT:
            self._write_text(position, text)
        else:
            self._sheet.write_number(self._row, position, number, self._integer if is_whole else None)

    def _write_quotient(self, position: int, text: str) -> None:
        number = Decimal(text)
        if number.adjusted() < _MAX_DIGITS:
            text = f"{Context(prec=_MAX_DIGITS).plus(number):f}"
        self._write_number(position, text)

    def _write_boolean(self, position: int, text: str) -> None:
        self._sheet.write_boolean(self._row, position, text == "true")

    def _write_date(self, position: int, text: str) -> None:
        if text < _FIRST_DAY:
            self._write_text(position, text)
        else:
            self._sheet.write_datetime(self._row, position, date.fromisoformat(text), self._date)

    def _write_time(self, position: int, text: str) -> None:
        """A cell holds a time to the millisecond."""
        if not _FIRST_DAY <= text < _LAST_DAY or datetime.fromisoformat(text).microsecond % 1000:
            self._write_text(position, text)
        else:
            local = datetime.fromisoformat(text).astimezone(self._zone)
            self._sheet.write_datetime(self._row, position, local, self._time)
