"""Files that are large, small or sent again take quicker ways to the same rows, counts and figures."""

import pytest

from cubemill.transformer.thresholds import SMALL_ROW_COUNT
from tests.harness import schema

MARKS = schema(["id"], id="integer", score="integer", fee="number", remark="string")
COUNT = SMALL_ROW_COUNT + 1


def marks(changed=None):
    """A large file, with `score,fee` as given for some ids."""
    cells = dict.fromkeys(range(COUNT), "1,1.5") | (changed or {})
    return "\n".join(["id,score,fee", *(f"{number},{rest}" for number, rest in cells.items())])


def key_counts(entry):
    return entry["new_row_count"], entry["replaced_row_count"], entry["repeated_key_count"]


def undo(service, entry):
    service.call("DELETE", f"/ingestion/files/{entry['pid']}")


@pytest.fixture
def keyed(service):
    """An event with a key, and a function that gives its row count and total score, by the table and by a dataset."""
    name = service.register(MARKS, key=["id"])
    dataset = service.derive(name, measures={"n": {"count": "*"}, "total": {"sum": "score"}})

    def figures():
        (stored,) = service.sql(f"SELECT count(*), sum(score) FROM ingestion.{name}")
        assert service.rows(dataset, "n, total") == [stored]
        return stored

    return name, figures


def test_a_file_sent_again_changes_only_the_rows_that_differ(service, keyed):
    name, figures = keyed
    first = service.load(name, marks())
    again = service.load(name, marks({0: "5,1.5", 1: "1,1.50", 2: ",1.5", -1: "7,1"}))

    assert key_counts(again) == (1, COUNT, 0)
    assert figures() == (COUNT + 1, COUNT + 4 - 1 + 7)
    changed = service.sql(f"SELECT id, fee::text FROM ingestion.{name} WHERE _file_id <> $1 ORDER BY 1", first["pid"])
    assert changed == [(-1, "1"), (0, "1.5"), (1, "1.50"), (2, "1.5")]
    undo(service, again)
    assert figures() == (COUNT, COUNT)


def test_a_file_in_which_nearly_all_rows_differ_replaces_the_others_too(service, keyed):
    name, figures = keyed
    service.load(name, marks())
    again = service.load(name, marks(dict.fromkeys(range(1, COUNT), "2,1.5")))

    assert key_counts(again) == (0, COUNT, 0)
    assert figures() == (COUNT, 2 * COUNT - 1)
    assert service.sql(f"SELECT DISTINCT _file_id FROM ingestion.{name}") == [(again["pid"],)]
    undo(service, again)
    assert figures() == (COUNT, COUNT)


def test_unchanged_rows_stay_when_the_file_that_first_brought_them_is_undone(service, keyed):
    name, figures = keyed
    first = service.load(name, marks())
    again = service.load(name, marks())
    assert key_counts(again) == (0, COUNT, 0)
    undo(service, first)
    assert figures() == (COUNT, COUNT)
    assert service.sql(f"SELECT DISTINCT _file_id FROM ingestion.{name}") == [(again["pid"],)]


def test_an_unchanged_row_outranks_one_that_is_later_put_before_it(service, keyed):
    name, figures = keyed
    service.load(name, marks())
    between = service.load(name, "id,score,fee\n-1,0,0")
    service.load(name, marks())
    replacement = service.load(name, "id,score,fee\n0,100,0", replaces=between["pid"])
    assert key_counts(replacement) == (0, 0, 1)
    assert figures() == (COUNT, COUNT)


def test_a_new_key_is_not_refused_for_rows_that_were_sent_again_unchanged(service, keyed):
    name, figures = keyed
    service.load(name, marks())
    service.load(name, marks())
    service.call("PUT", f"/spec/event/{name}", {"event_name": name, "schema": MARKS, "key": ["id", "score"]})
    assert figures() == (COUNT, COUNT)


def test_totals_of_a_large_file_keep_every_digit(service):
    name = service.register(MARKS)
    measures = {"total": {"sum": "score"}, "fees": {"sum": "fee"}, "remarks": {"count": "remark"}}
    dataset = service.derive(name, measures=measures)
    service.load(name, marks(dict.fromkeys(range(3), f"{2**63 - 1},0.000000000000000000001")))
    expected = service.sql(f"SELECT sum(score), sum(fee), 0 FROM ingestion.{name}")
    assert expected[0][0] == 3 * (2**63 - 1) + COUNT - 3
    assert service.rows(dataset, "total, fees, remarks") == expected


def load_together(service, name, *contents):
    pids = [service.upload(name, content)["pid"] for content in contents]
    service.wait_for(pids[-1], "Uploaded")
    run = service.run(name)
    return run, [service.entry(pid) for pid in pids]


def test_small_files_share_a_transaction_and_keep_their_own_counts(service, keyed):
    name, figures = keyed
    service.load(name, "id,score\n1,1")
    run, entries = load_together(service, name, "id,score\n1,10\n2,20", "id,score\n3,30")
    assert (run["files"], run["rows"]) == (2, 3)
    assert [key_counts(entry) for entry in entries] == [(1, 1, 0), (1, 0, 0)]
    assert service.sql(f"SELECT count(DISTINCT xmin::text) FROM ingestion.{name}") == [(1,)]
    assert figures() == (3, 60)
    undo(service, entries[0])
    assert figures() == (2, 31)


def test_small_files_with_one_key_count_as_if_each_had_come_alone(service, keyed):
    name, figures = keyed
    _, entries = load_together(service, name, "id,score\n1,10", "id,score\n1,20")
    assert [key_counts(entry) for entry in entries] == [(1, 0, 0), (0, 1, 0)]
    assert figures() == (1, 20)


def test_a_question_about_one_small_file_stops_no_other(service, keyed):
    name, figures = keyed
    service.load(name, "id,score\n1,1")
    _, entries = load_together(service, name, "id,score\n2,2", "id,fee\n1,5", "id,score\n3,3")
    assert [entry["error_code"] for entry in entries] == [None, "blanks_stored_values", None]
    assert figures() == (3, 6)
