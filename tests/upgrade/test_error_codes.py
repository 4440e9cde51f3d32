"""Errors that a118b90 stored as bare messages gain their codes and ids, so each stays as hidden as it was."""

import pytest

from tests.access.callers import holding, new_token
from tests.access.test_redaction import NEUTRAL
from tests.harness import Service, sql, unique
from tests.upgrade.snapshot import RELEASES, SETTINGS, SOURCE_URL_PLACEHOLDER, Snapshot

FEE, FEE_TOTAL = 9, 10  # spec ids: an event of the project north, and a dataset of no project that is derived from it
FEE_RUN = 9
LOAD_FAILED = 'The load failed: new row for relation "fee_total" violates check constraint "small"'
# Messages in a118b90's words, each with the code, spec ids and pids that it should gain.
ERRORS = {
    LOAD_FAILED: ("internal", [FEE_TOTAL], []),
    "The event 'fee' cannot gain zone: The dataset 'fee_total' takes 'zone' from the dimension 'block'. A new field": (
        "conflict",
        [FEE_TOTAL],
        [],
    ),
    'The load failed: new row for relation "fee" violates check constraint "my_fee_total"': ("internal", [], []),
    "No row is valid; row 2, fee_total: many must be number": ("invalid", [], []),
    "b.csv (pid 4) holds mended rows of a.csv (pid 3) already. Send it with replaces=4": ("conflict", [], [4, 3]),
    "The check failed (KeyError); see the service's log": ("internal", [], []),
}
ADD_FAILED_FILE = """
    INSERT INTO ingestion.file_tracker (
        pid, position, uploaded_file_name, system_file_name, ingestion_type, ingestion_name, file_status, spec_id,
        version, sender, sends_only, tally, open, options, force, staged, history, error
    )
    SELECT new_pid, new_pid, 'old.csv', format('fee_%s_000000.csv', new_pid), 'event', 'fee', 'Error', $1,
           1, 'admin', false, tally, false, '{}', false, false, history, $2
    FROM ingestion.file_tracker, nextval('cubemill.pids') AS new_pid
    WHERE uploaded_file_name = 'failed.csv'
"""
RUN_ERRORS = [f"a.csv (pid 9): {LOAD_FAILED}", "fee_total.csv (pid 10): The file has no column for amount"]


@pytest.fixture(scope="module")
def upgraded(service, tmp_path_factory):
    name = unique("db")
    service.sql(f"CREATE DATABASE {name}")
    database_url = service.database_url.replace("/postgres?", f"/{name}?")
    data_dir = tmp_path_factory.mktemp("upgraded") / "data"
    Snapshot(RELEASES / "a118b90").restore(database_url, data_dir, SOURCE_URL_PLACEHOLDER)
    for message in ERRORS:
        sql(database_url, ADD_FAILED_FILE, FEE, message)
    sql(database_url, "UPDATE cubemill.runs SET errors = $2, status = 'failed' WHERE run_id = $1", FEE_RUN, RUN_ERRORS)
    with Service(data_dir, database_url=database_url, **SETTINGS) as running:
        yield running
    service.sql(f"DROP DATABASE {name} WITH (FORCE)")


def test_each_stored_error_gains_its_code_and_ids(upgraded):
    stored = upgraded.sql(
        "SELECT error, error_code, error_spec_ids, error_pids FROM ingestion.file_tracker"
        " WHERE uploaded_file_name = 'old.csv'"
    )
    assert {message: tuple(rest) for message, *rest in stored} == ERRORS


def test_only_the_stored_errors_that_name_a_hidden_dataset_are_hidden(upgraded):
    files = upgraded.sql("SELECT pid, error FROM ingestion.file_tracker WHERE uploaded_file_name = 'old.csv'")
    assert len(files) == len(ERRORS)
    with holding(upgraded, new_token(upgraded, "editor", projects=["north"])["token"]) as editor:
        for pid, message in files:
            _, spec_ids, _ = ERRORS[message]
            assert editor.entry(pid)["error"] == (NEUTRAL if spec_ids else message)
            assert upgraded.entry(pid)["error"] == message
        assert editor.call("GET", f"/ingestion/runs/{FEE_RUN}")["errors"] == [NEUTRAL, RUN_ERRORS[1]]
    assert upgraded.call("GET", f"/ingestion/runs/{FEE_RUN}")["errors"] == RUN_ERRORS
