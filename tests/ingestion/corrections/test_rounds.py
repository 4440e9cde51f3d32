"""Each rejected row is corrected once, in however many rounds."""

import pytest

from tests.harness import schema
from tests.ingestion.corrections.sheets import answer, download, edited, rows_in, workbook

RECORD = schema(["id", "n"], id="string", n="integer")
ROWS = "id,n\na,1\nb,two\nc,three\nd,four\n"


@pytest.fixture(params=[[], ["id"]], ids=["keyless", "keyed"])
def name(service, request):
    return service.register(RECORD, key=request.param)


def still_open(service, entry):
    """The ids in its download, which its entry must agree with."""
    ids = "".join(row["id"] for row in rows_in(download(service, entry)))
    assert service.entry(entry["pid"])["open_error_count"] == len(ids)
    return ids


def counts(report):
    return report["total_data_count"], report["processed_data_count"], report["error_data_count"]


def figures(service, name):
    return [n for (n,) in service.rows(name, "n")]


def test_the_same_sheet_with_more_rows_corrected_loads_just_those(service, name):
    original = service.load(name, ROWS)
    sheet = download(service, original)
    first = service.load(name, edited(sheet, {"two": "2"}))
    assert (still_open(service, original), still_open(service, first)) == ("cd", "cd")

    more = edited(sheet, {"two": "2.0", "three": "3"}, order=reversed)
    tried = service.upload(name, more, path="/ingestion/validate")
    second = service.load(name, more)
    assert counts(tried) == counts(second) == (2, 1, 1)
    assert "passed over, as they have been corrected already: 1 (row 4)" in second["notes"][0]
    assert [still_open(service, each) for each in (original, first, second)] == ["d", "d", "d"]

    service.call("DELETE", f"/ingestion/files/{first['pid']}")
    assert still_open(service, original) == "bd"
    assert counts(service.load(name, more)) == (2, 1, 1)
    assert figures(service, name) == [1, 2, 3]


def test_a_row_is_known_through_corrections_of_corrections(service, name):
    original = service.load(name, ROWS)
    sheet = download(service, original)
    failed = service.load(name, sheet)
    first = service.load(name, edited(download(service, failed), {"two": "2"}, order=reversed))
    service.load(name, edited(download(service, first), {"three": "3"}))
    assert still_open(service, original) == "d"
    assert counts(service.load(name, edited(sheet, {"two": "2", "three": "3", "four": "4"}))) == (1, 1, 0)
    assert "corrected already" in service.load(name, edited(sheet, {"two": "2"}, order=lambda rows: rows[:1]))["error"]
    assert (still_open(service, first), figures(service, name)) == ("", [1, 2, 3, 4])


@pytest.mark.parametrize(("choice", "expected"), [(0, [1, 3, 20]), (1, [1, 2, 3])])
def test_other_values_for_a_corrected_row_ask(service, name, choice, expected):
    sheet = download(service, service.load(name, ROWS))
    service.load(name, edited(sheet, {"two": "2"}))
    changed = edited(sheet, {"two": "20", "three": "3"})
    tried = service.upload(name, changed, path="/ingestion/validate")
    asked = service.load(name, changed)
    assert (asked["error_code"], asked["choices"]) == ("already_corrected", tried["choices"])
    assert figures(service, name) == [1, 2]
    answered = answer(service, asked, choice)
    assert (answered["total_data_count"], figures(service, name)) == (3, expected)


def test_a_deleted_or_failed_original_asks(service, name):
    failed = service.load(name, ROWS, max_invalid=0)
    sheet = edited(download(service, failed), {"two": "2"})
    assert service.load(name, sheet)["error_code"] == "original_failed"
    service.call("DELETE", f"/ingestion/files/{failed['pid']}")
    asked = service.load(name, sheet)
    assert (asked["error_code"], figures(service, name)) == ("original_deleted", [])
    answer(service, asked)
    assert figures(service, name) == [2]


