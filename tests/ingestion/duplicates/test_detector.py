"""A file that repeats stored rows of an event with no key is asked about, and an honest file is not."""

import io
import random
from datetime import date, timedelta

import polars as pl
import pytest

from tests.harness import eventually, schema

ATTENDANCE = schema(["date"], date="date", school="string", present="integer", remark="string")
ANONYMOUS = schema(["date"], date="date", grade="integer", gender="string", present="integer")
FORCE = {"label": "These are new rows: add them", "options": {"force": "true"}}


def rows(schools, day="2025-01-03", extra=0):
    return [(day, f"{school:05}", school % 40 + extra) for school in schools]


def csv(lines, header="date,school,present", end="\n"):
    return end.join([header, *(",".join(map(str, line)) for line in lines), ""])


def pupils(seed, per_class):
    """A school's anonymous rows. Every school has the same classes, of the same size."""
    chance = random.Random(seed)
    classes = [(grade, gender) for grade in range(1, 6) for gender in "FM"]
    return [("2025-01-03", *group, int(chance.random() < 0.85)) for group in classes for _ in range(per_class)]


@pytest.fixture
def register(service):
    def register(record=ATTENDANCE, **document):
        name = service.register(record, **document)
        service.derive(name, group_by=["date"], measures={"present": {"sum": "present"}})
        return name

    return register


@pytest.fixture
def send(service):
    """Uploads a file and gives its entry once it is validated. A dry run must have foreseen its error."""

    def send(name, content, **fields):
        foreseen = service.upload(name, content, path="/ingestion/validate", **fields)
        entry = service.wait_for(service.upload(name, content, **fields)["pid"], "Uploaded", "Error")
        assert [foreseen[field] for field in ("error", "error_code", "choices")] == [
            entry[field] for field in ("error", "error_code", "choices")
        ]
        return entry

    return send


def replaced_by_choice(entry):
    assert (entry["file_status"], entry["error_code"]) == ("Error", "repeats_earlier_file")
    assert FORCE in entry["choices"]
    [pids] = [choice["options"]["replaces"] for choice in entry["choices"] if choice != FORCE]
    return [int(pid) for pid in pids.split(",")]


def test_the_question_is_in_a_clerks_words_and_its_answer_corrects_the_total(service, register, send):
    name = register()
    first = service.load(name, csv(rows(range(30))), file_name="jan.csv")
    corrected = csv(rows(range(28)) + rows([128, 129]))

    entry = send(name, corrected)

    today = date.fromisoformat(first["created_at"][:10])
    assert entry["error"] == f"28 of these 30 rows are already in jan.csv, sent on {today.day} {today:%B}."
    assert entry["choices"] == [{"label": "Replace jan.csv", "options": {"replaces": str(first["pid"])}}, FORCE]
    service.load(name, corrected, **entry["choices"][0]["options"])
    assert service.sql(f"SELECT count(*), sum(present) FROM ingestion.{name}") == [(30, sum(range(28)) + 8 + 9)]


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (rows(range(9)) + rows([9], extra=5), ", but 1 of them with other figures."),
        (rows(range(2)) + rows(range(2, 10), extra=5), ", but 8 of them with other figures."),
        (rows(range(10), extra=5), ", but with other figures."),
    ],
)
def test_the_question_says_how_many_of_the_rows_have_other_figures(service, register, send, lines, ending):
    name = register()
    service.load(name, csv(rows(range(10))), file_name="jan.csv")
    error = send(name, csv(lines))["error"]
    assert error.startswith("10 of these 10 rows are already in jan.csv")
    assert error.endswith(ending)


REPEATS = {
    "2 rows with other line ends": (rows(range(2)), csv(rows(range(2)), end="\r\n")),
    "1 row with other line ends": (rows([7]), csv(rows([7]), end="\r\n")),
    "99 rows in another order": (rows(range(99)), csv(rows(range(99))[::-1])),
    "another date format": (rows(range(9), "2025-01-23"), csv(rows(range(9), "23/01/2025"))),
    "one figure corrected": (rows(range(30)), csv(rows(range(29)) + rows([29], extra=1))),
    "55% of the figures corrected": (rows(range(5000)), csv(rows(range(2750), extra=1) + rows(range(2750, 5000)))),
    "every figure corrected": (rows(range(5000)), csv(rows(range(5000), extra=1))),
    "a forgotten column": (
        rows(range(5000)),
        csv([(*row, "ok") for row in rows(range(5000))], "date,school,present,remark"),
    ),
    "a column left out": (rows(range(50)), csv([row[:2] for row in rows(range(50))], "date,school")),
    "only the corrected rows": (rows(range(5000)), csv(rows([17, 4000], extra=1))),
    "the month so far": (
        rows(range(40)),
        csv([row for day in range(1, 29) for row in rows(range(40), f"2025-01-{day:02}")]),
    ),
    "three rows of ten in common": (rows(range(10)), csv(rows(range(7, 17)))),
    "a third in common": (rows(range(300)), csv(rows(range(200, 500)))),
    "a small file within a large one": (rows(range(3)), csv(rows(range(300_000)))),
}


