"""Each step towards a reply is durable before the next, and a fault at one of them leaves nothing behind."""

import re
from itertools import pairwise

import pytest

from tests.faults.rig import Rig, assert_in_order, misplaced
from tests.harness import eventually, schema

COUNTS = schema(["n"], n="integer")


@pytest.fixture
def rig(tmp_path, database_url):
    with Rig(tmp_path, database_url=database_url) as running:
        yield running


def test_the_file_is_synced_then_its_folder_then_the_tracker_then_comes_the_reply(rig):
    name, marks = rig.register(COUNTS), [len(rig.steps())]
    for send in (
        lambda: rig.send(name, [{"n": 1}, {}]),
        lambda: rig.send(name, [{"n": 2}, {}]),
        lambda: rig.wait_for(rig.upload(name, "n\n3\nx\n")["pid"], "Uploaded"),
    ):
        send()
        marks.append(len(rig.steps()))
    first, appended, uploaded = (rig.steps()[start:end] for start, end in pairwise(marks))

    def committed(by):
        return f"before commit ingestion.{by}", f"after commit ingestion.{by}"

    parts = [("input", r"\.csv"), ("error", r"\.errors\.csv"), ("error", r"\.faults\.csv"), ("received", r"\.jsonl")]
    for folder, ending in parts:
        file, then = (
            rf"after fsync {folder}-files/\S+{ending}$",
            (*committed("receive.group_commit"), "before reply 200"),
        )
        assert_in_order(first, file, f"after fsync {folder}-files$", *then)
        assert_in_order(appended, file, *then)

    renames = [step.split()[2:] for step in uploaded if re.match(r"before rename \S+/\.drafts/", step)]
    assert len(renames) == len(parts)
    for temp_file, home in renames:
        then = (
            (*committed("receive.uploads"), "before reply 200 /ingestion/csv")
            if "original" in home
            else committed("validate.job")
        )
        assert_in_order(
            uploaded,
            f"after fsync {temp_file}",
            f"before rename {temp_file}",
            f"after fsync {home.split('/')[0]}$",
            *then,
        )


def test_what_a_crash_wrote_before_its_commit_is_set_aside(rig):
    name = rig.register(COUNTS)
    waiting, foreign = rig.upload(name, "n\n1\n")["pid"], rig.data_dir / "input-files/notes.txt"
    foreign.write_text("An operator's own")
    (rig.data_dir / "received-files/.drafts/half").write_text("n\n")
    with (
        rig.sabotaged("kill", "before commit ingestion.receive.group_commit"),
        pytest.raises(Exception, match="disconnected"),
    ):
        rig.send(name, [{"n": 2}, {}])
    rig.await_death()
    rig.start()
    eventually(lambda: len([*rig.data_dir.glob("untracked-files/*")]) == 4)
    foreign.unlink()
    rig.run(name)
    rig.wait_for(waiting, "Archived")
    assert (rig.rows(name, "n"), misplaced(rig)) == ([(1,)], set())


def test_a_file_whose_validation_kills_the_service_ends_in_error_and_the_next_loads(rig):
    name = rig.register(COUNTS, schedule="@arrival")
    with rig.sabotaged("full", "before validate"):  # holds the first file back until both have their replies
        deadly, harmless = (rig.upload(name, f"n\n{n}\n", file_name=f"{n}.csv")["pid"] for n in (1, 2))
        rig.stop()
    with rig.sabotaged("kill", "before validate 1.csv"):
        for _ in range(3):
            rig.launch()
            assert rig.process.wait(60) == -9
            rig.process.communicate()
        rig.start()
        rig.wait_for(harmless, "Archived")
    assert "died 3 times" in rig.entry(deadly)["error"]
    rig.wait_for(rig.call("POST", f"/ingestion/files/{deadly}/reingest")["pid"], "Archived")
    assert rig.rows(name, "n") == [(1,), (2,)]


def test_a_permanent_error_in_validation_ends_in_error(rig):
    name = rig.register(COUNTS, schedule="@arrival")
    with rig.sabotaged("denied", r"before rename \S+ input-files/"):
        assert "PermissionError" in rig.wait_for(rig.upload(name, "n\n1\n")["pid"], "Error")["error"]
    rig.wait_for(rig.upload(name, "n\n1\n")["pid"], "Archived")
