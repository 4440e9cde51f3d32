"""The ways to authenticate to an HTTP source. Each gives a grant: the headers to add to a request."""

import math
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import httpx2
from authlib.integrations.httpx_client import OAuth2Client, OAuthError
from msgspec import field as config_field

from cubemill.sources.connectors.base import BaseConfig, Pull, SourceError
from cubemill.sources.labels import PASSWORD, Label, Secret
from cubemill.sources.net.http.client import client_options, host_of
from cubemill.sources.net.http.placeholders import Placeholders
from cubemill.sources.net.http.requests import Method, RequestConfig, check_url, parse_url
from cubemill.sources.net.http.responses import (
    describe_status,
    parse_json,
    raise_for_status,
    raise_if_transient,
    value_at,
)

_RENEW_AT = 0.9  # the share of a token's lifetime after which it is renewed, so that it does not expire on its way


@dataclass(frozen=True)
class Grant:
    """The headers that authenticate a request, and how long they are valid."""

    headers: dict[str, str] = field(repr=False)
    is_renewable: bool = False
    expires_at: float = math.inf  # by `time.monotonic`


class _Auth(BaseConfig, frozen=True, kw_only=True, tag_field="type"):
    def check(self, pull: Pull) -> None:
        """Checks, without connecting, that no secret is missing."""
        self.grant(pull)

    def grant(self, pull: Pull) -> Grant:
        return Grant({})


class NoAuth(_Auth, frozen=True, kw_only=True, tag="none"):
    pass


class Bearer(_Auth, frozen=True, kw_only=True, tag="bearer"):
    SECRETS = (Secret("token", "Token"),)

    header: Annotated[str, Label("Header for the token", advanced=True)] = "Authorization"
    prefix: Annotated[str, Label("Text before the token", advanced=True)] = "Bearer "

    def grant(self, pull: Pull) -> Grant:
        return Grant({self.header: self.prefix + pull.secret("token").strip()})


class Basic(_Auth, frozen=True, kw_only=True, tag="basic"):
    SECRETS = (
        Secret("username", "User name"),
        PASSWORD,
    )

    username: Annotated[str | None, Label("User name, if it is no secret", advanced=True)] = None

    def grant(self, pull: Pull) -> Grant:
        username = self.username or pull.secret("username")
        pair = b64encode(f"{username}:{pull.secret('password')}".encode()).decode()
        pull.redact(pair)
        return Grant({"Authorization": f"Basic {pair}"})


class OAuth2(_Auth, frozen=True, kw_only=True, tag="oauth2"):
    """Fetches a token with the `refresh_token` among the secrets or, if there is none, with client credentials."""

    SECRETS = (
        Secret("client_id", "Client id"),
        Secret("client_secret", "Client secret"),
        Secret("refresh_token", "Refresh token"),
    )

    token_url: Annotated[str, Label("Token URL", example="https://example.org/oauth/token")]
    client_id: Annotated[str | None, Label("Client id, if it is no secret", advanced=True)] = None
    scope: str | None = None
    client_auth: Annotated[
        Literal["basic", "body"],
        Label("The client secret goes in", choices={"basic": "A header", "body": "The body"}, advanced=True),
    ] = "basic"
    params: Annotated[dict[str, str], Label("Parameters of the token request", advanced=True)] = config_field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        check_url(self.token_url, "token_url")

    def check(self, pull: Pull) -> None:
        self._client_credentials(pull)

    def grant(self, pull: Pull) -> Grant:
        return _grant_from(self._token(pull), "access_token", "expires_in", Bearer(), pull)

    def access_token(self, pull: Pull) -> str:
        """A new token, for a protocol other than HTTP."""
        return _token_at(self._token(pull), "access_token", pull)

    def _token(self, pull: Pull) -> Any:
        if not pull.secrets.get("refresh_token"):
            return self._fetch_token(pull, None)
        with pull.lock_secrets():  # a refresh token may work only once, and other sources may share it
            refresh_token = pull.secret("refresh_token")
            token = self._fetch_token(pull, refresh_token)
            rotated = token.get("refresh_token")
            if rotated and rotated != refresh_token:
                pull.save_secret("refresh_token", rotated)
        return token

    def _fetch_token(self, pull: Pull, refresh_token: str | None) -> Any:
        url = parse_url(self.token_url)
        client_id, secret = self._client_credentials(pull)
        body = str(httpx2.QueryParams(self.params))
        with OAuth2Client(
            client_id,
            secret,
            self._auth_method(secret),
            scope=self.scope,
            event_hooks={"response": [_require_json]},
            **client_options(pull, url),
        ) as client:
            try:
                if refresh_token:
                    return client.refresh_token(self.token_url, refresh_token, body)
                return client.fetch_token(self.token_url, body, grant_type="client_credentials")
            except OAuthError as error:
                code = error.error if str(error.error).isidentifier() else "an error"
                raise SourceError(f"{host_of(url)} refused the credentials with {code}; check or renew them") from None

    def _auth_method(self, secret: str | None) -> str:
        """OAuth's name for the way in which the client's secret is sent."""
        if secret is None:
            return "none"
        if self.client_auth == "body":
            return "client_secret_post"
        return "client_secret_basic"

    def _client_credentials(self, pull: Pull) -> tuple[str, str | None]:
        """The client's id and secret. A client that has a refresh token needs no secret."""
        client_id = self.client_id or pull.secret("client_id")
        if "refresh_token" in pull.secrets and "client_secret" not in pull.secrets:
            return client_id, None
        return client_id, pull.secret("client_secret")


