"""`backup` and `restore`, with the embedded Postgres, an outside one and a bucket."""

import os
import stat
import zipfile
from collections import Counter
from types import SimpleNamespace

import pytest

from cubemill.cli import main
from cubemill.runtime.backup.postgres import _without_password
from tests.buckets import EmulatedBucket
from tests.cli.test_cli import Result
from tests.commands import at_a_terminal
from tests.faults.traffic import Traffic
from tests.harness import Service, eventually, schema, sql, unique
from tests.sources.pulling import PullingService
from tests.sources.websites import Website

MARKS = schema(["pupil"], pupil="string", mark="integer")


@pytest.fixture
def cubemill(capsys):
    """Runs a command with a service's settings."""

    def run(service, *arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("signal.signal", lambda *_: None)
            for name, value in service.settings.items():
                patch.setenv(f"CUBEMILL_{name.upper()}", str(value))
            return Result(main([*map(str, arguments), "--data-dir", str(service.data_dir)]), *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def new_database(service):
    names = []

    def create():
        names.append(unique("db"))
        service.sql(f"CREATE DATABASE {names[-1]}")
        return service.database_url.replace("/postgres?", f"/{names[-1]}?")

    yield create
    for name in names:
        service.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def site():
    with Website(lambda _: b"pupil,mark\np,7\n") as running:
        yield running


def back_up_at_a_terminal(service, archive):
    settings = {f"CUBEMILL_{name.upper()}": str(value) for name, value in service.settings.items()}
    with at_a_terminal("backup", archive, "--data-dir", service.data_dir, TERM="xterm", **settings) as (process, read):
        screen = read()
        assert process.wait() == 0, screen
    return screen


@pytest.fixture(scope="module")
def saved(new_database, tmp_path_factory):
    """A backup of a stopped service on an outside Postgres. It lacks a waiting file, and grants to a role now gone."""
    folder = tmp_path_factory.mktemp("saved")
    role = unique("role")
    with Service(folder / "data", database_url=new_database()) as old:
        event = old.register(MARKS, key=["pupil"])
        old.load(event, "pupil,mark\na,1\nb,x\n")
        old.send(event, [{"pupil": "c", "mark": 3}])
        lost = old.wait_for(old.upload(event, "pupil,mark\nd,4\n")["pid"], "Uploaded")
        old.sql(f"CREATE ROLE {role}")
        old.sql(f"GRANT SELECT ON events.{event} TO {role}, pg_monitor")
    (old.data_dir / "input-files" / lost["system_file_name"]).unlink()
    screen = back_up_at_a_terminal(old, folder / "backup.zip")
    old.sql(f"DROP OWNED BY {role}")
    old.sql(f"DROP ROLE {role}")
    return SimpleNamespace(old=old, archive=folder / "backup.zip", event=event, lost=lost, role=role, screen=screen)


def relations(database_url):
    return sql(database_url, "SELECT relname FROM pg_stat_user_tables")


def test_a_backup_under_traffic_restores_each_acknowledged_row_once(cubemill, site, tmp_path):
    archive = tmp_path / "backup.zip"
    old, new = PullingService(tmp_path / "old"), PullingService(tmp_path / "new")
    with old:
        event = old.register(MARKS, key=["pupil"])
        config = {"url": f"{site.url}/marks.csv", "auth": {"type": "bearer"}}
        source = old.source("http", config, event, credentials={"token": "s3cret-of-the-test"})
        first = old.load(event, "pupil,mark\na,1\nb,x\n")["pid"]
        second = old.load(event, "pupil,mark\na,2\n", replaces=first)["pid"]
        old.call("POST", "/db_users", {"name": "analyst"})
        with Traffic(old, seed=1, pace=0.3) as traffic:
            traffic.await_progress()
            before = {name: list(batches) for name, batches in traffic.acknowledged.items()}
            assert cubemill(old, "backup", archive).code == 0
            traffic.await_progress()
        old.call("DELETE", f"/ingestion/files/{second}", purge=True)
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert cubemill(new, "restore", archive).code == 0

    with new:
        assert new.pull(source)["records"] == 1
        assert site.asked[-1].headers["Authorization"] == "Bearer s3cret-of-the-test"
        new.call("DELETE", f"/ingestion/files/{second}")
        assert new.rows(event, "pupil, mark") == [("a", 1), ("p", 7)]
        assert [error["value"] for error in new.errors(first)] == ["x"]
        assert new.sql(f"SELECT has_table_privilege('analyst', 'events.{event}', 'SELECT')") == [(True,)]

        unfinished = "SELECT pid FROM ingestion.file_tracker WHERE file_status NOT IN ('Archived', 'Deleted')"
        eventually(lambda: not new.sql(unfinished))
        stored = Counter(id for (id,) in new.rows(traffic.appended, "id"))
        assert set(stored.values()) == {1}
        assert stored.keys() >= {row["id"] for batch in before[traffic.appended] for row in batch}
        assert all(len({row["id"] in stored for row in batch}) == 1 for batch in traffic.acknowledged[traffic.appended])
        keys = {id for (id,) in new.rows(traffic.keyed, "id")}
        assert keys >= {row["id"] for batch in before[traffic.keyed] for row in batch}
        assert all(new.call("POST", f"/spec/dataset/{name}/verify")["ok"] for name in traffic.totals.values())


def test_an_outside_postgres_is_restored_and_what_did_not_come_back_is_named(cubemill, saved, new_database, tmp_path):
    assert "Saving the files" in saved.screen
    assert saved.lost["system_file_name"] in saved.screen
    new = Service(tmp_path, database_url=new_database())
    result = cubemill(new, "restore", saved.archive)
    assert result.code == 0
    assert saved.role in result.err
    assert "To be sent again" in result.err
    with new:
        new.send(saved.event, [{"pupil": "e", "mark": 5}])
        new.run(saved.event)
        assert new.rows(saved.event, "pupil, mark") == [("a", 1), ("c", 3), ("e", 5)]
        assert new.entry(saved.lost["pid"])["file_status"] == "Error"
        assert new.sql(f"SELECT has_table_privilege('pg_monitor', 'events.{saved.event}', 'SELECT')") == [(True,)]


def test_restore_refuses_a_folder_or_database_that_is_in_use_and_another_key(cubemill, saved, new_database, tmp_path):
    empty = new_database()
    in_use = Service(saved.old.data_dir, database_url=empty)
    assert "is not empty" in cubemill(in_use, "restore", saved.archive).err
    on_old_database = Service(tmp_path, database_url=saved.old.database_url)
    assert "CUBEMILL_DATABASE_URL is not empty" in cubemill(on_old_database, "restore", saved.archive).err
    other_key = Service(tmp_path, database_url=empty, credentials_key="k" * 32)
    assert "CUBEMILL_CREDENTIALS_KEY" in cubemill(other_key, "restore", saved.archive).err
    assert (list(tmp_path.iterdir()), relations(empty)) == ([], [])


def test_backup_refuses_the_wrong_folder_and_replaces_no_file(cubemill, saved, tmp_path):
    archive = tmp_path / "backup.zip"
    assert "holds no database" in cubemill(Service(tmp_path), "backup", archive).err
    elsewhere = Service(tmp_path / "data", database_url=saved.old.database_url, credentials_key="k" * 32)
    assert "does not belong" in cubemill(elsewhere, "backup", archive).err
    assert "name a new file" in cubemill(saved.old, "backup", saved.archive).err
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def rewritten(archive, target, change):
    """A copy with valid checksums, in which `change` gives each member's content, or None to leave it out."""
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            content = change(name, source.read(name))
            if content is not None:
                copy.writestr(name, content)


def test_a_damaged_archive_leaves_nothing_behind(cubemill, saved, new_database, tmp_path):
    new = Service(tmp_path / "data", database_url=new_database())
    damaged = tmp_path / "damaged.zip"

    def refusal():
        result = cubemill(new, "restore", damaged)
        assert (result.code, list(new.data_dir.iterdir()), relations(new.database_url)) == (1, [], [])
        return result.err

    whole = saved.archive.read_bytes()
    with zipfile.ZipFile(saved.archive) as archive:
        places = [member.header_offset + 50 + len(member.filename) + 5 for member in archive.infolist()]
    for content in [b"", whole[:-30], *(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places)]:
        damaged.write_bytes(content)
        assert "is damaged" in refusal()
    rewritten(saved.archive, damaged, lambda name, content: None if "archived" in name else content)
    assert "it lacks archived-files/" in refusal()
    rewritten(saved.archive, damaged, lambda name, content: content[:-2000] if name == "database.dump" else content)
    assert "pg_restore failed" in refusal()
    later = b'"migrations":["999_later",'
    rewritten(saved.archive, damaged, lambda _, content: content.replace(b'"migrations":[', later))
    assert "A later version" in refusal()

    sql(new.database_url, "CREATE SCHEMA events")
    damaged.write_bytes(whole)
    assert 'schema "events" already exists' in refusal()


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")
def test_files_go_into_an_empty_bucket_and_come_out_of_one(cubemill, saved, new_database, s3_emulator, tmp_path):
    bucket = EmulatedBucket.on(s3_emulator)
    in_bucket = Service(tmp_path / "bucket", database_url=new_database(), **bucket.settings())
    rewritten(saved.archive, tmp_path / "cut.zip", lambda name, content: content[:9] if "dump" in name else content)
    assert cubemill(in_bucket, "restore", tmp_path / "cut.zip").code == 1
    assert bucket.store.list().collect() == []

    assert cubemill(in_bucket, "restore", saved.archive).code == 0
    with in_bucket:
        in_bucket.send(saved.event, [{"pupil": "e", "mark": 5}])
        assert cubemill(in_bucket, "backup", tmp_path / "again.zip").code == 0
    on_disk = Service(tmp_path / "disk", database_url=new_database())
    on_used_bucket = Service(on_disk.data_dir, **on_disk.settings, **bucket.settings())
    assert "bucket" in cubemill(on_used_bucket, "restore", tmp_path / "again.zip").err
    assert cubemill(on_disk, "restore", tmp_path / "again.zip").code == 0
    with on_disk:
        on_disk.run(saved.event)
        assert on_disk.rows(saved.event, "pupil") == [("a",), ("c",), ("e",)]


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("postgresql://me:p%40ss@db:5433/marks?sslmode=require", "postgresql://me@db:5433/marks?sslmode=require"),
        ("postgresql:///marks?password=p%40ss&host=%2Frun", "postgresql:///marks?host=%2Frun"),
    ],
)
def test_a_password_is_kept_out_of_a_programs_arguments(url, plain):
    assert _without_password(url) == (plain, "p@ss")
