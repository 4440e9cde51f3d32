import gzip
import json
import re
import socket
from urllib.parse import urlencode, urlsplit

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tests import emulators
from tests.sources.connectors.conftest import csv, loaded
from tests.sources.connectors.listeners import Silent, answering, serving

KEYS = {"access_key_id": "given-id", "secret_access_key": "given-secret"}


@pytest.fixture(scope="module")
def azure():
    with emulators.azurite() as running:
        yield running


def relaying(endpoint, change):
    """Passes each request on to moto, which ends the connection with its reply. `change` sees both."""

    def converse(link):
        with socket.create_connection(("127.0.0.1", urlsplit(endpoint).port)) as far, far.makefile("rb") as reply:
            far.sendall(request := link.recv(1 << 16))
            link.sendall(change(request, reply.read()))

    return serving(converse)


def s3_source(service, event, endpoint, bucket, credentials=KEYS, **config):
    config |= {"endpoint": endpoint, "bucket": bucket}
    return service.source("s3", config, event, credentials=credentials, on_change="replace")


def azure_source(service, event, azure, container, credentials, **config):
    config |= {"endpoint": azure.endpoint, "account": azure.account_name, "container": container}
    return service.source("azblob", config, event, credentials=credentials, on_change="replace")


def test_the_objects_below_the_prefix_that_match_the_glob_are_loaded_once(puller, event, s3):
    store = s3.store(bucket := s3.bucket())
    wanted = ["in/a.csv", "in/deep/er/b.csv", "in/50% of #1 + é?.csv", "in/a%20b.csv"]
    for n, key in enumerate([*wanted, "in/c.tsv", "in/d.csv.part", "in2/e.csv", "f.csv"]):
        store.put(key, csv(n))
    source = s3_source(puller, event, s3.endpoint, bucket, prefix="in/", glob="*.csv")

    assert [puller.pull(source)["files"] for _ in range(2)] == [4, 0]
    assert loaded(puller, event) == [0, 1, 2, 3]

    store.put("in/a.csv", csv(9))
    puller.pull(source)
    assert loaded(puller, event) == [1, 2, 3, 9]


def test_an_object_that_appears_later_with_an_older_time_stamp_is_loaded(puller, event, s3):
    """S3 dates a multipart upload from its start, and lists it from its end. Here a relay does the dating."""
    store = s3.store(bucket := s3.bucket())

    def backdate(request, reply):
        return re.sub(rb"(early\.csv</Key>.*?<LastModified>)\d{4}", rb"\g<1>2001", reply)

    with relaying(s3.endpoint, backdate) as port:
        source = s3_source(puller, event, f"http://127.0.0.1:{port}", bucket)
        store.put("late.csv", csv(1))
        puller.pull(source)
        store.put("early.csv", csv(2))
        assert b">2001-" in httpx2.get(f"http://127.0.0.1:{port}/{bucket}?list-type=2", trust_env=False).content
        puller.pull(source)

    assert loaded(puller, event) == [1, 2]


def test_every_page_of_a_listing_is_read(puller, event, s3):
    store = s3.store(bucket := s3.bucket())
    for n in range(7):
        store.put(f"{n}.csv", csv(n))
    assert httpx2.get(f"{s3.endpoint}/{bucket}?list-type=2", trust_env=False).text.count("<Key>") == 3

    puller.pull(s3_source(puller, event, s3.endpoint, bucket))

    assert loaded(puller, event) == list(range(7))


def test_an_object_that_changes_after_the_listing_is_left_for_the_next_pull(puller, event, s3):
    store = s3.store(bucket := s3.bucket())
    store.put("a.csv", csv(1))

    def overwrite(request, reply):
        store.put("a.csv", csv(2))
        return reply

    with relaying(s3.endpoint, overwrite) as port:
        source = s3_source(puller, event, f"http://127.0.0.1:{port}", bucket)
        assert [puller.pull(source)["files"] for _ in range(2)] == [0, 1]
    assert loaded(puller, event) == [2]


def test_a_download_that_breaks_off_loads_nothing(puller, event, s3):
    s3.store(bucket := s3.bucket()).put("a.csv", csv(1, 2, 3))
    missing = [2]

    with relaying(s3.endpoint, lambda asked, reply: reply[: len(reply) - sum(missing) * (b"a.csv" in asked)]) as port:
        source = s3_source(puller, event, f"http://127.0.0.1:{port}", bucket)
        assert puller.pull(source)["status"] == "ERROR"
        assert loaded(puller, event) == []
        missing.clear()
        puller.pull(source)
    assert loaded(puller, event) == [1, 2, 3]


def test_s3_says_when_it_does_not_know_the_key_or_the_bucket(puller, event, s3):
    source = s3_source(puller, event, s3.endpoint, "no-such-bucket")
    assert "NoSuchBucket" in puller.pull(source)["error"]

    def check_keys_after(requests):
        httpx2.post(f"{s3.endpoint}/moto-api/reset-auth", content=requests, trust_env=False).raise_for_status()

    source = s3_source(puller, event, s3.endpoint, s3.bucket())
    check_keys_after("0")
    try:
        assert "InvalidAccessKeyId" in puller.pull(source)["error"]
    finally:
        check_keys_after("inf")