class AuthUrl(RequestConfig, frozen=True, kw_only=True, tag_field="type", tag="auth_url"):
    """Fetches a token with a request that the config describes."""

    url: Annotated[str, Label("Sign-in URL", example="https://example.org/sign-in")]
    method: Annotated[Method, Label("Method of signing in")] = "POST"
    token_path: Annotated[str, Label("Path of the token in the reply")] = "token"
    expires_in_path: Annotated[str, Label("Path of its lifetime in the reply", advanced=True)] = "expires_in"
    header: Annotated[str, Label("Header for the token", advanced=True)] = "Authorization"
    prefix: Annotated[str, Label("Text before the token", advanced=True)] = "Bearer "

    def check(self, pull: Pull) -> None:
        """Checks nothing: the request's secrets were filled in with the rest of the config."""

    def grant(self, pull: Pull) -> Grant:
        request = self.request(Placeholders.current("UTC", pull.last_run))
        with httpx2.Client(**client_options(pull, request.url)) as client:
            response = client.send(request.build(client))
        raise_for_status(response, request.url)
        return _grant_from(parse_json(response), self.token_path, self.expires_in_path, self, pull)


_AUTH_CHOICES = {
    "none": "None",
    "bearer": "Bearer token",
    "basic": "User name and password",
    "oauth2": "OAuth 2",
    "auth_url": "A token from another URL",
}
Auth = Annotated[NoAuth | Bearer | Basic | OAuth2 | AuthUrl, Label("Signing in", choices=_AUTH_CHOICES)]


def _require_json(response: httpx2.Response) -> None:
    """Rejects a token response that is not JSON. OAuth's own errors are JSON, and authlib reads those."""
    raise_if_transient(response)
    if not response.has_redirect_location and not response.read().lstrip().startswith(b"{"):
        raise SourceError(f"{describe_status(response)} and no token; check token_url and the credentials")


def _grant_from(
    document: object, token_path: str, expires_in_path: str, sent_as: Bearer | AuthUrl, pull: Pull
) -> Grant:
    """Takes the token and its lifetime from the response to a sign-in."""
    token = _token_at(document, token_path, pull)
    lifetime = math.inf
    with suppress(TypeError, ValueError):
        lifetime = float(value_at(document, expires_in_path)) or math.inf
    headers = {sent_as.header: sent_as.prefix + token}
    return Grant(headers, is_renewable=True, expires_at=time.monotonic() + lifetime * _RENEW_AT)


def _token_at(document: object, path: str, pull: Pull) -> str:
    token = value_at(document, path)
    if not isinstance(token, str) or not token:
        raise SourceError(f"The reply to the sign-in has no token at '{path}'")
    pull.redact(token)
    return token
