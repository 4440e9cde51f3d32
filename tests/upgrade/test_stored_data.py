"""What a release stored is whole after an upgrade. These tests change nothing.

A migration that alters what users see says so here, by editing the expected value before it is compared.
A snapshot itself is never edited.
"""

from unittest.mock import ANY

from tests.ingestion.corrections.sheets import rows_in
from tests.upgrade import client
from tests.upgrade.scenario import BARMER_NFC, KHEDA_NFC, KHEDA_NOT_NFC


def without_new_fields(value, expected):
    """A later version may add fields to a reply and columns to a table."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return {key: without_new_fields(value[key], expected[key]) for key in expected if key in value}
    if isinstance(value, list) and isinstance(expected, list) and len(value) == len(expected):
        return [without_new_fields(*pair) for pair in zip(value, expected, strict=True)]
    return value


# The upgrade respells their text or moves their days; the last tests here say how.
REWRITTEN = {"block", "visit", "visit_by_zone", "visit_by_block", "arrival_by_day", "arrival_by_month"}


def test_every_table_has_its_rows_and_column_types(upgraded, snapshot):
    for name, expected in snapshot.read("tables").items():
        if name not in REWRITTEN:
            assert without_new_fields(client.table(upgraded, name), expected) == expected, name


def test_every_export_is_the_same(upgraded, snapshot):
    for name, expected in snapshot.read("exports").items():
        if name not in REWRITTEN:
            assert client.export(upgraded, name) == expected, name


def test_specs_files_runs_schedules_tokens_and_sources_are_shown_as_they_were(upgraded, snapshot, source):
    for path, expected in snapshot.read("replies").items():
        if path == "/ingestion/files/16":  # its key clashes with another
            expected["notes"].append(ANY)
        if path.startswith("/ingestion/files/") and expected.get("file_name") == "held.csv":
            expected["notes"] = ["The file is held for an outside tool, until that tool moves it on."]
        assert without_new_fields(client.reply(upgraded, path, source.url), expected) == expected, path


def test_rejected_rows_download_as_they_did_while_they_are_open(upgraded, snapshot, pids):
    for name, count in (("corrected.csv", 0), ("uncorrected.csv", 2), ("reading.jsonl", 1)):
        assert upgraded.entry(pids[name])["open_error_count"] == count
        download = client.get(upgraded, f"/ingestion/files/{pids[name]}/errors.csv")
        before = rows_in(snapshot.download(f"{name}.errors.csv").read_bytes())[:count]
        assert rows_in(download.content) == [row | {"_parent": str(pids[name])} for row in before]
        assert upgraded.entry(pids[name])["open_error_count"] == count


def test_every_file_stays_in_its_folder(upgraded, snapshot, pids):
    upgraded.wait_for(pids["unvalidated.csv"], "Uploaded")
    for path, content in snapshot.data_files.items():
        assert (upgraded.data_dir / path).read_bytes() == content, path


def test_tokens_keep_their_roles_and_projects(upgraded, tokens):
    def status(token, name):
        with upgraded.client(tokens[token]) as http:
            return http.post("/query", json={"name": name}).status_code

    listed = {token["name"]: (token["role"], token["scope"]) for token in upgraded.call("GET", "/tokens")["tokens"]}
    assert listed["analyst"] == ("reader", None)
    assert status("editor", "attendance") == 200
    assert status("analyst", "target") == 200
    assert status("analyst", "attendance") == 404
    assert status("clerk", "fee") == 403
    assert status("revoked", "attendance") == 401


def test_an_ingest_token_sees_its_own_files_only(upgraded, tokens, pids):
    path = f"/ingestion/files/{pids['uncorrected.csv']}"
    with client.signed_in(upgraded, tokens["clerk"]):
        upgraded.call("GET", path)
    with client.signed_in(upgraded, tokens["other-clerk"]):
        upgraded.call("GET", path, status=404)


def test_text_is_normalised_where_that_merges_no_keys(upgraded):
    blocks = {(KHEDA_NOT_NFC, "east", 16), (KHEDA_NFC, "west", 18), (BARMER_NFC, "desert", 20)}
    assert set(upgraded.rows("block", "block, zone, _file_id")) == blocks
    visits = [(1, KHEDA_NFC, 17), (10, KHEDA_NFC, 19), (100, BARMER_NFC, 21)]
    assert upgraded.rows("visit", "visits, block, _file_id") == visits
    assert upgraded.rows("visit_by_block", "visits, block") == [(11, KHEDA_NFC), (100, BARMER_NFC)]
    assert upgraded.rows("visit_by_zone", "zone, visits") == [("desert", 100), ("west", 11)]


def test_keys_that_would_merge_are_reported(upgraded):
    assert "another Unicode form" in upgraded.entry(16)["notes"][-1]
    assert "The dimension 'block' has keys that differ only in their Unicode form" in upgraded.log.read_text()


def test_days_move_to_the_zone_of_their_source_or_stay_in_utc(upgraded):
    assert upgraded.rows("arrival_by_day", "day::text, n") == [("2025-04-01", 2)]
    assert upgraded.rows("arrival_by_month", "month::text, n") == [("2025-04-01", 2)]
    assert upgraded.rows("login_by_day", "day::text, n") == [("2025-03-31", 1), ("2025-04-01", 1)]
    assert upgraded.rows("login_by_month", "month::text, n") == [("2025-03-01", 1), ("2025-04-01", 1)]


def test_the_rows_that_a_dataset_left_out_are_counted(upgraded, pids):
    unknown = upgraded.sql(
        "SELECT count(*) FROM ingestion.visit WHERE block NOT IN (SELECT block FROM ingestion.block)"
    )
    assert upgraded.call("GET", "/spec/dataset/visit_by_zone/unmatched")["rows"] == unknown[0][0]
    query = "SELECT count(*) FROM ingestion.attendance WHERE school_id NOT IN (SELECT school_id FROM ingestion.school)"
    assert upgraded.call("GET", "/spec/dataset/attendance_by_year/unmatched")["rows"] == upgraded.sql(query)[0][0] > 0
    assert upgraded.entry(min(pids.values()))["unmatched_row_count"] is None


def test_every_table_of_sent_rows_has_its_index_on_the_file(upgraded):
    has_index = upgraded.sql(
        """SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum)
           FROM pg_attribute JOIN pg_class ON oid = attrelid WHERE attname = '_file_id' AND relkind = 'r'"""
    )
    assert set(has_index) == {(True,)}
