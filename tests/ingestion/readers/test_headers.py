"""Finding the header, matching its names, and the options that steer both."""

import io
import zipfile

import pytest

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers.headers import HeaderMatcher
from cubemill.spec.read_options import read_options_from_form
from tests.harness import schema
from tests.ingestion.validated import refusal, validated

MARKS = schema(["school_id", "grade"], school_id="string", grade="integer", pass_pct="number")
ROW = ("007", "5", "80")


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("top", ["", "sep={}\n", 'Marks; "March, 2024\n\n', "Report{0}{0}\ngrade{0}5\n"])
def test_the_header_is_found_below_titles(delimiter, top):
    result = validated(
        MARKS, top.format(delimiter) + "Pass %, GRADE ,School-ID\n80,5,007\n1,x,1".replace(",", delimiter)
    )
    assert (result.rows, result.rejected) == ([ROW], [top.count("\n") + 3])
    assert any("skipped" in note for note in result.notes) == bool(top)


@pytest.mark.parametrize("required", [[], ["date"]])
def test_a_label_above_the_table_is_not_its_header(required):
    result = validated(schema(required, date="date", n="integer"), "Date,2024-03-01\ndate,n\n2024-03-07,5\n")
    assert (result.rows, result.errors) == ([("2024-03-07", "5")], [])


@pytest.mark.parametrize(("top", "row"), [(["", "count"], 1), (["Counts", ""], 2)])
def test_with_no_spec_an_unnamed_index_column_is_not_taken_for_a_title(top, row):
    assert HeaderMatcher((), ReadOptions()).find([[top], [["a", "b"]], [["c", "d"]]])[0] == row


def test_a_missing_field_is_listed_with_the_names_found():
    assert "lacks grade; the names found are school_id, class" in refusal(MARKS, "Marks\nschool_id,class\n7,5\n")


@pytest.mark.parametrize("text", ["", "\n\n", "\ufeff"])
def test_an_empty_file_says_so(text):
    assert refusal(MARKS, text) == "The file is empty"


def test_the_format_is_the_extensions():
    assert validated(MARKS, "school_id,grade\n7,5", file_name="A.b.CSV").values == ["5"]
    assert ".csv" in refusal(MARKS, "school_id,grade\n7,5", file_name="marks.doc")


def test_an_exact_name_wins_and_the_rest_is_noted():
    result = validated(MARKS, "School ID,school_id,grade,pass_pct,teacher\nx,007,5,80,y\n")
    assert (result.rows, result.notes) == ([ROW], ["These columns were ignored: School ID, teacher."])


def test_two_columns_for_one_field_must_agree():
    text = "school_id,Grade,GRADE\n7,5,5 \n"
    assert validated(MARKS, text).values == ["5"]
    assert "disagree in row 3" in refusal(MARKS, text + "7,5,6\n")
    assert validated(MARKS, text + "7,5,6\n", columns={"Grade": None}).values == ["5", "6"]


@pytest.mark.parametrize("name", ["pas_pct", "Pass % (2024)"])
def test_a_misspelt_optional_field_must_be_mapped_or_ignored(name):
    text = f"school_id,grade,{name}\n007,5,80\n"
    assert "option columns" in refusal(MARKS, text)
    assert validated(MARKS, text, read={"columns": {name.upper(): "pass_pct"}}).rows == [ROW]
    assert validated(MARKS, text, columns={name: None}).rows == [ROW[:2]]


def test_tables_of_a_keyed_file_must_have_the_same_columns():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("north.csv", "school_id,grade,pass_pct\n007,5,80\n")
        archive.writestr("south.csv", "school_id,grade\n008,5\n")
    both = {"content": content.getvalue(), "file_name": "marks.zip", "member": "*"}
    assert validated(MARKS, **both).rows == [ROW, ("008", "5", None)]
    assert "south.csv has no column for pass_pct" in refusal(MARKS, key=["school_id"], **both)


def test_a_keyed_file_may_not_blank_stored_values_by_leaving_a_column_out(service):
    name = service.register(MARKS, key=["school_id"])
    service.load(name, "school_id,grade,pass_pct\n007,5,80\n")
    assert "pass_pct" in service.load(name, "school_id,grade\n007,6\n")["error"]
    assert service.rows(name, "grade, pass_pct") == [(5, 80)]


def test_header_row_and_data_row():
    assert validated(MARKS, "007;5;80\n", header_row="0").rows == [ROW]
    assert validated(MARKS, "Marks\n007,5,80\n", read={"header_row": 0, "data_row": 2}).errors == []
    text = "school_id,grade\nschool_id,grade,pass_pct\ncode,class,%\n007,5,80\n"
    result = validated(MARKS, text, header_row="2", data_row="4")
    assert (result.rows, result.errors) == ([ROW], [])
    assert "nothing in row 9" in refusal(MARKS, text, header_row="9")


def test_the_form_overrides_the_specs_read():
    assert validated(MARKS, "school_id:grade\n7:5", read={"delimiter": "~"}, delimiter=":").values == ["5"]


@pytest.mark.parametrize(("allowed", "fails"), [("0", True), ("0.2", True), ("0.25", False), ("1", False)])
def test_max_invalid_is_a_share_or_a_count(allowed, fails):
    result = validated(MARKS, "school_id,grade\n1,1\n2,2\n3,3\n4,x\n", max_invalid=allowed)
    assert ("more than the limit" in (result.failure or "")) == fails


@pytest.mark.parametrize(
    "form",
    [
        *({"encoding": name} for name in ("klingon", "base64", "punycode")),
        *({"delimiter": mark} for mark in (",,", "x", '"')),
        *({"date_format": pattern} for pattern in ("DD/MM/YYYY", "%d/%m", "%d%d", "%Y-%d-%m")),
        {"quote": " "},
        {"decimal": ";"},
        {"header_row": "first"},
        {"header_row": "3", "data_row": "2"},
        {"columns": "[1]"},
        {"max_invalid": "-1"},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(form):
    with pytest.raises(Invalid, match=list(form)[-1]):
        read_options_from_form(form)
