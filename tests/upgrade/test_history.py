"""Files that a release replaced, corrected or deleted can be undone and loaded again after an upgrade."""


def test_undoing_an_old_replacement_brings_back_the_file_that_it_replaced(upgraded, pids):
    assert upgraded.entry(pids["replaced.csv"])["replaced_by"] == pids["replacement.csv"]
    assert upgraded.entry(pids["deleted.csv"])["replaced_by"] is None
    upgraded.call("DELETE", f"/ingestion/files/{pids['replacement.csv']}")
    assert upgraded.rows("meal_by_school", "school_id, total") == [("00731", 500)]

    upgraded.call("POST", f"/ingestion/files/{pids['deleted.csv']}/reingest")
    upgraded.run("meal")
    assert upgraded.rows("meal_by_school", "school_id, total") == [("00731", 500), ("00732", 900)]


def test_an_old_correction_goes_and_comes_back_with_its_original(upgraded, pids):
    before = upgraded.rows("fee_total", "amount")
    undone = upgraded.call("DELETE", f"/ingestion/files/{pids['corrected.csv']}")
    assert undone["corrections"] == [pids["correction.csv"]]
    assert upgraded.rows("fee_total", "amount") == [(10,)]

    upgraded.call("POST", f"/ingestion/files/{pids['corrected.csv']}/reingest")
    upgraded.run("fee")
    assert upgraded.rows("fee_total", "amount") == before
