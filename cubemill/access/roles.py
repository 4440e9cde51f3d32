"""Callers and their roles."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, NamedTuple, TypeAlias

from msgspec import Meta

from cubemill.core.errors import CubemillError, Invalid
from cubemill.core.row_scope import RowScope
from cubemill.spec.model import Project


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


RoleList: TypeAlias = Annotated[Roles, Meta(min_length=1)]
# A token's `role`: one, several, or one or several for each project.
GivenRoles: TypeAlias = Role | RoleList | Annotated[dict[Project, Role | RoleList], Meta(min_length=1)]


class Grant(NamedTuple):
    role: Role
    project: str | None  # None means all projects, and the specs that are in none


@dataclass(frozen=True)
class Caller:
    name: str
    identity: str  # owns files and idempotency keys; unlike a name, it is never reused
    grants: frozenset[Grant]
    scope: RowScope | None = None
    role: GivenRoles | None = field(default=None, compare=False)  # as it was given
    route_roles: Roles = SIGNED_IN  # those that the route admits; a project in which it has none is out of reach
    _admitted: dict[Roles, "Caller"] = field(default_factory=dict, init=False, compare=False, repr=False)  # a cache

    def has(self, roles: Roles) -> bool:
        """Whether it has one of these roles in any project."""
        return any(grant.role in roles for grant in self.grants)

    def projects_as(self, roles: Roles) -> frozenset[str] | None:
        """The projects in which it has one of these roles. None means all."""
        projects = [grant.project for grant in self.grants if grant.role in roles]
        if None in projects:
            return None
        return frozenset(filter(None, projects))

    def require(self, roles: Roles, what: str) -> None:
        if not self.has(roles):
            held = " and ".join(role for role in Role if self.has((role,)))
            raise Forbidden(f"{what} needs the role {' or '.join(roles)}; this token's role is {held}")

    def admitted(self, roles: Roles, *, may_be_scoped: bool) -> "Caller":
        """The caller as it acts on a route for these roles. Raises `Forbidden` if it may not call that."""
        if roles not in self._admitted:
            self.require(roles, "This route")
            self._admitted[roles] = replace(self, route_roles=roles)
        if self.scope and not may_be_scoped:
            raise Forbidden("This route concerns all rows, so it needs a token that has no scope")
        return self._admitted[roles]


def new_caller(
    name: str, identity: str, role: GivenRoles, projects: Collection[str] | None, scope: RowScope | None
) -> Caller:
    """Raises `Invalid` if the roles, the projects and the scope do not go together."""
    by_project: dict[str | None, Role | Roles] = {}
    if not isinstance(role, dict):
        by_project.update(dict.fromkeys([None] if projects is None else projects, role))
    elif projects is None:
        by_project.update(role.items())
    else:
        raise Invalid("role gives the projects already, so leave out projects")
    grants = frozenset(Grant(each, project) for project, roles in by_project.items() for each in _listed(roles))
    caller = Caller(name, identity, grants, scope, role)
    if caller.has(ADMINS) and (scope or caller.projects_as(ADMINS) is not None):
        raise Invalid("An admin can make tokens, so it cannot be confined to projects or a scope; use the role editor")
    return caller


def _listed(roles: Role | Roles) -> Roles:
    if isinstance(roles, Role):
        return (roles,)
    return roles


ADMIN = new_caller("admin", "admin", Role.ADMIN, None, None)
NOBODY = Caller("", "", frozenset())
