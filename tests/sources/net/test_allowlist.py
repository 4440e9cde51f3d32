"""The allowlist. Addresses beyond loopback are only ever checked, behind a fence that lets no connection through."""

import datetime
import gzip
import itertools
import ssl
import time

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cubemill.core.settings import Settings
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.allowlist import Refused, allowed_address, allowed_addresses
from cubemill.sources.net.http import client as http_client
from cubemill.sources.net.http.client import client_options
from tests.sources.websites import Api, Reply, Website, numbered, pull_with, redirect

pytestmark = pytest.mark.usefixtures("resolver")

KEY = "k3y/with+odd chars"


def get(url, pull=None, **options):
    with httpx2.Client(**client_options(pull or pull_with(), httpx2.URL(url))) as client:
        return client.get(url, **options)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.9", "169.254.7.7", "100.64.0.9"),
        *("192.0.0.77", "224.0.0.77", "240.0.0.9", "::1", "::", "fe80::9", "fd00::9", "fec0::9", "ff0e::77"),
        *("::ffff:127.0.0.1", "::ffff:100.64.0.9", "::7f00:1", "64:ff9b::a01:203", "2002:7f00:1::"),
    ],
)
def test_a_name_that_resolves_to_an_address_that_is_not_public_is_refused(resolver, address):
    resolver["data.test"] = [address]
    with pytest.raises(Refused, match=r"data\.test .* CUBEMILL_SOURCE_ALLOWED_HOSTS"):
        allowed_address(Settings(), "data.test", 443)


def test_only_the_public_addresses_of_a_name_are_given(resolver):
    resolver["data.test"] = ["2a00::9", "10.1.2.3", "11.22.33.44"]
    assert allowed_addresses(Settings(), "data.test", 443) == ["11.22.33.44", "2a00::9"]


@pytest.mark.parametrize("allowed", ["Data.Test", "10.1.2.3", "other.test, 10.1.0.0/16"])
def test_the_operator_lists_exceptions(resolver, allowed):
    resolver.update({"data.test": ["10.1.2.3"], "more.data.test": ["10.2.2.3"]})
    settings = Settings(source_allowed_hosts=allowed)
    assert allowed_address(settings, "data.test", 443) == "10.1.2.3"
    with pytest.raises(Refused):
        allowed_address(settings, "more.data.test", 443)


def test_loopback_is_not_reached_by_default(website):
    site = website(lambda asked: [])
    for url in (site.url, f"http://localhost:{site.server_port}"):
        with pytest.raises(Refused):
            get(url, pull_with(allowed=""))
    assert site.connections == 0


def test_the_address_that_was_checked_is_the_one_connected_to(website, resolver):
    site, answers = website(lambda asked: asked.headers["Host"]), iter(["127.0.0.1", "127.0.0.2"])
    resolver["data.test"] = lambda: [next(answers)]
    assert get(f"http://data.test:{site.server_port}").text == f"data.test:{site.server_port}"
    assert resolver.asked == ["data.test"]


def test_the_next_address_is_tried_if_one_is_down(website, resolver):
    site, resolver["data.test"] = website(lambda asked: "up"), ["127.0.0.3", "127.0.0.1"]
    assert get(f"http://data.test:{site.server_port}", pull_with(allowed="data.test")).text == "up"


