"""Files that could load without a fault, and with the wrong figures."""

import io

import pytest
import xlsxwriter

from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.readers import csv
from cubemill.spec.model import Kind
from tests.harness import schema
from tests.ingestion.validated import SETTINGS, refusal, validated

PUPILS = schema(["id"], id="string", boys="integer", girls="integer")
SCHOOLS = schema(id="string", name="string", n="integer", amount="number")


def inferred(text):
    return infer("a.csv", io.BytesIO(text.encode()), Kind.EVENT, None, ReadOptions(), SETTINGS)


@pytest.mark.parametrize("gap", ["\n", "Table 2\n"])
@pytest.mark.parametrize("header", ["id,girls,boys", "Girls,Boys,ID", "id,teachers", "id,teachers,cooks"])
def test_a_second_table_fails_the_file(gap, header):
    assert "Row 4 is the header of another" in refusal(PUPILS, f"id,boys,girls\nA,1,2\n{gap}{header}\nB,20,10\n")


def test_a_respelt_header_is_rejected_and_a_name_may_be_a_value():
    result = validated(SCHOOLS, "id,name,n\nA,Name,1\nID,Name,N\nid,x,2\nB,n,\nName:,Asha,\n")
    assert (result.rejected, len(result.rows)) == ([3], 4)


@pytest.mark.parametrize("label", ["Total Haveli", "Total Students", "G.Total", "Total =", "GRAND TOTAL*"])
@pytest.mark.parametrize("block_bytes", [16, 1 << 20])
def test_a_total_is_known_by_its_sums(label, block_bytes, monkeypatch):
    monkeypatch.setattr(csv, "BLOCK_BYTES", block_bytes)
    assert validated(SCHOOLS, f"id,n,amount\nA,10,50\nB,20,60\n{label},30,55\n").rejected == [4]
    assert validated(schema(id="string", students_no="integer"), f"id,students_no\nA,1\nB,5\n{label},6\n").rejected == [
        4
    ]


def test_a_name_with_the_word_total_is_data():
    result = validated(SCHOOLS, "id,name,n,amount\n1,A,10,1\n2,Gurukul Total,4,1\n")
    assert (result.errors, result.notes) == ([], [])


def test_a_total_that_loads_is_noted():
    assert "row 2, 5." in validated(SCHOOLS, "id,n\nTotal,31\nA,10\nB,21\nTotal,30\n").notes[-1]


def test_a_rounded_code_rejects_its_row_even_in_errors_csv():
    result = validated(SCHOOLS, "id,n\na,2.72501E+11\nb,1.2E+1\nc,1E+12\nd,1.23456789012E+11\n")
    assert result.values == ["12", "1000000000000", "123456789012"]
    assert "rounded by a spreadsheet" in result.errors[0]["message"]
    assert validated(SCHOOLS, result.errors_csv).rows == []
    assert validated(SCHOOLS, "id,amount\na,2.72501E+11\n").errors == []


def test_a_workbooks_long_number_is_no_key():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["id", 2019272501001010000, 272501001001])
    assert validated(SCHOOLS, content.getvalue(), file_name="a.xlsx", key=["id"]).rejected == [2]
    assert "only 15 digits" in str(validated(SCHOOLS, content.getvalue(), file_name="a.xlsx").errors)


def test_parts_of_an_html_cell_do_not_run_together():
    cells = [
        "12<sup>1</sup>",
        "12<br>345",
        "<p>12</p> <p>345</p>",
        '<span style="display: none">0007</span>7',
        "<p>1 234",
    ]
    page = "<table><tr><th>n" + "".join(f"<tr><td>{cell}" for cell in cells)
    result = validated(SCHOOLS, page, file_name="a.html")
    assert (result.values, result.rejected) == (["7", "1234"], [2, 3, 4])


def test_the_one_cell_that_decides_a_spelling_is_named():
    assert "'4,5'" in validated(SCHOOLS, "id;amount\na;1.250\nb;2.500\nc;4,5\n").notes[-1]
    assert "Only" not in validated(SCHOOLS, "id;amount\na;1.250\nb;2,5\nc;4,5\n").notes[-1]
    assert "'02/13/2024'" in validated(schema(day="date"), "day\n01/02/2024\n02/13/2024\n").notes[-1]


def test_records_may_spell_a_key_in_several_ways():
    content = '[{"id": "1", "Boys": 3}, {"ID": "2", "boys": 4}, {"id": "3", "boys": 5, "Boys": 0}]'
    assert [row[:2] for row in validated(PUPILS, content, file_name="a.json").rows] == [("1", 3), ("2", 4), ("3", 5)]


@pytest.mark.parametrize("end", ["\x1a", "\r\n\x1a", "\r\n\x1a\r\n"])
def test_a_final_ctrl_z_is_no_text(end):
    result = validated(PUPILS, f"id,boys\r\nA,1{end}")
    assert (result.rows, result.errors) == ([("A", "1")], [])


def test_the_format_advised_for_a_short_year_reads_full_years_too():
    record, text = schema(day="date"), "day\n13/02/2024\n15/02/24\n02/13/2024\n"
    assert "%d/%m/%y" in refusal(record, text)
    result = validated(record, text, date_format="%d/%m/%y", mixed_dates="reject")
    assert result.values == ["2024-02-13", "2024-02-15"]
    assert "date format %d/%m/%y" in result.errors[0]["message"]


def test_inference_passes_over_labels_and_doubts_a_header_of_values():
    proposal = inferred("District:,Pune,Block:,Haveli\nid,name,n,m\n1,A,2,3\n")
    assert list(proposal.spec["schema"]["properties"]) == ["id", "name", "n", "m"]
    assert "row 2" in proposal.notes[0]
    assert "header row to 0" in inferred("1,A,5\n2,B,6\n").notes[0]


def test_columns_named_as_codes_are_inferred_as_text():
    fields = inferred("Code,school_id,blockId,paid\n731,1,2,3\n").spec["schema"]["properties"]
    assert [each["type"] for each in fields.values()] == ["string", "string", "string", "integer"]


def test_names_that_differ_in_their_digits_are_different_fields():
    record = schema(id="string", pupils="integer", meals_2023="integer")
    assert validated(record, "id,pupils,meals_2024\na,2,1\n").rows == [("a", "2")]
