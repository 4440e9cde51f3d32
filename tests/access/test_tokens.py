import os
import pty
import re
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from cubemill.cli import main
from cubemill.core.serialization import decode_json
from cubemill.runtime.discovery import running_services
from tests.access.callers import holding, new_token
from tests.harness import eventually, unique


def test_a_token_is_shown_once_and_stored_nowhere(service):
    made = new_token(service, "reader", projects=["b", "a"])
    with holding(service, made["token"]) as reader:
        assert reader.call("GET", "/me") == {"name": made["name"], "role": "reader", "projects": ["a", "b"]}
    service.call("DELETE", f"/tokens/{made['token']}", status=404)
    stored = service.sql("SELECT t::text FROM cubemill.tokens t UNION ALL SELECT a::text FROM cubemill.audit a")
    everything = f"{stored} {service.call('GET', '/tokens')} {service.log.read_text()}"
    assert made["name"] in everything
    assert made["token"][-32:] not in everything
    service.call("POST", "/tokens", {"name": made["name"].upper(), "role": "reader"}, status=409)


@pytest.mark.parametrize(
    "mistake",
    [
        {"name": "12"},
        {"name": "a#1"},
        {"name": "a\n"},
        {"role": "owner"},
        {"projects": []},
        {"project": ["a"]},
        {"role": "admin", "projects": ["a"]},
        {"role": []},
        {"role": {"a": "admin"}},
        {"role": {"a": "reader"}, "projects": ["a"]},
        {"scope": {"dimension": "nothing", "where": {"district": "Agra"}}},
        {"expires_at": "2001-01-01"},
        {"expires_at": "soon"},
    ],
)
def test_an_invalid_new_token_is_refused(service, mistake):
    service.call("POST", "/tokens", {"name": unique(), "role": "reader", **mistake}, status=400)


def test_a_token_expires(service):
    token = new_token(service, "reader", expires_at=(datetime.now(UTC) + timedelta(seconds=2)).isoformat())["token"]
    with service.client(token) as http:
        eventually(lambda: http.get("/me").status_code == 401)
        assert "expired" in http.get("/me").text


def test_revocation_reaches_every_service(start_service):
    first, second = start_service(), start_service()
    made = new_token(first, "reader")
    with first.client(made["token"]) as here, second.client(made["token"]) as there:
        assert [there.get("/me").status_code, here.get("/me").status_code] == [200, 200]
        first.call("DELETE", f"/tokens/{made['id']}")
        assert here.get("/me").status_code == 401
        eventually(lambda: there.get("/me").status_code == 401)


def test_the_link_on_a_terminal_signs_in_once(service, database_url, tmp_path):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "cubemill", "serve", "--port", "0", "--data-dir", tmp_path]
    with (
        subprocess.Popen(command, env={"CUBEMILL_DATABASE_URL": database_url}, stdout=terminal) as process,
        os.fdopen(screen) as lines,
        service.client(None) as http,
    ):
        os.close(terminal)
        try:
            url, code = next(filter(None, (re.search(r"(http\S+)/#code=(\S+)", line) for line in lines))).groups()
            session = http.post(f"{url}/sign-in", json={"code": code}).json()
            assert http.post(f"{url}/sign-in", json={"code": code}).status_code == 401
            me = http.get(f"{url}/me", headers={"Authorization": f"Bearer {session['token']}"}).json()
            assert (me["role"], me["name"] == "admin", bool(session["expires_at"])) == ("admin", False, True)
        finally:
            process.terminate()


def test_no_link_is_made_off_a_terminal_and_an_old_one_fails(start_service):
    service = start_service()
    service.call("GET", "/me")
    assert service.sql("SELECT * FROM cubemill.sign_in_codes") == []
    service.sql("INSERT INTO cubemill.sign_in_codes VALUES (sha256('old'), now())")
    service.call("POST", "/sign-in", {"code": "old"}, status=401)


def test_the_command_creates_lists_and_revokes(service, capsys):
    def token(*arguments):
        assert main(["token", *arguments, "--data-dir", str(service.data_dir)]) == 0
        return capsys.readouterr().out

    name = unique()
    with holding(service, token("create", name, "--role", "ingest", "--project", "a").strip()) as sender:
        assert sender.call("GET", "/me") == {"name": name, "role": "ingest", "projects": ["a"]}
        assert re.search(rf"{name} +ingest +a", token("list"))
        assert decode_json(token("revoke", name, "--json").encode())["revoked_at"]
        sender.call("GET", "/me", status=401)


def test_the_command_sends_nothing_to_the_port_of_a_dead_service(start_service, capsys):
    service = start_service()
    assert list(running_services(service.data_dir / ".cubemill")) == [service.url]
    service.stop(kill=True)
    with socket.create_server(("127.0.0.1", service.http.base_url.port)) as successor:
        assert running_services(service.data_dir / ".cubemill") == {}
        assert main(["files", "--data-dir", str(service.data_dir)]) == 1
        assert "No service is running" in capsys.readouterr().err
        successor.setblocking(False)
        with pytest.raises(BlockingIOError):
            successor.accept()
