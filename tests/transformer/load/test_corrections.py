"""Deleting, replacing and re-ingesting files."""

import pytest

from tests.harness import schema


@pytest.fixture
def keyed(service):
    return service.register(schema(id="integer", n="integer", note="string"), key=["id"])


def delete(service, pid, **options):
    return service.call("DELETE", f"/ingestion/files/{pid}", **options)


def test_a_deleted_file_leaves_the_tables_as_if_it_had_never_come(service, programme):
    service.load(programme.marks, "school,present\na,1\n")
    pid = service.load(programme.marks, "school,present\na,2\nb,3\n")["pid"]
    assert delete(service, pid)["rows"] == 2
    assert programme.figures() == {"north": 1}
    assert "already" in delete(service, pid, status=409)["message"]


def test_a_file_deleted_while_it_waits_never_loads(service, programme):
    pid = service.upload(programme.marks, "school,present\na,1\n")["pid"]
    service.wait_for(pid, "Uploaded")
    delete(service, pid)
    assert service.run(programme.marks)["files"] == 0
    assert programme.figures() == {}


def test_deleting_a_correction_restores_the_last_row_before_it(service, keyed):
    service.load(keyed, "id,n\n1,1\n1,2\n1,3\n")
    second, third = (service.load(keyed, f"id,n\n1,{n}\n")["pid"] for n in (4, 5))
    delete(service, second)
    assert service.rows(keyed, "n") == [(5,)]
    delete(service, third)
    assert service.rows(keyed, "n") == [(3,)]


def test_a_replacement_keeps_the_place_of_the_file_that_it_replaces(service, keyed):
    first = service.load(keyed, "id,n\n1,1\n2,1\n3,1\n")["pid"]
    service.load(keyed, "id,n,note\n1,2,later\n")
    assert service.load(keyed, "id,n\n1,3\n2,3\n", replaces=first)["error"] is None
    assert service.rows(keyed, "id, n") == [(1, 2), (2, 3)]
    assert service.entry(first)["file_status"] == "Deleted"


def test_a_replacement_with_no_valid_row_leaves_the_old_rows(service, programme):
    first = service.load(programme.marks, "school,present\na,1\n")["pid"]
    assert service.load(programme.marks, "school,present\na,many\n", replaces=first)["file_status"] == "Error"
    assert (programme.figures(), service.entry(first)["file_status"]) == ({"north": 1}, "Archived")


def test_a_replacement_that_fails_as_it_loads_leaves_the_old_rows(service, programme):
    first = service.load(programme.marks, "school,present\na,1\n")["pid"]
    service.sql(f"ALTER TABLE ingestion.{programme.totals} ADD CHECK (present < 5)")
    assert service.load(programme.marks, "school,present\na,7\n", replaces=first)["file_status"] == "Error"
    assert (programme.figures(), service.entry(first)["file_status"]) == ({"north": 1}, "Archived")
    assert service.rows(programme.marks, "present") == [(1,)]


def test_of_two_replacements_of_one_file_only_the_later_counts(service, programme):
    first = service.load(programme.marks, "school,present\na,1\n")["pid"]
    pids = [service.upload(programme.marks, f"school,present\na,{n}\n", replaces=first)["pid"] for n in (2, 4)]
    service.run(programme.marks)
    assert programme.figures() == {"north": 4}
    assert [service.entry(pid)["file_status"] for pid in (first, *pids)] == ["Deleted", "Deleted", "Archived"]


def test_a_file_of_several_requests_goes_only_with_all_requests(service, programme):
    (pid,) = {service.send(programme.marks, [{"school": "a", "present": n}])["pid"] for n in (1, 2)}
    service.run(programme.marks)
    assert delete(service, pid, status=409)["choices"][0]["options"] == {"all_requests": "true"}
    refusal = service.upload(programme.marks, "school,present\na,9\n", replaces=pid, status=400)
    assert refusal["error_code"] == "several_requests"
    assert programme.figures() == {"north": 3}
    delete(service, pid, all_requests=True)
    assert programme.figures() == {}


def test_reingesting_validates_the_original_against_todays_spec_and_counts_it_once(service, programme):
    first = service.load(programme.marks, "school,present\na,1\nb,2.5\n")["pid"]
    service.call("PUT", f"/spec/event/{programme.marks}", {"schema": schema(school="string", present="number")})
    service.call("POST", f"/ingestion/files/{first}/reingest")
    assert programme.figures() == {"north": 1}
    service.run(programme.marks)
    assert programme.figures() == {"north": 1, "south": 2.5}


def test_a_keyed_file_that_lacks_a_column_does_not_blank_it_unless_forced(service, keyed):
    service.load(keyed, "id,n,note\n1,1,kept\n")
    assert "no column for note" in service.load(keyed, "id,n\n1,2\n")["error"]
    assert service.load(keyed, "id,n\n2,2\n")["error"] is None
    assert service.rows(keyed, "id, n, note") == [(1, 1, "kept"), (2, 2, None)]
    service.load(keyed, "id,n\n1,2\n", force=True)
    assert service.rows(keyed, "id, n, note")[0] == (1, 2, None)
