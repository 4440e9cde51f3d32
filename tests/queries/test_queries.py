import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from cubemill.core.serialization import decode_json, encode_json
from tests.harness import eventually, schema

EXACT = {
    "code": "00731",
    "big": 9007199254740993,
    "share": Decimal("0.1000000000000000000001"),
    "open": True,
    "day": "2023-02-13",
    "at": "2023-02-13T09:30:00.25+00:00",
    "tags": {"a": [1, "x\n"]},
}
EMPTY = dict.fromkeys(EXACT)
AWKWARD = EMPTY | {"code": '=1+"2",\nü}', "big": -5, "share": Decimal("-12.5"), "open": False}
BLANK = EMPTY | {"code": ""}


def loaded(service, record, rows, **document):
    name = service.register(record, **document)
    service.send(name, [{key: value for key, value in row.items() if value is not None} for row in rows])
    service.run(name)
    return name


def numbered(service, count):
    name = service.register(schema(n="integer", filler="string"))
    service.sql(f"INSERT INTO ingestion.{name} SELECT n, repeat('x', 100), 1, 1 FROM generate_series(1, {count}) n")
    return name


def ask(service, name, status=200, **query):
    return service.call("POST", "/query", {"name": name, **query}, status=status)


def every_page(service, name, **query):
    rows, cursor = [], None
    while True:
        page = ask(service, name, cursor=cursor, **query)
        rows += page["rows"]
        if not (cursor := page["next_cursor"]):
            return rows
        assert len(page["rows"]) == query["limit"]


def exported(service, name, format, **query):
    reply = service.http.post("/query", params={"format": format}, json={"name": name, **query})
    assert reply.status_code == 200, reply.text
    return reply.content


def where(column, operator, value=None):
    return [{"column": column, "operator": operator, "value": value}]


@pytest.fixture(scope="module")
def typed(service):
    record = schema(code="string", big="integer", share="number", open="boolean", day="date", at="date-time")
    record["properties"]["tags"] = {"type": "object"}
    return loaded(service, record, [EXACT, AWKWARD, BLANK])


def test_values_come_back_exact(service, typed):
    page = ask(service, typed.upper())
    assert (page["rows"], page["next_cursor"]) == ([EXACT, AWKWARD, BLANK], None)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (("big", "=", 9007199254740993), [EXACT]),
        (("big", "equals", 9007199254740992), []),
        (("big", "lt", Decimal("-4.5")), [AWKWARD]),
        (("Big", "!=", "-5"), [EXACT]),
        (("share", "gt", Decimal("0.1")), [EXACT]),
        (("code", "like", "007%"), [EXACT]),
        (("code", "ilike", "=1%"), [AWKWARD]),
        (("code", "in", ["", "00731", "'; $1 \\"]), [EXACT, BLANK]),
        (("big", "in", []), []),
        (("day", ">=", "2023-02-13"), [EXACT]),
        (("at", "<=", "2023-02-13T15:00:01+05:30"), [EXACT]),
        (("open", "=", False), [AWKWARD]),
        (("tags", "=", EXACT["tags"]), [EXACT]),
        (("big", "is_null"), [BLANK]),
        (("big", "is_null", False), [EXACT, AWKWARD]),
        (("_version", ">", 1), []),
    ],
)
def test_filters_pages_and_exports_alike(service, typed, condition, expected):
    assert ask(service, typed, where=where(*condition))["rows"] == expected
    body = encode_json({"name": typed, "where": where(*condition)})
    lines = service.http.post("/query?format=jsonl", content=body).content.splitlines()
    assert list(map(decode_json, lines)) == expected


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"columns": ["nope"]}, "no column 'nope'"),
        ({"where": where("big", "~", 1)}, "no operator"),
        ({"where": where("big", "=", "abc")}, "must be a number"),
        ({"where": where("big", "=")}, "is_null"),
        ({"where": where("big", "in", 1)}, "must be a list"),
        ({"where": where("day", "=", "01/02/2023")}, "must be a date"),
        ({"where": where("day", "=", "2023-02-31")}, "2023-02-31"),
        ({"where": where("code", "=", "a\0")}, "NUL"),
        ({"sort": [{"column": "big", "direction": "up"}]}, "asc or desc"),
        ({"cursor": "nönsense"}, "cursor"),
    ],
)
@pytest.mark.parametrize("path", ["/query", "/query?format=csv"])
def test_wrong_query_is_explained(service, typed, query, words, path):
    assert words in service.call("POST", path, {"name": typed, **query}, status=400)["message"]


