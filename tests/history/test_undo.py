"""Undoing a file, and taking that back."""

import os

import pytest

from tests.harness import schema
from tests.history.register import Register, choice, pids, sheet


def folders_holding(service, file):
    """The folders that hold any of a file's artifacts."""
    stem = file["system_file_name"].partition(".")[0]
    return {path.parent.name for path in service.data_dir.glob(f"*-files/{stem}.*")}


def test_undoing_a_chain_of_replacements_brings_each_back_with_its_corrections(service, register):
    first = register.load(sheet(0, 1, "two"))
    correction = register.correct(first, "two", 2)
    assert register.entry(first)["corrections"] == pids(correction)
    second = register.load(sheet(0, 10, 20), replaces=first["pid"])
    third = register.load(sheet(0, 100, 200), replaces=second["pid"])
    assert register.entry(first)["replaced_by"] == second["pid"]
    assert register.entry(correction)["deleted_with"] == first["pid"]
    assert register.total() == 300

    assert register.undo(third)["restored"] == pids(second)
    assert register.total() == 30
    assert register.undo(second)["restored"] == pids(first, correction)
    assert (register.total(), register.states(first, correction)) == (3, ["Archived", "Archived"])
    assert folders_holding(service, correction) == {"archived-files"}


def test_a_restored_file_with_a_key_has_its_old_place_in_the_order(service):
    register = Register(service, key=["day", "school"])
    register.load(sheet(0, 1, 1, 1))
    middle = register.load(sheet(0, 10, 10))
    register.load(sheet(0, 100))
    register.undo(register.load(sheet(1, 1000), replaces=middle["pid"]))
    assert service.rows(register.name, "school, present") == [("s0", 100), ("s1", 10), ("s2", 1)]


def test_corrections_go_with_their_original_and_come_back_with_it(register):
    original = register.load(sheet(0, 1, "two"))
    correction = register.correct(original, "two", 2)
    undone = register.undo(original)
    assert (undone["rows"], undone["corrections"], register.total()) == (2, pids(correction), 0)
    assert register.reingest(correction, status=409)["error_code"] == "deleted_with_original"
    for _ in range(2):
        assert register.redo(original)["pid"] == original["pid"]
        assert register.total() == 3


@pytest.mark.parametrize("is_validated", [True, False])
def test_a_waiting_correction_never_loads_without_its_original(service, register, is_validated):
    original = register.load(sheet(0, 1, "two"))
    waiting = service.upload(register.name, register.correction_of(original, "two", 2))
    if is_validated:
        service.wait_for(waiting["pid"], "Uploaded")
    register.undo(original)
    assert register.loaded(waiting)["file_status"] in ("Deleted", "Error")
    assert register.total() == 0


def test_a_correction_that_an_undo_did_not_see_follows_its_original_when_it_loads(service, register):
    original = register.load(sheet(0, 1, "two"))
    waiting = service.upload(register.name, register.correction_of(original, "two", 2))
    service.wait_for(waiting["pid"], "Uploaded")
    set_parent = "UPDATE ingestion.file_tracker SET parent = $2 WHERE pid = $1"
    service.sql(set_parent, waiting["pid"], None)  # as it is until its validation commits
    register.undo(original)
    service.sql(set_parent, waiting["pid"], original["pid"])
    assert (register.loaded(waiting)["deleted_with"], register.total()) == (original["pid"], 0)


def test_a_waiting_correction_goes_with_a_replacement_and_waits_again_after_its_undo(service, register):
    original = register.load(sheet(0, 1, "two"))
    waiting = service.upload(register.name, register.correction_of(original, "two", 2))
    replacement = register.load(sheet(0, 10, 20), replaces=original["pid"])
    assert register.total() == 30
    register.undo(replacement)
    assert (register.loaded(waiting)["file_status"], register.total()) == ("Archived", 3)


def test_reading_a_corrected_file_again_asks_only_if_corrected_rows_would_be_lost(service, register):
    original = register.load(sheet(0, 1, 2.5))
    register.correct(original, "2.5", 2)
    asked = register.redo(original, {"null_values": "-"})
    assert (asked["error_code"], register.total()) == ("drops_corrections", 3)
    register.undo(register.redo(asked, choice(asked, "confirm")))

    wider = {"schema": schema(day="date", school="string", present="number")}
    service.call("PUT", f"/spec/event/{register.name}", wider)
    register.redo(original)
    assert register.total() == 3.5


def test_a_file_that_was_sent_again_after_its_undo_is_not_loaded_twice(register):
    undone = register.load(sheet(0, 1, 2))
    register.undo(undone)
    register.load(sheet(0, 1, 20))
    assert (register.redo(undone)["error_code"], register.total()) == ("repeats_earlier_file", 21)


def test_reingesting_a_replaced_file_puts_it_in_its_successors_place(register):
    first = register.load(sheet(0, 1))
    register.load(sheet(1, 10), replaces=first["pid"])
    register.redo(first)
    assert register.total() == 1


@pytest.mark.parametrize(("option", "total"), [("skip_restore", 3), ("force", 6)])
def test_an_undo_asks_before_it_brings_back_rows_that_have_been_sent_again(register, option, total):
    first = register.load(sheet(0, 1, 2))
    wrong = register.load(sheet(1, 10), replaces=first["pid"])
    register.load(sheet(0, 1, 2))
    question = register.undo(wrong, status=409)
    assert register.total() == 13
    register.undo(wrong, **choice(question, option))
    assert register.total() == total


def test_an_undo_changes_nothing_if_the_replaced_file_is_no_longer_kept(service, register):
    first = register.load(sheet(0, 1))
    second = register.load(sheet(0, 10), replaces=first["pid"])
    service.sql("UPDATE ingestion.file_tracker SET expired_at = now() WHERE pid = $1", first["pid"])
    question = register.undo(second, status=409)
    assert ("retention period" in question["message"], register.total()) == (True, 10)
    assert register.undo(second, **choice(question, "skip_restore"))["restored"] == []
    assert register.total() == 0


def test_a_purge_removes_every_copy_of_the_rows(service, register):
    asked = register.load("day,school,present\n03/04/2025,s0,5\n03/04/2025,s1,two\n")
    answer = register.redo(asked, {"date_format": "%d/%m/%Y"})
    correction = register.correct(answer, "two", 2)
    register.undo(answer)
    register.redo(answer)
    register.undo(answer, purge=True)
    assert [folders_holding(service, file) for file in (asked, answer, correction)] == [set(), set(), set()]
    assert "purged" in register.reingest(answer, status=409)["message"]
    assert register.total() == 0


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")
def test_files_in_a_bucket_come_back_and_are_purged(start_service, bucket):
    register = Register(start_service(**bucket.settings()))
    first = register.load(sheet(0, 1, "two"))
    register.correct(first, "two", 2)
    second = register.load(sheet(0, 10, 20), replaces=first["pid"])
    register.undo(second)
    assert register.total() == 3
    register.redo(second)
    assert register.total() == 30
    for file in (second, first):
        register.undo(file, purge=True)
    assert bucket.sizes() == {}