@pytest.mark.parametrize("case", REPEATS)
def test_a_file_that_repeats_an_earlier_one_asks(register, send, case):
    earlier, later = REPEATS[case]
    name = register()
    pid = send(name, csv(earlier))["pid"]
    assert replaced_by_choice(send(name, later)) == [pid]
    assert send(name, later, force=True)["file_status"] == "Uploaded"


def test_corrected_figures_ask_before_any_dataset_sums_them(service, send):
    name = service.register(schema(["date"], date="date", school="string", present="integer", grade="integer"))

    def of_grade(grade, extra=0):
        return csv([(*row, grade) for row in rows(range(30), extra=extra)], "date,school,present,grade")

    pid = send(name, of_grade(1))["pid"]
    assert send(name, of_grade(2))["file_status"] == "Uploaded"
    assert replaced_by_choice(send(name, of_grade(1, extra=1))) == [pid]


def test_the_same_rows_in_another_format_ask(register, send):
    name = register()
    pid = send(name, csv(rows(range(99))))["pid"]
    parquet = io.BytesIO()
    pl.DataFrame(rows(range(99)), ["date", "school", "present"], orient="row").write_parquet(parquet)
    assert replaced_by_choice(send(name, parquet.getvalue(), file_name="data.parquet")) == [pid]


def test_equal_values_match_however_they_are_written(service, send):
    name = service.register(schema(n="number", b="boolean", t="date-time", j={}))
    pid = send(name, "n,b,t,j\n1500,yes,2024-03-07T10:00:00Z,[1]\n-0.50,no,2024-03-07T23:00:00.5Z,2\n")["pid"]
    again = "n,b,t,j\n1.5e3,TRUE,2024-03-07T15:30:00+05:30,[ 1 ]\n-.5,0,2024-03-08 04:30:00.500+05:30,2\n"
    assert "2 of these 2 rows" in send(name, again)["error"]
    assert replaced_by_choice(send(name, again)) == [pid]


def test_the_same_bytes_with_another_date_format_ask(register, send):
    name = register()
    content = csv(rows(range(5), "03/01/2025"))
    pid = send(name, content, date_format="%d/%m/%Y")["pid"]
    assert replaced_by_choice(send(name, content, date_format="%m/%d/%Y")) == [pid]


