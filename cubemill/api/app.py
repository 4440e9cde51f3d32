"""The HTTP application: the route table, and how results and errors become responses."""

import logging
from contextlib import suppress

import asyncpg
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from cubemill.access.roles import NOBODY, PUBLIC, Forbidden, Unauthenticated
from cubemill.api.request import Endpoint, RequestContext, header
from cubemill.api.responses import json_response
from cubemill.api.routes import (
    access,
    console,
    db_users,
    dry_runs,
    files,
    monitoring,
    pipelines,
    queries,
    records,
    rejects,
    runs,
    shipping,
    sinks,
    specs,
    system,
    uploads,
    v5,
)
from cubemill.api.routes.apply import routes as apply
from cubemill.api.routes.sources import connectors, credentials, definitions, extractors, metrics, probes
from cubemill.api.scoped_routes import SCOPED_ROUTES
from cubemill.core.errors import (
    Blocked,
    Busy,
    Conflict,
    CubemillError,
    Invalid,
    InvalidFields,
    NotFound,
    TooLarge,
    Unavailable,
    is_transient,
)
from cubemill.runtime.service import Service
from cubemill.spec.violations import Malformed

# The busiest routes come first, as they are tried in order.
_ROUTE_MODULES = (
    records,
    uploads,
    files,
    rejects,
    queries,
    runs,
    pipelines,
    shipping,
    specs,
    dry_runs,
    definitions,
    probes,
    connectors,
    metrics,
    credentials,
    extractors,
    sinks,
    apply,
    v5,
    monitoring,
    access,
    db_users,
    console,
    system,
)
ENDPOINTS = [endpoint for module in _ROUTE_MODULES for endpoint in module.ENDPOINTS]

_STATUS_OF_ERROR = {
    Invalid: 400,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Busy: 429,
    Unavailable: 503,
}
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}

log = logging.getLogger(__name__)


def make_app(service: Service) -> ASGIApp:
    """Serves every endpoint at its own path, and again under `/api`."""
    routes: list[BaseRoute] = [_route(service, endpoint) for endpoint in ENDPOINTS]
    router = Starlette(
        routes=[*routes, Mount("/api", routes=routes)], exception_handlers={HTTPException: _no_such_route}
    )
    # Starlette's routing and middleware would be a tenth of the work of a request with one record.
    busiest = {(endpoint.method, endpoint.path): _route(service, endpoint) for endpoint in records.ENDPOINTS}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        route = busiest.get((scope["method"], scope["path"]))
        if route is None:
            await router(scope, receive, send)
            return
        scope["route"] = route  # for the request's line in the log
        response = await route.endpoint(Request(scope, receive))
        await response(scope, receive, send)

    return app


def _route(service: Service, endpoint: Endpoint) -> Route:
    """Wraps an endpoint's handler with authentication, the role check and error handling."""
    may_be_scoped = f"{endpoint.method} {endpoint.path}" in SCOPED_ROUTES

    async def respond(request: Request) -> Response:
        try:
            caller = NOBODY
            if endpoint.roles is not PUBLIC:
                caller = await service.access.caller(service.store.database, header(request, b"authorization"))
                request.scope["caller"] = caller.identity  # for the request's line in the log
                caller = caller.admitted(endpoint.roles, may_be_scoped=may_be_scoped)
            result = await _run_handler(endpoint, RequestContext(request, service, caller))
            if isinstance(result, Response):
                return result
            return json_response(result)
        except Exception as error:
            status, message = _status_and_message(error)
            if endpoint.from_cqube and status in (404, 409) and not isinstance(error, Blocked):
                status = 400
            content = {"message": message}
            if isinstance(error, CubemillError) and error.choices:
                content |= {"error_code": error.code, "choices": error.choices}
            if isinstance(error, InvalidFields):
                content["fields"] = error.errors
            return json_response(content, status, _HEADERS_OF_STATUS.get(status))

    return Route(endpoint.path, respond, methods=[endpoint.method])


async def _run_handler(endpoint: Endpoint, context: RequestContext) -> object:
    """Runs the endpoint's handler, and records the request in the audit log if the endpoint asks for that."""
    if endpoint.audit is None:
        return await endpoint.handle(context)
    given = dict[str, object](context.request.query_params)
    if endpoint.method != "DELETE":
        await context.small_body()  # outside `suppress`: a body that is too large is refused at once
        with suppress(Invalid, Malformed, HTTPException):  # the route will say what is wrong
            given = await context.parameters()
    async with context.recording(endpoint.audit, given | context.request.path_params):
        try:
            return await endpoint.handle(context)
        finally:
            context.service.access.clear_cache()  # the change may affect tokens or projects


def _status_and_message(error: Exception) -> tuple[int, object]:
    if isinstance(error, Malformed):
        return 400, [violation.reply() for violation in error.violations]
    if isinstance(error, CubemillError):
        for error_class, status in _STATUS_OF_ERROR.items():
            if isinstance(error, error_class):
                return status, str(error)
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, ClientDisconnect):
        return 400, "The request was cut short"
    if isinstance(error, asyncpg.CharacterNotInRepertoireError | asyncpg.UntranslatableCharacterError):
        return 400, "Text must not contain a NUL character"
    if is_transient(error):
        log.warning("A request met a transient error: %s", error)
        reason = getattr(error, "strerror", None) or error
        return 503, f"The service cannot do this just now ({reason}); try again"
    log.error("A request failed", exc_info=error)
    return 500, "The service had an internal error; its log has the details"


def _no_such_route(request: Request, error: Exception) -> Response:
    content = {"message": f"There is no route {request.method} {request.url.path}; see /docs"}
    if isinstance(error, HTTPException):
        return json_response(content, error.status_code, error.headers)
    return json_response(content, 500)
