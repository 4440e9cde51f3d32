"""Following a file through its states and folders, and setting its status on request."""

import pytest

from tests.harness import eventually, schema


@pytest.fixture
def name(service):
    return service.register(schema(n="integer"))


def waiting(service, name, content="n\n1\n", file_name="a.csv"):
    return service.wait_for(service.upload(name, content, file_name=file_name)["pid"], "Uploaded", "Error")


def move(service, name, file_name, to, **options):
    body = {"file_name": file_name, "ingestion_type": "event", "ingestion_name": name, "status": to}
    return service.call("PUT", "/ingestion/file-status", body, **options)


def parts(service, entry):
    stem = entry["system_file_name"].removesuffix(".csv")
    return {f"{path.parent.name}/{path.name.removeprefix(stem)}" for path in service.data_dir.glob(f"*/{stem}*")}


def test_each_state_has_its_folders(service, name):
    entry, rejects = waiting(service, name, "n\n1\nx\n"), {"error-files/.errors.csv", "error-files/.faults.csv"}
    assert parts(service, entry) == {"input-files/.csv", "received-files/.original.csv", *rejects}
    assert move(service, name, "a.csv", "Processing_1") == {
        "message": "File status updated successfully",
        "ready_to_archive": False,
    }
    assert parts(service, entry) == {"processing-files/.csv", "received-files/.original.csv", *rejects}
    assert move(service, name, entry["system_file_name"], "Completed_1")["ready_to_archive"]
    assert parts(service, entry) == {"archived-files/.csv", "archived-files/.original.csv", *rejects}
    history = [step["status"] for step in service.entry(entry["pid"])["history"]]
    assert history == ["Upload_in_progress", "Uploaded", "Processing", "Ready_to_archive", "Archived"]

    failed = waiting(service, name, "n\nx\n")
    eventually(lambda: parts(service, failed) == {"error-files/.original.csv", *rejects})


def test_held_file_is_passed_by_until_handed_back(service, name):
    waiting(service, name)
    move(service, name, "a.csv", "Processing")
    assert service.run(name)["files"] == 0
    move(service, name, "a.csv", "Uploaded")
    assert service.run(name)["files"] == 1


@pytest.mark.parametrize("status", ["Completed", "Ready_to_archive", "Archived"])
def test_finishing_loads_only_the_named_file_and_only_once(service, name, status):
    waiting(service, name, "n\n1\n", "a.csv")
    waiting(service, name, "n\n2\n", "b.csv")
    for _ in range(2):
        assert move(service, name, "B.csv", status)["ready_to_archive"]
    assert service.rows(name, "n") == [(2,)]


def test_specs_name_stands_for_all_its_files(service, name):
    pids = [waiting(service, name)["pid"], service.send(name, [{"n": 2}])["pid"]]
    move(service, name, f"{name}.csv", "Processing")
    assert service.send(name, [{"n": 3}])["pid"] not in pids
    assert [service.entry(pid)["file_status"] for pid in pids] == ["Processing"] * 2
    assert move(service, name, f"{name}.csv", "Completed")["ready_to_archive"]
    assert [service.entry(pid)["file_status"] for pid in pids] == ["Archived"] * 2


def test_other_moves_are_refused_with_the_allowed_ones(service, name):
    waiting(service, name)
    assert "allowed: Processing, Completed" in move(service, name, "a.csv", "Error", status=400)["message"]
    service.run(name)
    assert "is Archived and cannot" in move(service, name, "a.csv", "Uploaded", status=400)["message"]
    for spec, file_name in ((name, "b.csv"), ("absent", "a.csv")):
        assert move(service, spec, file_name, "Archived", status=400) == {
            "message": "No file exists with the given details"
        }


def test_file_that_fails_validation_is_not_said_to_be_archived(service, name):
    service.upload(name, "n\n" + "x\n" * 200_000, file_name="a.csv")
    assert "a.csv" in move(service, name, "a.csv", "Completed", status=400)["message"]
