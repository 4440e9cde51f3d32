"""Objects in Google Cloud Storage."""

import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import httpx2
import msgspec
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from obstore.store import GCSStore

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import Item, Pull, Writer
from cubemill.sources.connectors.object_store.base import Bucket, BucketConfig, Name, Transport, open_bucket
from cubemill.sources.labels import Label, Secret
from cubemill.sources.net.http.auth import Bearer, Grant, NoAuth
from cubemill.sources.net.http.downloads import write_file
from cubemill.sources.net.http.requests import Request
from cubemill.sources.net.http.responses import StatusError
from cubemill.sources.net.http.session import DEFAULT_RETRIES, Session, open_session

if TYPE_CHECKING:
    from obstore.store import GCSCredential

_READ_SCOPE = "https://www.googleapis.com/auth/devstorage.read_only"
_WRITE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
_TOKEN_LIFETIME = timedelta(hours=1)


class Config(BucketConfig, frozen=True, kw_only=True):
    SECRETS = (Secret("service_account_key", "Service account's JSON key", multiline=True),)

    bucket: Annotated[Name, Label("Bucket", example="school-exports")]


class _ServiceAccount(msgspec.Struct, frozen=True):
    client_email: str
    private_key_id: str
    private_key: str


class _SignedToken(Bearer, frozen=True):
    def grant(self, pull: Pull) -> Grant:
        headers = {self.header: self.prefix + _credential(pull)["token"]}
        return Grant(headers, is_renewable=True, expires_at=time.monotonic() + _TOKEN_LIFETIME.total_seconds() / 2)


def check(config: Config, pull: Pull) -> None:
    if not config.anonymous:
        _service_account(pull)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Objects"]:
    endpoint = config.endpoint or "https://storage.googleapis.com"

    def make_store(transport: Transport) -> GCSStore:
        return GCSStore(
            config.bucket,
            base_url=endpoint.rstrip("/"),
            credential_provider=lambda: _credential(pull),
            skip_signature=config.anonymous,
            **transport,
        )

    url = httpx2.URL(f"{endpoint.rstrip('/')}/{config.bucket}")
    auth = NoAuth() if config.anonymous else _SignedToken()
    with (
        open_bucket(config, pull, endpoint, make_store) as bucket,
        open_session(
            pull, url, auth, DEFAULT_RETRIES, is_streamed=True, ca_certificate=config.ca_certificate
        ) as session,
    ):
        yield Objects(**vars(bucket), session=session)


@dataclass(frozen=True)
class Objects(Bucket):
    """A bucket's objects. obstore lists them, but cannot fetch one that is gzip-encoded, as it comes with no length."""

    session: Session

    def items(self) -> list[Item]:
        """Leaves out the sizes, since that of a gzip-encoded object is not that of its content."""
        return [replace(item, size=None) for item in super().items()]

    def fetch(self, item: Item, out: Writer) -> None:
        try:
            response = self.session.send(self._request(item))
        except StatusError as error:
            if error.response.status_code in (404, 412):
                raise FileNotFoundError(item.path) from None
            raise
        with closing(response):
            write_file(response, item.name, out)

    def _request(self, item: Item) -> Request:
        headers = httpx2.Headers()
        if item.version:
            headers["If-Match"] = item.version
        url = httpx2.URL(f"{self.session.base_url}/{quote(self.key_of(item))}")
        return Request("GET", url, headers, None)


def _service_account(pull: Pull) -> tuple[_ServiceAccount, rsa.RSAPrivateKey]:
    try:
        account = msgspec.json.decode(pull.secret("service_account_key"), type=_ServiceAccount)
        key = serialization.load_pem_private_key(account.private_key.encode(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise Invalid("service_account_key must be the whole text of the JSON key file of a service account")
    return account, key


def _credential(pull: Pull) -> "GCSCredential":
    """A self-signed JWT. obstore would sign one too, but would send a token from the environment in its place."""
    account, key = _service_account(pull)
    now = datetime.now(UTC)
    expires_at = now + _TOKEN_LIFETIME
    header = {"typ": "JWT", "alg": "RS256", "kid": account.private_key_id}
    claims = {
        "iss": account.client_email,
        "sub": account.client_email,
        "scope": _WRITE_SCOPE if pull.writes else _READ_SCOPE,
        "iat": int(now.timestamp()),
        "exp": int(expires_at.timestamp()),
    }
    payload = f"{_base64url(msgspec.json.encode(header))}.{_base64url(msgspec.json.encode(claims))}"
    signature = key.sign(payload.encode(), padding.PKCS1v15(), hashes.SHA256())
    token = f"{payload}.{_base64url(signature)}"
    pull.redact(token)
    return {"token": token, "expires_at": expires_at}


def _base64url(content: bytes) -> str:
    return urlsafe_b64encode(content).decode().rstrip("=")
