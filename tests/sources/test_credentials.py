"""Secrets go in, are used, and come out nowhere."""

import base64
import subprocess

import pytest

from cubemill.sources.redaction import Redactor
from cubemill.store.db.embedded import program
from tests.harness import unique
from tests.sources.pull.test_new_files import MARKS, csv
from tests.sources.websites import Reply


def test_a_secret_shows_in_no_reply_log_or_dump(puller, website):
    token, key, later = (unique("s3cr3t") for _ in range(3))
    site = website(lambda asked: Reply(asked.everything, 403))
    config = {"url": f"{site.url}/a.csv", "params": {"key": "{credentials.key}"}, "auth": {"type": "bearer"}}
    source = puller.source("http", config, unique(), credentials={"token": token, "key": key}, on_change="append")
    at = f"/data_sources/{source}"
    credentials = f"/data_credentials/{puller.call('GET', at)['data_credentials']}"

    replies = [
        puller.pull(source),
        puller.call("PUT", credentials, {"credentials": {"token": later}}),
        puller.call("PUT", credentials, {"credentials": later}, status=400),
        puller.call("POST", f"{at}/probe/files", status=400),
        puller.call("POST", f"{at}/config/validate"),
        puller.call("POST", f"{at}/config/validate", config | {"method": "{credentials.key}"}),
        *(puller.call("GET", path, expand=1) for path in (at, credentials, "/data_sources", "/data_credentials")),
        puller.call("GET", "/audit"),
    ]
    dump = subprocess.run([program("pg_dump"), puller.database_url], capture_output=True, text=True, check=True).stdout

    assert "403" in replies[0]["error"]
    used = [(asked.query["key"], asked.headers["Authorization"]) for asked in site.asked]
    assert used == [(key, f"Bearer {token}"), (key, f"Bearer {later}")]
    assert "{credentials.key}" in dump
    for text in (str(replies), puller.log.read_text(), dump):
        assert not any(secret in text for secret in (token, key, later))
    assert (key_file := puller.data_dir / ".cubemill/credentials-key").stat().st_mode & 0o777 == 0o600
    assert key_file.read_text() not in dump


def test_a_secret_is_redacted_however_a_library_encodes_it():
    redactor = Redactor({"username": "me", "password": "p@ss word/1"})
    basic = base64.b64encode(b"me:p@ss word/1").decode()
    error = OSError(f"some time me sent p@ss word/1, p%40ss+word%2F1 and Basic {basic}")
    assert redactor.message_of(error) == "OSError: some time *** sent ***, *** and Basic ***"


def test_credentials_are_changed_by_name_and_kept_while_in_use(puller, folder):
    (folder / "a.csv").write_text(csv("a,1"))
    made = puller.call("POST", "/data_credentials", {"name": "share", "credentials": {"old": "x", "root": str(folder)}})
    at, name = f"/data_credentials/{made['id']}", puller.register(MARKS, key=["school"])
    source = puller.source("folder", {"path": "{credentials.root}"}, name, data_credentials=made["id"])

    assert puller.call("PUT", at, {"credentials": {"old": None, "new": {"a": 1}}})["secret_names"] == ["new", "root"]
    assert puller.pull(source)["records"] == 1
    puller.call("DELETE", at, status=409)
    puller.call("PUT", f"/data_sources/{source}/pause")
    puller.call("DELETE", f"/data_sources/{source}")
    puller.call("DELETE", at)
    assert puller.rows(name, "school") == [("a",)]


@pytest.mark.parametrize(
    ("config", "status"),
    [
        ({"auth": {"type": "bearer", "token": "spelt-out"}}, 400),
        ({"headers": {"X-Api-Key": "spelt-out"}}, 400),
        ({"url": "https://example.org/schools?page=1&api_key=spelt-out"}, 400),
        ({"sas_token": "spelt-out"}, 400),
        ({"url": "https://example.org/schools?api_key={credentials.key}", "params": {"token": "{cursor}"}}, 200),
    ],
)
def test_a_token_or_key_in_a_config_is_not_stored(puller, config, status):
    reply = puller.call("POST", "/data_sources", {"name": "keys", "source_config": config}, status=status)
    assert "spelt-out" not in str(reply)
