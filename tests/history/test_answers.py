"""Answering a file's question, and replacing several files at once."""

import pytest

from tests.harness import eventually
from tests.history.register import as_csv, choice, pids, sheet


@pytest.mark.parametrize("sent_as", ["json", "data", "params"])
def test_a_choice_is_answered_in_json_a_form_or_the_query(service, register, sent_as):
    first = register.load(sheet(0, 1, 2, 3))
    asked = register.load(sheet(0, 1, 2, 30))
    path = f"/ingestion/files/{asked['pid']}/reingest"
    answer = service.http.post(path, **{sent_as: choice(asked, "replaces")}).json()
    closed = register.entry(asked)
    assert (closed["file_status"], closed["replaced_by"], closed["choices"]) == ("Deleted", answer["pid"], [])
    assert register.loaded(answer)["replaced_files"] == pids(first, asked)
    assert register.total() == 33


@pytest.mark.parametrize(("option", "total"), [("replaces", 33), ("force", 39)])
def test_answering_twice_doubles_nothing(register, option, total):
    register.load(sheet(0, 1, 2, 3))
    asked = register.load(sheet(0, 1, 2, 30))
    answers = [register.reingest(asked, choice(asked, option)), register.redo(asked, choice(asked, option))]
    answers.append(register.redo(asked, choice(asked, option)))
    assert len(set(pids(*answers))) == 1
    assert register.total() == total


def test_another_answer_takes_the_place_of_the_first(service, register):
    asked = register.load("day,school,present\n03/04/2025,s0,5\n")
    for date_format in ("%d/%m/%Y", "%m/%d/%Y"):
        register.redo(asked, {"date_format": date_format})
    assert service.rows(register.name, "day::text") == [("2025-03-04",)]


def test_two_questions_in_turn_keep_what_the_file_was_sent_to_replace(register):
    old = register.load(sheet(200, 100))
    other = register.load("day,school,present\n2025-04-03,s0,7\n")
    dates = register.load("day,school,present\n03/04/2025,s0,5\n", replaces=old["pid"])
    repeats = register.redo(dates, {"date_format": "%d/%m/%Y"})
    answer = register.redo(repeats, choice(repeats, "replaces"))
    assert register.total() == 5
    assert register.undo(answer)["restored"] == pids(old, other)
    assert register.total() == 107


def test_a_merge_replaces_all_its_parts_and_its_undo_brings_them_back(service, register):
    parts = [register.load(sheet(day, 1, 2)) for day in range(3)]
    merge = as_csv((day, f"s{school}", 10) for day in range(3) for school in range(2))
    options = choice(service.upload(register.name, merge, path="/ingestion/validate"), "replaces")
    assert options == {"replaces": ",".join(map(str, pids(*parts)))}
    assert service.upload(register.name, merge, path="/ingestion/validate", **options)["error"] is None
    merged = register.load(merge, **options)
    assert (register.total(), merged["replaces"], merged["replaced_files"]) == (60, parts[0]["pid"], pids(*parts))

    assert choice(register.reingest(parts[0], status=409), "replaces") == {"replaces": str(merged["pid"])}
    register.undo(merged)
    assert register.total() == 9


def test_part_of_a_waiting_merge_is_not_replaced_alone(service, register):
    parts = [register.load(sheet(day, 1)) for day in range(2)]
    service.upload(register.name, sheet(5, 10), replaces=f"{parts[0]['pid']}, {parts[1]['pid']}")
    refusal = service.upload(register.name, sheet(6, 100), replaces=parts[0]["pid"], status=400)
    assert refusal["error_code"] == "merged_into_another_file"


@pytest.mark.parametrize("replaces", ["1,", "1,x", "-1", ",", "1;2"])
def test_a_malformed_list_of_pids_is_refused(service, register, replaces):
    assert "replace" in service.upload(register.name, sheet(0, 1), replaces=replaces, status=400)["message"]


def test_a_copy_of_one_file_that_is_sent_to_replace_another_asks(register):
    files = [register.load(sheet(0, 1)), register.load(sheet(1, 10))]
    asked = register.load(sheet(0, 1), replaces=files[1]["pid"])
    assert (asked["error_code"], register.total()) == ("repeats_earlier_file", 11)
    register.redo(asked, choice(asked, "replaces"))
    assert register.total() == 1


def test_an_answered_correction_still_goes_with_its_original(register):
    original = register.load(sheet(0, 1, "two"))
    register.load(as_csv([(0, "s1", 2)]))
    asked = register.correct(original, "two", 2)
    answer = register.redo(asked, choice(asked, "replaces"))
    assert (answer["parent"], register.total()) == (original["pid"], 3)
    assert register.undo(original)["corrections"] == pids(answer)


