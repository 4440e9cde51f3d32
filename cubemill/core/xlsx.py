"""What a sheet of an Excel workbook can hold, and how text is written to one so that it stays text."""

from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

MAX_ROWS = 1_048_575  # below the header
MAX_CELL_LENGTH = 32_767  # in UTF-16 code units
COLUMN_WIDTH = 18
TEXT_FORMAT = {"num_format": "@"}


def fits_in_cell(text: str) -> bool:
    return len(text.encode("utf-16-le")) <= 2 * MAX_CELL_LENGTH


def write_text(sheet: Worksheet, row: int, position: int, text: str, cell_format: Format) -> None:
    if text.startswith("<r>"):  # XlsxWriter would take it for its own XML. It needs at least three pieces here.
        sheet.write_rich_string(row, position, "<", "r", text[2:], cell_format)
    else:
        sheet.write_string(row, position, text, cell_format)