def test_a_redirect_to_another_origin_is_not_followed(puller, event):
    with Silent() as other, answering("307 Moved", f"Location: http://127.0.0.1:{other.port}/") as (url, _):
        run = puller.pull(s3_source(puller, event, url, "bucket", KEYS | {"session_token": "given-token"}))
        assert "not given its credentials" in run["error"]
        assert not other.was_called


def test_an_endpoint_with_an_unknown_certificate_is_sent_nothing(puller, event, certificate):
    with answering("403 Forbidden", tls=certificate.context()) as (url, heard):
        assert "Certificate" in puller.pull(s3_source(puller, event, url, "bucket"))["error"]
        assert heard == []
        assert "403" in puller.pull(s3_source(puller, event, url, "bucket", ca_certificate=certificate.text))["error"]


def sas_token(azure, container):
    fields = {"sp": "rl", "se": "2100-01-01", "sv": "2020-12-06", "sr": "c"}
    resource = f"/blob/{azure.account_name}/{container}"
    lines = [fields["sp"], "", fields["se"], resource, "", "", "", fields["sv"], fields["sr"], *[""] * 7]
    return urlencode(fields | {"sig": azure.signature(*lines)})


@pytest.mark.parametrize("secret", ["account_key", "sas_token"])
def test_azure_blobs_are_loaded_once(puller, event, azure, secret):
    store = azure.store(container := azure.container())
    for n, key in enumerate(["in/a.csv", "in/deep/b c.csv", "out/c.csv"]):
        store.put(key, csv(n))
    secrets = {"account_key": azure.account_key, "sas_token": sas_token(azure, container)}
    source = azure_source(puller, event, azure, container, {secret: secrets[secret]}, prefix="in")

    assert [puller.pull(source)["files"] for _ in range(2)] == [2, 0]
    assert loaded(puller, event) == [0, 1]


@pytest.mark.parametrize(
    "credentials", [{"account_key": "d3Jvbmcga2V5"}, {"sas_token": "sv=2020-12-06&sig=d3Jvbmcga2V5"}]
)
def test_azure_refuses_wrong_credentials(puller, event, azure, credentials):
    run = puller.pull(azure_source(puller, event, azure, azure.container(), credentials))

    assert "it answered 403 Forbidden, AuthorizationFailure: Server failed to authenticate" in run["error"]
    assert "d3Jvbmcga2V5" not in run["error"] + puller.log.read_text()


def test_a_connection_string_in_place_of_an_azure_key_is_refused(puller, event, azure):
    source = azure_source(puller, event, azure, "exports", {"account_key": "AccountName=office;AccountKey=a2V5"})

    assert "the key alone" in puller.call("PUT", f"/data_sources/{source}/activate", status=400)["message"]


def test_gcs_objects_are_fetched_with_a_token_that_the_service_account_signed(puller, event, s3, google_key):
    """moto stands in: Google's XML API lists and gets as S3 does."""
    store, tokens = s3.store(bucket := s3.bucket()), []
    for n in range(4):
        store.put(f"in/{n}.csv", csv(n))

    def note_token(request, reply):
        tokens.extend(re.findall(rb"Bearer (\S+)", request))
        return reply

    with relaying(s3.endpoint, note_token) as port:
        config = {"endpoint": f"http://127.0.0.1:{port}", "bucket": bucket, "prefix": "in"}
        credentials = {"service_account_key": google_key}
        run = puller.pull(puller.source("gcs", config, event, credentials=credentials, on_change="replace"))

    assert run["error"] is None
    assert loaded(puller, event) == [0, 1, 2, 3]
    key = load_pem_private_key(json.loads(google_key)["private_key"].encode(), None).public_key()
    assert {jwt.decode(token, jwt.Key.load(key, "RS256"), ["RS256"])["iss"] for token in tokens} == {
        "given@example.org"
    }


@pytest.mark.parametrize("name", ["a b.csv", "a.csv.gz"])
def test_a_gzip_encoded_gcs_object_comes_with_no_length_and_loads(puller, event, s3, name):
    content = gzip.compress(csv(1, 2))
    s3.store(bucket := s3.bucket()).put(name, content)

    def as_google_does(request, reply):
        if b".csv" not in request:
            return reply
        head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\nConnection: close"
        return b"%b\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (head, len(content), content)

    with relaying(s3.endpoint, as_google_does) as port:
        config = {"endpoint": f"http://127.0.0.1:{port}", "bucket": bucket, "anonymous": True}
        httpx2.put(f"{s3.endpoint}/{bucket}?acl", headers={"x-amz-acl": "public-read"}, trust_env=False)
        assert puller.pull(puller.source("gcs", config, event, on_change="replace"))["error"] is None

    assert loaded(puller, event) == [1, 2]


def test_a_folder_marker_with_the_name_of_a_file_is_no_file(puller, event, s3):
    s3.store(bucket := s3.bucket()).put("export.csv/part-0.csv", csv(1))
    httpx2.put(f"{s3.endpoint}/{bucket}/export.csv/", trust_env=False).raise_for_status()
    source = puller.source("s3", {"endpoint": s3.endpoint, "bucket": bucket}, event, credentials=KEYS, mode="FULL")

    assert puller.pull(source)["error"] is None
    assert loaded(puller, event) == [1]
