"""Middleware that gives each HTTP request an id, logs it, and counts it in this process's metrics."""

import logging
import random
import re
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cubemill.monitoring.logs import Log, request_id
from cubemill.monitoring.request_totals import RequestTotals

_HEADER = b"x-request-id"
_SAFE_ID = re.compile(rb"[A-Za-z0-9._:-]{1,64}")
_METHODS = frozenset(method.value for method in HTTPMethod)


def with_request_log(app: ASGIApp, totals: RequestTotals, log: Log) -> ASGIApp:
    """Wraps `app`. Only the route's pattern is recorded, since a path or a query string can hold anything."""

    def record(scope: Scope, this_id: str, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path", "unknown")
        totals.add(method, route, status, seconds)
        fields = {
            "request_id": this_id,
            "method": method,
            "route": route,
            "status": status,
            "seconds": int(seconds * 1e6) / 1e6,
            "caller": scope.get("caller") or None,
            "client": scope["client"][0] if scope["client"] else None,
        }
        log.add(logging.INFO if status < 500 else logging.WARNING, "request", fields)

    async def logged_app(scope: Scope, receive: Receive, send: Send) -> None:
        started = perf_counter()
        this_id = _id_for(scope)
        status = 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, this_id.encode())]
            await send(message)

        request_id.set(this_id)
        try:
            await app(scope, receive, send_with_id)
        finally:
            record(scope, this_id, status, perf_counter() - started)

    return logged_app


def _id_for(scope: Scope) -> str:
    """The client's own request id if it is safe to log, or else a new one."""
    for name, value in scope["headers"]:
        if name == _HEADER and _SAFE_ID.fullmatch(value):
            return str(value, "ascii")
    return random.randbytes(12).hex()
