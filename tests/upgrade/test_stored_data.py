"""What a release stored is whole after an upgrade. These tests change nothing.

A migration that alters what users see says so here, by editing the expected value before it is compared.
A snapshot itself is never edited.
"""

from tests.upgrade import client
from tests.upgrade.scenario import BARMER_NOT_NFC, KHEDA_NFC, KHEDA_NOT_NFC


def without_new_fields(value, expected):
    """A later version may add fields to a reply and columns to a table."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return {key: without_new_fields(value[key], expected[key]) for key in expected if key in value}
    if isinstance(value, list) and isinstance(expected, list) and len(value) == len(expected):
        return [without_new_fields(*pair) for pair in zip(value, expected, strict=True)]
    return value


def test_every_table_has_its_rows_and_column_types(upgraded, snapshot):
    for name, expected in snapshot.read("tables").items():
        assert without_new_fields(client.table(upgraded, name), expected) == expected, name


def test_every_export_is_the_same(upgraded, snapshot):
    for name, expected in snapshot.read("exports").items():
        assert client.export(upgraded, name) == expected, name


def test_specs_files_runs_schedules_tokens_and_sources_are_shown_as_they_were(upgraded, snapshot, source):
    for path, expected in snapshot.read("replies").items():
        assert without_new_fields(client.reply(upgraded, path, source.url), expected) == expected, path


def test_rejected_rows_download_as_they_did(upgraded, snapshot, pids):
    for name in ("corrected.csv", "uncorrected.csv", "reading.jsonl"):
        download = client.get(upgraded, f"/ingestion/files/{pids[name]}/errors.csv")
        assert download.content == snapshot.download(f"{name}.errors.csv").read_bytes(), name


def test_every_file_stays_in_its_folder(upgraded, snapshot, pids):
    upgraded.wait_for(pids["unvalidated.csv"], "Uploaded")
    for path, content in snapshot.data_files.items():
        assert (upgraded.data_dir / path).read_bytes() == content, path


def test_tokens_keep_their_roles_and_projects(upgraded, tokens):
    def status(token, name):
        with upgraded.client(tokens[token]) as http:
            return http.post("/query", json={"name": name}).status_code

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


def test_text_that_is_not_nfc_keeps_its_rows_and_joins(upgraded):
    blocks = {(KHEDA_NOT_NFC, "east"), (KHEDA_NFC, "west"), (BARMER_NOT_NFC, "desert")}
    assert set(upgraded.rows("block", "block, zone")) == blocks
    assert upgraded.rows("visit_by_zone", "zone, visits") == [("desert", 100), ("east", 1), ("west", 10)]


def test_times_stay_in_their_days_and_months(upgraded):
    for event in ("arrival", "login"):
        assert upgraded.rows(f"{event}_by_day", "day::text, n") == [("2025-03-31", 1), ("2025-04-01", 1)]
        assert upgraded.rows(f"{event}_by_month", "month::text, n") == [("2025-03-01", 1), ("2025-04-01", 1)]
