"""Who is calling."""

import hmac
from dataclasses import dataclass

from store.errors import CubemillError


class Unauthenticated(CubemillError):
    """The request has no token that the service knows."""


@dataclass(frozen=True)
class Caller:
    name: str


ADMIN = Caller("admin")
NOBODY = Caller("")


class Access:
    def __init__(self, admin_token: str) -> None:
        self._admin_token = admin_token.encode()

    async def caller(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode("latin-1"), self._admin_token):
            return ADMIN
        raise Unauthenticated(
            "Send a valid token as 'Authorization: Bearer <token>'. The admin token is CUBEMILL_ADMIN_TOKEN, "
            "or else in .cubemill/admin-token in the service's data directory"
        )
