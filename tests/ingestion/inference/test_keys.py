import io

import pytest

from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.inference.schema import infer
from cubemill.spec.model import Kind

DAY = "2025-04-01"


def key_of(header, *rows, kind=Kind.EVENT):
    content = io.BytesIO("\n".join([header, *rows]).encode())
    return infer("data.csv", content, kind, None, ReadOptions(), Settings()).spec.get("key")


@pytest.mark.parametrize(
    ("header", "rows", "key"),
    [
        ("date,school_id,present", [f"{DAY},a,1", f"{DAY},b,2"], ["date", "school_id"]),
        ("date,school_id,present", [f"{DAY},a,1", "2025-04-02,a,2"], ["date", "school_id"]),
        ("date,school,grade,class_size", [f"{DAY},7,5,1", f"{DAY},8,5,2"], ["date", "school", "grade"]),
        ("Year,schoolId,gender,pupils", ["2025,a,f,1", "2025,b,f,2"], ["Year", "schoolId", "gender"]),
        ("S.No,date,school_id,school_name,remarks", [f"1,{DAY},a,A,x", f"2,{DAY},b,B,"], ["date", "school_id"]),
        ("date,school_id,Roll No,present", [f"{DAY},a,1,yes", f"{DAY},a,2,no"], ["date", "school_id", "Roll No"]),
        ("school_id,name,district_id", ["a,A,d", "b,B,e"], ["school_id"]),
        ("student_id,subject,band", ["a,Maths,A", "b,Maths,B"], ["student_id", "subject"]),
    ],
)
def test_a_key_has_all_that_says_what_a_row_is_about(header, rows, key):
    assert key_of(header, *rows) == key


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("date,school_id,present", [f"{DAY},a,1", f"{DAY},a,2"]),  # only the figure differs
        ("at,device_id,units", [f"{DAY}T06:00:00Z,a,1", f"{DAY}T11:30:00+05:30,a,2"]),
        ("date,grade,gender,present", [f"{DAY},5,f,1", f"{DAY},6,m,2"]),  # another school has the same
        ("date,class_id,present", [f"{DAY},5,1", f"{DAY},6,2"]),
        ("id,date,amount", [f"1,{DAY},1", f"2,{DAY},2"]),
        ("school_id,present", ["a,1", "b,2"]),  # another day has the same
        ("date,school_id,section,present", [f"{DAY},a,x,1", f"{DAY},b,,2"]),
        ("date,school_id,present", [f"{DAY},a,1", f"{DAY},{'b' * 700},2"]),
        ("date,school_id,present", [f"{DAY},a,1"]),
    ],
)
def test_no_key_is_proposed_that_could_lose_a_row(header, rows):
    assert key_of(header, *rows) is None


def test_a_repeat_at_the_end_of_a_long_file_counts():
    rows = [f"{DAY},s{number},1" for number in range(300_000)]
    assert key_of("date,school_id,present", *rows, f"{DAY},s0,2") is None


def test_a_dimension_is_keyed_by_its_first_codes_and_its_school():
    def key(*lines):
        return key_of(*lines, kind=Kind.DIMENSION)

    assert key("school_id,block_id,seats,opened", f"a,x,1,{DAY}", f"b,x,2,{DAY}") == ["school_id"]
    assert key("block_id,village_id,name", "x,1,A", "x,2,B") == ["block_id", "village_id"]
    assert key("teacher_id,name,school_id", "1,A,a", "2,B,a") == ["teacher_id", "school_id"]


def test_a_figure_with_a_typing_mistake_is_pointed_out_and_is_in_no_key():
    content = io.BytesIO(f"date,school_id,meals\n{DAY},a,110\n{DAY},b,12o\n{DAY},c,95\n".encode())
    proposal = infer("data.csv", content, Kind.EVENT, None, ReadOptions(), Settings())
    assert "key" not in proposal.spec
    assert any("'meals' is left as text" in note and "'12o'" in note for note in proposal.notes)


def test_a_grade_that_is_mostly_numbers_stays_in_the_key():
    rows = [f"{DAY},a,{grade},9" for grade in ("KG", 1, 2)]
    assert key_of("date,school_id,grade,meals", *rows) == ["date", "school_id", "grade"]
