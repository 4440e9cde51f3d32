"""A program that turns the workbook on its input into one Arrow file for each sheet, and prints their names.

fastexcel sets memory aside for every cell that a sheet spans, and aborts if it cannot. Two cells in opposite corners
would end the service, so this runs in a process of its own, with memory in proportion to the workbook.
"""

import io
import json
import posixpath
import re
import resource
import sys
from collections import defaultdict
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import fastexcel
import polars as pl
import pyarrow  # noqa: F401  fastexcel reports error cells only through it

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_UNCALCULATED = "(a formula with no saved result)"
_WITH_FILLER = r"\A1899-12-31 ([0-9:.]+)\z|\A([0-9-]{10}) 00:00:00\z"  # a time is given a day, and a day a time

# In a sheet's XML: a formula that has no saved result, or an integer with more digits than a float keeps.
_MISREAD = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"(?: s="[0-9]+")?(?: t="n")?>'
    rb"(?:<f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?|<v>(-?[0-9]{16,})</v>)</c>"
)


class _Mend(NamedTuple):
    row: int
    column: int
    text: str
    is_error: bool


def _sheet(book: fastexcel.ExcelReader, number: int, mends: list[_Mend]) -> pl.DataFrame:
    """For each column, a struct of `text`, `exact` and `errors`.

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
    del sheet
    texts = pl.DataFrame(batch)
    floats, truths = read_as("float").to_polars(), read_as("boolean").to_polars()
    has_filler = any(column.str.contains(_WITH_FILLER).any() for column in texts)
    moments = read_as("datetime").to_polars() if has_filler else None

    for error in errors.errors if errors else ():
        (row, at), name = error.offset_position, re.findall(r"\w+", error.detail)[-1]
        mends.append(_Mend(row, margin + at, _ERRORS.get(name, f"#{name.upper()}!"), is_error=True))
    by_column = defaultdict(list)
    for mend in mends:
        by_column[mend.column].append(mend)
    height = max([texts.height, *(mend.row + 1 for mend in mends)])

    columns = [(pl.Series(dtype=pl.String), pl.Series(dtype=pl.Boolean))] * margin
    for at, text in enumerate(texts):
        exact = truths[:, at].is_not_null() & ~text.is_in(["true", "false"]).fill_null(True)
        text = floats[:, at].cast(pl.String).str.strip_suffix(".0").zip_with(exact, text)
        if moments is not None:
            text = text.str.replace(_WITH_FILLER, "${1}${2}").zip_with(moments[:, at].is_not_null(), text)
        columns.append((text, exact))
    return pl.DataFrame({str(at): _column(*each, height, by_column[at]) for at, each in enumerate(columns)})


def _column(text: pl.Series, exact: pl.Series, height: int, mends: list[_Mend]) -> pl.Series:
    text, exact = text.extend_constant(None, height - len(text)), exact.extend_constant(False, height - len(exact))
    errors = pl.repeat(False, height, eager=True)
    if mends:
        rows, _, texts, are_errors = map(list, zip(*sorted(mends), strict=True))
        text, errors = text.scatter(rows, texts), errors.scatter(rows, are_errors)
    return pl.DataFrame({"text": text, "exact": exact, "errors": errors}).to_struct()


def _misread_cells(parts: ZipFile) -> dict[str, list[_Mend]]:
    """By sheet, what fastexcel would give as a blank or with other digits."""
    if "xl/workbook.xml" not in parts.namelist():
        return {}
    links = ElementTree.fromstring(parts.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    return {
        sheet.get("name", ""): [
            _Mend(int(row) - 1, _position(letters), digits.decode() or _UNCALCULATED, is_error=not digits)
            for letters, row, digits in _MISREAD.findall(parts.read(targets[link]))
        ]
        for sheet in ElementTree.fromstring(parts.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id") and targets.get(link) in parts.namelist()
    }


def _position(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0) - 1


def _limit_memory(size: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, ((2 << 30) + 30 * size,) * 2)


def main(folder: Path) -> None:
    workbook = sys.stdin.buffer.read()
    parts = ZipFile(io.BytesIO(workbook)) if workbook.startswith(b"PK") else None
    _limit_memory(sum(part.file_size for part in parts.infolist()) if parts else len(workbook))
    mends = _misread_cells(parts) if parts else {}
    book = fastexcel.read_excel(workbook)
    for number, name in enumerate(book.sheet_names):
        _sheet(book, number, mends.get(name, [])).write_ipc(folder / str(number))
    print(json.dumps(book.sheet_names))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