def test_a_copied_row_is_rejected_and_an_added_row_asks_once(service):
    name = service.register(RECORD)
    original = service.load(name, "id,n\na,1\nb,two\nc,three\n")
    sheet = f"_parent,id,n,_row\n{original['pid']},b,2,3\n{original['pid']},b,20,3\n,e,5,\n"
    asked = service.load(name, sheet)
    assert asked["error_code"] == "unchecked_correction"
    assert counts(answer(service, asked)) == (3, 2, 1)
    assert still_open(service, original) == "c"
    service.load(name, f"{sheet},c,3,4\n")
    assert figures(service, name) == [1, 2, 3, 5]


@pytest.mark.parametrize("numbers", [{}, {"2 #1": "2", "2 #2": "2"}], ids=["labelled", "as the first release wrote"])
def test_sheets_may_share_a_row_number(service, numbers):
    name = service.register(RECORD)
    content = workbook(x=[["id", "n"], ["007", "two"]], y=[["id", "n"], ["008", "three"], ["a", 1]])
    original = service.load(name, content, file_name="data.xlsx", sheet="*")
    changes = {"007": "7", "008": "8", "three": "3", **numbers}
    service.load(name, edited(download(service, original), changes, order=reversed))
    assert service.rows(name, "id, n") == [("008", 3), ("a", 1)]
    assert [row["id"] for row in rows_in(download(service, original))] == ["007"]


def test_rows_that_are_not_data_stay_rejected_until_their_errors_are_cleared(service):
    name = service.register(RECORD)
    entry = service.load(name, "id,n\na,1\nb,2\nTotal,3\nid,n\nc,1,500\nd,x\n")
    reasons = [row["_errors"] for row in rows_in(download(service, entry))]
    for _ in range(2):
        entry = service.load(name, edited(download(service, entry), dict.fromkeys(reasons, "in other words")))
        keywords = {(error["row"], error["keyword"]) for error in service.errors(entry["pid"])}
        assert keywords >= {(2, "total"), (3, "header"), (4, "surplus"), (5, "type")}
    service.load(name, edited(download(service, entry), {reasons[0]: ""}))
    assert figures(service, name) == [1, 2, 3]


def test_rows_that_are_no_longer_kept_ask_and_still_load_once(service):
    name = service.register(RECORD)
    original = service.load(name, f"{ROWS}e,5\n")
    sheet = download(service, original)
    service.load(name, edited(sheet, {"two": "2"}))
    for path in (service.data_dir / "error-files").glob(original["system_file_name"].removesuffix("csv") + "*"):
        path.unlink()
    asked = service.load(name, edited(sheet, {"two": "2", "three": "3"}))
    assert asked["error_code"] == "unchecked_correction"
    answer(service, asked)
    assert (figures(service, name), service.entry(original["pid"])["open_error_count"]) == ([1, 2, 3, 5], 1)


def test_an_undo_asks_before_it_brings_back_a_row_that_has_been_corrected_again(service):
    name = service.register(RECORD)
    sheet = download(service, service.load(name, ROWS))
    both = service.load(name, edited(sheet, {"two": "2", "three": "3"}))
    one = service.load(name, edited(sheet, {"two": "2"}, order=lambda rows: rows[:1]), replaces=both["pid"])
    service.load(name, edited(sheet, {"three": "30"}, order=lambda rows: rows[1:]))
    refusal = service.call("DELETE", f"/ingestion/files/{one['pid']}", status=409)
    assert (refusal["error_code"], figures(service, name)) == ("repeats_earlier_file", [1, 2, 30])


def test_two_copies_of_a_download_may_each_correct_other_rows(service, name):
    sheet = download(service, service.load(name, ROWS))
    service.load(name, edited(sheet, {"two": "2"}))
    assert counts(service.load(name, edited(sheet, {"three": "3"}))) == (2, 1, 1)
    assert figures(service, name) == [1, 2, 3]
    assert "sent before" in service.load(name, edited(sheet, {"three": "3"}))["error"]


