"""What holds for all these connectors: the allowlist, servers that fail, the machine's credentials, the manual."""

import base64
import re
import select
import socket
import tempfile

import asyncssh
import msgspec
import pytest

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.sources.connectors import connector_for
from cubemill.sources.connectors.base import Pull
from cubemill.sources.connectors.object_store import azblob
from tests.commands import ROOT
from tests.harness import unique
from tests.sources.connectors.conftest import NUMBERS
from tests.sources.connectors.file_servers import sftp_server
from tests.sources.connectors.listeners import Silent, answering
from tests.sources.pulling import PullingService

SSH_KEY = asyncssh.generate_private_key("ssh-ed25519")
CLOUDS = ("s3", "azblob", "gcs")


@pytest.fixture
def credentials(google_key):
    return {
        "access_key_id": "given-id",
        "secret_access_key": "given-secret",
        "sas_token": "sig=given-signature",
        "service_account_key": google_key,
        "password": "given-password",
    }


def configs(host, port):
    """A source of each kind, all for the same address."""
    store, server = {"endpoint": f"http://{host}:{port}"}, {"host": host, "port": port, "username": "clerk"}
    return {
        "s3": store | {"bucket": "exports"},
        "azblob": store | {"account": "office", "container": "exports"},
        "gcs": store | {"bucket": "exports"},
        "ftp": server,
        "sftp": server | {"host_key": SSH_KEY.export_public_key().decode()},
        "mail imap": server,
        "mail pop3": server | {"protocol": "pop3", "tls": "explicit"},
        "kafka": {"brokers": [f"{host}:{port}"], "topics": ["meals"], "tls": False},
    }


def errors(service, sources, credentials):
    """Pulls all at once."""
    event, runs = service.register(NUMBERS, key=["n"]), {}
    for name, config in sources.items():
        source = service.source(name.split()[0], config, event, credentials=credentials)
        runs[name] = source, service.activate(source)
    return {name: service.outcome(*run)["error"] or "" for name, run in runs.items()}


def lacking(words, by_name):
    return {name: error for name, error in by_name.items() if words not in error}


@pytest.fixture(scope="module")
def decoy():
    with Silent() as listening:
        yield listening


@pytest.fixture(scope="module")
def agent():
    with tempfile.TemporaryDirectory() as folder, socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as unix:
        yield unix


@pytest.fixture(scope="module")
def well_connected(service, tmp_path_factory, decoy, agent):
    """It is impatient, and its machine has credentials of its own. Every place that could give more is the decoy."""
    home, place = tmp_path_factory.mktemp("home"), f"127.0.0.1:{decoy.port}"
    (home / ".ssh").mkdir()
    SSH_KEY.write_private_key(home / ".ssh/id_ed25519")
    (home / ".ssh/config").write_text("PasswordAuthentication no\n")
    (home / ".aws").mkdir()
    (home / ".aws/credentials").write_text("[default]\naws_access_key_id=machine\naws_secret_access_key=machine\n")
    urls = """AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 AWS_METADATA_ENDPOINT AWS_CONTAINER_CREDENTIALS_FULL_URI
        AZURE_STORAGE_ENDPOINT AZURE_MSI_ENDPOINT IDENTITY_ENDPOINT AZURITE_BLOB_STORAGE_URL GOOGLE_BASE_URL
        AWS_PROXY_URL HTTP_PROXY"""
    secrets = """AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AZURE_STORAGE_TOKEN GOOGLE_BEARER_TOKEN"""
    environment = {
        **dict.fromkeys(urls.split(), f"http://{place}"),
        **dict.fromkeys(secrets.split(), "machine"),
        **dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"], place),
        **dict.fromkeys(["AWS_S3_EXPRESS", "AWS_REQUEST_PAYER", "AZURE_STORAGE_USE_EMULATOR"], "true"),
        "AWS_SERVER_SIDE_ENCRYPTION": "sse-c",
        "AWS_SSE_CUSTOMER_KEY_BASE64": base64.b64encode(bytes(32)).decode(),
        "NO_PROXY": "127.0.0.2",
        "HOME": str(home),
        "SSH_AUTH_SOCK": agent.getsockname(),
    }
    service.sql(f"CREATE DATABASE {(name := unique('db'))}")
    database_url = service.database_url.replace("/postgres?", f"/{name}?")
    started = PullingService(home / "data", database_url=database_url, source_timeout_seconds=1.5)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        started.start()
    yield started
    started.stop()


