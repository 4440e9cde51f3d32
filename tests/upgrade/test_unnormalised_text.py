"""Text that a release stored in another Unicode form does not come back from a waiting file or through an undo."""

from tests.harness import Service, sql
from tests.upgrade.scenario import BARMER_NFC, BARMER_NOT_NFC, KHEDA_NFC, KHEDA_NOT_NFC
from tests.upgrade.snapshot import RELEASES, SETTINGS, Snapshot

EAST_FILE, WEST_FILE, BARMER_FILE, BARMER_VISITS_FILE = 16, 18, 20, 21


def add_superseded_rows_and_a_waiting_file(database_url):
    ((spec_id,),) = sql(database_url, "SELECT id FROM cubemill.specs WHERE table_name = 'block'")
    insert = f'INSERT INTO cubemill_workings."{spec_id}_replaced" VALUES ($1, $2, {EAST_FILE}, 1, $3)'
    sql(database_url, insert, BARMER_NOT_NFC, "dunes", None)
    sql(database_url, insert, KHEDA_NOT_NFC, "north", 1)
    sql(database_url, "DELETE FROM ingestion.visit WHERE _file_id = $1", BARMER_VISITS_FILE)
    wait = "UPDATE ingestion.file_tracker SET file_status = 'Uploaded', filed = false WHERE pid = $1"
    sql(database_url, wait, BARMER_VISITS_FILE)


def test_old_files_and_superseded_rows_give_normalised_text(database_url, tmp_path):
    Snapshot(RELEASES / "a118b90").restore(database_url, tmp_path / "data", "http://127.0.0.1")
    add_superseded_rows_and_a_waiting_file(database_url)

    with Service(tmp_path / "data", database_url=database_url, **SETTINGS) as service:
        service.run("visit")
        service.call("DELETE", f"/ingestion/files/{BARMER_FILE}")
        assert service.rows("visit_by_block", "visits, block") == [(11, KHEDA_NFC), (100, BARMER_NFC)]
        assert service.rows("visit_by_zone", "zone, visits") == [("dunes", 100), ("west", 11)]
        service.call("DELETE", f"/ingestion/files/{WEST_FILE}")

    # The key no longer clashes, so the next start respells it.
    with Service(tmp_path / "data", database_url=database_url, **SETTINGS) as service:
        assert service.rows("visit_by_zone", "zone, visits") == [("dunes", 100), ("east", 11)]
        blocks = service.call("POST", "/query", {"name": "block", "replaced": True})["rows"]
        assert sorted(row["block"] for row in blocks) == [KHEDA_NFC, KHEDA_NFC, BARMER_NFC]
        assert "Unicode form" not in service.log.read_text()
