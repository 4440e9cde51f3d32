"""Derived datasets: what runs report, verifying and rebuilding them, and values that are hard to hold."""

import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from cubemill.transformer.thresholds import SMALL_ROW_COUNT
from tests.harness import schema
from tests.transformer.cqube_format import add_pipeline, register_dataset

LARGEST = 2**63 - 1


def verify(service, dataset):
    return service.call("POST", f"/spec/dataset/{dataset}/verify")


def test_a_run_reports_groups_written_and_the_rows_that_found_no_single_match(service, programme):
    service.load(programme.schools, "school,district\nc,north\nc,south\n", "dimension")
    service.upload(programme.marks, "school,present\na,1\nb,2\nc,3\nx,4\ny,5\ny,6\n")
    assert service.run(programme.marks)["datasets"] == [
        {
            "dataset": programme.totals,
            "groups_written": 2,
            "unmatched": 3,
            "ambiguous": 1,
            "unmatched_keys": [{"school": "y"}, {"school": "x"}],
            "ambiguous_keys": [{"school": "c"}],
        }
    ]
    assert programme.figures() == {"north": 1, "south": 2}


def test_late_dimension_rows_fill_the_dataset_and_a_moved_school_takes_its_figures(service, programme):
    service.load(programme.marks, "school,present\na,1\nb,2\nx,4\n")
    service.load(programme.schools, "school,district\nx,east\nb,north\n", "dimension")
    assert programme.figures() == {"north": 3, "east": 4}


def test_many_schools_may_move_at_once(service, programme):
    schools = [f"s{number}" for number in range(20)]
    service.load(programme.marks, "school,present\na,1\n" + "".join(f"{each},1\n" for each in schools))
    for district in ("east", "west"):
        moved = "".join(f"{each},{district}\n" for each in schools)
        service.load(programme.schools, f"school,district\n{moved}", "dimension")
        assert programme.figures() == {"north": 1, district: 20}


def test_a_load_writes_only_the_groups_that_it_touches(service, programme):
    service.load(programme.marks, "school,present\na,1\nb,2\n")
    before = service.rows(programme.totals, "district, xmin::text")
    service.load(programme.marks, "school,present\na,5\n")
    north, south = service.rows(programme.totals, "district, xmin::text")
    assert (north != before[0], south) == (True, before[1])


@pytest.mark.parametrize(
    ("tampering", "stored", "expected"),
    [
        ("UPDATE {0} SET present = 9", 9, 1),
        ("DELETE FROM {0}", None, 1),
        ("INSERT INTO {0} SELECT * FROM {0}", 1, None),
    ],
)
def test_verify_finds_tampering_and_rebuild_repairs_it(service, programme, tampering, stored, expected):
    service.load(programme.marks, "school,present\na,1\n")
    assert verify(service, programme.totals) == {"ok": True, "groups": 1, "difference_count": 0, "differences": []}
    service.sql(tampering.format(f"ingestion.{programme.totals}"))
    sides = {"stored": stored, "expected": expected}
    verification = verify(service, programme.totals)
    assert not verification["ok"]
    assert verification["differences"] == [
        {side: n and {"district": "north", "present": n} for side, n in sides.items()}
    ]
    service.call("POST", f"/spec/dataset/{programme.totals}/rebuild")
    assert verify(service, programme.totals)["ok"]
    assert programme.figures() == {"north": 1}


def test_readers_never_see_part_of_a_change(service, programme):
    overall = service.derive(programme.totals, measures={"present": {"sum": "present"}})
    pid = service.load(programme.marks, "school,present\na,1\n")["pid"]
    sums = (f"(SELECT sum(present) FROM ingestion.{name})" for name in (programme.marks, programme.totals, overall))
    query, seen = f"SELECT {', '.join(sums)}", set()

    def change(pid):
        for present in range(2, 6):
            pid = service.load(programme.marks, f"school,present\na,{present}\nb,1\n", replaces=pid)["pid"]
            service.call("POST", f"/spec/dataset/{programme.totals}/rebuild")

    with ThreadPoolExecutor() as pool:
        changing = pool.submit(change, pid)
        while not changing.done():
            seen.update(service.sql(query))
        changing.result()
    assert len(seen) > 1
    assert all(rows == totals == overall is not None for rows, totals, overall in seen)


def test_dimensions_and_events_may_load_at_the_same_time(service, programme):
    def move_schools():
        for turn in range(8):
            service.load(programme.schools, f"school,district\na,d{turn}\nb,e{turn}\n", "dimension")

    def send_marks():
        for turn in range(8):
            service.load(programme.marks, f"school,present\na,{turn}\nb,1\n")

    with ThreadPoolExecutor() as pool:
        for each in [pool.submit(move_schools), pool.submit(send_marks)]:
            each.result()
    assert programme.figures() == {"d7": 28, "e7": 8}


