"""A cell means what its sender saw, in every format that has merges, number formats, formulas or hidden rows."""

import io
import zipfile

import fastexcel
import pytest

from benchmarks.formats import write_ods_rows
from cubemill.core.errors import Code, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.number_formats import shown
from cubemill.ingestion.readers.tables import open_tables
from cubemill.ingestion.readers.workbooks import xlsx_cells
from cubemill.ingestion.readers.workbooks.formulas import sums_own_column
from cubemill.spec.columns import Type
from tests.harness import schema
from tests.ingestion.readers.office_files import SHEETS, WORKBOOKS, Drawn, Number, xls, xlsb, xlsx
from tests.ingestion.readers.test_archives import zipped
from tests.ingestion.readers.test_workbooks import ods_cell, ods_row
from tests.ingestion.validated import refusal, spec_of, validated

CLINICS = schema(["clinic"], region="string", clinic="string", beds="integer")
HEADER = ["region", "clinic", "beds"]

every_sheet = pytest.mark.parametrize("name", SHEETS)
every_workbook = pytest.mark.parametrize("name", WORKBOOKS)


def read(name, drawn, record=CLINICS, **options):
    return validated(record, SHEETS[name](drawn), file_name=name, **options)


def column_of(name, values, value_type, **keywords):
    record = schema(["id"], id="integer", value=value_type)
    record["properties"]["value"] |= keywords
    return read(name, Drawn([["id", "value"], *enumerate(values, start=1)]), record)


def rewritten(content, part, change):
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    return zipped({**parts, part: change(parts[part].decode())})


@every_sheet
def test_a_merged_value_stands_in_each_row_and_hides_what_is_under_it(name):
    rows = [HEADER, ["Süd", "A", 4], ["stale", "B", 7], [None, "C", 1], [None, "D", 9], ["stale", "E", 3]]
    result = read(name, Drawn(rows, merges=["A2:A4", "A5:A6"]))
    assert [region for region, _, _ in result.rows] == ["Süd", "Süd", "Süd", None, None]


@every_sheet
def test_a_merged_figure_asks_and_each_choice_answers(name):
    drawn = Drawn([HEADER, ["N", "A", 40], ["N", "B", None], ["N", "C", 3]], merges=["C2:C3"])
    columns = spec_of(CLINICS).columns
    with (
        open_tables(name, io.BytesIO(SHEETS[name](drawn)), columns, ReadOptions(), Settings()) as ([table], _),
        pytest.raises(Invalid, match="C2 is merged with C3") as raised,
    ):
        list(table.batches())
    assert raised.value.code is Code.MERGED_FIGURE
    answers = [read(name, drawn, **choice.options).values for choice in raised.value.choices]
    assert answers == [["40", None, "3"], ["40", "40", "3"]]


@every_sheet
def test_a_figure_merged_across_two_fields_asks(name):
    drawn = Drawn([["clinic", "men", "women"], ["A", 12, None]], merges=["B2:C2"])
    record = schema(clinic="string", men="integer", women="integer")
    assert "B2 is merged with C2" in refusal(record, SHEETS[name](drawn), file_name=name)


@every_sheet
def test_merges_that_repeat_no_figure_do_not_ask(name):
    """A tall header, a tall row, a wide column and a merged code."""
    rows = [["ward_code", "clinic", "beds", None], [None] * 4, [17, "A", 4, None], [None] * 4, [None, "B", 6, None]]
    merges = ["A1:A2", "B1:B2", "C1:D2", "A3:A5", "B3:B4", "C3:D4", "C5:D5"]
    result = read(name, Drawn(rows, merges), schema(ward_code="integer", clinic="string", beds="integer"))
    assert (result.rows, result.rejected) == ([("17", "A", "4"), ("17", "B", "6")], [])