def test_files_from_the_inbox_are_answered_and_undone(service, register):
    def dropped(name, content):
        folder = service.data_dir / "inbox" / register.name
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(content)
        listed = {"ingestion_name": register.name, "file_name": name}
        return register.loaded(eventually(lambda: service.call("GET", "/ingestion/files", **listed)["files"])[0])

    dropped("first.csv", sheet(0, 1, 2))
    asked = dropped("second.csv", sheet(0, 1, 20))
    answer = register.redo(asked, choice(asked, "replaces"))
    assert register.total() == 21
    register.undo(answer)
    assert register.total() == 3
    copy = dropped("copy.csv", sheet(0, 1, 2))
    for _ in range(2):
        register.redo(copy, choice(copy, "force"))
    assert register.total() == 6


def test_the_command_line_answers_undoes_redoes_and_purges(register, cubemill, write):
    def upload(content, *flags):
        return cubemill("upload", write("day.csv", content), "--to", register.name, "--run", *flags)

    keyed = ("--force", "--idempotency-key", "monday", "--json")
    first, again = (upload(sheet(0, 1, 2), *keyed).json["files"][0]["pid"] for _ in range(2))
    assert first == again
    command = upload(sheet(0, 1, 20)).out.partition("Replace day.csv: cubemill ")[2].splitlines()[0]
    pid = cubemill(*command.split(), "--run", "--json").json["files"][0]["pid"]
    assert register.total() == 21
    assert f"is back, with 2 rows: file {first}" in cubemill("delete", pid, "--yes").out
    assert cubemill("reingest", pid, "--run").code == 0
    assert register.total() == 21

    assert cubemill("delete", first, "--yes", "--purge").code == 0
    assert "add --skip-restore" in cubemill("delete", pid, "--yes").err
    assert cubemill("delete", pid, "--yes", "--skip-restore").code == 0
    assert register.total() == 0


def test_an_answer_that_names_a_file_which_has_gone_leads_on(register):
    register.load(sheet(0, 1, 2))
    second, third = register.load(sheet(0, 1, 20)), register.load(sheet(0, 1, 30))
    successor = register.redo(second, choice(second, "replaces"))
    refusal = register.reingest(third, choice(third, "replaces"), status=409)
    assert f"by file {successor['pid']}" in refusal["message"]
    asked = register.redo(third, choice(refusal, "replaces"))
    register.redo(asked, choice(asked, "replaces"))
    assert register.total() == 31


def test_adding_after_answering_replace_says_how_to_get_the_old_file_back(register):
    register.load(sheet(0, 1, 2))
    asked = register.load(sheet(0, 1, 20))
    answer = register.redo(asked, choice(asked, "replaces"))
    assert f"undo file {answer['pid']}" in register.reingest(asked, choice(asked, "force"), status=409)["message"]
    register.undo(answer)
    register.redo(asked, choice(asked, "force"))
    assert register.total() == 24


def test_a_question_about_dates_always_gives_the_same_example(service, register):
    content = "day,school,present\n" + "".join(f"0{day}/01/2025,s0,5\n" for day in range(9, 1, -1))
    assert "'02/01/2025'" in service.upload(register.name, content, path="/ingestion/validate")["error"]
    assert "'02/01/2025'" in register.load(content)["error"]


def test_a_late_correction_that_is_confirmed_is_still_tested_for_duplicates(register):
    original = register.load(sheet(0, 1, "two"))
    late = register.correction_of(original, "two", 2)
    register.load(sheet(0, 1, 2), replaces=original["pid"])
    asked = register.load(late)
    repeats = register.redo(asked, asked["choices"][-1]["options"])
    assert (repeats["error_code"], register.total()) == ("repeats_earlier_file", 3)


def test_a_forced_file_that_was_undone_and_sent_again_asks_before_it_comes_back(register):
    forced = register.load(sheet(0, 1, 2), force="true")
    register.undo(forced)
    register.load(sheet(0, 1, 2))
    refusal = register.reingest(forced, status=409)
    assert register.redo(forced, choice(refusal, "force"))["pid"] == forced["pid"]
    assert register.total() == 6


def test_a_correction_that_was_sent_again_does_not_come_back_with_its_original(register):
    original = register.load(sheet(0, 1, "two"))
    register.correct(original, "two", 2)
    register.undo(original)
    register.load(as_csv([(0, "s1", 2)]))
    register.redo(original, choice(register.reingest(original, status=409), "force"))
    assert register.total() == 3


def test_reading_a_failed_file_again_asks_before_it_drops_its_corrections(register):
    failed = register.load(sheet(0, 1, "two"), max_invalid=0)
    asked = register.correct(failed, "two", 2)
    register.redo(asked, choice(asked, "confirm"))
    again = register.redo(failed, {"max_invalid": "5"})
    assert (again["error_code"], register.total()) == ("drops_corrections", 2)
    register.redo(again, choice(again, "confirm"))
    assert register.total() == 1