@pytest.mark.parametrize(
    "names",
    [
        ("source", "merged", "target", "user", "order"),
        ("stored", "sought", "r", "lookup_0", "position"),
        ("विद्यालय", "जिला", "उपस्थित", "कुल", "योग"),
    ],
)
def test_any_column_name_will_do(service, names):
    school, district, present, least, distinct = names
    schools = service.register(schema(**{school: "string", district: "string"}), "dimension", key=[school])
    marks = service.register(schema(**{school: "string", present: "integer"}), key=[school])
    measures = {present: {"sum": present}, least: {"min": present}, distinct: {"count_distinct": school}}
    totals = service.derive(
        marks, join=[{"dimension": schools, "using": school}], group_by=[district], measures=measures
    )
    service.load(marks, f"{school},{present}\na,1\nb,2\nc,3\n")
    service.load(schools, f"{school},{district}\na,x\nb,x\n", "dimension")
    pid = service.load(marks, f"{school},{present}\na,5\nb,6\n")["pid"]
    shown = ", ".join(f'"{name}"' for name in names[1:])
    assert service.rows(totals, shown) == [("x", 11, 5, 2)]
    service.call("DELETE", f"/ingestion/files/{pid}")
    assert service.rows(totals, shown) == [("x", 3, 1, 2)]
    assert verify(service, totals)["ok"]


def test_text_too_long_for_an_index_entry_can_be_joined_and_grouped(service, programme):
    school, district = (random.Random(seed).randbytes(10_000).hex() for seed in (1, 2))
    service.load(programme.schools, f"school,district\n{school},{district}\n", "dimension")
    for present in (1, 2):
        assert service.load(programme.marks, f"school,present\n{school},{present}\n")["error"] is None
    assert programme.figures() == {district: 3}


def test_groups_whose_hashes_collide_stay_apart(service):
    event = service.register(schema(code="integer"))
    counts = service.derive(event, group_by=["code"], measures={"n": {"count": "*"}})
    for code in (1, 2**32, 1):  # Postgres folds the halves of a bigint together before it hashes
        service.load(event, f"code\n{code}\n", force=True)
    assert service.rows(counts, "code, n") == [(1, 2), (2**32, 1)]


def test_sums_and_percents_may_pass_64_bits(service):
    event = service.register(schema(n="integer"))
    ours = service.derive(event, measures={"top": {"max": "n"}, "n": {"sum": "n"}, "p": {"percent": ["top", "n"]}})
    theirs = register_dataset(service, {"n": "integer"}, [], ["sum"], ["n"])
    add_pipeline(service, event, theirs)
    assert service.load(event, "n\n" + f"{LARGEST}\n" * 2)["error"] is None
    assert service.rows(ours, "n, p") == [(2 * LARGEST, 50)]
    assert service.rows(theirs, "n") == [(2 * LARGEST,)]


def test_extreme_numbers_never_block_a_file(service):
    event = service.register(schema(a="number", b="number"))
    totals = service.derive(event, measures={"a": {"sum": "a"}, "b": {"avg": "b"}, "p": {"percent": ["a", "b"]}})
    records = [{"a": Decimal(f"9e{power}"), "b": Decimal("1e-999")} for power in (999, 999, -999)]
    assert service.send(event, records)["valid_record_count"] == 3
    assert service.run(event)["errors"] == []
    assert verify(service, totals)["ok"]


def test_a_key_of_the_longest_decimals_loads(service):
    event, rng = service.register(schema(a="number", b="number", c="number"), key=["a", "b", "c"]), random.Random(1)
    row = {name: Decimal(f"{rng.getrandbits(3000)}.{rng.getrandbits(3000)}") for name in "abc"}
    for _ in range(2):
        service.send(event, [row])
        assert service.run(event)["errors"] == []
    assert service.rows(event, "a, b, c") == [tuple(row.values())]


def test_a_time_belongs_to_its_day_in_utc(service):
    event = service.register(schema(at="date-time"))
    where = {"at": {">=": "2024-01-31T05"}}
    days = service.derive(event, where=where, timezone="UTC", group_by=[{"day": "at"}], measures={"n": {"count": "*"}})
    service.send(event, [{"at": f"2024-{time}+05:30"} for time in ("01-31T10:00:00", "02-01T05:00:00")])
    service.run(event)
    assert service.rows(days, "day::text, n") == [("2024-01-31", 1)]


def test_one_pipeline_may_give_several_datasets_their_source(service):
    event = service.register(schema(school="string", n="integer"))
    service.load(event, "school,n\na,1\na,2\n")
    fields = {"school": "string", "n": "integer"}
    datasets = [register_dataset(service, fields, ["school"], [function], ["n"]) for function in ("sum", "max")]
    add_pipeline(service, event, *datasets)
    assert [service.rows(each, "n") for each in datasets] == [[(3,)], [(2,)]]


@pytest.mark.parametrize("count", [2, SMALL_ROW_COUNT + 1])
def test_a_referenced_denominator_follows_its_dataset(service, count):
    enrolled = service.register(schema(school="number", total="integer"), "dataset", key=["school"])
    event = service.register(schema(school="integer", present="integer"))
    fields = {"school": "integer", "present": "integer", "total": "integer", "percentage": "number"}
    parts = {"numerator_col": "present", "denominator_col": "total"}
    rates = register_dataset(service, fields, ["school"], ["sum"], ["present"], enrolled, **parts)
    add_pipeline(service, event, rates)
    service.load(event, "school,present\n" + "".join(f"{school},5\n" for school in range(count)))
    pid = service.load(enrolled, "school,total\n0,20\n1,0\n", "dataset")["pid"]
    assert service.rows(rates, "school, total, percentage")[:2] == [(0, 20, 25), (1, 0, None)]
    assert verify(service, rates)["ok"]
    service.call("DELETE", f"/ingestion/files/{pid}")
    assert service.rows(rates, "school, total, percentage")[0] == (0, None, None)
