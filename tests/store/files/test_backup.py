"""The manual's steps for backup and restore, run as they are written, on a service that keeps working."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import Service, eventually, schema, unique

MANUAL = (Path(__file__).parents[3] / "docs/backup.md").read_text()


def follow(heading, service, backup):
    """Runs the commands under a heading of the manual."""
    [finding_programs] = re.findall(r"^pg_bin=.*\n", MANUAL, re.MULTILINE)
    commands = re.search(r"```sh\n(.*?)```", MANUAL.partition(f"### {heading}\n")[2], re.DOTALL)[1]
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CUBEMILL_DATA_DIR": str(service.data_dir),
        "CUBEMILL_DATABASE_URL": service.settings.get("database_url", ""),
        "backup": str(backup),
    }
    ran = subprocess.run(["sh", "-ec", finding_programs + commands], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.fixture
def second_database_url(service):
    name = unique("db")
    service.sql(f"CREATE DATABASE {name}")
    yield service.database_url.replace("/postgres?", f"/{name}?")
    service.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("postgres", ["The embedded Postgres", "Or your own Postgres"])
def test_what_was_accepted_before_a_backup_loads_once_after_the_restore(
    postgres, tmp_path, database_url, second_database_url
):
    is_own, backup = "own" in postgres, tmp_path / "backup"
    old = Service(tmp_path / "old", **({"database_url": database_url} if is_own else {}))
    new = Service(tmp_path / "new", **({"database_url": second_database_url} if is_own else {}))
    record = schema(["pupil", "mark"], pupil="string", mark="integer")

    with old:
        moving, staying = (old.register(record, append_only=True) for _ in range(2))
        keyed = old.register(record, key=["pupil"])
        totals = old.derive(moving, group_by=["pupil"], measures={"total": {"sum": "mark"}})
        archived = old.load(moving, "pupil,mark\na,1\nb,x\n")["pid"]
        old.load(keyed, "pupil,mark\na,1\nb,2\n")
        old.upload(keyed, "pupil,mark\na,3\n")
        for name in (moving, staying):
            old.upload(name, "pupil,mark\na,10\n", force=True)
            old.send(name, [{"pupil": "a", "mark": 100}])
        follow(f"1. {postgres}", old, backup)

        for name in (moving, staying):
            old.send(name, [{"pupil": "too late", "mark": 0}])  # joins a file that the backup knows
            old.upload(name, "pupil,mark\ntoo late,0\n")
        old.run(moving)
        old.call("DELETE", f"/ingestion/files/{archived}")
        eventually((old.data_dir / "inbox").exists)
        follow("2. The folders", old, backup)

    follow("1. The folders", new, backup)
    follow(f"2. {postgres}", new, backup)

    with new:
        for name in (moving, staying):
            new.send(name, [{"pupil": "a", "mark": 1000}])
        assert [new.run(name)["status"] for name in (moving, staying, keyed)] == ["completed"] * 3
        assert new.rows(moving, "mark") == [(1,), (10,), (100,), (1000,)]
        assert new.rows(staying, "mark") == [(10,), (100,), (1000,)]
        assert new.rows(totals, "pupil, total") == [("a", 1111)]
        assert new.rows(keyed, "pupil, mark") == [("a", 3), ("b", 2)]
        assert [error["value"] for error in new.errors(archived)] == ["x"]
        new.call("DELETE", f"/ingestion/files/{archived}")
        assert new.rows(totals, "pupil, total") == [("a", 1110)]