@every_sheet
def test_a_merged_title_is_no_header_and_a_merged_name_heads_each_column(name):
    rows = [["Ministère de la Santé", None, None], ["clinic", "beds", None], [None, "free", "used"], ["A", 4, 7]]
    drawn = Drawn(rows, merges=["A1:C1", "A2:A3", "B2:C2"])
    record = schema(clinic="string", beds_free="integer", beds_used="integer")
    assert read(name, drawn, record).rows == [("A", "4", "7")]
    titled = SHEETS[name](Drawn([["Ministère", None, None], HEADER, ["N", "A", 4]], merges=["A1:C1"]))
    with open_tables(name, io.BytesIO(titled), (), ReadOptions(), Settings()) as ([table], _):
        assert table.names == HEADER


@every_sheet
def test_hidden_rows_load_with_a_note(name):
    result = read(name, Drawn([HEADER, ["N", "A", 4], ["N", "B", 7], [], ["N", "C", 1]], hidden=[3, 4, 5]))
    assert result.values == ["4", "7", "1"]
    assert "Hidden rows were read like the others: 3, 5." in result.notes


@every_sheet
def test_a_code_keeps_its_shown_zeros_only_in_a_text_field(name):
    assert column_of(name, [Number(42, "000000", "000042")], "integer").values == ["42"]
    values = [Number(42, "000000", "000042"), Number(1203, r"000\-000", "001-203"), Number(7, '"PHC"000', "PHC007"), 9]
    assert column_of(name, values, "string").values == ["000042", "001-203", "PHC007", "9"]


@every_workbook
def test_a_percentage_is_read_with_all_its_digits(name):
    values = [Number(0.07, "0%", "7%"), Number(0.12345, "0.0%", "12.3%")]
    assert column_of(name, values, "string").values == ["7%", "12.345%"]
    assert column_of(name, values, "number", maximum=100).values == ["7", "12.345"]
    assert column_of(name, values, "number", maximum=1).values == ["0.07", "0.12345"]


@every_workbook
def test_times_durations_and_dates(name):
    values = [Number(2.25, "[h]:mm"), Number(0.5 + 61 / 86_400, "h:mm AM/PM"), Number(36585, "d mmm yyyy")]
    assert column_of(name, values, "string").values == ["54:00:00", "12:01:01", "2000-02-29"]


@every_workbook
def test_binary_noise_is_rounded_to_fifteen_digits(name):
    assert column_of(name, [Number(0.57 * 100, formula="=0.57*100")], "integer").values == ["57"]
    assert column_of(name, [1.1 * 3, 0.123456789012345], "number").values == ["3.3", "0.123456789012345"]


@every_workbook
def test_a_code_cut_to_fifteen_digits_is_rejected_and_a_large_figure_is_not(name):
    values = [4111222233334440, 411122223333444, 4111222233334445]
    for value_type in ("string", "integer"):
        result = column_of(name, values, value_type)
        assert (result.values, result.rejected) == (["411122223333444", "4111222233334445"], [2])
    assert column_of(name, [2_500_000_000_000_000], "integer").values == ["2500000000000000"]


@pytest.mark.parametrize(
    ("stored", "number_format", "text"),
    [
        ("85", '0"%"', "85"),
        ("85", r"0\%", "85"),
        ("12", '0 "days"', "12"),
        ("12.5", "00000", "12.5"),
        ("1234567", "00000", "1234567"),
        ("1250", "#,##0.00 [$€-407];[Red]-#,##0.00", "1250"),
        ("1250", "0.00E+00", "1250"),
        ("1250", "Standard", "1250"),
        ("45358.75", "[$-439]d mmmm yyyy", "2024-03-07 18:00:00"),
        ("59", "d/m/yy", "1900-02-28"),
        ("-0.0625", "[h]:mm", "-01:30:00"),
        ("0.99999999999", "h:mm", "24:00:00"),
        ("1e9", "d/m/yy", "########"),
    ],
)
def test_number_formats(stored, number_format, text):
    assert shown(stored, number_format, Type.TEXT, counts_from_1904=False).text == text


def test_dates_from_1904():
    drawn = Drawn([["day"], [Number(43896, "dd.mm.yyyy")], [43896]])
    result = validated(schema(day="date"), xlsx(drawn, date_1904=True), file_name="a.xlsx")
    assert result.values == ["2024-03-07", "2024-03-07"]