def test_an_address_that_is_not_allowed_is_never_called(well_connected, credentials):
    with Silent("127.0.0.2") as server:
        found = errors(well_connected, configs("127.0.0.2", server.port), credentials)
        assert lacking("CUBEMILL_SOURCE_ALLOWED_HOSTS", found) == {}
        assert not server.was_called


def test_a_server_that_is_down_fails_the_pull_with_the_cause(puller, credentials):
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        found = errors(puller, configs(*down.getsockname()), credentials)
        assert lacking("Could not connect to {}:{}".format(*down.getsockname()), found) == {}


def test_a_silent_server_fails_the_pull_with_the_cause(well_connected, credentials):
    with Silent() as server:
        found = errors(well_connected, configs("127.0.0.1", server.port), credentials)
    assert lacking("CUBEMILL_SOURCE_TIMEOUT_SECONDS", found) == {}


@pytest.mark.parametrize("source_type", CLOUDS)
def test_a_cloud_is_sent_the_given_credentials_or_none_and_never_the_machines(
    well_connected, decoy, credentials, source_type
):
    with answering("403 Forbidden") as (url, heard):
        config = configs("127.0.0.1", url.rpartition(":")[2])[source_type]
        errors(well_connected, {source_type: config}, credentials)
        errors(well_connected, {source_type: config | {"anonymous": True}}, None)
        without = well_connected.source(source_type, config, well_connected.register(NUMBERS, key=["n"]))
        refusal = well_connected.call("PUT", f"/data_sources/{without}/activate", status=400)

    signed, anonymous = heard
    assert {"s3": "Credential=given-id/", "azblob": "sig=given-signature", "gcs": "Bearer ey"}[source_type] in signed
    assert "authorization" not in anonymous.lower()
    assert "machine" not in signed + anonymous
    assert "is missing from data_credentials" in str(refusal)
    assert not decoy.was_called


def test_sftp_uses_neither_the_keys_the_config_nor_the_agent_of_the_machine(well_connected, tmp_path, agent):
    key = asyncssh.generate_private_key("ssh-ed25519")
    with sftp_server(tmp_path, SSH_KEY, offered := []) as config:
        for given in ({"password": "given-password"}, {"private_key": key.export_private_key().decode()}):
            assert lacking("Could not log in", errors(well_connected, {"sftp": config}, given)) == {}

    assert set(offered) == {"given-password", key.convert_to_public()}
    assert select.select([agent], [], [], 0)[0] == []


def test_azure_refuses_to_run_with_an_encryption_key_in_the_environment(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ENCRYPTION_KEY", "machine")
    with pytest.raises(Invalid, match="AZURE_STORAGE_ENCRYPTION_KEY would be sent"):
        azblob.check(azblob.Config(account="office", container="exports", anonymous=True), Pull(Settings()))


def test_the_manual_has_an_example_of_each_that_the_service_takes(puller):
    examples = re.findall(r"```json\n(.*?)```", (ROOT / "docs/sources-stores.md").read_text(), re.DOTALL)
    sources = [puller.call("POST", "/data_sources", example) for example in examples]

    for source in sources:
        msgspec.convert(source["source_config"], connector_for(source["source_type"]).Config)
    assert {source["source_type"] for source in sources} == {name.split()[0] for name in configs("", 0)}
