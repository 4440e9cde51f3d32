"""The embedded Postgres, through services that run one of their own."""

import json
import stat
import subprocess
import sys

import asyncpg
import pytest

from cubemill.store.db.embedded import program
from tests.harness import Service, eventually, schema


def is_down(service):
    try:
        service.sql("SELECT")
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
        return True
    return False


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("folder", ["d", 'Year 2025, "final" $a 50% हिंदी/' + "long" * 30], ids=["plain", "odd"])
def test_database_stops_with_a_killed_service_and_keeps_its_rows(tmp_path_factory, folder):
    home = tmp_path_factory.mktemp("h")
    home.chmod(0o700)
    with Service(home / folder) as service:
        name = service.register(schema(n="integer"))
        service.load(name, "n\n7\n")
        service.stop(kill=True)
        eventually(lambda: is_down(service))
        service.start()
        command = [sys.executable, "-m", "cubemill", "db-url", "--data-dir", service.data_dir]
        url = subprocess.check_output(command, text=True).strip()
        assert subprocess.check_output([program("psql"), url, "-XAtc", f"SELECT n FROM ingestion.{name}"]) == b"7\n"
    assert service.process.returncode == 0
    assert is_down(service)
    assert mode(home) == 0o700


def test_second_service_takes_the_database_over(tmp_path):
    with Service(tmp_path) as first, Service(tmp_path) as second:
        name = first.register(schema(n="integer"))
        second.send(name, [{"n": 1}])
        first.stop()
        eventually(lambda: second.http.get("/health").status_code == 200)
        second.run(name)
        assert second.rows(name, "n") == [(1,)]


def test_database_has_no_network_port_and_its_folder_is_private(service):
    assert service.sql("SHOW listen_addresses") == [("",)]
    assert mode(service.data_dir / ".cubemill") == 0o700


def test_token_is_made_once_and_kept_private(start_service):
    service = start_service(admin_token="")
    private = service.data_dir / ".cubemill"
    token = (private / "admin-token").read_text()
    environment = json.loads((private / "postman_environment.json").read_text())
    assert {each["key"]: each["value"] for each in environment["values"]} == {"url": service.url, "token": token}
    assert [mode(private / name) for name in ("admin-token", "postman_environment.json")] == [0o600, 0o600]
    assert not (private / "postgres").exists()
    service.stop()
    with service.start().client(token) as client:
        assert client.get("/spec/event").status_code == 200


def test_emptied_token_file_stops_the_start(tmp_path):
    (tmp_path / "data/.cubemill").mkdir(parents=True, mode=0o700)
    (tmp_path / "data/.cubemill/admin-token").write_text("\n")
    command = [sys.executable, "-m", "cubemill", "serve", "--port", "0", "--data-dir", tmp_path / "data"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert "admin-token is empty" in ended.stderr
