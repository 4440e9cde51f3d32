"""Sources that read Postgres and MariaDB. Each server has defaults that would spoil values if a source kept them."""

import io
import os
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from cubemill.core.serialization import decode_json, encode_json
from cubemill.ingestion.readers import database_csv
from cubemill.sources.connectors import connector_for
from cubemill.sources.connectors.base import SourceError, Stopped
from cubemill.sources.connectors.database import window
from tests import databases
from tests.harness import schema, unique
from tests.sources.websites import Written, pull_with

SECRETS = {"password": databases.PASSWORD}
LONG = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="needs MariaDB; set LONG_TESTS=1")


@pytest.fixture(scope="module", params=["postgres", pytest.param("mysql", marks=LONG)])
def server(request, certificate):
    if request.param == "postgres":
        starting = databases.postgres("--datestyle=SQL,MDY", "--extra-float-digits=-5", "--timezone=<+0530>-5:30")
    else:
        tls = f"--ssl-cert={certificate.path}", f"--ssl-key={certificate.path}"
        starting = databases.mariadb("--default-time-zone=+05:30", *tls)
    with starting as running:
        yield running


def table_of(server, columns, *rows):
    name = unique("t")
    server.execute(f"CREATE TABLE {name} ({columns})", *(f"INSERT INTO {name} VALUES {row}" for row in rows))
    return name


def source_of(puller, server, into, **config):
    return puller.source(server.source_type, server.config | config, into, credentials=SECRETS)


def connected(server, pull=None, **config):
    connector = connector_for(server.source_type)
    return connector.connect(connector.Config(**server.config | config), pull or pull_with(SECRETS))


def rows_in(written):
    content = io.BytesIO(written)
    names = [field.name for field in database_csv.read_header(content)]
    return [dict(zip(names, row, strict=True)) for rows in database_csv.read_rows(content) for row in rows.rows()]


class Reader:
    """Reads with the connector alone, and keeps the cursor between reads."""

    def __init__(self, server, pull=None, **config):
        self.connect = lambda: connected(server, pull, **config)
        self.cursor = None

    def rows(self):
        with self.connect() as database:
            self.progress = database.read(self.cursor, out := Written())
        self.cursor = decode_json(encode_json(self.progress.cursor))
        return rows_in(out)

    def ids(self):
        return sorted(int(row["id"]) for row in self.rows())


def test_values_load_exactly(puller, server):
    is_postgres = server.source_type == "postgres"
    instant, single = ("timestamptz", "real") if is_postgres else ("timestamp(6) NULL", "float")
    table = table_of(
        server,
        "id bigint, fee decimal(50, 20), rate decimal(4, 3), ratio double precision, "
        f"share {single}, day date, seen {instant}, clock time(6), paid boolean, code text, note text",
        "(9223372036854775807, 123456789012345678901234567890.12345678901234567891, 1.234, 0.30000000000000004, "
        "123456.7, '2026-03-04', '2026-03-04 05:30:00.000001', '23:59:59.999999', true, '00731', 'a,\"b\"\nಶಾಲೆ')",
        "(-1, NULL, NULL, 1e-30, 0.1, '9999-12-31', NULL, NULL, false, NULL, NULL)",
    )
    numbers = dict.fromkeys(("fee", "rate", "ratio", "share"), "number")
    others = {"day": "date", "seen": "date-time", "clock": "string", "paid": "boolean", "code": "string"}
    event = puller.register(schema(id="integer", **numbers, **others, note="string"))
    run = puller.pull(source_of(puller, server, event, table=table))
    assert (run["status"], run["error"], run["errors"]) == ("COMPLETE", None, 0)
    assert puller.rows(event, "id, fee, rate, ratio, share") == [
        (-1, None, None, Decimal("1e-30"), Decimal("0.1")),
        (
            2**63 - 1,
            Decimal("123456789012345678901234567890.12345678901234567891"),
            Decimal("1.234"),
            Decimal("0.30000000000000004"),
            Decimal("123456.7"),
        ),
    ]
    assert puller.rows(event, "day, seen, clock, paid, code, note") == [
        (date(2026, 3, 4), datetime(2026, 3, 4, 0, 0, 0, 1, UTC), "23:59:59.999999", True, "00731", 'a,"b"\nಶಾಲೆ'),
        (date(9999, 12, 31), None, None, False, None, None),
    ]


