"""Rows and columns that hold no records are still recognised when a sheet is reshaped."""

import pytest

from tests.harness import schema
from tests.ingestion.validated import refusal, validated

PLACES = schema([], district="string", school="string", boys="integer", year="integer")
MARKS = schema([], pupil="string", subject="string", marks="integer")
BY_SUBJECT = {"unpivot": {"names_to": "subject", "values_to": "marks"}}
ADDED = {"fill_down": ["district"], "values": {"year": 2025}}


@pytest.mark.parametrize("last_row", [",,93", ",* provisional figures,", "district,school,boys"])
def test_added_cells_do_not_make_a_record_of_a_total_a_footnote_or_a_header(last_row):
    result = validated(PLACES, f"district,school,boys\nPune,A,30\n,B,41\nNashik,C,17\n,D,5\n{last_row}\n", read=ADDED)
    assert result.rejected == [6]
    assert [row[0] for row in result.rows] == ["Pune", "Pune", "Nashik", "Nashik"]


def test_added_cells_do_not_hide_column_numbers():
    assert validated(PLACES, "district,school,boys\n(1),(2),(3)\nPune,A,30\n", read=ADDED).rejected == [2]


def test_a_repeated_header_is_not_filled_down():
    result = validated(PLACES, "district,school,boys\nPune,A,30\ndistrict,school,boys\n,B,41\n", read=ADDED)
    assert result.rows == [("Pune", "A", "30", "2025"), ("Pune", "B", "41", "2025")]


def test_a_subtotal_that_has_a_district_but_no_school_is_rejected():
    text = "district,school,boys\nPune,A,30\nPune,B,41\nPune,,71\nNashik,C,17\nNashik,D,5\nNashik,,22\n"
    assert validated(PLACES, text).rejected == [4, 7]


def test_a_school_without_a_district_is_no_total():
    assert validated(PLACES, "district,school,boys\nPune,A,1\nPune,B,1\n,C,2\nPune,D,1\n").rejected == []


@pytest.mark.parametrize("header", ["Overall", "All", ""])
def test_a_column_that_sums_the_others_is_not_unpivoted(header):
    text = f"Sr. No.,pupil,Maths,Art,{header}\n1,A,30,41,71\n2,B,22,17,39\n3,C,45,12,57\n"
    result = validated(MARKS, text, read=BY_SUBJECT)
    assert result.values == ["30", "41", "22", "17", "45", "12"]
    assert any(note.startswith("Left out") for note in result.notes)


def test_a_column_that_sums_the_others_only_in_some_rows_is_unpivoted():
    text = "pupil,Maths,Art,Hindi\nA,30,41,71\nB,22,17,39\nC,45,12,57\nD,8,9,30\n"
    assert len(validated(MARKS, text, read=BY_SUBJECT).rows) == 12


def test_the_count_below_a_column_of_ticks_is_a_total():
    record = schema([], pupil="string", date="date", present="boolean")
    read = {"unpivot": {"names_to": "date", "values_to": "present"}, "map": {"present": {"P": True, "A": False}}}
    result = validated(record, "pupil,13/07/2025,14/07/2025\nAsha,P,A\nRavi,P,P\nTotal,2,1\n", read=read)
    assert result.values == ["true", "false", "true", "true"]


def test_any_unknown_column_of_figures_is_offered_for_the_missing_field():
    question = refusal(schema([], school="string", pupils="integer"), "school,rooms,strength\nA,4,120\nB,5,98\n")
    assert 'option columns {"strength":"pupils"}' in question


@pytest.mark.parametrize("header", ["school,boys,year", "School,Enrolment,\n,Boys,Year"])
def test_a_header_is_not_taken_for_a_title_cell_when_a_title_row_is_missing(header):
    reason = refusal(PLACES, f"Report\n{header}\nA,30,2025\n", read={"cells": {"district": "A2"}})
    assert "should hold the district, but is the header" in reason


@pytest.mark.parametrize(
    ("text", "rejected"),
    [
        ("school,remarks,n\nP,a,10\nP,b,20\nP,,30\nP,c,10\n", []),
        ("teacher,day,n\na,2025-01-01,10\nb,2025-01-02,20\n,2025-01-03,30\nc,2025-01-04,10\n", []),
        ("id,teacher,n\n1,a,10\n2,b,20\n3,,30\n4,c,10\n", []),
        ("teacher,day,n\na,2025-01-01,10\nb,2025-01-01,20\n,2025-01-01,30\nc,2025-01-02,10\n", [4]),
    ],
    ids=["no remark", "its own date", "its own id", "the date of the rows that it sums"],
)
def test_a_row_that_lacks_a_text_is_a_total_only_if_nothing_else_names_it(text, rejected):
    types = {"id": "integer", "day": "date", "n": "integer"}
    fields = {name: types.get(name, "string") for name in text.partition("\n")[0].split(",")}
    assert validated(schema([], **fields), text).rejected == rejected


def test_the_examples_of_an_error_name_an_unpivoted_row_once(service):
    name = service.register(MARKS, read=BY_SUBJECT)
    reply = service.upload(name, "pupil,Maths,Art\nA,30,41\nB,22,17\nTotal,52,58\n", path="/ingestion/validate")
    [group] = reply["faults"]
    assert (group["count"], group["examples"]) == (2, [{"row": 4, "value": None}])
