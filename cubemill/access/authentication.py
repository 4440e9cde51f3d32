"""Works out who the caller is from the `Authorization` header."""

import hmac
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from cubemill.access import tokens
from cubemill.access.roles import ADMIN, Caller, Unauthenticated
from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.store.db.pool import Database

if TYPE_CHECKING:
    from cubemill.access.jwts import Issuer

T = TypeVar("T")

_ADMIN_TOKEN_HINT = (
    "The admin token is CUBEMILL_ADMIN_TOKEN, or else in .cubemill/admin-token in the service's data directory"
)
_CACHE_SECONDS = 0.5
JWT_IDENTITY_PREFIX = "jwt:"  # no named token's identity starts so


class Access:
    """Authenticates the admin token, named tokens and JWTs."""

    def __init__(self, admin_token: str, settings: Settings) -> None:
        """May block: it reads the JWT issuer's public key from disk."""
        self._admin_token = admin_token.encode()
        self._issuer = _optional_issuer(settings)
        self.clear_cache()

    async def caller(self, database: Database, authorization: str) -> Caller:
        scheme, _, rest = authorization.partition(" ")
        secret = rest.strip() if scheme.lower() == "bearer" else ""
        if not secret:
            raise Unauthenticated(f"Send a valid token as 'Authorization: Bearer <token>'. {_ADMIN_TOKEN_HINT}")
        if hmac.compare_digest(secret.encode("latin-1"), self._admin_token):
            return ADMIN
        if tokens.SECRET.fullmatch(secret):
            token = await self.cached(tokens.digest(secret), lambda: _find_token(database, secret))
            if not token.is_live:
                ended = "been revoked" if token.revoked_at else "expired"
                raise Unauthenticated(f"This token has {ended}; ask an admin for another")
            return token.caller
        if self._issuer and secret.count(".") == 2:
            return await self._issuer.caller(secret)
        raise _unknown_token()

    async def cached(self, key: Hashable, look_up: Callable[[], Awaitable[T]]) -> T:
        """Caches a lookup for a moment, so that a stream of requests does not cost a query each."""
        if time.monotonic() > self._cache_expires_at:
            self.clear_cache()
        cache = self._cache  # if the cache is cleared during the lookup, the stale value goes into the old one
        if key not in cache:
            cache[key] = await look_up()
        value: T = cache[key]
        return value

    def clear_cache(self) -> None:
        """Makes a change to tokens or projects take effect at once in this process."""
        self._cache: dict[Hashable, Any] = {}
        self._cache_expires_at = time.monotonic() + _CACHE_SECONDS


async def _find_token(database: Database, secret: str) -> tokens.Token:
    async with database.connection() as connection:
        token = await tokens.find(connection, secret)
    if token is None:
        raise _unknown_token()
    return token


def _unknown_token() -> Unauthenticated:
    return Unauthenticated(f"This service has no such token; check that you copied all of it. {_ADMIN_TOKEN_HINT}")


def _optional_issuer(settings: Settings) -> "Issuer | None":
    if not (settings.jwt_issuer or settings.jwt_audience or settings.jwt_jwks_url or settings.jwt_public_key):
        return None
    try:
        from cubemill.access.jwts import Issuer
    except ImportError:
        raise Invalid("Accepting JWTs needs an extra: pip install 'cubemill[jwt]'") from None
    return Issuer(settings)
