"""Excel's binary workbooks, which have the parts of an xlsx workbook as records ([MS-XLSB]). Formulas are not read."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from io import BufferedReader, RawIOBase
from struct import pack, unpack, unpack_from
from typing import IO, BinaryIO, cast
from zipfile import ZipFile

from xlrd import error_text_from_code

from cubemill.core.settings import Settings
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import tables_in_sheets
from cubemill.ingestion.readers.number_formats import BUILT_IN_FORMATS
from cubemill.ingestion.readers.registry import library_errors_as_invalid
from cubemill.ingestion.readers.sheets import BYTES_PER_CELL, Cell, Kind, Merge, Sheet, SheetBuilder, check_size
from cubemill.ingestion.readers.workbooks.package import Package


class _Record(IntEnum):
    ROW = 0
    BLANK = 1
    SHORT_NUMBER = 2
    ERROR = 3
    BOOLEAN = 4
    NUMBER = 5
    TEXT = 6
    SHARED_TEXT = 7
    TEXT_FORMULA = 8
    NUMBER_FORMULA = 9
    BOOLEAN_FORMULA = 10
    ERROR_FORMULA = 11
    SHARED_STRING = 19
    NUMBER_FORMAT = 44
    STYLE = 47
    RICH_TEXT = 62
    WORKBOOK_PROPERTIES = 153
    SHEET = 156
    MERGE = 176
    START_OF_CELL_STYLES = 617


_CELLS = {*range(_Record.BLANK, _Record.ERROR_FORMULA + 1), _Record.RICH_TEXT}
_CELLS_IN_NEXT_COLUMN = range(12, 19)  # the records from `BLANK` to `SHARED_TEXT` again, without the column
_HIDDEN_FLAG = 0x10


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    sheets: list[Sheet] = []
    with library_errors_as_invalid("workbook"), ZipFile(content) as archive:
        package = Package(archive, "workbook.bin")
        strings = _shared_strings(package, context.settings)
        formats = _number_formats(package)
        counts_from_1904 = False
        for record, data in _records(package, package.workbook):
            if record == _Record.WORKBOOK_PROPERTIES:
                counts_from_1904 = bool(data[0] & 1)
            elif record == _Record.SHEET:
                link_id, end = _text_at(data, 8)
                name, _ = _text_at(data, end)
                builder = SheetBuilder(context.settings, sheets)
                _add_sheet(_records(package, package.worksheets.get(link_id)), strings, formats, builder)
                sheets.append(builder.build(name, counts_from_1904=counts_from_1904))
    return tables_in_sheets(sheets, context)


def _shared_strings(package: Package, settings: Settings) -> list[str]:
    strings = []
    size = 0
    for record, data in _records(package, package.parts.get("sharedStrings")):
        if record == _Record.SHARED_STRING:
            size += 2 + len(data) // BYTES_PER_CELL  # a Python string takes the memory of two cells
            check_size(size, settings)
            strings.append(_text_at(data, 1)[0])
    return strings


def _number_formats(package: Package) -> dict[int, str]:
    """The number format of each cell style."""
    codes = dict(BUILT_IN_FORMATS)
    format_ids: list[int] = []
    for record, data in _records(package, package.parts.get("styles")):
        if record == _Record.NUMBER_FORMAT:
            codes[unpack_from("<H", data)[0]] = _text_at(data, 2)[0]
        elif record == _Record.START_OF_CELL_STYLES:  # those before it are named styles
            format_ids = []
        elif record == _Record.STYLE:
            format_ids += unpack_from("<H", data, 2)
    return {style: codes.get(format_id, "") for style, format_id in enumerate(format_ids)}


def _add_sheet(
    records: Iterator[tuple[int, bytes]], strings: Sequence[str], formats: dict[int, str], builder: SheetBuilder
) -> None:
    row = 0
    column = -1
    for record, data in records:
        if record in _CELLS_IN_NEXT_COLUMN:
            record += _Record.BLANK - _CELLS_IN_NEXT_COLUMN.start
            data = pack("<I", column + 1) + data
        if record in _CELLS:
            column, style = unpack_from("<II", data)
            builder.add(row, column, _cell(record, data[8:], strings, formats.get(style & 0xFFFFFF, "")))
        elif record == _Record.ROW:
            row = unpack_from("<I", data)[0] + 1
            column = -1
            if data[11] & _HIDDEN_FLAG:
                builder.hide_rows(row)
        elif record == _Record.MERGE:
            top, bottom, left, right = unpack_from("<4I", data)
            builder.add_merge(Merge(top + 1, left, bottom + 1, right))


def _cell(record: int, value: bytes, strings: Sequence[str], number_format: str) -> Cell:
    match record:
        case _Record.SHORT_NUMBER:
            return Cell(repr(_short_number(value)).removesuffix(".0"), Kind.NUMBER, number_format)
        case _Record.NUMBER | _Record.NUMBER_FORMULA:
            return Cell(repr(unpack_from("<d", value)[0]).removesuffix(".0"), Kind.NUMBER, number_format)
        case _Record.SHARED_TEXT:
            return Cell(strings[unpack_from("<I", value)[0]])
        case _Record.TEXT | _Record.TEXT_FORMULA:
            return Cell(_text_at(value, 0)[0])
        case _Record.RICH_TEXT:
            return Cell(_text_at(value, 1)[0])
        case _Record.BOOLEAN | _Record.BOOLEAN_FORMULA:
            return Cell("true" if value[0] else "false")
        case _Record.ERROR | _Record.ERROR_FORMULA:
            return Cell(error_text_from_code.get(value[0], "#N/A"), Kind.ERROR)
    return Cell("")


def _short_number(value: bytes) -> float:
    """Thirty bits of an integer or of a float, then a bit that says which, then one that says to divide by 100."""
    (bits,) = unpack_from("<i", value)
    number: float = bits >> 2
    if not bits & 2:
        (number,) = unpack("<d", pack("<ii", 0, bits & ~3))
    return number / 100 if bits & 1 else number


def _text_at(data: bytes, start: int) -> tuple[str, int]:
    """A string that begins with its length, and where it ends."""
    end = start + 4 + 2 * unpack_from("<I", data, start)[0]
    return data[start + 4 : end].decode("utf-16-le"), end


def _records(package: Package, path: str | None) -> Iterator[tuple[int, bytes]]:
    """The type and the data of each record in a part. There are none if `path` is None."""
    if path is None:
        return
    with BufferedReader(cast(RawIOBase, package.open(path))) as stream:
        while stream.peek(1):
            record = _variable_integer(stream)
            length = _variable_integer(stream)
            data = stream.read(length)
            if len(data) < length:
                raise ValueError(f"{path} is cut short")
            yield record, data


def _variable_integer(stream: IO[bytes]) -> int:
    """Up to four bytes, each of which gives seven bits and says whether another follows."""
    number = 0
    for shift in range(0, 28, 7):
        (byte,) = stream.read(1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number
