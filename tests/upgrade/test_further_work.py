"""After an upgrade, work goes on with what a release stored. Each test changes specs that no other one does."""

from decimal import Decimal

from tests.upgrade import client, scenario


def assert_verified(service, *datasets):
    for name in datasets:
        report = service.call("POST", f"/spec/dataset/{name}/verify")
        assert report["ok"], report


def test_waiting_files_load_once(upgraded):
    upgraded.run("enrolment")
    assert upgraded.rows("enrolment", "pupils") == [(1,), (100,)]

    scenario.move_held_file(upgraded, "Uploaded")
    upgraded.run("enrolment")
    assert upgraded.rows("enrolment", "pupils") == [(1,), (10,), (100,)]
    assert upgraded.rows("enrolment_total", "pupils") == [(111,)]


def test_a_schedule_fires_when_its_time_comes(upgraded, pids):
    upgraded.sql("UPDATE cubemill.schedules SET next_run = now() WHERE name = 'transfer_pipeline'")
    upgraded.wait_for(pids["scheduled.csv"], "Archived")
    assert upgraded.rows("transfer", "pupils") == [(5,)]


def test_an_open_json_file_grows_and_a_repeated_request_adds_nothing(upgraded, tokens, pids):
    with client.signed_in(upgraded, tokens["clerk"]):
        repeated = upgraded.call("POST", "/ingestion/event", scenario.READING, headers=scenario.IDEMPOTENCY_KEY)
        added = upgraded.send("reading", [{"meter": "c", "units": 3}])
    assert (repeated["valid_record_count"], repeated["invalid_record_count"]) == (1, 1)
    assert repeated["pid"] == added["pid"] == pids["reading.jsonl"]
    upgraded.run("reading")
    assert upgraded.rows("reading", "meter, units::text") == [("a", "0.10"), ("c", "3")]


def test_an_old_download_of_rejected_rows_loads_once_corrected(upgraded, snapshot, tokens):
    def send(content):
        with client.signed_in(upgraded, tokens["clerk"]):
            pid = upgraded.upload("fee", content)["pid"]
        upgraded.run("fee")
        return upgraded.entry(pid)

    # Alone, 01/02/2025 could be in January. Only the download knows that its file had the day first.
    march = snapshot.download("uncorrected.csv.errors.csv").read_bytes()
    loaded = send(march.replace(b",twenty,", b",20,").replace(b",31/02/2025,", b",01/02/2025,"))
    assert (loaded["file_status"], loaded["processed_data_count"]) == ("Archived", 2), loaded

    corrected_before = snapshot.download("corrected.csv.errors.csv").read_bytes()
    assert send(corrected_before.replace(b",two,", b",2.5,"))["error_code"] == "already_corrected"

    assert upgraded.rows("fee", "paid_on::text, amount") == [
        ("2025-01-20", Decimal("1.10")),
        ("2025-01-21", 2),
        ("2025-02-01", 30),
        ("2025-03-04", 20),
        ("2025-03-25", 10),
    ]
    assert upgraded.rows("fee_total", "amount") == [(Decimal("63.10"),)]


def test_a_failed_file_loads_when_it_is_read_again(upgraded, pids):
    upgraded.call("POST", f"/ingestion/files/{pids['failed.csv']}/reingest", {"date_format": "%d/%m/%Y"})
    upgraded.run("fine")
    assert upgraded.rows("fine", "paid_on::text, amount") == [("2025-04-03", 5)]


def test_deleting_old_files_brings_back_the_rows_that_they_replaced(upgraded, pids):
    def districts():
        assert_verified(upgraded, "attendance_by_district", "attendance_by_year")
        return upgraded.rows("attendance_by_district", "district, present, schools, fewest")

    assert districts() == [("D1", 85, 2, 15), ("D2", 25, 1, 25)]
    upgraded.call("DELETE", f"/ingestion/files/{pids['recount.csv']}")
    assert districts() == [("D1", 80, 2, 10), ("D2", 25, 1, 25)]
    upgraded.call("DELETE", f"/ingestion/files/{pids['school-moved.csv']}")
    assert districts() == [("D1", 105, 3, 10)]

    upgraded.load("school", "school_id,district\n00999,D3\n", "dimension")
    upgraded.load("attendance", "date,school_id,present,marked\n2025-01-06,00731,35,40\n")
    assert districts() == [("D1", 110, 3, 10), ("D3", 7, 1, 7)]


