"""Sheets laid out for people: several header rows, a column for each day, titles, and a column's own words."""

import json

import pytest

from cubemill.ingestion.readers import csv as csv_reader
from tests.commands import ROOT
from tests.harness import schema
from tests.ingestion.validated import refusal, validated

DAILY = schema(["school", "date", "present"], school="string", date="date", present={"type": "integer", "minimum": 0})
BY_DAY = {"unpivot": {"names_to": "date", "values_to": "present"}}
WIDE = "School,13/07/2025,14/07/2025,Total\nA,1,2,3\n\nB,,40,40\n"
LONG = [("A", "2025-07-13", "1"), ("A", "2025-07-14", "2"), ("B", "2025-07-14", "40")]
PLACES = schema(["school"], district="string", school="string", n="number")
YAML = {"Content-Type": "application/yaml"}


@pytest.mark.parametrize(
    "fields", [("boys", "girls"), ("enrolment_boys", "Enrolment (girls)"), ("boys_enrolment", "girls_enrolment")]
)
@pytest.mark.parametrize("header_row", [None, [2, 3]])
def test_a_field_matches_the_lower_name_the_upper_or_both(fields, header_row):
    record = schema(["school"], school="string", **dict.fromkeys(fields, "integer"), remarks="string")
    text = "Report;;;\nSchool;Enrolment;;Remarks\n;Boys;Girls;\nNorth;10;12;ok\n"
    assert validated(record, text, read={"header_row": header_row}).rows == [("North", "10", "12", "ok")]


def test_a_value_that_is_a_fields_name_is_not_a_second_header_row():
    record = schema(["pupil"], pupil="string", absent="boolean")
    assert validated(record, "pupil,remark\nAsha,absent\nRavi,\n").rows == [("Asha",), ("Ravi",)]


def test_the_same_lower_name_under_two_upper_ones_is_not_guessed():
    text = "School,Enrolled,,Present,\n,Boys,Girls,Boys,Girls\nNorth,10,12,9,8\n"
    assert "Two columns stand for 'boys'" in refusal(schema(["school"], school="string", boys="integer"), text)


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "School,July 2025,,Total\n,13,14,\nA,1,2,3\nB,,40,40\n",
        "School,Present,,\n,2025-07-13,14 Jul 2025,Total\nA,1,2,3\nB,,40,40\n",
        "school,date,present\nA,2025-07-13,1\nA,2025-07-14,2\nB,2025-07-14,40\n",
    ],
    ids=["dates", "a month above its days", "dates below the field's name", "already long"],
)
def test_each_filled_cell_under_a_day_becomes_a_row(text):
    result = validated(DAILY, text, read=BY_DAY)
    assert (result.rows, result.errors) == (LONG, [])


def test_json_records_are_unpivoted_too():
    records = [{"school": "A", "2025-07-13": 1, "2025-07-14": 2}, {"school": "B", "2025-07-14": 40}]
    assert validated(DAILY, json.dumps(records), read=BY_DAY, file_name="a.json").rows == LONG


def test_a_header_that_is_no_value_is_left_out_with_a_note():
    assert "Left out, as their headers are no date: Total." in validated(DAILY, WIDE, read=BY_DAY).notes
    marks = schema(pupil="string", subject={"enum": ["Maths", "Hindi"]}, mark="integer")
    options = {"unpivot": {"names_to": "subject", "values_to": "mark"}}
    result = validated(marks, "pupil,Maths,Hindi,Rank\nAsha,70,80,1\n", read=options)
    assert result.rows == [("Asha", "Maths", "70"), ("Asha", "Hindi", "80")]
    marks["properties"]["subject"] = {"type": "string"}
    assert len(validated(marks, "pupil,Maths,Hindi,Grand Total\nAsha,70,80,150\n", read=options).rows) == 2


@pytest.mark.parametrize("header", ["31/06/2025", "15/072025", "I5/07/2025", "15/07/20255", "15 Jly 2025"])
def test_rows_under_a_mistyped_date_are_rejected(header):
    result = validated(DAILY, f"School,13/07/2025,14/07/2025,{header},Rank\nA,1,2,7,1\nB,,40,,2\n", read=BY_DAY)
    assert result.rows == LONG
    assert [(error["row"], error["value"]) for error in result.errors] == [(2, header)]


