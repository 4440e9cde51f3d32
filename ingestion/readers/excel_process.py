"""A program that turns the workbook on its input into one Arrow file for each sheet, and prints their names.

fastexcel allocates memory for every cell that a sheet spans, and aborts if it cannot. Two cells in opposite corners
would crash the service, so this runs in a process of its own, with memory in proportion to the workbook.
"""

import io
import json
import posixpath
import re
import resource
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import fastexcel
import polars as pl
import pyarrow  # noqa: F401  fastexcel reports error cells only through it

_ERROR_TEXTS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_UNCALCULATED = "(a formula with no saved result)"
# fastexcel pads a time of day with a dummy date, and a date with midnight. The groups capture the real part.
_PADDED_DATETIME = r"\A1899-12-31 ([0-9:.]+)\z|\A([0-9-]{10}) 00:00:00\z"

# In a sheet's XML: a formula that has no saved result, or an integer with more digits than a float keeps.
_MISREAD_CELL = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"(?: s="[0-9]+")?(?: t="n")?>'
    rb"(?:<f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?|<v>(-?[0-9]{16,})</v>)</c>"
)


class _Correction(NamedTuple):
    """The right content for a cell that fastexcel gives as a blank or with other digits."""

    row: int
    column: int
    text: str
    is_error: bool


def _read_sheet(book: fastexcel.ExcelReader, number: int, corrections: list[_Correction]) -> pl.DataFrame:
    """For each column, a struct of `text`, `exact` and `errors`, which mean what they do in `Cells`.

    fastexcel gives a column one type. As text, it rounds numbers to nine places; as numbers, it takes the text `007`
    for 7. So the sheet is read as several types, which between them show what each cell is.
    """

    def read_as(dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return book.load_sheet(number, header_row=None, skip_rows=0, dtypes=dtype)

    sheet = read_as("string")
    if not sheet.width:
        return pl.DataFrame()
    batch, errors = sheet.to_arrow_with_errors()
    margin = sheet.selected_columns[0].absolute_index  # the empty columns on the left, which fastexcel leaves out
    del sheet  # frees its memory before the sheet is loaded again
    texts = pl.DataFrame(batch)
    floats = read_as("float").to_polars()
    booleans = read_as("boolean").to_polars()
    datetimes = None
    if any(column.str.contains(_PADDED_DATETIME).any() for column in texts):
        datetimes = read_as("datetime").to_polars()

    columns = [(pl.Series(dtype=pl.String), pl.Series(dtype=pl.Boolean))] * margin
    for position, text in enumerate(texts):
        # Only numbers and true booleans can be read as booleans; text cannot, even if it is all digits.
        is_number = booleans[:, position].is_not_null() & ~text.is_in(["true", "false"]).fill_null(True)
        text = floats[:, position].cast(pl.String).str.strip_suffix(".0").zip_with(is_number, text)
        if datetimes is not None:
            unpadded = text.str.replace(_PADDED_DATETIME, "${1}${2}")
            text = unpadded.zip_with(datetimes[:, position].is_not_null(), text)
        columns.append((text, is_number))

    if errors:
        corrections = corrections + [_error_correction(error, margin) for error in errors.errors]
    return _apply_corrections(columns, texts.height, corrections)


def _error_correction(error: fastexcel.CellError, margin: int) -> _Correction:
    """An error cell, with the text that Excel shows for it."""
    row, position = error.offset_position
    name = re.findall(r"\w+", error.detail)[-1]
    return _Correction(row, margin + position, _ERROR_TEXTS.get(name, f"#{name.upper()}!"), is_error=True)


def _apply_corrections(
    columns: list[tuple[pl.Series, pl.Series]], height: int, corrections: list[_Correction]
) -> pl.DataFrame:
    """Packs each column's `text` and `exact` into a struct. A correction may lie below the last row that was read."""
    by_column = defaultdict(list)
    for correction in sorted(corrections):
        by_column[correction.column].append(correction)
        height = max(height, correction.row + 1)

    structs = {}
    for position, (text, exact) in enumerate(columns):
        text = text.extend_constant(None, height - len(text))
        exact = exact.extend_constant(False, height - len(exact))
        errors = pl.repeat(False, height, eager=True)
        if position in by_column:
            rows = [correction.row for correction in by_column[position]]
            text = text.scatter(rows, [correction.text for correction in by_column[position]])
            errors = errors.scatter(rows, [correction.is_error for correction in by_column[position]])
        structs[str(position)] = pl.DataFrame({"text": text, "exact": exact, "errors": errors}).to_struct()
    return pl.DataFrame(structs)


def _corrections_by_sheet(archive: ZipFile) -> dict[str, list[_Correction]]:
    """Searches the XML of an xlsx workbook for the cells that fastexcel would misread."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    corrections = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        for attribute, link_id in sheet.items():
            if attribute.endswith("}id") and paths.get(link_id) in archive.namelist():
                corrections[sheet.get("name", "")] = _corrections_in(archive.read(paths[link_id]))
    return corrections


def _corrections_in(sheet_xml: bytes) -> list[_Correction]:
    return [
        _Correction(int(row) - 1, _column_position(letters), digits.decode() or _UNCALCULATED, is_error=not digits)
        for letters, row, digits in _MISREAD_CELL.findall(sheet_xml)
    ]


def _column_position(letters: bytes) -> int:
    """0 for column `A`, 26 for `AA`."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number - 1


def _limit_memory(workbook_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit = (2 << 30) + 30 * workbook_bytes
    with suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def main(folder: Path) -> None:
    workbook = sys.stdin.buffer.read()
    if workbook.startswith(b"PK"):  # xlsx and xlsm are zip archives
        archive = ZipFile(io.BytesIO(workbook))
        _limit_memory(sum(info.file_size for info in archive.infolist()))
        corrections = _corrections_by_sheet(archive)
    else:
        _limit_memory(len(workbook))
        corrections = {}
    book = fastexcel.read_excel(workbook)
    for number, name in enumerate(book.sheet_names):
        _read_sheet(book, number, corrections.get(name, [])).write_ipc(folder / str(number))
    print(json.dumps(book.sheet_names))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