def test_an_old_file_can_be_replaced(upgraded, pids):
    upgraded.load("meal", "school_id,served\n00731,55\n", replaces=pids["replacement.csv"])
    assert upgraded.entry(pids["replacement.csv"])["file_status"] == "Deleted"
    assert upgraded.rows("meal_by_school", "school_id, total") == [("00731", 55)]
    assert_verified(upgraded, "meal_by_school")


def test_the_bytes_and_the_rows_of_an_old_file_are_known_as_duplicates(upgraded, pids):
    same_bytes = upgraded.upload("snack", scenario.SNACKS)
    assert (same_bytes["duplicate"], same_bytes["pid"]) == (True, pids["snacks.csv"])

    same_rows = upgraded.load("snack", f"{scenario.SNACKS}00121,121\n")
    assert same_rows["file_status"] == "Error"
    assert "snacks.csv" in same_rows["error"]
    assert upgraded.sql("SELECT count(*) FROM ingestion.snack") == [(120,)]


def test_a_keyless_dimension_keeps_a_row_that_another_file_has_too(upgraded, pids):
    upgraded.call("DELETE", f"/ingestion/files/{pids['subjects.csv']}")
    assert upgraded.rows("subject", "subject") == [("Art",), ("Hindi",)]


def test_an_old_spec_takes_a_new_version(upgraded):
    [version] = upgraded.call("GET", "/spec/dataset/target")["versions"]
    document = version["document"]
    document["schema"]["properties"]["posts"] = {"type": "number"}
    assert upgraded.call("PUT", "/spec/dataset/target", document)["version"] == 2
    upgraded.load("target", "district,budget,posts,approved,details\nD3,1,0.5,no,\n", "dataset")
    assert upgraded.rows("target", "district, posts") == [("=D2", None), ("D1", 3), ("D3", Decimal("0.5"))]


def test_new_rows_join_old_text_that_is_not_nfc(upgraded):
    upgraded.send("visit", [{"block": scenario.BARMER_NOT_NFC, "visits": 1000}])
    upgraded.run("visit")
    assert ("desert", 1100) in upgraded.rows("visit_by_zone", "zone, visits")
    assert_verified(upgraded, "visit_by_zone", "visit_by_block")


def test_datasets_of_times_follow_new_and_deleted_files(upgraded, pids):
    for event in ("arrival", "login"):
        upgraded.load(event, "at\n2025-04-01 13:00\n")
        assert_verified(upgraded, f"{event}_by_day", f"{event}_by_month")
        upgraded.call("DELETE", f"/ingestion/files/{pids[f'{event}s.csv']}")
        assert upgraded.rows(f"{event}_by_day", "day::text, n") == [("2025-04-01", 1)]
        assert upgraded.rows(f"{event}_by_month", "month::text, n") == [("2025-04-01", 1)]


def test_a_source_signs_in_with_its_secret_and_goes_on_from_its_cursor(upgraded, source):
    source.marks.append({"id": 3, "mark": 83})
    summary = client.pull(upgraded, 1)
    assert (summary["status"], summary["records"]) == ("COMPLETE", 1), summary
    assert "/marks?from=2" in source.requests
    assert {pull["retry_at"] for pull in upgraded.call("GET", "/data_sources/1/metrics/run_summary")["metrics"]} == {
        None
    }
    assert upgraded.rows("mark", "id, mark") == [(1, 61), (2, 72), (3, 83)]


def test_a_source_skips_its_old_file_until_that_changes(upgraded, source):
    summary = client.pull(upgraded, 2)
    assert (summary["status"], summary["files"]) == ("COMPLETE", 0), summary

    source.books = "title,copies\nAtlas,5\n"
    client.pull(upgraded, 2)
    assert upgraded.rows("book", "title, copies") == [("Atlas", 5)]
