"""Signing in to an API, and trying again."""

import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.http import auth, session
from tests.sources.websites import Api, Reply, numbered, pull_with


class Clock(threading.Event):
    """Stands in for a pull's `stopping`, so that a wait moves the time on at once."""

    now = 0

    def wait(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (auth, session):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


class Rotating:
    """A token endpoint. Each refresh token works once."""

    issued = 0

    def __call__(self, asked):
        if asked.form.get("refresh_token") != f"refresh-{self.issued}":
            return Reply({"error": "invalid_grant"}, 400)
        self.issued += 1
        return {"access_token": f"access-{self.issued}", "refresh_token": f"refresh-{self.issued}", "expires_in": 60}


@pytest.mark.parametrize(
    ("stated", "header", "value"),
    [
        ({"type": "none"}, "Authorization", None),
        ({"type": "bearer"}, "Authorization", "Bearer t0ken"),
        ({"type": "bearer", "header": "X-Key", "prefix": ""}, "X-Key", "t0ken"),
        ({"type": "basic"}, "Authorization", f"Basic {b64encode('asha:pä:ss'.encode()).decode()}"),
    ],
)
def test_a_secret_is_sent_as_the_auth_says(website, stated, header, value):
    site = website(lambda asked: [])
    Api(site.url, pull_with({"token": "t0ken\n", "username": "asha", "password": "pä:ss"}), auth=stated).pull()
    assert site.asked[0].headers[header] == value


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_client_credentials_get_one_token_for_all_pages(website, client_auth):
    tokens = website(lambda asked: {"access_token": "access", "token_type": "Bearer"})
    site = website(lambda asked: numbered(1) if asked.query["page"] == "1" else [])
    stated = {"type": "oauth2", "token_url": tokens.url, "scope": "read", "params": {"audience": "a&b"}}
    pull = pull_with({"client_id": "me", "client_secret": "s3cret"})
    Api(site.url, pull, auth={**stated, "client_auth": client_auth}, pagination={"type": "page"}).pull()

    (asked,) = tokens.asked
    in_body = {"client_id": "me", "client_secret": "s3cret"} if client_auth == "body" else {}
    assert asked.form == {"grant_type": "client_credentials", "scope": "read", "audience": "a&b", **in_body}
    assert asked.headers["Authorization"] == (None if in_body else f"Basic {b64encode(b'me:s3cret').decode()}")
    assert [each.headers["Authorization"] for each in site.asked] == ["Bearer access"] * 4


def test_a_token_that_expires_during_retry_after_is_renewed_and_its_successor_saved_at_once(website, clock):
    def answer(asked):
        seen.append((clock.now, asked.headers["Authorization"], secrets["refresh_token"]))
        return Reply(status=429, headers={"Retry-After": "120"}) if len(seen) == 1 else numbered(1)

    secrets, seen = {"client_id": "me", "refresh_token": "refresh-0"}, []
    stated = {"type": "oauth2", "token_url": website(Rotating()).url}
    assert Api(website(answer).url, pull_with(secrets, stopping=clock), auth=stated, retries=1).ids() == [1]
    assert seen == [(0, "Bearer access-1", "refresh-1"), (120, "Bearer access-2", "refresh-2")]


def test_a_token_from_another_reply_is_fetched_again_when_it_is_revoked(website):
    sign_in = website(lambda asked: {"data": {"jwt": f"jwt-{len(sign_in.asked)}"}})
    site = website(lambda asked: numbered(1) if asked.headers["X-Token"] == "jwt-2" else Reply(status=401))
    form = {"headers": {"Content-Type": "application/x-www-form-urlencoded"}, "body": {"password": "a&b"}}
    stated = {"type": "auth_url", "url": sign_in.url, "token_path": "data.jwt", "header": "X-Token", "prefix": ""}
    api = Api(site.url, pull_with(redact=(redacted := []).append), auth=stated | form)

    assert api.ids() == [1]
    assert (sign_in.asked[0].form, redacted) == ({"password": "a&b"}, ["jwt-1", "jwt-2"])
    with pytest.raises(SourceError, match="401 Unauthorized; check the source's auth"):
        api.pull()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"error": "invalid_client", "error_description": "s3cret"}, 401), "with invalid_client; check"),
        (Reply("<h1>Gone</h1>", 404), "404 Not Found and no token"),
        ({"token": "elsewhere"}, "no token at 'access_token'"),
    ],
)
def test_a_refused_sign_in_says_why(website, reply, cause):
    url = website(lambda asked: reply).url
    with pytest.raises(SourceError, match=cause):
        Api(
            url, pull_with({"client_id": "me", "client_secret": "s3"}), auth={"type": "oauth2", "token_url": url}
        ).pull()


def test_a_missing_secret_is_named(website):
    with pytest.raises(Invalid, match="'token' is missing"):
        Api(website(lambda asked: []).url, auth={"type": "bearer"}).pull()


def test_transient_errors_are_retried_a_bounded_number_of_times(website, clock):
    in_ten_minutes = {"Retry-After": format_datetime(datetime.now(UTC) + timedelta(minutes=10), usegmt=True)}
    cut_short = Reply(iter([b'[{"id": 0}']), headers={"Content-Length": "99"})
    replies = iter([Reply(status=503, headers=in_ten_minutes), cut_short, numbered(1)])
    site = website(lambda asked: next(replies, Reply(status=502)))
    api = Api(site.url, pull_with(stopping=clock), retries=2)

    assert api.ids() == [1]
    assert clock.now > 300
    with pytest.raises(SourceError, match="502 Bad Gateway"):
        api.pull()
    assert len(site.asked) == 6


def test_a_wait_of_hours_fails_the_pull(website):
    site = website(lambda asked: Reply(status=429, headers={"Retry-After": "86400"}))
    with pytest.raises(SourceError, match="a wait of 86,400 s"):
        Api(site.url, retries=1).pull()
