"""Routes for signing in, tokens and the audit log."""

from msgspec import Struct
from msgspec.structs import asdict
from starlette.responses import Response

from cubemill.access import audit, tokens
from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS, PUBLIC, SIGNED_IN
from cubemill.api.request import Endpoint, Page, RequestContext, parse_time
from cubemill.api.responses import json_response
from cubemill.spec.row_scope import plan_tests
from cubemill.spec.violations import parse_as

_MAX_SIGN_IN_BYTES = 1024  # small, because the route needs no token
_NO_CACHING = {"Cache-Control": "no-store"}  # for responses that hold a secret


class _SignIn(Struct, frozen=True):
    code: str


class _Period(Struct, frozen=True):
    since: str | None = None
    until: str | None = None


async def me(context: RequestContext) -> object:
    caller = context.caller
    projects = caller.projects_as(SIGNED_IN)
    reply: dict[str, object] = {"name": caller.name, "role": caller.role, "projects": None}
    if projects is not None:
        reply["projects"] = sorted(projects)
    if caller.scope:
        reply["scope"] = caller.scope
    return reply


async def sign_in(context: RequestContext) -> Response:
    """Trades a sign-in code for a token. Only a success is audited, so that strangers cannot fill the audit log."""
    body = await context.read_body(
        _MAX_SIGN_IN_BYTES, f"The body is past this route's limit of {_MAX_SIGN_IN_BYTES:,} bytes"
    )
    code = parse_as(await context.decode(body), _SignIn).code
    async with context.service.store.database.transaction() as connection:
        token, secret = await tokens.redeem(connection, code)
        await _AUDIT_CREATE.write(connection, token.created_by, {"name": token.name, "role": token.role}, "done")
    return json_response({"token": secret, "expires_at": token.expires_at}, headers=_NO_CACHING)


async def create_token(context: RequestContext) -> Response:
    new = await context.json(tokens.NewToken)
    if new.scope:
        plan_tests(new.scope, await context.service.catalog())  # raises if it does not fit its dimension
    async with context.service.store.database.connection() as connection:
        token, secret = await tokens.create(
            connection, new, parse_time("expires_at", new.expires_at), context.caller.identity
        )
    reply = {"message": "Token created; it is shown only this once", "token": secret, **asdict(token)}
    return json_response(reply, headers=_NO_CACHING)


async def list_tokens(context: RequestContext) -> object:
    page = context.query(Page)
    async with context.service.store.database.connection() as connection:
        return page.reply("tokens", await tokens.newest(connection, page.size + 1, page.offset))


async def revoke_token(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        token = await tokens.revoke(connection, context.path("token"))
    return {"message": "Token revoked", **asdict(token)}


async def list_audit(context: RequestContext) -> object:
    filters = context.query(audit.Search)
    given = context.query(_Period)
    page = context.query(Page)
    period = (parse_time("since", given.since), parse_time("until", given.until))
    async with context.service.store.database.connection() as connection:
        entries = await audit.search(connection, filters, period, page.size + 1, page.offset)
    return page.reply("entries", entries)


_AUDIT_CREATE = Audit("token.create", "name", details=("role", "projects", "scope", "expires_at"))

ENDPOINTS = [
    Endpoint("GET", "/me", me, SIGNED_IN),
    Endpoint("POST", "/sign-in", sign_in, PUBLIC),
    Endpoint("POST", "/tokens", create_token, ADMINS, _AUDIT_CREATE),
    Endpoint("GET", "/tokens", list_tokens, ADMINS),
    Endpoint("DELETE", "/tokens/{token}", revoke_token, ADMINS, Audit("token.revoke", "token")),
    Endpoint("GET", "/audit", list_audit, ADMINS),
]
