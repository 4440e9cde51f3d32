import io
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
import xlsxwriter

from benchmarks.formats import write_ods_rows
from cubemill.core.errors import Invalid
from tests.harness import schema
from tests.ingestion.readers.test_archives import zipped

NUMBERS = schema(["id"], id="integer", value="number")
TEXTS = schema(["id"], id="integer", value="string")
HEADER = ["id", "value"]


def xlsx(top=0, left=0, **sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, start=top):
                for at, value in enumerate(row, start=left):
                    if str(value).startswith("#"):
                        sheet.write_formula(number, at, "=1/0", None, value)
                    else:
                        sheet.write(number, at, value)
    return content.getvalue()


def test_rows_are_numbered_as_the_sheet_shows_them(load):
    content = xlsx(top=3, left=2, March=[["Attendance"], [], HEADER, [1, 5], [], [2, "x"], [3, 7]])
    assert load(NUMBERS, "a.xlsx", content) == ([(1, 5), (3, 7)], [9])
    assert load(NUMBERS, "a.xlsm", content, header_row=6, data_row=10) == ([(3, 7)], [])


def test_with_no_header_an_empty_first_column_keeps_its_place(load):
    record = schema(note="string", id="integer", value="integer")
    assert load(record, "a.xlsx", xlsx(left=1, March=[[1, 2]]), header_row=0) == ([(None, 1, 2)], [])


def test_text_after_many_numbers_is_not_dropped(load):
    rows, rejected = load(NUMBERS, "a.xlsx", xlsx(March=[HEADER, *([n, n] for n in range(1600)), [1600, "absent"]]))
    assert (len(rows), rejected) == (1600, [1602])


def test_a_real_number_is_never_read_as_grouped(load):
    content = xlsx(March=[HEADER, [1, 1.234], [2, "1.234"], [3, "1.234,5"], [4, 123456789.12], [5, 1e20]])
    expected = [Decimal(each) for each in ("1.234", "1234", "1234.5", "123456789.12", "1e20")]
    assert load(NUMBERS, "a.xlsx", content) == (list(enumerate(expected, start=1)), [])


def test_cells_of_every_type_read_as_text(load):
    values = [731, "00731", date(2024, 1, 2), time(9, 30), "2024-01-02 00:00:00", True]
    rows, _ = load(TEXTS, "a.xlsx", xlsx(March=[HEADER, *enumerate(values)]))
    assert [text for _, text in rows] == ["731", "00731", "2024-01-02", "09:30:00", "2024-01-02 00:00:00", "true"]


def test_a_timestamp_keeps_its_milliseconds(load):
    timestamps = [datetime(2024, 1, 2, 3, 4, 5, 678000), datetime(2024, 1, 3)]
    content = xlsx(March=[HEADER, *enumerate(timestamps)])
    rows, _ = load(schema(["id"], id="integer", value="date-time"), "a.xlsx", content)
    assert [timestamp for _, timestamp in rows] == [each.replace(tzinfo=UTC) for each in timestamps]


@pytest.mark.parametrize("record", [NUMBERS, TEXTS], ids=["number", "text"])
def test_an_error_cell_rejects_its_row(load, record):
    content = xlsx(top=1, left=1, March=[HEADER, [1, "#DIV/0!"], [2, None], [3, "#N/A"], [4, "#VALUE!"]])
    assert load(record, "a.xlsx", content) == ([(2, None)], [3, 5, 6])


def test_long_integers_keep_their_digits_and_uncalculated_formulas_are_no_blanks(load):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Notes")
        sheet = book.add_worksheet()
        sheet.write_row("B1", HEADER)
        sheet.write_column("B2", [1, 2])
        sheet.write("C2", 1234567)
        for place in ("C3", "B4"):
            sheet.write_formula(place, "=1+1", None, "")
    with zipfile.ZipFile(content) as book:
        parts = {name: book.read(name).replace(b"1234567", b"9007199254740993") for name in book.namelist()}
    assert load(NUMBERS, "a.xlsx", zipped(parts)) == ([(1, 9007199254740993)], [3, 4])


def test_one_sheet_or_all_can_be_named(load):
    content = xlsx(Notes=[["Read me"]], Empty=[], March=[HEADER, [1, 5]], April=[HEADER, [2, 6]])
    assert load(NUMBERS, "a.xlsx", content, sheet="april") == ([(2, 6)], [])
    assert load(NUMBERS, "a.xlsx", content, sheet="*") == ([(1, 5), (2, 6)], [])


def test_cells_in_opposite_corners_are_refused(batches):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", 1)
    with pytest.raises(Invalid, match="stray cell"):
        batches("a.xlsx", content.getvalue())


def ods_row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def ods_cell(text="", attributes="", repeats=1):
    opening = f'<table:table-cell table:number-columns-repeated="{repeats}" {attributes}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


def test_ods_repeats_errors_and_shown_text(load, tmp_path):
    calc = 'xmlns:c="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    rows = [
        ods_row(ods_cell(), repeats=2),
        ods_row(ods_cell("id"), ods_cell("value"), ods_cell(repeats=16_000)),
        ods_row(ods_cell("1.00", 'office:value="1"', repeats=2), repeats=2),
        ods_row(ods_cell("2"), ods_cell("#DIV/0!", f'{calc} office:value="0" c:value-type="error"')),
        ods_row(ods_cell("3"), ods_cell('a<text:s text:c="2"/><text:span>b</text:span>c')),
        ods_row(ods_cell(repeats=16_000), repeats=1_000_000),
    ]
    write_ods_rows("".join(rows), tmp_path / "a.ods")
    assert load(TEXTS, "a.ods", (tmp_path / "a.ods").read_bytes()) == ([(1, "1"), (1, "1"), (3, "a  bc")], [6])


@pytest.mark.parametrize(("across", "down"), [(900, 10**9), (10**9, 1)])
def test_ods_that_repeats_a_cell_without_end_is_refused(batches, tmp_path, across, down):
    write_ods_rows(ods_row(ods_cell("x", repeats=across), repeats=down), tmp_path / "a.ods")
    with pytest.raises(Invalid, match=r"stray cell|MAX_COLUMNS"):
        batches("a.ods", (tmp_path / "a.ods").read_bytes())