@pytest.mark.parametrize("step", [1, 20], ids=["whole", "a few rows of each"])
def test_a_merge_of_twenty_files_names_them_all(service, register, send, step):
    name = register()
    pids = [service.upload(name, csv(rows(range(first, 1200, 20))))["pid"] for first in range(20)]
    service.run(name)
    merged = [school for school in range(1200) if school // 20 % step == 0]
    assert replaced_by_choice(send(name, csv(rows(merged)))) == pids


def test_part_of_a_file_is_told_what_replacing_would_lose(register, send):
    name = register()
    send(name, csv(rows(range(30))), file_name="jan.csv")
    labels = [choice["label"] for choice in send(name, csv(rows(range(3), extra=1)))["choices"]]
    assert labels == [FORCE["label"], "Replace jan.csv, and lose the 27 of its rows that this file lacks"]


HONEST = {
    "another day": csv(rows(range(0, 200, 2), "2025-01-04")),
    "other schools": csv(rows(range(1, 200, 2))),
    "a few coincidences": csv(rows(range(1, 200, 2)) + rows([2, 4, 6])),
}


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_file_under_the_same_name_loads(register, send, case):
    name = register()
    send(name, csv(rows(range(0, 200, 2))))
    assert send(name, HONEST[case])["file_status"] == "Uploaded"


def test_another_figure_for_the_same_schools_loads(service, send):
    name = service.register(schema(["date"], date="date", school="string", present="integer", meals="integer"))
    send(name, csv(rows(range(50))))
    assert send(name, csv(rows(range(50)), "date,school,meals"))["file_status"] == "Uploaded"


@pytest.mark.parametrize("per_class", [10, 25, 500])
def test_schools_with_anonymous_rows_all_load(register, send, per_class):
    name = register(ANONYMOUS)
    for school in range(8):
        assert send(name, csv(pupils(school, per_class), "date,grade,gender,present"))["error"] is None


def test_anonymous_rows_sent_again_corrected_or_merged_ask(register, send):
    name, header = register(ANONYMOUS), "date,grade,gender,present"
    first, second = pupils(1, 20), pupils(2, 20)
    pids = [send(name, csv(school, header))["pid"] for school in (first, second)]
    corrected = [(*first[0][:3], 1 - first[0][3]), *first[1:]]

    assert replaced_by_choice(send(name, csv(first[::-1], header))) == pids[:1]
    assert replaced_by_choice(send(name, csv(corrected, header))) == pids[:1]
    assert replaced_by_choice(send(name, csv(first + second, header))) == pids


def test_a_file_that_repeats_json_requests_asks(service, register, send):
    name = register()
    for day, school, present in rows(range(3)):
        pid = service.send(name, [{"date": day, "school": school, "present": present}])["pid"]
    entry = send(name, csv(rows(range(3))))
    assert entry["choices"][0]["options"] == {"replaces": str(pid), "all_requests": "true"}


def test_rows_are_compared_once_their_files_have_been_removed(service, send):
    name = service.register(schema(n="number", b="boolean", d="date", t="date-time", s="string", j={}))
    content = "n,b,d,t,s,j\n" + "".join(
        f'{n}.50,true,2024-03-07,2024-03-07T10:00:00+01:00,,"[1,2]"\n' for n in range(9)
    )
    first = service.load(name, content)
    (service.data_dir / "archived-files" / first["system_file_name"]).unlink()
    assert replaced_by_choice(send(name, content + "\n")) == [first["pid"]]


def test_a_new_day_reads_no_earlier_file(service, register, send):
    name = register()
    days = [str(date(2025, 1, 1) + timedelta(days)) for days in range(4)]
    for day in days[:3]:
        (
            service.data_dir / "archived-files" / service.load(name, csv(rows(range(9), day)))["system_file_name"]
        ).unlink()
    service.sql(f"ALTER TABLE ingestion.{name} RENAME TO {name}_away")  # so there is nowhere to read them from
    assert send(name, csv(rows(range(9), days[3])))["file_status"] == "Uploaded"
    service.sql(f"ALTER TABLE ingestion.{name}_away RENAME TO {name}")


def test_anything_loads_into_an_append_only_spec(service, register):
    name = register(append_only=True)
    pids = {service.load(name, csv(rows(range(5))))["pid"] for _ in range(2)}
    assert (len(pids), len(service.rows(name, "school"))) == (2, 10)


def test_append_only_is_refused_with_a_key(service):
    document = {"event_name": "never", "schema": ATTENDANCE, "key": ["date"], "append_only": True}
    assert "append_only" in service.call("POST", "/spec/event", document, status=400)["message"]


def test_an_upload_is_retried_safely_with_an_idempotency_key(service, register):
    name = register(append_only=True)

    def upload(content, key):
        form = {"ingestion_type": "event", "ingestion_name": name}
        return service.http.post(
            "/ingestion/csv", data=form, files={"file": ("a.csv", content)}, headers={"Idempotency-Key": key}
        )

    first, retry, other = (upload(csv(rows([1])), key).json() for key in ("one", "one", "two"))
    assert first == retry != other
    assert upload(csv(rows([2])), "one").status_code == 400
    assert service.run(name)["rows"] == 2


def test_a_dry_run_foresees_an_exact_copy(service, register):
    name = register()
    service.upload(name, csv(rows([1])))
    foreseen = service.upload(name, csv(rows([1])), path="/ingestion/validate")
    assert (foreseen["duplicate"], foreseen["error_code"], foreseen["choices"]) == (True, "duplicate_file", [FORCE])


def test_the_inbox_leaves_an_entry_for_a_copy_and_asks_about_a_repeat(service, register):
    name = register()
    first = service.load(name, csv(rows(range(5))))
    folder = service.data_dir / "inbox" / name
    folder.mkdir(parents=True)
    (folder / "copy.csv").write_text(csv(rows(range(5))))
    (folder / "corrected.csv").write_text(csv(rows(range(5), extra=1)))

    def finished():
        files = service.call("GET", "/ingestion/files", ingestion_name=name, sender="inbox")["files"]
        return sum(bool(file["error"]) for file in files) == 2 and {file["file_name"]: file for file in files}

    entries = eventually(finished)
    assert (entries["copy.csv"]["file_status"], entries["copy.csv"]["error_code"]) == ("Deleted", "duplicate_file")
    assert replaced_by_choice(entries["corrected.csv"]) == [first["pid"]]
    assert len(service.rows(name, "school")) == 5