def test_replacing_a_correction_counts_the_untouched_rows_that_would_go(service, name):
    sheet = download(service, service.load(name, ROWS))
    service.load(name, edited(sheet, {"two": "2", "three": "3"}))
    asked = service.load(name, edited(sheet, {"two": "20"}))
    assert "takes out 1 other" in asked["choices"][0]["label"]


@pytest.mark.parametrize(("choice", "expected"), [(0, [2, 3]), (1, [1, 2, 3])])
def test_correcting_a_replacement_that_was_all_rejected_asks_whether_to_replace(service, name, choice, expected):
    old = service.load(name, "id,n\na,1\n")
    sheet = download(service, service.load(name, "id,n\nb,two\nc,three\n", replaces=old["pid"]))
    first = edited(sheet, {"two": "2"})
    tried = service.upload(name, first, path="/ingestion/validate")
    asked = service.load(name, first)
    assert (asked["error_code"], asked["choices"]) == ("original_failed", tried["choices"])
    answer(service, asked, choice)
    service.load(name, edited(sheet, {"two": "2", "three": "3"}), **[{}, {"confirm": "original_failed"}][choice])
    assert figures(service, name) == expected


def test_a_later_round_may_replace_what_its_failed_original_was_to_replace(service, name):
    old = service.load(name, "id,n\na,1\n")
    sheet = download(service, service.load(name, "id,n\nb,two\nc,three\n", replaces=old["pid"]))
    service.load(name, edited(sheet, {"two": "2"}), force="true")
    second = service.load(name, edited(sheet, {"two": "2", "three": "3"}), replaces=old["pid"])
    assert figures(service, name) == [2, 3]
    service.call("DELETE", f"/ingestion/files/{second['pid']}")
    assert figures(service, name) == [1, 2]


def test_open_rows_are_listed_in_pages(service, name):
    original = service.load(name, ROWS)
    service.load(name, edited(download(service, original), {"two": "2"}))
    page = service.call("GET", f"/ingestion/files/{original['pid']}/rejected", size=1)
    row = {"row": "4", "cells": {"id": "c", "n": "three"}, "surplus": None, "reasons": "n: must be integer"}
    assert (page["rows"], page["next_page"]) == ([row], 2)


def test_a_correction_sent_as_typed_may_drop_leading_zeros(service):
    name = service.register(schema(id={"type": "string", "maxLength": 3}))
    original = service.load(name, "id\n100\n00731\n")
    sheet = edited(download(service, original), {"00731": "731"})
    assert counts(service.upload(name, sheet, path="/ingestion/validate")) == (1, 0, 1)
    service.load(name, sheet, as_typed=True)
    assert service.rows(name, "id") == [("100",), ("731",)]


def test_an_entry_says_what_its_undo_would_take_out_and_bring_back(service, name):
    old = service.load(name, "id,n\nx,8\ny,9\n", file_name="old.csv")
    new = service.load(name, "id,n\na,1\nb,2\nc,3\nd,four\n", replaces=old["pid"])
    correction = service.load(name, edited(download(service, new), {"four": "4"}))
    undo = service.call("GET", f"/ingestion/files/{new['pid']}")["undo"]
    assert [(each["pid"], each["rows"]) for each in undo["takes_out"]] == [(new["pid"], 3), (correction["pid"], 1)]
    assert undo["brings_back"] == [{"pid": old["pid"], "file_name": "old.csv", "rows": 2}]
    assert service.call("GET", f"/ingestion/files/{old['pid']}")["undo"] is None


def test_a_total_is_counted_apart_from_the_rows_to_correct_until_it_is_sent_as_data(service, name):
    def open_and_non_data():
        entry = service.entry(original["pid"])
        return entry["open_error_count"], entry["non_data_count"]

    original = service.load(name, "id,n\na,10\nb,20\nTotal,30\nc,three\nd,four\n")
    assert open_and_non_data() == (3, 1)
    header = "id,n,_row,_parent"
    service.load(name, f"{header}\nc,3,5,{original['pid']}\n")
    assert open_and_non_data() == (2, 1)
    service.load(name, f"{header},_errors\nTotalpur,30,4,{original['pid']},\n")
    assert open_and_non_data() == (1, 0)
