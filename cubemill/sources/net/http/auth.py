"""The ways to sign in. Each gives a grant: the headers that sign a request."""

import math
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import httpx2
from authlib.integrations.httpx_client import OAuth2Client, OAuthError
from msgspec import field as config_field

from cubemill.sources.connectors.base import BaseConfig, Pull, SourceError
from cubemill.sources.net.allowlist import client_options, place
from cubemill.sources.net.http.placeholders import Placeholders
from cubemill.sources.net.http.requests import Method, RequestConfig, check_url, parsed_url
from cubemill.sources.net.http.responses import json_of, refuse_failure, refuse_passing, status_of, value_at

_SHARE_OF_LIFE = 0.9  # a token is renewed a little early, so that it does not expire on its way


@dataclass(frozen=True)
class Grant:
    headers: dict[str, str] = field(repr=False)
    is_renewable: bool = False
    expires_at: float = math.inf  # by `time.monotonic`


class _Auth(BaseConfig, frozen=True, kw_only=True, tag_field="type"):
    def check(self, pull: Pull) -> None:
        """Refuses, without connecting, if a secret is missing."""
        self.grant(pull)

    def grant(self, pull: Pull) -> Grant:
        return Grant({})


class NoAuth(_Auth, frozen=True, kw_only=True, tag="none"):
    pass


class Bearer(_Auth, frozen=True, kw_only=True, tag="bearer"):
    header: str = "Authorization"
    prefix: str = "Bearer "

    def grant(self, pull: Pull) -> Grant:
        return Grant({self.header: self.prefix + pull.secret("token").strip()})


class Basic(_Auth, frozen=True, kw_only=True, tag="basic"):
    username: str | None = None

    def grant(self, pull: Pull) -> Grant:
        pair = b64encode(f"{self.username or pull.secret('username')}:{pull.secret('password')}".encode()).decode()
        pull.redact(pair)
        return Grant({"Authorization": f"Basic {pair}"})


class OAuth2(_Auth, frozen=True, kw_only=True, tag="oauth2"):
    """With a `refresh_token` among the secrets that is the grant; without, it is client credentials."""

    token_url: str
    client_id: str | None = None
    scope: str | None = None
    client_auth: Literal["basic", "body"] = "basic"
    params: dict[str, str] = config_field(default_factory=dict)

    def __post_init__(self) -> None:
        check_url(self.token_url, "token_url")

    def check(self, pull: Pull) -> None:
        self._client(pull)

    def grant(self, pull: Pull) -> Grant:
        url, (client_id, secret) = parsed_url(self.token_url), self._client(pull)
        refresh_token, extra = pull.secrets.get("refresh_token"), str(httpx2.QueryParams(self.params))
        with OAuth2Client(
            client_id,
            secret,
            "none" if secret is None else "client_secret_post" if self.client_auth == "body" else "client_secret_basic",
            scope=self.scope,
            event_hooks={"response": [_refuse_other_than_json]},
            **client_options(pull, url),
        ) as client:
            try:
                if refresh_token:
                    token = client.refresh_token(self.token_url, refresh_token, extra)
                else:
                    token = client.fetch_token(self.token_url, extra, grant_type="client_credentials")
            except OAuthError as error:
                code = error.error if str(error.error).isidentifier() else "an error"
                raise SourceError(f"{place(url)} refused the credentials with {code}; check or renew them") from None
        if refresh_token and (rotated := token.get("refresh_token")) and rotated != refresh_token:
            pull.save_secret("refresh_token", rotated)  # the old one may be void already
        return _fetched(token, "access_token", "expires_in", Bearer(), pull)

    def _client(self, pull: Pull) -> tuple[str, str | None]:
        """A client that holds a refresh token need have no secret."""
        has_secret = "client_secret" in pull.secrets or "refresh_token" not in pull.secrets
        return self.client_id or pull.secret("client_id"), pull.secret("client_secret") if has_secret else None


class AuthUrl(RequestConfig, frozen=True, kw_only=True, tag_field="type", tag="auth_url"):
    method: Method = "POST"
    token_path: str = "token"
    expires_in_path: str = "expires_in"
    header: str = "Authorization"
    prefix: str = "Bearer "

    def check(self, pull: Pull) -> None:
        """Its secrets are named in the request itself."""

    def grant(self, pull: Pull) -> Grant:
        request = self.request(Placeholders.at_present("UTC", pull.last_run))
        with httpx2.Client(**client_options(pull, request.url)) as client:
            reply = client.send(request.built_by(client))
        refuse_failure(reply, request.url)
        return _fetched(json_of(reply), self.token_path, self.expires_in_path, self, pull)


Auth = NoAuth | Bearer | Basic | OAuth2 | AuthUrl


def _refuse_other_than_json(reply: httpx2.Response) -> None:
    """OAuth's own refusals are JSON, and authlib reads those."""
    refuse_passing(reply)
    if not reply.has_redirect_location and not reply.read().lstrip().startswith(b"{"):
        raise SourceError(f"{status_of(reply)} and no token; check token_url and the credentials")


def _fetched(reply: object, token_path: str, expires_in_path: str, sent_as: Bearer | AuthUrl, pull: Pull) -> Grant:
    if not isinstance(token := value_at(reply, token_path), str) or not token:
        raise SourceError(f"The reply to the sign-in has no token at '{token_path}'")
    pull.redact(token)
    life = math.inf
    with suppress(TypeError, ValueError):
        life = float(value_at(reply, expires_in_path)) or life
    return Grant({sent_as.header: sent_as.prefix + token}, True, time.monotonic() + life * _SHARE_OF_LIFE)