def test_an_error_names_the_sheets_own_row_and_column():
    result = validated(DAILY, "School,13/07/2025,14/07/2025\nA,1,2\nB,-1,x\n", read=BY_DAY)
    assert [(e["row"], e["column"], e["value"]) for e in result.errors] == [
        (3, "13/07/2025", "-1"),
        (3, "14/07/2025", "x"),
    ]
    assert result.errors_csv.count(b"\n") == 3


@pytest.mark.parametrize("block_bytes", [16, 1 << 20])
def test_a_row_of_totals_is_rejected_in_every_column(block_bytes, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
    result = validated(DAILY, WIDE + "C,5,5,10\nTotal,6,47,53\n", read=BY_DAY)
    assert len(result.rows) == 5
    assert [(error["row"], error["keyword"]) for error in result.errors] == [(6, "total")] * 2


def test_ambiguous_or_repeated_days_are_not_guessed():
    assert "%d/%m/%Y" in refusal(DAILY, "School,01/07/2025,02/07/2025\nA,1,2\n", read=BY_DAY)
    assert "Several columns" in refusal(DAILY, "School,13/07/2025,13/07/2025\nA,1,2\n", read=BY_DAY)
    assert "No column's header is a date" in refusal(DAILY, "School,1,2\nA,1,2\n", read=BY_DAY)


@pytest.mark.parametrize("block_bytes", [12, 1 << 20])
def test_fill_down_repeats_the_cell_above_but_makes_no_rows(block_bytes, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
    text = "District,school,n\n,z,0\nPune,a,1\n,b,2\n,,\n ,c,\nAgra,d,4\n,e,5\n"
    result = validated(PLACES, text, fill_down="district")
    assert [row[:2] for row in result.rows] == [
        (None, "z"),
        *(("Pune", s) for s in "abc"),
        *(("Agra", s) for s in "de"),
    ]
    assert result.rows[3][2] is None


def test_values_fills_only_a_field_that_the_file_lacks():
    read = {"values": {"district": "Pune", "n": 1.234}, "decimal": ","}
    assert validated(PLACES, "school;\na;\n;\n", read=read).rows == [("Pune", "a", "1.234")]
    assert validated(PLACES, "school;district\na;Agra\n", read=read).rows == [("Agra", "a", "1.234")]


@pytest.mark.parametrize(("title", "cell"), [("District,Pune", "B2"), ("District: Pune", "a2")])
def test_cells_takes_a_field_from_the_title(title, cell):
    text = f"Meals\n{title}\nschool,n\na,1\n"
    assert validated(PLACES, text, read={"cells": {"district": cell}}).rows == [("Pune", "a", "1")]


@pytest.mark.parametrize(("cell", "words"), [("C1", "is empty"), ("A9", "not above the table")])
def test_a_title_cell_that_is_not_there_fails_the_file(cell, words):
    assert words in refusal(PLACES, "Meals\nschool,n\na,1\n", read={"cells": {"district": cell}})


def test_map_translates_a_columns_own_words():
    record = schema(["school"], school="string", toilet="boolean", share="number")
    read = {
        "map": {"toilet": {"हाँ": True, "नहीं": False, "Oui": True, "?": None}, "share": {"half": 0.5}},
        "decimal": ",",
    }
    result = validated(record, "school;toilet;share\nहाँ; हाँ ;half\nb;नहीं;0,25\nc;OUI;\nd;?;\ne;शायद;\n", read=read)
    assert result.rows == [("हाँ", "true", "0.5"), ("b", "false", "0.25"), ("c", "true", None), ("d", None, None)]
    assert result.rejected == [6]


def test_an_option_that_names_no_field_is_refused(service):
    assert "name distrit" in refusal(PLACES, "school\na\n", fill_down="distrit")
    document = {"event_name": "never", "schema": PLACES, "read": {"values": {"blok": "x"}}}
    assert "name blok" in service.call("POST", "/spec/event", document, status=400)["message"]


STYLESHEET = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">{}
<xsl:template match="/"><rows><xsl:for-each select="//s">
<row district="{{../@name}}" school="{{@id}}" n="{{{}}}"/></xsl:for-each></rows></xsl:template></xsl:stylesheet>"""
NESTED = '<state><d name="Pune"><s id="a">1</s><s id="b">2</s></d></state>'


def test_xslt_reshapes_xml():
    result = validated(PLACES, NESTED, file_name="a.xml", xslt=STYLESHEET.format("", "."))
    assert result.rows == [("Pune", "a", "1"), ("Pune", "b", "2")]


def test_xslt_may_read_no_file_and_cannot_run_for_ever(tmp_path):
    secret = tmp_path / "secret.xml"
    secret.write_text("<n>4711</n>")
    endless = '<xsl:template match="state" name="t"><xsl:call-template name="t"/></xsl:template>'
    for stylesheet in (
        STYLESHEET.format("", f"document('{secret}')"),
        STYLESHEET.format(f'<xsl:import href="{secret}"/>', "."),
        f'<!DOCTYPE x [<!ENTITY e SYSTEM "{secret}">]>' + STYLESHEET.format("", "."),
        STYLESHEET.format(endless, ".").replace("<rows>", '<rows><xsl:call-template name="t"/>'),
        "<not xml",
    ):
        message = refusal(PLACES, NESTED, file_name="a.xml", xslt=stylesheet)
        assert "xslt" in message and "4711" not in message


@pytest.mark.parametrize("required", [["school"], ["school", "date", "present"]])
def test_a_column_for_each_day_asks_and_its_answer_loads(service, required):
    name = service.register(DAILY | {"required": required})
    entry = service.load(name, WIDE)
    assert (entry["error_code"], service.rows(name, "school")) == ("unknown_columns", [])
    assert service.load(name, WIDE, **entry["choices"][0]["options"])["processed_data_count"] == 3
    assert service.rows(name, "present") == [(1,), (2,), (40,)]


def test_figures_under_another_name_ask_but_codes_and_serial_numbers_do_not(service):
    name = service.register(PLACES, append_only=True)
    text = "school,Meals served\na,10\nb,12\n"
    use, leave_out = service.load(name, text)["choices"]
    service.load(name, text, **use["options"])
    assert service.rows(name, "school, n") == [("a", 10), ("b", 12)]
    assert service.load(name, text, **leave_out["options"])["file_status"] == "Archived"
    assert service.load(name, "Sr,school,UDISE code\n1,a,2701\n2,b,2702\n")["file_status"] == "Archived"


def test_infer_proposes_unpivot_for_a_column_for_each_day(service):
    proposal = service.upload("", WIDE, path="/spec/infer", file_name="wide_sheet.csv")
    assert proposal["spec"]["read"]["unpivot"] == {"names_to": "date", "values_to": "value"}
    assert (
        proposal["spec"]["schema"]["properties"] == schema(School="string", date="date", value="integer")["properties"]
    )
    assert proposal["total_data_count"] == 3


def test_the_example_register_loads_with_its_spec_alone(service):
    example = ROOT / "examples/register"
    service.call("POST", "/spec/event", (example / "specs/register.yaml").read_text(), headers=YAML)
    service.call("POST", "/spec/dataset", (example / "specs/register_by_district.yaml").read_text(), headers=YAML)

    entry = service.load("register", (example / "register.xlsx").read_bytes(), file_name="register.xlsx")

    assert entry["processed_data_count"] == 5 * 27, entry
    assert {error["keyword"] for error in service.errors(entry["pid"])} == {"total"}
    assert service.sql("SELECT DISTINCT block FROM ingestion.register") == [("Northfield",)]
    assert service.rows("register_by_district", "district, schools, present") == [
        ("Amberhill", 3, 913 + 1219 + 1507),
        ("Reedwater", 2, 1804 + 2110),
    ]
