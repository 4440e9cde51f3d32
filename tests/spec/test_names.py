"""How names become tables and columns."""

import pytest

from cubemill.core.errors import Invalid
from cubemill.spec.names import column_names, sql_name


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("School ID", "school_id"),
        ("Pass %", "pass_pct"),
        ("a - (b)", "a_b_"),
        ("a__b", "a__b"),
        ('a"; b', "a_b"),
        ("विद्यालय नाम", "विद्यालय_नाम"),
        ("Cafe\u0301", "café"),
    ],
)
def test_name_is_lowered_and_its_punctuation_joined(name, column):
    assert sql_name(name) == column


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (["a b", "A-B"], "would both be the column 'a_b'"),
        (["x" * 64], "longer than 63 bytes"),
        (["क" * 22], "longer than 63 bytes"),
        (["_file_id"], "reserved"),
        (["xmin"], "reserved"),
        ([""], "must have a letter"),
        (["a\0"], "control characters"),
    ],
)
def test_name_that_cannot_be_a_column_is_refused(fields, message):
    with pytest.raises(Invalid, match=message):
        column_names(fields)