def test_a_value_keeps_its_meaning_under_the_specs_read_options(puller, server):
    is_postgres = server.source_type == "postgres"
    local, no_day = ("timestamp", "infinity") if is_postgres else ("datetime", "0000-00-00")
    table = table_of(
        server,
        f"rate decimal(4, 3), seen {local}, day date, extra json",
        """(1.234, '2026-03-04 05:30:00', '2026-03-04', '{"a": 1}')""",
        f"(2.5, NULL, '{no_day}', NULL)",
    )
    fields = schema(rate="number", seen="date-time", day="date", extra="object")
    event = puller.register(fields, read={"decimal": ",", "timezone": "Asia/Kolkata", "date_format": "%d/%m/%Y"})
    run = puller.pull(source_of(puller, server, event, table=table))
    assert (run["records"], run["errors"]) == (1, 1)
    assert puller.rows(event, "rate, seen, day, extra::text") == [
        (Decimal("1.234"), datetime(2026, 3, 4, tzinfo=UTC), date(2026, 3, 4), '{"a": 1}')
    ]


def test_a_reset_doubles_nothing(puller, server):
    table = table_of(server, "id int", "(2), (3)")
    event = puller.register(schema(id="integer"))
    source = source_of(puller, server, event, table=table, cursor_field="id")
    puller.pull(source)
    server.execute(f"INSERT INTO {table} VALUES (1)")
    puller.call("POST", f"/data_sources/{source}/reset")
    assert puller.pull(source)["records"] == 1
    assert puller.rows(event, "id") == [(1,), (2,), (3,)]


def test_bytes_and_lists_come_as_text(server):
    if server.source_type == "postgres":
        query = r"SELECT '\x00ff'::bytea AS raw, ARRAY[1, 2] AS list, 1234.5::money AS fee"
    else:
        query = "SELECT x'00ff' AS raw, '[1,2]' AS list, 1234.50 AS fee"
    assert Reader(server, query=query + ";\n").rows() == [{"raw": r"\x00ff", "list": "[1,2]", "fee": "1234.50"}]


@pytest.mark.parametrize("fields", [{}, {"id_field": "id"}])
def test_null_empty_text_and_csvs_own_characters_stay_apart(server, fields):
    texts = ["\ufeffa", None, "", " ", '"', '""', ",", "\r", "a\r\nb\n", "NULL", "\\.", "\\N", '\\"', "😀", "ÿþ"]
    escaped = [text and text.replace("\\", "\\\\") for text in texts] if server.source_type == "mysql" else texts
    values = (f"({'NULL' if text is None else chr(39) + text + chr(39)}, {n})" for n, text in enumerate(escaped))
    table = table_of(server, "note text, id int", ", ".join(values))
    assert [row["note"] for row in Reader(server, table=table, **fields).rows()] == texts
    assert [row["note"] for row in Reader(server, query=f"SELECT note FROM {table}").rows()] == texts


def test_mysql_columns_of_any_character_set_and_type_share_a_row(server):
    if server.source_type != "mysql":
        pytest.skip("Postgres has one encoding for all")
    sets = ("latin1", "cp1251", "utf16", "utf8mb3", "utf8mb4 COLLATE utf8mb4_unicode_ci")
    columns = [f"c{n} text CHARACTER SET {name}" for n, name in enumerate(sets)]
    columns += ["id uuid", "kinds set('a', 'b')", "code int(5) zerofill", "born year", "flags bit(3)"]
    values = ["éÿþ", "жя", "ಶ", "ಶಾಲೆ", "😀", "123e4567-e89b-12d3-a456-426655440000", "a,b", "00731", "2026"]
    table = table_of(server, ", ".join(columns), f"({str(values)[1:-1]}, 5)", "()")
    assert [list(row.values()) for row in Reader(server, table=table).rows()] == [[*values, "5"], [None] * len(columns)]


@pytest.mark.parametrize("kind", ["longblob", "longtext"])
def test_a_value_that_mysql_cannot_send_is_not_taken_for_null(server, kind):
    if server.source_type != "mysql":
        pytest.skip("Postgres raises an error itself")
    table = table_of(server, f"photo {kind}", "(repeat('x', 9000000))")
    copy = ", photo AS copy" if kind == "longtext" else ""  # the text fits alone, unlike the bytes in hexadecimal
    with pytest.raises(SourceError, match="max_allowed_packet"):
        Reader(server, query=f"SELECT photo{copy} FROM {table}").rows()