def test_zeros_that_were_never_calculated_reject_their_rows():
    def beds(*results):
        return Drawn([HEADER, ["N", "A", 0], *(["N", "B", Number(each, formula="=C2+1")] for each in results)])

    reordered = rewritten(
        xlsx(beds(0, 0)),
        "xl/workbook.xml",
        lambda xml: xml.replace('calcId="124519" fullCalcOnLoad="1"', "fullCalcOnLoad='true' calcId='1'"),
    )
    assert validated(CLINICS, reordered, file_name="a.xlsx").rejected == [3, 4]
    assert read("a.xlsx", beds(0, 5)).values == ["0", "0", "5"]
    calculated = rewritten(xlsx(beds(0)), "xl/workbook.xml", lambda xml: xml.replace(' fullCalcOnLoad="1"', ""))
    assert validated(CLINICS, calculated, file_name="a.xlsx").values == ["0", "0"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "a.xml"])
def test_a_sum_formula_makes_a_total_whatever_its_label(name):
    rows = [HEADER, ["N", "A", 4], ["N", "B", 7], ["N", "Ensemble", Number(11, formula="=SUM(C2:C3)")]]
    assert read(name, Drawn(rows)).rejected == [4]
    rows[-1] = ["N", "Ensemble", 11]
    assert read(name, Drawn(rows)).rejected == []


def test_a_sum_that_was_filled_across_is_a_total():
    header = ["clinic", "a", "b", "c", "d"]
    sums = [Number(3, formula="=SUM(B2:B3)"), *[Number(3, formula="=FILLED")] * 3]
    content = rewritten(
        xlsx(Drawn([header, ["A", 1, 1, 1, 1], ["B", 2, 2, 2, 2], ["C", *sums]])),
        "xl/worksheets/sheet1.xml",
        lambda xml: xml.replace("<f>FILLED</f>", '<f t="shared" si="0"/>').replace("<f>", '<f t="shared" si="0">'),
    )
    with open_tables("a.xlsx", io.BytesIO(content), (), ReadOptions(), Settings()) as ([table], _):
        assert next(table.batches()).totals.to_list() == [False, False, True]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUBTOTAL(109,$C$2:$C$8)", True),
        ("SUM(C4,C8)", True),
        ("SUM(C10:C20)", True),
        ("SUM(A9:B9)", False),
        ("SUM(B$2:B9)", False),
        ("SUM(C8,B9)", False),
        ("SUM(C8)", False),
        ("SUM(March!C2:C8)", False),
        ("SUM(C2:C8)/7", False),
    ],
)
def test_only_a_sum_of_its_own_column_is_a_total(formula, expected):
    assert sums_own_column(formula, 9, 2) is expected


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml,
        lambda xml: xml.replace('"', "'"),
        lambda xml: xml.replace("><", ">\n<").replace("<v>\n", "<v>"),
        lambda xml: xml.replace("<", "<x:").replace("<x:/", "</x:").replace("<x:?", "<?").replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace(' r="', ' place="'),
        lambda xml: xml.replace("<sheetData>", '<sheetData><!-- <row r="9"><c r="B9"><v>1</v></c></row> -->'),
        lambda xml: xml.replace("UTF-8", "UTF-16").encode("utf-16"),
    ],
    ids=["plain", "apostrophes", "indented", "prefixed", "no places", "comment", "utf-16"],
)
@pytest.mark.parametrize("block_bytes", [200, 1 << 20])
def test_xlsx_reads_the_same_however_its_xml_is_written(change, block_bytes, monkeypatch):
    monkeypatch.setattr(xlsx_cells, "BLOCK_BYTES", block_bytes)
    rows = [HEADER, *(["R&amp;D <c >", f"a\rb_x000D_{n}", n] for n in range(9))]
    content = xlsx(Drawn(rows, hidden=[4]), constant_memory=True, in_memory=False)
    result = validated(CLINICS, rewritten(content, "xl/worksheets/sheet1.xml", change), file_name="a.xlsx")
    assert result.rows == [(region, clinic, str(beds)) for region, clinic, beds in rows[1:]]
    assert "Hidden rows were read like the others: 4." in result.notes


