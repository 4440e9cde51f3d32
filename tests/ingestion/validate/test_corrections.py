"""Mended rows are counted once, however long their line of descent."""

import pytest

from tests.harness import schema


@pytest.fixture
def name(service):
    return service.register(schema(["n"], n="integer"))


@pytest.fixture
def mend(service, name):
    """Sends a file's errors.csv with the cells `two` and `three` put right as told."""

    def mend(entry, fixes, **fields):
        content = service.http.get(f"/ingestion/files/{entry['pid']}/errors.csv").text
        for wrong in fixes:
            content = content.replace(wrong, {"two": "2", "three": "3"}[wrong])
        return service.load(name, content, **fields)

    return mend


def test_a_grandchild_guards_its_rows_once_its_parent_is_deleted(service, name, mend):
    whole = service.load(name, "n\n1\ntwo\nthree\n")
    first = mend(whole, ["two"])
    second = mend(first, ["three"])
    service.call("DELETE", f"/ingestion/files/{first['pid']}")
    refusal = service.upload(name, "n\n1\n2\n3\n", replaces=whole["pid"], status=400)
    assert f"pid {second['pid']}" in refusal["message"]
    assert f"replaces={second['pid']}" in mend(whole, ["two", "three"])["error"]
    mend(whole, ["two", "three"], replaces=second["pid"])
    assert service.rows(name, "n") == [(1,), (2,), (3,)]


def test_rows_passed_on_by_a_failed_mend_are_still_their_first_files(service, name, mend):
    whole = service.load(name, "n\n1\ntwo\n")
    failed = mend(whole, [])
    mended = mend(whole, ["two"])
    assert f"replaces={mended['pid']}" in mend(failed, ["two"])["error"]
    assert service.rows(name, "n") == [(1,), (2,)]


def test_the_rejects_of_a_failed_file_do_not_load_without_its_valid_rows(service, name, mend):
    failed = service.load(name, "n\n1\ntwo\n", max_invalid=0)
    assert "Correct the whole file" in mend(failed, ["two"])["error"]
    assert mend(failed, ["two"], force=True)["file_status"] == "Archived"


def test_a_replacement_inherits_the_parent(service, name, mend):
    whole = service.load(name, "n\n1\ntwo\n")
    plain = service.load(name, "n\n2\n", replaces=mend(whole, ["two"])["pid"])
    assert plain["parent"] == whole["pid"]
    service.upload(name, "n\n1\n2\n", replaces=whole["pid"], status=400)