def test_many_batches_keep_every_row(server):
    digits = table_of(server, "n int", ", ".join(f"({n})" for n in range(100)))
    query = f"SELECT a.n * 100 + b.n AS id, repeat('x\"\n,', 200) AS note FROM {digits} a, {digits} b"
    rows = Reader(server, query=query).rows()
    assert sorted(int(row["id"]) for row in rows) == list(range(10_000))
    assert {row["note"] for row in rows} == {'x"\n,' * 200}


def test_a_row_committed_behind_the_cursor_loads_once(puller, server):
    table = table_of(server, "id int, pupils int", "(1, 10)")
    event = puller.register(schema(id="integer", pupils="integer"))
    source = source_of(puller, server, event, table=table, cursor_field="id")
    with server.session() as slow:
        slow("BEGIN")
        slow(f"INSERT INTO {table} VALUES (2, 20)")
        server.execute(f"INSERT INTO {table} VALUES (3, 30)")
        assert puller.pull(source)["records"] == 2
        slow("COMMIT")
    assert [puller.pull(source)["records"] for _ in range(2)] == [1, 0]
    assert puller.rows(event, "id, pupils") == [(1, 10), (2, 20), (3, 30)]


def test_a_changed_row_replaces_its_earlier_one(puller, server):
    table = table_of(server, "id int, pupils int, changed date", "(1, 10, '2026-03-01'), (2, 20, '2026-03-01')")
    event = unique("eve")  # inferred, with the id as its key
    source = source_of(puller, server, event, table=table, cursor_field="changed", id_field="id")
    puller.pull(source)
    server.execute(f"UPDATE {table} SET pupils = 11, changed = '2026-03-02' WHERE id = 1")
    assert puller.pull(source)["records"] == 1
    assert puller.rows(event, "id, pupils") == [("1", 11), ("2", 20)]


@pytest.mark.parametrize(
    ("kind", "value", "look_back"),
    [("int", "{}", 2), ("date", "'2026-03-0{}'", "2d"), ("timestamp", "'2026-03-01 0{}:00:00.5'", "2h")],
)
def test_the_window_slides_and_a_row_before_it_fails_the_pull(server, monkeypatch, kind, value, look_back):
    def add(**positions):
        rows = (f"({name[1:]}, {value.format(at) if at else 'NULL'})" for name, at in positions.items())
        server.execute(f"INSERT INTO {table} VALUES {', '.join(rows)}")

    monkeypatch.setattr(window, "EXTRA_ROWS", 1)
    if kind == "timestamp":
        kind = "timestamptz" if server.source_type == "postgres" else "timestamp(6)"
    table = table_of(server, f"id int, at {kind} NULL")
    reader = Reader(server, table=table, cursor_field="at", look_back=look_back)
    assert reader.ids() == []
    add(r1=1, r2=2, r3=3, r4=4, r7=7, r0=None)
    assert reader.ids() == [0, 1, 2, 3, 4, 7]
    add(r3=3, r5=5, r10=None)  # the first is the twin of a loaded row
    assert (reader.ids(), reader.progress.is_new) == ([3, 5, 10], True)
    server.execute(f"ALTER TABLE {table} ADD extra int")
    assert reader.ids() == []
    server.execute(f"INSERT INTO {table} VALUES (11, {value.format(1)}, NULL)")
    with pytest.raises(SourceError, match="further back than a pull reads"):
        reader.ids()


@pytest.mark.parametrize("fields", [{"cursor_field": "id"}, {"id_field": "id"}])
def test_an_edited_row_is_not_doubled_in_a_spec_with_no_key(puller, server, fields):
    table = table_of(server, "id int, pupils int", "(1, 10), (2, 20)")
    event = puller.register(schema(id="integer", pupils="integer"))
    source = source_of(puller, server, event, table=table, **fields)
    puller.pull(source)
    server.execute(f"UPDATE {table} SET pupils = 11 WHERE id = 1")
    assert puller.pull(source)["status"] == "ERROR"
    assert puller.rows(event, "id, pupils") == [(1, 10), (2, 20)]


def test_a_reset_doubles_no_row_in_a_spec_with_no_key(puller, server):
    table = table_of(server, "id integer", "(1)", "(2)")
    name = puller.register(schema(id="integer"))
    source = source_of(puller, server, name, table=table, cursor_field="id")
    puller.pull(source)
    server.execute(f"INSERT INTO {table} VALUES (3)")
    puller.call("POST", f"/data_sources/{source}/reset")
    assert puller.pull(source)["records"] == 1
    assert puller.rows(name, "id") == [(1,), (2,), (3,)]


