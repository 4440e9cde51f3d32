"""Callers and their roles."""

from dataclasses import dataclass
from enum import StrEnum

from cubemill.core.errors import CubemillError


class Unauthenticated(CubemillError):
    """The request has no token that the service accepts."""


class Forbidden(CubemillError):
    """The caller is known, but may not do this."""


class Role(StrEnum):
    ADMIN = "admin"
    EDITOR = "editor"
    INGEST = "ingest"
    READER = "reader"


Roles = tuple[Role, ...]

ADMINS: Roles = (Role.ADMIN,)
EDITORS: Roles = (*ADMINS, Role.EDITOR)
SENDERS: Roles = (*EDITORS, Role.INGEST)
READERS: Roles = (*EDITORS, Role.READER)
SIGNED_IN: Roles = tuple(Role)
PUBLIC = None  # no token is asked for


@dataclass(frozen=True)
class Caller:
    name: str
    identity: str  # owns files and idempotency keys; unlike a name, it is never reused
    role: Role | None
    projects: frozenset[str] | None = None  # None means all projects

    def require(self, roles: Roles, what: str) -> None:
        if self.role not in roles:
            raise Forbidden(f"{what} needs the role {' or '.join(roles)}; this token's role is {self.role}")


ADMIN = Caller("admin", "admin", Role.ADMIN)
NOBODY = Caller("", "", None, frozenset())
