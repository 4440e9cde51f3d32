"""Read-only Postgres logins, used over TCP as BI tools use them."""

import os
import socket
import subprocess
from decimal import Decimal
from urllib.parse import urlsplit

import pandas as pd
import psycopg2
import pytest
import sqlalchemy

from cubemill.cli import main
from cubemill.store.db.embedded import program
from tests.harness import Service, schema, sql, unique
from tests.proxies import free_port, is_listening

RECORD = schema(school="string", amount="number")
TOTALS = {"group_by": ["school"], "measures": {"total": {"sum": "amount"}}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A service whose embedded Postgres has a port."""
    with Service(tmp_path_factory.mktemp("bi"), embedded_port=free_port()) as running:
        yield running


def new_login(service, *projects, status=200):
    return service.call("POST", "/db_users", {"name": unique("bi"), "projects": projects or None}, status=status)


def psql(url, *statements):
    """What psql prints, errors included."""
    command = [program("psql"), "-XAtqw", url, *(f"--command={statement}" for statement in statements)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout.strip()


def can_read(login, view):
    printed = psql(login["url"], f"SELECT 'read', count(*) FROM {view}")
    assert printed.startswith(("read|", "ERROR:  permission denied")), printed
    return printed.startswith("read|")


def test_psql_and_pandas_read_the_views_through_the_printed_url(server, capsys):
    event = server.register(RECORD, projects=["north"])
    totals = server.derive(event, projects=["north"], **TOTALS)
    server.load(event, "school,amount\n00731,0.1\n00731,0.20000000000000000001\n")
    local = ["--data-dir", str(server.data_dir)]

    assert main(["db-user", "create", "North-BI", "--project", "north", *local]) == 0
    url = capsys.readouterr().out.strip()

    assert psql(url, f"TABLE {totals}") == "00731|0.30000000000000000001"
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sqlalchemy.NullPool)
    frame = pd.read_sql(f"SELECT * FROM events.{event} ORDER BY amount", engine, coerce_float=False)
    assert frame.iloc[0].to_dict() == {"school": "00731", "amount": Decimal("0.1")}
    with pytest.raises(Exception, match="permission denied"):
        pd.read_sql("SELECT * FROM ingestion.file_tracker", engine)

    assert main(["db-user", "list", *local]) == 0
    assert "North-BI" in capsys.readouterr().out
    password = urlsplit(url).password
    assert password not in server.log.read_text() + str(server.call("GET", "/audit")) + str(
        server.call("GET", "/db_users")
    )

    session = psycopg2.connect(url)
    assert main(["db-user", "delete", "North-BI", *local]) == 0
    with pytest.raises(psycopg2.OperationalError):
        session.cursor().execute("SELECT 1")
    assert "password authentication failed" in psql(url, "SELECT 1")
    assert server.sql("SELECT FROM pg_roles WHERE rolname = 'North-BI'") == []


def test_a_login_is_refused_everything_else(server):
    school = server.register(schema(school="string"), "dimension", key="school")
    event = server.register(schema(school="string", day="date"), expect={"from": school, "every": "day", "date": "day"})
    login = new_login(server)
    assert can_read(login, f"ingestion.{event}_coverage")
    tables = server.sql("SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname ~ 'cube|ingest'")
    refused = [
        *(f"TABLE {table}" for (table,) in tables),
        "TABLE pg_authid",
        f"INSERT INTO events.{event} DEFAULT VALUES",
        f"DELETE FROM events.{event}",
        f"TRUNCATE ingestion.{event}",
        *(f"CREATE TABLE {schema_name}.mine ()" for schema_name in ("public", "events", "ingestion", "pg_temp")),
        "CREATE SCHEMA mine",
        "CREATE ROLE mine",
        "SET ROLE cubemill",
        "SELECT lo_create(0)",
        "SELECT lo_from_bytea(0, '')",
        "SELECT pg_try_advisory_lock(1)",
    ]

    printed = psql(login["url"], "SET default_transaction_read_only = off", *refused)

    assert {"cubemill.tokens", "cubemill.credentials", "ingestion.file_tracker"} <= {table for (table,) in tables}
    assert printed.count("ERROR:  permission denied") == len(refused), printed


def test_a_login_follows_the_specs_of_its_projects(server):
    project, other = unique(), unique()
    login = new_login(server, project)
    ours, theirs = server.register(RECORD, projects=[project]), server.register(RECORD, projects=[other])
    totals = server.derive(ours, projects=[project], **TOTALS)
    of_theirs = server.derive(theirs, projects=[project], **TOTALS)
    views = [f"events.{ours}", f"datasets.{totals}", f"events.{theirs}", f"datasets.{of_theirs}"]

    def readable():
        return [can_read(login, view) for view in views]

    assert readable() == [True, True, False, False]
    rebuilt = {"dataset_name": totals, "from": ours, "measures": {"rows": {"count": "*"}}}
    server.call("PUT", f"/spec/dataset/{totals}", rebuilt)
    server.call(
        "PUT", f"/spec/dataset/{of_theirs}", {"dataset_name": of_theirs, "from": theirs, **TOTALS, "shared": True}
    )
    assert readable() == [True, True, False, True]
    server.call("POST", "/apply", {"files": {"a": {"event_name": ours, "schema": RECORD, "projects": [other]}}})
    assert readable() == [False, False, False, True]
    [listed] = [user for user in server.call("GET", "/db_users")["db_users"] if user["name"] == login["name"]]
    assert listed["views"] == [f"datasets.{of_theirs}"]


def test_what_cubemill_did_not_make_is_neither_granted_nor_dropped(server):
    server.register(RECORD)
    name, role = unique(), unique()
    server.sql(f"CREATE VIEW events.{name} AS SELECT 1 AS secret")
    server.sql(f"CREATE ROLE {role}")
    server.call("POST", "/spec/event", {"event_name": name, "schema": RECORD})
    login = new_login(server)
    assert not can_read(login, f"events.{name}")

    for taken, status in ((role, 409), ("cubemill", 409), (login["name"], 409), ("public", 400), ("a'b", 400)):
        server.call("POST", "/db_users", {"name": taken}, status=status)
    server.call("DELETE", f"/db_users/{role}", status=404)

    server.sql(f"GRANT SELECT ON events.{name} TO {login['name']}")
    server.register(RECORD)
    assert can_read(login, f"events.{name}")
    assert name in server.call("DELETE", f"/db_users/{login['name']}")["notes"][0]
    assert "not permitted to log in" in psql(login["url"], "SELECT 1")


def test_a_name_that_is_now_another_role_gains_nothing(server):
    name = new_login(server)["name"]
    for statement in (f"DROP OWNED BY {name}", f"DROP ROLE {name}", f"CREATE ROLE {name}"):
        server.sql(statement)

    event = server.register(RECORD)
    server.call("DELETE", f"/db_users/{name}")

    assert server.sql("SELECT has_table_privilege($1, $2, 'SELECT')", name, f"events.{event}") == [(False,)]


def test_the_port_takes_only_passwords_and_is_off_by_default(server, service):
    address = f"127.0.0.1:{server.settings['embedded_port']}"
    login = new_login(server)
    assert "rejects connection" in psql(f"postgresql://cubemill@{address}/postgres", "SELECT 1")
    assert "no password supplied" in psql(f"postgresql://{login['name']}@{address}/postgres", "SELECT 1")
    assert "no pg_hba.conf entry" in psql(login["url"].removesuffix("postgres") + "template1", "SELECT 1")
    assert server.sql("SHOW listen_addresses") == [("127.0.0.1",)]
    assert service.sql("SHOW listen_addresses") == [("",)]


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1 to run it")
def test_a_port_that_is_taken_stops_the_start_and_a_port_can_be_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "CUBEMILL_EMBEDDED_PORT" in Service(tmp_path, embedded_port=port).refusal()
    with Service(tmp_path, embedded_port=port):
        assert is_listening(port)
    with Service(tmp_path) as service:
        assert not is_listening(port)
        login = new_login(service)
        assert "CUBEMILL_EMBEDDED_PORT" in login["notes"][0]
        assert psql(login["url"], "SELECT current_user") == login["name"]


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1 to run it")
def test_a_login_has_the_same_rights_after_a_restore(server, tmp_path):
    event, login = server.register(RECORD), new_login(server)
    archive, folder = str(tmp_path / "backup.tar"), tmp_path / "restored"
    assert main(["backup", archive, "--data-dir", str(server.data_dir)]) == 0
    assert main(["restore", archive, "--data-dir", str(folder)]) == 0
    port = free_port()
    login["url"] = login["url"].replace(f":{server.settings['embedded_port']}/", f":{port}/")

    with Service(folder, embedded_port=port):
        assert can_read(login, f"events.{event}")
        printed = psql(login["url"], "SET default_transaction_read_only = off", "CREATE TEMP TABLE mine ()")
        assert "permission denied" in printed


def test_with_an_outside_postgres_and_a_role_that_is_no_superuser(server, tmp_path):
    owner, database = unique("owner"), unique("db")
    server.sql(f"CREATE ROLE {owner} LOGIN")
    server.sql(f"CREATE DATABASE {database} OWNER {owner}")
    as_superuser = server.database_url.replace("/postgres?", f"/{database}?")
    with Service(tmp_path, database_url=as_superuser.replace("//cubemill@", f"//{owner}:secret@")) as service:
        event = service.register(RECORD)
        assert f'ALTER ROLE "{owner}" CREATEROLE' in new_login(service, status=409)["message"]

        server.sql(f"ALTER ROLE {owner} CREATEROLE")
        sql(as_superuser, "GRANT CREATE ON SCHEMA public TO PUBLIC")
        sql(as_superuser, "GRANT SELECT ON ingestion.file_tracker TO PUBLIC")
        remedy = new_login(service, status=409)["message"].partition("again: ")[2]
        assert service.call("GET", "/db_users")["db_users"] == []
        assert psql(as_superuser, remedy) == ""

        login = new_login(service)
        assert "secret" not in login["url"]
        assert can_read(login, f"events.{event}")
        assert can_read(login, f"events.{service.register(RECORD)}")
        assert not can_read(login, "ingestion.file_tracker")
        assert "read-only transaction" in psql(login["url"], "CREATE TEMP TABLE mine ()")

        assert psql(as_superuser, login["notes"][0].partition("superuser: ")[2]) == ""
        assert new_login(service)["notes"] == []
        assert service.load(event, "school,amount\na,1\n")["file_status"] == "Archived"
        assert service.call("DELETE", f"/db_users/{login['name']}")["notes"] == []
        assert "does not exist" in psql(login["url"], "SELECT 1")
