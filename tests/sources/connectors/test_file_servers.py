import os
from functools import partial

import asyncssh
import pytest
from pyftpdlib.handlers import TLS_FTPHandler

from tests.sources.connectors.conftest import csv, loaded
from tests.sources.connectors.file_servers import PASSWORD, ftp_server, sftp_server
from tests.sources.connectors.listeners import Silent

SERVERS = {
    "sftp": lambda root, certificate: sftp_server(root),
    "ftp": ftp_server,
    "ftp implicit": partial(ftp_server, tls="implicit"),
    "ftp in the clear": partial(ftp_server, tls="none"),
    "ftp without MLSD": partial(ftp_server, without=["MLSD"]),
}


def source_of(puller, event, config, credentials=None):
    source_type = "sftp" if "host_key" in config else "ftp"
    return puller.source(
        source_type, config, event, credentials=credentials or {"password": PASSWORD}, on_change="replace"
    )


@pytest.mark.parametrize("server", SERVERS)
def test_finished_files_at_any_depth_are_loaded_once(puller, event, tmp_path, certificate, server):
    (tmp_path / "out/deep er").mkdir(parents=True)
    wanted = ["out/a.csv", "out/deep er/é.csv", os.fsdecode(b"out/caf\xe9.csv")][: 3 if server == "sftp" else 2]
    for n, name in enumerate(wanted):
        (tmp_path / name).write_bytes(csv(n))
    for name in ["out/b.csv.part", "out/c.csv.tmp", "elsewhere.csv"]:
        (tmp_path / name).write_bytes(csv(99))

    with SERVERS[server](tmp_path, certificate) as config:
        source = source_of(puller, event, config | {"path": "out", "glob": "*"})
        assert puller.pull(source)["files"] == len(wanted)
        (tmp_path / "out/a.csv").write_bytes(csv(10))
        assert puller.pull(source)["files"] == 1

    assert loaded(puller, event) == [*range(1, len(wanted)), 10]


@pytest.mark.parametrize(
    ("server", "owner", "listing"), [("ftp", TLS_FTPHandler, "ftp_MLSD"), ("sftp", asyncssh.SFTPServer, "scandir")]
)
def test_a_file_that_is_still_being_written_is_left_until_it_is_stable(
    puller, event, tmp_path, certificate, monkeypatch, server, owner, listing
):
    numbers, real = [], getattr(owner, listing)

    def grow_and_list(*arguments):
        numbers.append(len(numbers))
        (tmp_path / "a.csv").write_bytes(csv(*numbers))
        return real(*arguments)

    with SERVERS[server](tmp_path, certificate) as config:
        source = source_of(puller, event, config)
        with monkeypatch.context() as writing:
            writing.setattr(owner, listing, grow_and_list)
            assert puller.pull(source)["files"] == 0
        puller.pull(source)

    assert loaded(puller, event) == numbers != []


@pytest.mark.parametrize("server", ["ftp", "sftp"])
def test_a_wrong_password_or_folder_fails_the_pull_with_the_cause(puller, event, tmp_path, certificate, server):
    with SERVERS[server](tmp_path, certificate) as config:
        assert "Could not log in" in puller.pull(source_of(puller, event, config, {"password": "a guess"}))["error"]
        assert "Could not list gone" in puller.pull(source_of(puller, event, config | {"path": "gone"}))["error"]


def test_ftp_gives_its_password_only_over_tls_with_a_trusted_certificate(puller, event, tmp_path, certificate):
    heard = []
    listening = {"ftp_USER": lambda handler, name: (heard.append(name), handler.respond("530 No"))}

    with ftp_server(tmp_path, certificate, **listening) as config:
        unknown = puller.pull(source_of(puller, event, config | {"ca_certificate": None}))
        misnamed = puller.pull(source_of(puller, event, config | {"host": "localhost"}))
    with ftp_server(tmp_path, certificate, tls="none", without=["AUTH"], **listening) as config:
        del config["tls"]
        plain = puller.pull(source_of(puller, event, config))

    assert "is not trusted" in unknown["error"]
    assert "not valid for 'localhost'" in misnamed["error"]
    assert "AUTH" in plain["error"]
    assert heard == []


def test_ftp_takes_data_from_the_allowed_address_whichever_the_server_names(puller, event, tmp_path, certificate):
    (tmp_path / "a.csv").write_bytes(csv(1))

    with Silent("127.0.0.2") as named:
        traits = {"masquerade_address": "127.0.0.2", "passive_ports": [named.port]}
        with ftp_server(tmp_path, certificate, **traits) as config:
            puller.pull(source_of(puller, event, config))
        assert not named.was_called
    assert loaded(puller, event) == [1]


def test_sftp_offers_nothing_to_a_server_with_another_host_key(puller, event, tmp_path):
    expected = asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()

    with sftp_server(tmp_path, offered=(offered := [])) as config:
        run = puller.pull(source_of(puller, event, config | {"host_key": expected}))

    assert "another key than host_key" in run["error"]
    assert offered == []


def test_sftp_logs_in_with_a_private_key(puller, event, tmp_path):
    (tmp_path / "a.csv").write_bytes(csv(1))
    key = asyncssh.generate_private_key("ssh-ed25519")
    credentials = {"private_key": key.export_private_key("pkcs8-pem", "a phrase").decode(), "passphrase": "a phrase"}

    with sftp_server(tmp_path, key) as config:
        puller.pull(source_of(puller, event, config, credentials))

    assert loaded(puller, event) == [1]


@pytest.mark.parametrize("reply", ["Transfer done (but failed to open directory).", "Output truncated to 1 matches"])
def test_a_listing_that_ends_in_success_but_is_not_whole_fails_the_pull(puller, event, tmp_path, certificate, reply):
    def respond(handler, line, *arguments, **options):
        TLS_FTPHandler.respond(handler, line.replace("Transfer complete.", reply), *arguments, **options)

    with ftp_server(tmp_path, certificate, respond=respond) as config:
        assert f"is incomplete: 226 {reply}" in puller.pull(source_of(puller, event, config))["error"]
