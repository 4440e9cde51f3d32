"""The HTTP application: the route table, and how results and errors become replies."""

import logging
from contextlib import suppress

import asyncpg
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route

from cubemill.access.roles import NOBODY, PUBLIC, Forbidden, Unauthenticated
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import json_reply
from cubemill.api.routes import (
    access,
    console,
    dry_runs,
    files,
    metrics,
    overview,
    pipelines,
    queries,
    records,
    rejects,
    runs,
    shipping,
    specs,
    system,
    uploads,
)
from cubemill.api.routes.sources import credentials, definitions, extractors, probes
from cubemill.api.routes.sources import metrics as source_metrics
from cubemill.core.errors import Busy, Conflict, CubemillError, Invalid, NotFound, TooLarge, Unavailable, is_transient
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
    source_metrics,
    credentials,
    extractors,
    overview,
    metrics,
    access,
    console,
    system,
)
ENDPOINTS = [endpoint for module in _ROUTE_MODULES for endpoint in module.ENDPOINTS]

_STATUS = {
    Invalid: 400,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Busy: 429,
    Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}

log = logging.getLogger(__name__)


def make_app(service: Service) -> Starlette:
    routes: list[BaseRoute] = [_route(service, endpoint) for endpoint in ENDPOINTS]
    return Starlette(routes=[*routes, Mount("/api", routes=routes)], exception_handlers={HTTPException: _no_such_route})


def _route(service: Service, endpoint: Endpoint) -> Route:
    async def respond(request: Request) -> Response:
        try:
            caller = NOBODY
            if endpoint.roles is not PUBLIC:
                caller = await service.access.caller(service.store.database, request.headers.get("authorization", ""))
                request.scope["caller"] = caller.identity  # for the request's line in the log
                caller.require(endpoint.roles, "This route")
            result = await _handle(endpoint, RequestContext(request, service, caller))
            return result if isinstance(result, Response) else json_reply(result)
        except Exception as error:
            status, message = _explain(error)
            status = 400 if endpoint.from_cqube and status in (404, 409) else status
            return json_reply({"message": message}, status, _HEADERS.get(status))

    return Route(endpoint.path, respond, methods=[endpoint.method])


async def _handle(endpoint: Endpoint, call: RequestContext) -> object:
    if endpoint.audit is None:
        return await endpoint.handle(call)
    stated = dict[str, object](call.request.query_params)
    if endpoint.method != "DELETE":
        await call.short_body()
        with suppress(Invalid, Malformed, HTTPException):  # the route will say what is wrong
            stated = await call.parameters()
    async with call.recording(endpoint.audit, stated | call.request.path_params):
        try:
            return await endpoint.handle(call)
        finally:
            call.service.access.forget()


def _explain(error: Exception) -> tuple[int, object]:
    if isinstance(error, Malformed):
        return 400, [fault.reply() for fault in error.violations]
    if isinstance(error, CubemillError):
        return next(status for kind, status in _STATUS.items() if isinstance(error, kind)), str(error)
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, ClientDisconnect):
        return 400, "The request was cut short"
    if isinstance(error, asyncpg.CharacterNotInRepertoireError | asyncpg.UntranslatableCharacterError):
        return 400, "Text must not contain a NUL character"
    if is_transient(error):
        log.warning("A request met a passing fault: %s", error)
        return (
            503,
            f"The service cannot do this just now ({getattr(error, 'strerror', None) or error}); try again",
        )
    log.error("A request failed", exc_info=error)
    return 500, "The service met a fault of its own; its log has the details"


def _no_such_route(request: Request, error: Exception) -> Response:
    status, headers = (error.status_code, error.headers) if isinstance(error, HTTPException) else (500, None)
    return json_reply({"message": f"There is no route {request.method} {request.url.path}; see /docs"}, status, headers)
