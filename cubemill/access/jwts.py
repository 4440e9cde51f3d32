"""Verifies JWTs from the operator's own issuer. This module needs the `jwt` extra."""

import asyncio
import logging
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import httpx2
import jwt
import msgspec
from msgspec import Meta, Struct

from cubemill.access.authentication import JWT_IDENTITY_PREFIX
from cubemill.access.roles import Caller, GivenRoles, Role, Unauthenticated, new_caller
from cubemill.core.errors import Invalid, Unavailable
from cubemill.core.row_scope import RowScope
from cubemill.core.settings import Settings

# Asymmetric only: with a shared secret, whoever can verify a token can make one.
_ALGORITHMS = [*(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA"]
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_CLOCK_SKEW_SECONDS = 10
_KEY_CACHE_SECONDS = 300
_RETRY_SECONDS = 2  # so that made-up key ids cannot make the service flood the issuer
_SIGN_OF_ROW_SCOPE = re.compile(
    r"""
    [^\w\ .,:/*@+~|!#$-]     # a character that OAuth's words and URLs do without, such as a brace, a quote, = or %
    | \bwhere\b              # one of its keys, as in YAML
    | \beyJ                  # a JSON object in base64
    """,
    re.VERBOSE | re.ASCII,
)

log = logging.getLogger(__name__)


class _Claims(Struct, frozen=True):
    subject: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]{1,255}\Z")]
    role: GivenRoles
    projects: frozenset[str] | Literal["*"]


class Issuer:
    def __init__(self, settings: Settings) -> None:
        url = settings.jwt_jwks_url
        path = settings.jwt_public_key
        if not (settings.jwt_issuer and settings.jwt_audience) or bool(url) == bool(path):
            raise Invalid(
                "To accept JWTs, set CUBEMILL_JWT_ISSUER, CUBEMILL_JWT_AUDIENCE, "
                "and either CUBEMILL_JWT_JWKS_URL or CUBEMILL_JWT_PUBLIC_KEY"
            )
        self._settings = settings
        self._keys = _PublicKey(path) if path else _KeySet(url or "")

    async def caller(self, token: str) -> Caller:
        settings = self._settings
        try:
            claims = jwt.decode(
                token,
                await self._keys.key_for(jwt.get_unverified_header(token)),
                _ALGORITHMS,
                {"require": ["exp", "sub"]},
                audience=settings.jwt_audience,
                issuer=settings.jwt_issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"The JWT is not accepted: {error}") from None
        return self._caller_from_claims(claims)

    def _caller_from_claims(self, claims: dict[str, Any]) -> Caller:
        settings = self._settings
        scope = _scope_from(claims, settings.jwt_scope_claim)
        role = claims.get(settings.jwt_role_claim)
        may_lack_projects = scope or isinstance(role, dict) or role in (Role.ADMIN, [Role.ADMIN])
        projects = claims.get(settings.jwt_projects_claim, "*" if may_lack_projects else None)
        try:
            parsed = msgspec.convert({"subject": claims["sub"], "role": role, "projects": projects}, _Claims)
        except msgspec.ValidationError:
            raise Unauthenticated(
                f"The JWT needs a subject, the claim '{settings.jwt_role_claim}' (one of {', '.join(Role)}, a list of "
                f"them, or an object that gives them by project) and the claim '{settings.jwt_projects_claim}' "
                '(a list, or "*" for all)'
            ) from None
        identity = f"{JWT_IDENTITY_PREFIX}{settings.jwt_issuer}#{parsed.subject}"
        try:
            confined_to = None if parsed.projects == "*" else parsed.projects
            return new_caller(parsed.subject, identity, parsed.role, confined_to, scope)
        except Invalid as error:
            raise Unauthenticated(f"The JWT is not accepted: {error}") from None


def _scope_from(claims: dict[str, Any], name: str) -> RowScope | None:
    """The row scope, as an object or as its JSON text. OAuth's own `scope`, such as `openid email`, is none."""
    if name != "scope" and "{" in str(claims.get("scope")):
        raise Unauthenticated(f"The JWT's row scope must be in the claim '{name}', and not in 'scope'")
    if name not in claims:
        return None
    given = claims[name]
    if name == "scope" and _is_oauth_scope(given):
        return None
    try:
        if isinstance(given, str):
            return msgspec.json.decode(given, type=RowScope)
        return msgspec.convert(given, RowScope)
    except (msgspec.DecodeError, UnicodeError):
        raise Unauthenticated(
            f'The JWT\'s claim \'{name}\' must be like {{"dimension": "school", "where": {{"district": "Agra"}}}}'
        ) from None


def _is_oauth_scope(claim: object) -> bool:
    """Whether it is only plain words. Anything else may be a garbled row scope, which must not be ignored."""
    texts = claim if isinstance(claim, list) else [claim]
    return all(isinstance(text, str) and not _SIGN_OF_ROW_SCOPE.search(text) for text in texts)


class _PublicKey:
    """The issuer's one public key, loaded for each algorithm that suits it."""

    def __init__(self, path: Path) -> None:
        self._keys: dict[str, jwt.Key] = {}
        for algorithm in _ALGORITHMS:
            with suppress(OSError, jwt.InvalidKeyError):
                self._keys[algorithm] = jwt.Key.load(path.read_bytes(), algorithm)
        if not self._keys or b"PRIVATE KEY" in path.read_bytes():
            raise Invalid("CUBEMILL_JWT_PUBLIC_KEY must name a readable file that holds a public key in PEM form")

    async def key_for(self, header: dict[str, Any]) -> jwt.Key:
        algorithm = str(header.get("alg"))
        if algorithm not in self._keys:
            raise Unauthenticated(f"The JWT must be signed with {' or '.join(self._keys)}")
        return self._keys[algorithm]


class _KeySet:
    """The issuer's published keys. They are fetched again when they expire, or when a JWT names an unknown one."""

    def __init__(self, url: str) -> None:
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL:
            self._url = httpx2.URL()
        if self._url.scheme != "https" and (self._url.scheme != "http" or self._url.host not in _LOOPBACK):
            raise Invalid("CUBEMILL_JWT_JWKS_URL must be an https URL, unless it is on this machine")
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._expires_at = self._retry_at = 0.0
        self._fetching = asyncio.Lock()

    async def key_for(self, header: dict[str, Any]) -> jwt.PyJWK:
        key_id = header.get("kid")
        if key_id not in self._keys or time.monotonic() > self._expires_at:
            async with self._fetching:
                if time.monotonic() > self._retry_at:
                    await asyncio.to_thread(self._fetch)
        if time.monotonic() > self._expires_at:
            raise Unavailable("The keys of the JWT's issuer cannot be fetched; try again")
        if key_id not in self._keys:
            raise Unauthenticated("The JWT is signed with a key that its issuer does not list")
        return self._keys[key_id]

    def _fetch(self) -> None:
        try:
            reply = httpx2.get(self._url, timeout=5, trust_env=self._url.host not in _LOOPBACK).raise_for_status()
            keys = jwt.PyJWKSet.from_dict(msgspec.json.decode(reply.content, type=dict[str, Any])).keys
        except (httpx2.HTTPError, msgspec.DecodeError, jwt.PyJWTError) as error:
            log.warning("The keys at CUBEMILL_JWT_JWKS_URL cannot be fetched: %s", error)
        else:
            self._keys = {key.key_id: key for key in keys if key.public_key_use != "enc"}
            self._expires_at = time.monotonic() + _KEY_CACHE_SECONDS
        self._retry_at = time.monotonic() + _RETRY_SECONDS