def test_the_xlsb_of_these_tests_is_one_that_another_reader_takes():
    content = xlsb(Drawn([HEADER, ["N", "शाला", -4], ["S", "B", 2.5]]))
    assert fastexcel.read_excel(content).load_sheet(0).to_polars().rows() == [("N", "शाला", -4), ("S", "B", 2.5)]


@every_sheet
@pytest.mark.parametrize("wrong_name", ["a.xls", "a.xlsx", "a.ods"])
def test_a_sheet_under_another_name_is_read_as_what_it_is(name, wrong_name):
    content = SHEETS[name](Drawn([HEADER, ["Île", "A", 4]]))
    assert validated(CLINICS, content, file_name=wrong_name).rows == [("Île", "A", "4")]


@every_workbook
def test_a_workbook_named_csv_is_a_workbook_in_an_archive_too(name):
    content = zipped({"a.csv": WORKBOOKS[name](Drawn([HEADER, ["Île", "A", 4]]))})
    assert validated(CLINICS, content, file_name="a.zip").rows == [("Île", "A", "4")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_named_xls_is_text(encoding):
    content = "region\tclinic\tbeds\nÎle\tA\t4\n".encode(encoding)
    assert validated(CLINICS, content, file_name="a.xls").rows == [("Île", "A", "4")]


def test_a_readme_in_another_encoding_is_left_out_but_data_in_one_asks():
    data = "region,clinic,beds\nÎle,A,4\n"
    archive = zipped({"LISEZMOI.txt": "Données à jour".encode("cp1252"), "a.csv": data})
    result = validated(CLINICS, archive, file_name="a.zip")
    assert result.values == ["4"]
    assert "LISEZMOI.txt" in " ".join(result.notes)
    assert "not utf-8" in refusal(CLINICS, zipped({"b.txt": data.encode("cp1252"), "a.csv": data}), file_name="a.zip")


def test_a_password_is_named():
    plain = xls(Drawn([HEADER]))
    interface_header = b"\xe1\x00\x02\x00\xb0\x04"
    locked = {
        "a.xls": plain.replace(interface_header, b"\x2f\x00\x02\x00\x01\x00"),
        "a.xlsx": plain.replace("Workbook".encode("utf-16-le") + bytes(16), "EncryptedPackage".encode("utf-16-le")),
        "a.ods": zipped({"content.xml": b"\x93\x07", "META-INF/manifest.xml": "<m><encryption-data/></m>"}),
    }
    for name, content in locked.items():
        assert "locked with a password" in refusal(CLINICS, content, file_name=name)


def test_a_stray_cell_is_named_and_refuses_only_its_own_sheet():
    stray = [[None] * 16_383 + ["x"]]
    content = xlsx(Drawn([HEADER, ["N", "A", 4], *stray]))
    assert "XFD3" in refusal(CLINICS, content, file_name="a.xlsx")
    other = xlsx(Drawn([["notes"], *stray]))
    archive = zipped({"notes.xlsx": other, "a.csv": "clinic,beds\nA,4\n"})
    assert validated(CLINICS, archive, file_name="a.zip").values == ["4"]


def test_long_text_that_is_repeated_counts_against_the_limit(tmp_path):
    write_ods_rows(ods_row(ods_cell("x" * 30_000), repeats=100_000), tmp_path / "a.ods")
    assert "MAX_SHEET_CELLS" in refusal(CLINICS, (tmp_path / "a.ods").read_bytes(), file_name="a.ods")


@every_sheet
def test_merged_copies_count_against_the_limit(name):
    drawn = Drawn([HEADER, ["x" * 3200, "A", 1], *[[None, "B", 2]] * 20], merges=["A2:A22"])
    settings = Settings(max_sheet_cells=1000)
    assert "MAX_SHEET_CELLS" in refusal(CLINICS, SHEETS[name](drawn), file_name=name, settings=settings)
    assert len(read(name, Drawn(drawn.rows), settings=settings).rows) == 21