def test_a_certificate_is_checked_against_the_name(resolver, tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=data.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("data.test")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "site.pem").write_bytes(signed.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    site, serving = Website(lambda asked: "private"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(path)
    site.socket = serving.wrap_socket(site.socket, server_side=True)
    resolver["data.test"] = resolver["other.test"] = ["127.0.0.1"]
    with site:
        with pytest.raises(SourceError, match="certificate"):
            get(f"https://data.test:{site.server_port}")
        monkeypatch.setattr(http_client, "tls_context_for", lambda _: ssl.create_default_context(cafile=path))
        assert get(f"https://data.test:{site.server_port}").text == "private"
        with pytest.raises(SourceError, match="mismatch"):
            get(f"https://other.test:{site.server_port}")


@pytest.mark.parametrize("way", ["redirect", "link_header", "cursor", "oauth2", "auth_url"])
def test_the_allowlist_covers_every_further_request(website, way):
    inner = website(lambda asked: [], host="127.0.0.2")
    page = Reply({"items": numbered(1), "next": inner.url}, headers={"Link": f"<{inner.url}>; rel=next"})
    site = website(lambda asked: redirect(inner.url) if way == "redirect" else page)
    config = {
        "link_header": {"pagination": {"type": way}},
        "cursor": {"pagination": {"type": way, "path": "next", "in": "url"}},
        "oauth2": {"auth": {"type": way, "token_url": inner.url}},
        "auth_url": {"auth": {"type": way, "url": inner.url}},
    }
    with pytest.raises(Refused, match=r"127\.0\.0\.2"):
        Api(site.url, pull_with({"client_id": "a", "client_secret": "b"}), **config.get(way, {})).pull()
    assert inner.connections == 0


@pytest.mark.parametrize("way", ["redirect", "link"])
def test_another_origin_is_sent_no_credentials(website, way):
    other = website(lambda asked: numbered(2))
    onward = {"Location": other.url} if way == "redirect" else {"Link": f'<{other.url}>; rel="next"'}
    site = website(
        lambda asked: Reply(numbered(1), 307 if way == "redirect" else 200, {"Set-Cookie": "s=k3y"} | onward)
    )
    config = {"headers": {"X-Key": KEY}, "params": {"key": KEY}, "pagination": {"type": "link_header"}}

    assert Api(site.url, pull_with({"token": KEY}), auth={"type": "bearer"}, **config).ids()[-1] == 2
    assert site.asked[0].everything.count("k3y") == 3
    assert "k3y" not in other.asked[0].everything


@pytest.mark.parametrize("config", [{"params": {"key": KEY}}, {"method": "POST", "body": {"key": KEY}}])
def test_a_redirect_that_would_take_a_secret_along_is_refused(website, config):
    other = website(lambda asked: [])
    site = website(lambda asked: redirect(str(httpx2.URL(other.url, params=asked.query)), 307))
    with pytest.raises(Refused, match="another origin"):
        Api(site.url, pull_with({"key": KEY}), **config).pull()
    assert other.connections == 0


def test_the_environment_gives_no_proxy_and_no_password(website, monkeypatch, tmp_path):
    proxy, site = website(lambda asked: "proxy"), website(lambda asked: asked.headers.get("Authorization", "none"))
    (tmp_path / "netrc").write_text("default login operator password own")
    for name, value in {"HTTP_PROXY": proxy.url, "NO_PROXY": "", "no_proxy": "", "NETRC": tmp_path / "netrc"}.items():
        monkeypatch.setenv(name, str(value))
    assert get(site.url).text == "none"


def trickle():
    while True:
        time.sleep(0.01)
        yield b" "


@pytest.mark.parametrize("answer", [lambda asked: time.sleep(1), lambda asked: trickle()], ids=["silent", "trickle"])
def test_a_slow_server_is_given_up(website, answer):
    with pytest.raises(SourceError, match=r"too slow.*CUBEMILL_SOURCE_TIMEOUT_SECONDS"):
        get(website(answer).url, pull_with(settings={"source_timeout_seconds": 0.1}))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(itertools.repeat(b" " * 4096)), "CUBEMILL_MAX_JSON_BYTES"),
        (Reply(gzip.compress(bytes(200_000)), headers={"Content-Encoding": "gzip"}), "CUBEMILL_MAX_JSON_BYTES"),
        (Reply(iter([b"[1, 2"]), headers={"Content-Length": "99"}), "broke off"),
        (Reply(itertools.repeat(b" " * 4096), 302, {"Location": "ftp://127.0.0.1/"}), "neither http nor https"),
    ],
)
def test_a_reply_that_is_endless_or_cut_short_is_an_error(website, reply, cause):
    with pytest.raises(SourceError, match=cause):
        get(website(lambda asked: reply).url, pull_with(settings={"max_json_bytes": 100_000}))
