"""Whose files a token may change."""

import pytest

from tests.history.register import Register, choice, sheet


def test_a_clerk_answers_replaces_undoes_and_redoes_her_own_files(register, caller):
    hers = register.used_by(caller("ingest"))
    hers.load(sheet(0, 1, 2), file_name="monday.csv")
    asked = hers.load(sheet(0, 1, 20))
    assert "monday.csv" in asked["error"]
    answer = hers.redo(asked, choice(asked, "replaces"))
    third = hers.load(sheet(0, 100, 200), replaces=answer["pid"])
    hers.undo(third)
    assert register.total() == 21
    assert hers.redo(third)["may_change"]
    assert register.total() == 300


def test_a_clerk_is_told_in_full_about_her_own_files(register, caller):
    hers = register.used_by(caller("ingest"))
    original = hers.load(sheet(0, 1, "two"), file_name="monday.csv")
    refused = hers.load(hers.correction_of(original, "two", 2), replaces=original["pid"])
    assert "monday.csv" in refused["error"]


def test_a_clerk_changes_nobody_elses_file(register, caller):
    hers = register.used_by(caller("ingest"))
    theirs = register.used_by(caller("ingest")).load(sheet(0, 1))
    own = hers.load(sheet(1, 10))
    hers.undo(theirs, status=404)
    hers.undo(theirs, purge=True, status=404)
    hers.reingest(theirs, status=404)
    hers.reingest(own, {"replaces": str(theirs["pid"])}, status=404)
    hers.sender.upload(register.name, sheet(2, 5), replaces=f"{own['pid']},{theirs['pid']}", status=400)

    register.load(sheet(1, 100), replaces=own["pid"], file_name="editors.csv")
    assert "editors.csv" not in str(hers.reingest(own, status=409))
    register.service.run(register.name)
    assert register.total() == 101


@pytest.fixture
def shared_register(service):
    return Register(service, projects=["north", "south"], schedule="0 0 1 1 *")


def test_an_editor_with_one_of_two_projects_changes_only_her_own_files(shared_register, caller):
    hers = shared_register.used_by(caller("editor", projects=["north"]))
    theirs = shared_register.load(sheet(0, 1), file_name="south.csv")
    assert not hers.entry(theirs)["may_change"]
    hers.undo(theirs, status=403)
    hers.reingest(theirs, status=403)
    hers.sender.upload(hers.name, sheet(1, 5), replaces=theirs["pid"], status=403)
    move = {"file_name": "south.csv", "ingestion_type": "event", "ingestion_name": hers.name, "status": "Archived"}
    hers.sender.call("PUT", "/ingestion/file-status", move, status=400)
    assert [list(each["options"]) for each in hers.load(sheet(0, 2))["choices"]] == [["force"]]

    hers.undo(hers.load(sheet(1, 10)))
    assert shared_register.total() == 1
    shared_register.used_by(caller("editor", projects=["north", "south"])).undo(theirs)


def test_a_schedule_needs_the_right_to_change_its_spec(shared_register, caller):
    name = f"{shared_register.name}_pipeline"
    for projects, status in ((["north"], 403), (["north", "south"], 200)):
        editor = caller("editor", projects=projects)
        editor.call("POST", "/spec/schedule", {"pipeline_name": name, "scheduled_at": "0 0 2 1 *"}, status=status)
        editor.call("PUT", f"/spec/schedule/{name}/pause", status=status)
        editor.call("PUT", f"/spec/schedule/{name}/resume", status=status)
        editor.call("DELETE", f"/spec/schedule/{name}", status=status)

    dataset = {"dataset_name": f"{name}_n", "from": shared_register.name, "measures": {"n": {"count": "*"}}}
    caller("editor", projects=["north"]).call("POST", "/spec/dataset", dataset | {"schedule": "@arrival"}, status=403)