def test_sorted_pages_hold_each_row_once_despite_ties_and_nulls(service):
    rows = [{"n": n, "a": n % 3 or None, "b": [None, "x", "y", "x"][n % 4]} for n in range(40)]
    name = loaded(service, schema(n="integer", a="integer", b="string"), rows)
    sort = [{"column": "a", "direction": "Descending"}, {"column": "b"}]
    expected = sorted(rows, key=lambda row: (-(row["a"] or 0), row["b"] or "z"))
    assert every_page(service, name, sort=sort, columns=["n"], limit=3) == [{"n": row["n"]} for row in expected]
    cursor = ask(service, name, sort=sort, limit=1)["next_cursor"]
    assert "another query" in ask(service, name, 400, cursor=cursor)["message"]


def test_unsorted_pages_cross_long_stretches_without_a_match(service):
    name, wanted = numbered(service, 30_000), [1, 2, 900, 15_000, 29_999, 30_000]
    assert [row["n"] for row in every_page(service, name, where=where("n", "in", wanted), limit=2)] == wanted
    assert [row["n"] for row in every_page(service, name, columns=["n"], limit=10_000)] == list(range(1, 30_001))


@pytest.mark.parametrize("sort", [[], [{"column": "id"}]])
def test_replaced_rows_are_shown_on_request(service, sort):
    name = loaded(service, schema(id="integer", v="integer"), [{"id": 1, "v": v} for v in (1, 2, 3)], key=["id"])
    assert ask(service, name)["rows"] == [{"id": 1, "v": 3}]
    rows = every_page(service, name, replaced=True, columns=["v", "_version"], sort=sort, limit=1)
    assert sorted(rows, key=str) == [{"v": v, "_version": 1} for v in (1, 2, 3)]


def test_dataset_hides_its_bookkeeping(service):
    event = loaded(service, schema(g="string", n="integer"), [{"g": "a", "n": 1}, {"g": "a", "n": 2}])
    name = service.derive(event, group_by=["g"], measures={"mean": {"avg": "n"}})
    assert ask(service, name, replaced=True)["rows"] == [{"g": "a", "mean": Decimal("1.5")}]
    ask(service, name, 400, columns=["_rows"])
    ask(service, "no_such_table", 404)


def test_csv_export_keeps_formulas_as_text(service, typed):
    assert exported(service, typed, "csv", columns=["code", "big", "open", "at"]).decode() == (
        "code,big,open,at\n00731,9007199254740993,true,2023-02-13T09:30:00.25+00:00\n"
        '"\'=1+""2"",\nü}",-5,false,\n"",,,\n'
    )
    assert exported(service, typed, "csv", columns=["big"], where=where("big", "=", 0)) == b"big\n"
    assert exported(service, typed, "jsonl", columns=["day"]).count(b"\n") == 3


def test_parquet_export_is_typed_and_exact(service, typed):
    rows = pl.read_parquet(io.BytesIO(exported(service, typed, "parquet"))).drop("tags").to_dicts()
    moments = {"day": date(2023, 2, 13), "at": datetime(2023, 2, 13, 9, 30, 0, 250_000, UTC)}
    assert [row | {"tags": None} for row in rows] == [EXACT | moments | {"tags": None}, AWKWARD, BLANK]


