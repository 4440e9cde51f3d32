"""Amounts, percentages and decimal marks as offices write them."""

import polars as pl
import pytest

from cubemill.ingestion.parse.numbers import mark_exact
from tests.harness import schema
from tests.ingestion.parse.questions import answers
from tests.ingestion.parse.test_cells import column
from tests.ingestion.validated import validated


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (
            ["Rs 2,75,000", "Rs.80", "90 Rs.", "INR 5.5", "₹ 640/-", "रु. ७५"],
            ["275000", "80", "90", "5.5", "640", "75"],
        ),
        (["-$4.10", "$-4.10", "($4.10)", "$ (4.10)", "US$ 4.10-", "\u20134.10"], ["-4.10"] * 6),
        (["9.876,5\u00a0€", "EUR 3,-", "1.200,- €", "8,75- €", "(2,5 €)"], ["9876.5", "3", "1200", "-8.75", "-2.5"]),
        (["CHF 1'250.\u2013", "700/=", "12-"], ["1250", "700", "-12"]),
        (["১২৩", "௪௨", "١٢٫٥", "٣٬٤٠٠", "\uff17\uff0e\uff15"], ["123", "42", "12.5", "3400", "7.5"]),
        (['="0042"', "\u200e17\u200b"], ["0042", "17"]),
    ],
)
def test_a_number_is_read_as_it_was_shown(cells, values):
    result = validated(*column("number", cells))
    assert (result.values, result.errors) == (values, [])


def test_signs_that_make_no_number_reject_the_row():
    cells = ["(5", "5)", "-(5)", "-5-", "--5", "₹", "₹ -", "₹5%", "$5 €", "5 KGS", "12 lakh", "5-6", "3/4", "5k", "-"]
    assert validated(*column("number", cells)).rows == []


def test_two_currencies_in_a_column_ask():
    results = answers(*column("number", ["£20", "15", "GBP 5", "¥300"]), "mixed_currencies")
    assert [(result.values, result.rejected) for result in results] == [
        (["20", "15", "5"], [5]),
        (["15", "300"], [2, 4]),
    ]
    assert results[0].errors[0]["message"] == "is not in GBP"


def test_each_column_may_have_its_own_currency():
    assert validated(schema(a="number", b="number"), "a,b\n$1,₹83\n").rows == [("1", "83")]


@pytest.mark.parametrize(
    ("name", "rule", "values"),
    [
        ("percent_passed", {}, ["7.5", "100"]),
        ("passPct", {}, ["7.5", "100"]),
        ("growth", {"maximum": 500}, ["7.5", "100"]),
        ("share", {"maximum": 1}, ["0.075", "1.00"]),
        ("share_pct", {"allOf": [{"maximum": 1}]}, ["0.075", "1.00"]),
    ],
)
@pytest.mark.parametrize("option", ["", "points", "fraction"])
def test_a_field_says_what_a_percentage_is(name, rule, values, option):
    record = schema(**{name: {"type": "number", **rule}})
    assert validated(record, f"{name};\n7,5 %;\n100%;\n", percent=option).values == values


def test_a_percentage_asks_if_its_field_does_not_say():
    results = answers(*column("number", ["64%", "3"]), "ambiguous_percent")
    assert [result.values for result in results] == [["64", "3"], ["0.64", "3"]]


def test_text_keeps_its_signs():
    cells = ["64%", "₹ 5/-", "(7)", "४२", "Y", "അവന്\u200d", '=SUM("a")']
    assert validated(*column("string", cells)).values == cells


def test_a_code_loses_only_its_wrapping():
    cells = ['="0090"', "\u200b0090\u00a0", "\ufeff\u202a0090\u202c", "0090\u200c", "\u200b"]
    assert validated(*column("string", cells)).values == ["0090"] * 4 + [None]


def test_a_stored_percentage_is_marked_as_exact():
    assert mark_exact(pl.Series(["1.125%", "1.125"]), pl.Series([True, True])).to_list() == ["1.125e0%", "1.125e0"]


def test_a_group_of_three_digits_in_an_integer_is_thousands():
    assert validated(*column("integer", ["3.075", "2.000"])).values == ["3075", "2000"]
    assert validated(*column("integer", ["3,075", "2,000"])).values == ["3075", "2000"]
    assert validated(*column("integer", ["2.000", "7"], ",")).values == ["2", "7"]
    assert len(answers(*column("integer", ["3.075", "2.5"]), "ambiguous_decimal")) == 2
    assert len(answers(*column("integer", ["3.075", "2"], ","), "ambiguous_decimal")) == 2


@pytest.mark.parametrize(("proof", "value"), [("0,5", "4500"), ("0.5", "4.500")])
def test_one_column_proves_the_decimal_mark_for_another(proof, value):
    assert validated(schema(a="number", b="number"), f"a\tb\n{proof}\t4.500\n").values == [value]


def test_columns_with_different_decimal_marks_ask():
    results = answers(schema(a="number", b="number"), "a;b\n0,5;1\n2;0.25\n", "ambiguous_decimal")
    assert [result.rows for result in results] == [[("0.5", "1"), ("2", "0.25")], [("2", "0.25")], [("0.5", "1")]]


def test_single_letters_are_booleans():
    assert validated(*column("boolean", ["y", "T", "n", "f"])).values == ["true", "true", "false", "false"]
