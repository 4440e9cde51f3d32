"""Correcting a rejected row whose key has been loaded again since."""

import pytest

from tests.history.register import Register, choice, sheet

ASKED = "overwrites_later_rows"


@pytest.fixture
def keyed(service):
    return Register(service, key=["day", "school"])


def test_a_late_correction_asks_before_it_overwrites_a_newer_value(service, keyed):
    first = keyed.load(sheet(0, 1, "x", "x"))
    keyed.load(sheet(0, 1, 20))
    correction = keyed.correction_of(first, "x", 300)
    tried = service.upload(keyed.name, correction, path="/ingestion/validate")
    asked = keyed.load(correction)
    assert (tried["error_code"], asked["error_code"], keyed.total()) == (ASKED, ASKED, 21)
    assert "1 row " in asked["error"]
    assert "day 2025-01-01, school s1" in asked["error"]

    confirmed = keyed.redo(asked, choice(asked, "confirm"))
    assert keyed.total() == 601
    keyed.undo(confirmed)
    assert keyed.total() == 21


def test_a_second_round_is_as_old_as_the_first_original(keyed):
    first = keyed.load(sheet(0, 1, "x", "y"))
    keyed.load(sheet(0, 1, 2, 30))
    second = keyed.correct(first, "x", 2)
    assert (second["error"], keyed.correct(second, "y", 400)["error_code"], keyed.total()) == (None, ASKED, 33)


def test_a_row_that_its_own_file_has_again_is_not_overwritten_unasked(keyed):
    first = keyed.load("day,school,present\n2025-01-01,a,x\n2025-01-01,a,7\n")
    assert (keyed.correct(first, "x", 1)["error_code"], keyed.total()) == (ASKED, 7)


def test_a_correction_replaces_an_older_value_and_agrees_with_the_latest_unasked(service, keyed):
    keyed.load(sheet(0, 1, 2, 3))
    original = keyed.load(sheet(0, 10, "x", "x"))
    for present in (30, 500):
        keyed.load(f"day,school,present\n2025-01-01,s2,{present}\n")
    correction = keyed.correction_of(original, "x", 500)
    assert service.upload(keyed.name, correction, path="/ingestion/validate")["error"] is None
    assert (keyed.load(correction)["error"], keyed.total()) == (None, 1010)
