"""What the service says of a connector's settings, and of mistakes in them."""

import msgspec
import pytest

from cubemill.sources.connectors import SOURCE_TYPES, connector_for
from tests.harness import unique

URL = "http://127.0.0.1/schools"  # never contacted


@pytest.mark.parametrize("name", SOURCE_TYPES)
def test_every_setting_of_a_connector_is_described(puller, name):
    described = puller.call("GET", f"/connectors/{name}")
    settings = described["settings"] + described["file_settings"]
    assert {each["name"] for each in settings} == {
        field.encode_name for field in msgspec.structs.fields(connector_for(name).Config)
    }
    labels = [each["label"] for each in settings]
    assert len(set(labels)) == len(labels)


def test_a_variant_brings_its_own_settings_and_secrets(puller):
    settings = {each["name"]: each for each in puller.call("GET", "/connectors/rest")["settings"]}
    assert (settings["auth"]["kind"], settings["auth"]["default"]) == ("variant", "none")
    bearer = next(each for each in settings["auth"]["choices"] if each["value"] == "bearer")
    assert [each["name"] for each in bearer["settings"] + bearer["secrets"]] == ["header", "prefix", "token"]
    puller.call("GET", "/connectors/fax", status=404)


@pytest.mark.parametrize(
    ("source_type", "config", "field", "message"),
    [
        ("ftp", {"host": "h", "port": "x"}, "port", "port must be a whole number from 1 to 65535"),
        ("ftp", {"host": "h", "tls": "yes"}, "tls", "tls must be one of explicit, implicit, none"),
        ("ftp", {}, "host", "host must be given"),
        ("s3", {"bucket": "a b"}, "bucket", "bucket must be text of the right form, such as school-exports"),
        ("mail", {"host": "h", "username": "u", "since": "1/2/25"}, "since", "since must be a date, written as"),
        ("kafka", {"brokers": ["nowhere"]}, "brokers", "brokers must be a list, such as kafka.example.org:9093"),
        ("rest", {"url": URL, "look_back": []}, "look_back", "look_back must be a whole number or text, such as 2h"),
        ("rest", {"url": URL, "auth": "bearer"}, "auth", "auth must be an object whose type is one of none, bearer"),
        ("rest", {"url": URL, "auth": {"type": "oauth2"}}, "auth", "auth.token_url must be given"),
        ("rest", {"url": URL, "auth": {"type": "oauth2", "token_url": "x"}}, "auth", "auth: token_url must"),
        ("rest", {"url": URL, "auth": {"type": "none", "x": 1}}, "auth", "auth has no field 'x'"),
        ("rest", {"url": URL, "pagination": {"type": "page", "size": 0}}, "pagination", "pagination.size must be a"),
    ],
)
def test_a_checked_source_with_a_mistake_is_not_saved_and_its_field_is_named(
    puller, source_type, config, field, message
):
    name = unique()
    source = {"name": name, "source_type": source_type, "source_config": config, "ingestion_name": name, "mode": "FULL"}
    refusal = puller.call("POST", "/data_sources", source, check=True, status=400)
    assert list(refusal["fields"]) == [field]
    assert refusal["fields"][field][0].startswith(message)
    assert puller.sql("SELECT id FROM cubemill.sources WHERE name = $1", name) == []


def test_secrets_change_with_their_source_or_not_at_all(puller):
    config = {"url": URL, "auth": {"type": "bearer"}}
    path = f"/data_sources/{puller.source('rest', config, unique(), credentials={'token': 'first'})}"
    credentials_id = puller.call("GET", path)["data_credentials"]

    def change(secrets, status):
        body = {"data_credentials": {"id": credentials_id, "credentials": secrets}}
        puller.call("PUT", path, body, check=True, status=status)
        return puller.call("GET", f"/data_credentials/{credentials_id}")

    before = change({"token": None, "spare": "s"}, 400)
    assert before["secret_names"] == ["token"]
    assert change({"spare": "s"}, 200)["secret_names"] == ["spare", "token"]
    stale = {"name": "other", "updated_at": before["updated_at"]}
    puller.call("PUT", f"/data_credentials/{credentials_id}", stale, status=409)