def test_a_pull_reads_one_snapshot(server):
    table = table_of(server, "id int", "(1)")
    with connected(server, table=table) as database:
        database.tables()
        server.execute(f"INSERT INTO {table} VALUES (2)")
        database.read(None, out := Written())
    assert rows_in(out) == [{"id": "1"}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM {table}",
        "DELETE FROM {table} RETURNING id",
        "WITH gone AS (DELETE FROM {table} RETURNING id) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM {table}",
        "SELECT 1) AS a; COMMIT; DELETE FROM {table}; SELECT * FROM (SELECT 1",
        "SELECT {table}_clear() AS id",
        "LOAD DATA LOCAL INFILE '{file}' INTO TABLE {table}",
    ],
)
def test_a_query_cannot_write(server, tmp_path, query):
    table = table_of(server, "id int", "(1)")
    body = f"BEGIN DELETE FROM {table}; RETURN 1; END"
    if server.source_type == "postgres":
        body = f"LANGUAGE plpgsql AS '{body}'"
    server.execute(f"CREATE FUNCTION {table}_clear() RETURNS int {body}")
    (file := tmp_path / "ids.txt").write_text("2\n")
    with pytest.raises(SourceError, match="Could not read the rows"):
        Reader(server, query=query.format(table=table, file=file)).rows()
    assert Reader(server, table=table).ids() == [1]


def test_the_machines_own_login_is_not_used(server, tmp_path, monkeypatch):
    (passwords := tmp_path / "pgpass").write_text(f"*:*:*:*:{databases.PASSWORD}\n")
    passwords.chmod(0o600)
    own = {"PGPASSWORD": databases.PASSWORD, "PGPASSFILE": passwords, "MYSQL_PWD": databases.PASSWORD}
    own |= {"PGSSLMODE": "require", "PGSSLNEGOTIATION": "direct", "PGTARGETSESSIONATTRS": "standby"}
    for name, value in own.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(SourceError, match="Could not log in"):
        Reader(server, pull_with({"password": ""}), query="SELECT 1 AS id").rows()
    assert Reader(server, query="SELECT 1 AS id").ids() == [1]


def test_only_a_listed_host_is_reached(server, resolver, tmp_path):
    with pytest.raises(SourceError, match="not a public address"):
        Reader(server, pull_with(SECRETS, allowed=""), query="SELECT 1").rows()
    with pytest.raises(SourceError, match="was not found"):
        Reader(server, host=str(tmp_path), query="SELECT 1").rows()


def test_tls_is_neither_skipped_nor_unverified(server, resolver, certificate):
    with pytest.raises(SourceError, match=r"with TLS|not trusted"):
        Reader(server, tls=True, query="SELECT 1").rows()
    if server.source_type == "mysql":  # the bundled Postgres has no TLS
        resolver["other.test"] = ["127.0.0.1"]
        assert Reader(server, ca_certificate=certificate.text, query="SELECT 1 AS id").ids() == [1]
        with pytest.raises(SourceError, match="mismatch"):
            Reader(server, host="other.test", ca_certificate=certificate.text, query="SELECT 1").rows()


def test_a_stopped_pull_does_not_wait_for_its_query(server):
    sleep = "pg_sleep" if server.source_type == "postgres" else "sleep"
    pull = pull_with(SECRETS)
    with connected(server, pull, query=f"SELECT {sleep}(60) AS id") as database:
        threading.Timer(0.2, pull.stopping.set).start()
        with pytest.raises(Stopped):
            database.read(None, Written())


def test_probes_list_the_tables_and_show_the_first_rows(puller, server):
    table = table_of(server, "id int", "(7)")
    source = source_of(puller, server, unique("eve"))
    listed = puller.call("POST", f"/data_sources/{source}/probe/tree", {})["output"]
    (entry,) = (each for each in listed if each["path"].endswith(table))
    assert entry["type"] == "table"
    assert "table or query" in str(puller.call("PUT", f"/data_sources/{source}/activate", status=400))
    source = source_of(puller, server, unique("eve"), table=entry["path"])
    assert puller.call("POST", f"/data_sources/{source}/probe/files", {})["output"]["records"] == [{"id": "7"}]
