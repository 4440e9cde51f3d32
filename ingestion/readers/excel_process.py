"""A program that turns the workbook on its input into one Arrow file for each sheet, and prints their names.

fastexcel sets memory aside for every cell that a sheet spans, and aborts if it cannot. Two cells in opposite corners
would end the service, so this runs in a process of its own, with memory in proportion to the workbook.
"""

import io
import json
import re
import resource
import sys
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import fastexcel
import polars as pl
import pyarrow  # noqa: F401  fastexcel reports error cells only through it

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_WITH_FILLER = r"\A1899-12-31 ([0-9:.]+)\z|\A([0-9-]{10}) 00:00:00\z"  # a time is given a day, and a day a time


def _sheet(book: fastexcel.ExcelReader, number: int) -> pl.DataFrame:
    """For each column, a struct of `text`, `exact` and `broken`.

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

    errors_by_column: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else ():
        (row, at), name = error.offset_position, re.findall(r"\w+", error.detail)[-1]
        errors_by_column.setdefault(at, {})[row] = _ERRORS.get(name, f"#{name.upper()}!")

    nowhere = pl.repeat(False, texts.height, eager=True)
    columns = [_column(pl.repeat(None, texts.height, dtype=pl.String, eager=True), nowhere, nowhere)] * margin
    for at, text in enumerate(texts):
        exact = truths[:, at].is_not_null() & ~text.is_in(["true", "false"]).fill_null(True)
        text = floats[:, at].cast(pl.String).str.strip_suffix(".0").zip_with(exact, text)
        if moments is not None:
            text = text.str.replace(_WITH_FILLER, "${1}${2}").zip_with(moments[:, at].is_not_null(), text)
        broken = nowhere.clone()
        if found := errors_by_column.get(at):
            text, broken = text.scatter(list(found), list(found.values())), broken.scatter(list(found), True)
        columns.append(_column(text, exact, broken))
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)})


def _column(text: pl.Series, exact: pl.Series, broken: pl.Series) -> pl.Series:
    return pl.DataFrame({"text": text, "exact": exact, "broken": broken}).to_struct()


def _limit_memory(workbook: bytes) -> None:
    size = len(workbook)
    if is_zipfile(io.BytesIO(workbook)):
        with ZipFile(io.BytesIO(workbook)) as parts:
            size = sum(part.file_size for part in parts.infolist())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, ((2 << 30) + 30 * size,) * 2)


def main(folder: Path) -> None:
    workbook = sys.stdin.buffer.read()
    _limit_memory(workbook)
    book = fastexcel.read_excel(workbook)
    for number in range(len(book.sheet_names)):
        _sheet(book, number).write_ipc(folder / str(number))
    print(json.dumps(book.sheet_names))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
