"""Objects in Google Cloud Storage."""

from base64 import urlsafe_b64encode
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import msgspec
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from obstore.store import GCSStore

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import Pull
from cubemill.sources.connectors.object_store.base import Bucket, BucketConfig, Name, Transport, open_bucket

if TYPE_CHECKING:
    from obstore.store import GCSCredential

_READ_SCOPE = "https://www.googleapis.com/auth/devstorage.read_only"
_WRITE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"


class Config(BucketConfig, frozen=True, kw_only=True):
    bucket: Name


class _ServiceAccount(msgspec.Struct, frozen=True):
    client_email: str
    private_key_id: str
    private_key: str


def check(config: Config, pull: Pull) -> None:
    if not config.anonymous:
        _service_account(pull)


def connect(config: Config, pull: Pull) -> AbstractContextManager[Bucket]:
    endpoint = config.endpoint or "https://storage.googleapis.com"

    def make_store(transport: Transport) -> GCSStore:
        return GCSStore(
            config.bucket,
            base_url=endpoint.rstrip("/"),
            credential_provider=lambda: _credential(pull),
            skip_signature=config.anonymous,
            **transport,
        )

    return open_bucket(config, pull, endpoint, make_store)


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
    expires_at = now + timedelta(hours=1)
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
