"""Totals, column numbers and footnotes are rejected, and honest rows that resemble them load."""

import random

import pytest

from cubemill.ingestion.readers import csv
from tests.harness import schema
from tests.ingestion.validated import validated

MEALS = schema(village="string", rice="number", eggs="integer")
TWO = "Kheda,41.5,130\nAnand,17,260\n"
THREE = TWO + "Borsad,8,75\n"


def rejected(rows):
    return validated(MEALS, f"village,rice,eggs\n{rows}").rejected


@pytest.mark.parametrize("label", ["एकूण", "মোট", "Итого:", "Summe", "Jumlah", "合計", "Kheda कुल", "ALL", "", "-"])
def test_a_label_makes_the_sum_of_two_rows_a_total(label):
    assert rejected(f"{TWO}{label},58.5,390") == [4]
    assert rejected(f"{label},58.5,390\n{TWO}") == [2]


@pytest.mark.parametrize("name", ["Nadiad", "गुरुकुल", "All Saints", "Summerhill"])
def test_a_row_that_equals_the_sum_of_two_others_loads(name):
    assert rejected(f"{TWO}{name},58.5,390\n") == []
    assert rejected(f"{name},58.5,390\n{TWO}") == []


def test_the_sums_of_several_rows_need_no_label():
    assert rejected(f"{THREE}Yhteensä,66.5,465\n") == [5]
    assert rejected(f"Gujarat,66.5,465\n{THREE}") == [2]


def test_small_figures_may_add_up_by_chance():
    assert rejected("A,1,2\nB,1,1\nC,1,1\nD,3,4\n") == []


def test_a_quantity_and_its_cost_are_one_figure():
    assert rejected("A,2,90\nB,5,225\nC,5,225\nD,12,540\nE,1,45\n") == []


@pytest.mark.parametrize("name", ["Soma", "Sumi", "Lump sum"])
def test_a_name_like_a_word_for_total_may_equal_the_row_above(name):
    result = validated(MEALS, f"village,rice,eggs\nAsha,10,4\n{name},10,4\n")
    assert (result.rejected, result.notes) == ([], [])


def test_one_figure_that_adds_up_loads_with_a_note():
    result = validated(MEALS, f"village,rice,eggs\n{THREE}Nadiad,12,465\n")
    assert (result.rejected, "row 5" in result.notes[-1]) == ([], True)


def test_a_village_named_total_loads():
    assert rejected("Kheda,41.5,130\nTotal,12,130\nAnand,17,260\n") == []


def test_subtotals_are_found_below_or_above_their_rows():
    assert rejected(f"{THREE}East,66.5,465\n{THREE}West,66.5,465\nState,133,930\n") == [5, 9, 10]
    assert rejected(f"State,133,930\nEast,66.5,465\n{THREE}West,66.5,465\n{THREE}") == [2, 3, 7]
    assert rejected(f"Total,66.5,465\n{THREE}Total,66.5,465\n") == [2, 6]


@pytest.mark.parametrize("is_on_top", [False, True])
def test_an_unlabelled_total_is_found_across_batches(is_on_top, monkeypatch):
    monkeypatch.setattr(csv, "BLOCK_BYTES", 1000)
    chance = random.Random(1)
    figures = [(chance.randrange(10, 99), chance.randrange(10, 99)) for _ in range(400)]
    rows = "".join(f"v,{rice},{eggs}\n" for rice, eggs in figures)
    total = "State,{},{}\n".format(*map(sum, zip(*figures, strict=True)))
    assert rejected(rows) == []
    assert rejected(total + rows if is_on_top else rows + total) == [2 if is_on_top else 402]


@pytest.mark.parametrize("numbers", ["1,2,3", "(1),(2),(3)", "१,२,३", "-1,-2,-3"])
def test_column_numbers_are_rejected_and_left_out_of_the_sums(numbers):
    assert rejected(f"{numbers}\n{TWO}Total,58.5,390\n") == [2, 5]


def test_a_first_row_of_one_two_three_may_be_data():
    assert rejected("1,2,3\n2,40,7\n") == []


@pytest.mark.parametrize(
    ("below", "rows"),
    [
        ("† estimated\nBlock officer", [4, 5]),
        ("स्रोत: ज़िला कार्यालय,,\n", [4]),
        ("\nPrepared by the clerk\n", [5]),
        ("Total,58.5,390\nChecked and found correct\n", [4, 5]),
        ("Nadiad East,,\n", []),
        ("Nadiad East,,\nNote: not reported\n", [5]),
    ],
)
def test_a_footnote_is_rejected_and_a_name_with_no_figures_is_not(below, rows):
    assert rejected(TWO + below) == rows
