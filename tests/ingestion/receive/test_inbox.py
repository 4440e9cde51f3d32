"""The drop folder."""

import sys

import pytest

from tests.harness import eventually, schema, unique

COUNTS = schema(n="integer")


def folder_for(service, name):
    folder = service.data_dir / "inbox" / name
    folder.mkdir(parents=True)
    return folder


def drop(folder, file_name, content):
    """Returns once the file has been taken."""
    (folder / file_name).write_text(content)
    eventually(lambda: not (folder / file_name).exists())


def test_dropped_file_is_an_upload(service):
    name = service.register(COUNTS)
    folder = folder_for(service, name.upper())
    drop(folder, "march.csv", "n\n1\nx\n")
    drop(folder, "copy.csv", "n\n1\nx\n")
    service.run(name)
    copy, entry = service.call("GET", "/ingestion/files", ingestion_name=name)["files"]
    assert (copy["file_name"], copy["error_code"]) == ("copy.csv", "duplicate_file")
    assert (entry["file_name"], entry["sender"], entry["error_data_count"]) == ("march.csv", "inbox", 1)
    assert service.rows(name, "n") == [(1,)]


def test_dropped_file_is_computed_and_held_to_the_rules(service):
    name = service.register(COUNTS, computed={"n": "n * 10"}, rules=[{"check": "n < 50"}])
    drop(folder_for(service, name), "march.csv", "n\n1\n7\n")
    service.run(name)
    assert service.rows(name, "n") == [(10,)]


def test_unfinished_hidden_and_linked_files_are_left(service, tmp_path):
    name = service.register(COUNTS)
    folder, left = folder_for(service, name), {"a.csv.part", ".a.csv", "~$a.csv"}
    for path in [*(folder / each for each in left), tmp_path / "elsewhere.csv"]:
        path.write_text("n\n9\n")
    (folder / "link.csv").symlink_to(tmp_path / "elsewhere.csv")
    drop(folder, "whole.csv", "n\n1\n")
    assert {path.name for path in folder.iterdir()} == left | {"link.csv"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_file_still_open_for_writing_waits(service):
    name = service.register(COUNTS)
    folder = folder_for(service, name)
    with (folder / "slow.csv").open("w") as slow:
        print("n\n1", end="", file=slow, flush=True)
        drop(folder, "later.csv", "n\n2\n")
        slow.write("00\n")
    eventually(lambda: not (folder / "slow.csv").exists())
    service.run(name)
    assert service.rows(name, "n") == [(2,), (100,)]


def test_an_empty_file_waits_and_is_named_in_the_log(service):
    path = folder_for(service, service.register(COUNTS)) / "empty.csv"
    path.touch()
    eventually(lambda: f"{path} stays in the inbox: it is empty" in service.log.read_text())
    path.write_text("n\n1\n")
    eventually(lambda: not path.exists())


def test_file_waits_for_its_spec(service):
    name = unique()
    path = folder_for(service, name) / "early.csv"
    path.write_text("n\n1\n")
    eventually(lambda: f"no spec is called '{name}'" in service.log.read_text())
    service.call("POST", "/spec/event", {"event_name": name, "schema": COUNTS})
    eventually(lambda: not path.exists())
    assert service.run(name)["rows"] == 1