def test_long_export_is_whole_and_dropped_ones_free_their_slot(service):
    name = numbered(service, 300_000)
    assert pl.read_parquet(io.BytesIO(exported(service, name, "parquet")))["n"].to_list() == list(range(1, 300_001))
    request = service.http.build_request("POST", "/query?format=csv", json={"name": name})
    started = [service.http.send(request, stream=True) for _ in range(5)]
    assert [reply.status_code for reply in started] == [200, 200, 200, 200, 429]
    for reply in started:
        reply.close()
    held = "SELECT FROM pg_locks WHERE relation = $1::text::regclass AND mode = 'AccessShareLock'"
    eventually(lambda: not service.sql(held, f"ingestion.{name}"), seconds=20)
    assert exported(service, name, "csv", columns=["n"], sort=[{"column": "n"}], limit=2) == b"n\n1\n2\n"


def test_query_that_waits_for_a_rewrite_sees_every_row(service):
    name = numbered(service, 3)
    service.sql(f"DROP VIEW events.{name}")
    until_awaited = (
        f"WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'ingestion.{name}'::regclass)"
    )
    rewrite = (
        f"ALTER TABLE ingestion.{name} ALTER n TYPE numeric; {until_awaited} LOOP PERFORM pg_sleep(0.01); END LOOP"
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(service.sql, f"DO $$ BEGIN {rewrite}; END $$")
        locked = "SELECT FROM pg_locks WHERE relation = $1::text::regclass AND mode = 'AccessExclusiveLock'"
        eventually(lambda: service.sql(locked, f"ingestion.{name}"))
        assert len(ask(service, name)["rows"]) == 3


def test_query_past_the_time_limit_is_refused(start_service):
    service = start_service(query_seconds=1)
    name = numbered(service, 1)
    with ThreadPoolExecutor() as pool:
        pool.submit(service.sql, f"DO $$ BEGIN LOCK ingestion.{name}; PERFORM pg_sleep(60); END $$")
        holder = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        eventually(lambda: service.sql(f"SELECT {holder}"))
        try:
            for path in ("/query", "/query?format=csv"):
                assert "CUBEMILL_QUERY_SECONDS" in service.call("POST", path, {"name": name}, status=400)["message"]
        finally:
            service.sql(f"SELECT pg_cancel_backend(pid) {holder}")
    assert len(ask(service, name)["rows"]) == 1


def test_a_url_asks_what_a_body_does(service):
    name = loaded(service, schema(a="integer", b="integer"), [{"a": a, "b": 3} for a in range(6)])

    def fetch(status=200, **parameters):
        reply = service.http.get(f"/query/{name}", params={"format": "csv", "columns": "a", **parameters})
        assert reply.status_code == status, reply.text
        return reply.text.split()

    assert fetch(where="a > b or a = 0", sort="b,a:desc") == ["a", "5", "4", "0"]
    assert fetch(where='[{"column": "a", "operator": "in", "value": [1, 2]}]', limit=1) == ["a", "1"]
    assert "wher;" in fetch(400, wher="a > 1")
    assert "▶c" in str(fetch(400, where="a > c"))


@pytest.mark.parametrize("direction", ["asc", "desc"])
@pytest.mark.parametrize(("where", "limit"), [("true", 7), ("true", 50), ("n > 0 and day != '2025-07-02'", 3)])
def test_pages_sorted_by_the_key_after_its_date_give_every_row_once(service, direction, where, limit):
    rows = [{"id": id, "day": f"2025-07-0{day}", "n": id % 3} for day in range(1, 6) for id in range(0, 24, day)]
    name = loaded(service, schema(id="integer", day="date", n="integer"), rows, key=["id", "day"])
    sort = [{"column": "id", "direction": direction}, {"column": "day"}]
    paged = every_page(service, name, where=where, sort=sort, limit=limit)
    assert [(row["id"], row["day"]) for row in paged] == service.sql(
        f"SELECT id, day::text FROM ingestion.{name} WHERE {where} ORDER BY id {direction}, day"
    )
