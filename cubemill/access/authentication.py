"""From an `Authorization` header to a caller."""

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

_MEMORY_SECONDS = 0.5


class Access:
    def __init__(self, admin_token: str, settings: Settings) -> None:
        """Blocks, to read the key of an issuer of JWTs."""
        self._admin_token = admin_token.encode()
        self._issuer = _issuer(settings)
        self.clear_cache()

    async def caller(self, database: Database, authorization: str) -> Caller:
        scheme, _, rest = authorization.partition(" ")
        secret = rest.strip() if scheme.lower() == "bearer" else ""
        if hmac.compare_digest(secret.encode("latin-1"), self._admin_token):
            return ADMIN
        if tokens.SECRET.fullmatch(secret):
            token = await self.cached(tokens.digest(secret), lambda: _stored(database, secret))
            if not token.is_live:
                ended = "been revoked" if token.revoked_at else "expired"
                raise Unauthenticated(f"This token has {ended}; ask an admin for another")
            return token.caller
        if self._issuer and secret.count(".") == 2:
            return await self._issuer.caller(secret)
        raise _unknown()

    async def cached(self, key: Hashable, look_up: Callable[[], Awaitable[T]]) -> T:
        """Keeps an answer for a moment, so that a stream of requests does not cost a query each."""
        if time.monotonic() > self._forget_at:
            self.clear_cache()
        answers = self._answers  # an answer that was sought before `forget` is forgotten with the rest
        if key not in answers:
            answers[key] = await look_up()
        answer: T = answers[key]
        return answer

    def clear_cache(self) -> None:
        """Makes a change to tokens or projects count at once in this service."""
        self._answers: dict[Hashable, Any] = {}
        self._forget_at = time.monotonic() + _MEMORY_SECONDS


async def _stored(database: Database, secret: str) -> tokens.Token:
    async with database.connection() as connection:
        if token := await tokens.find(connection, secret):
            return token
    raise _unknown()


def _unknown() -> Unauthenticated:
    return Unauthenticated(
        "Send a valid token as 'Authorization: Bearer <token>'. The admin token is CUBEMILL_ADMIN_TOKEN, "
        "or else in .cubemill/admin-token in the service's data directory"
    )


def _issuer(settings: Settings) -> "Issuer | None":
    if not (settings.jwt_issuer or settings.jwt_audience or settings.jwt_jwks_url or settings.jwt_public_key):
        return None
    try:
        from cubemill.access.jwts import Issuer
    except ImportError:
        raise Invalid("Accepting JWTs needs an extra: pip install 'cubemill[jwt]'") from None
    return Issuer(settings)
