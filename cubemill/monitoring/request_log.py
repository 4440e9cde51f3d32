"""Each HTTP request gets an id, a line in the log and a place in this process's counts."""

import logging
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cubemill.monitoring.logs import Log, request_id

_HEADER = b"x-request-id"
_HARMLESS_ID = re.compile(rb"[A-Za-z0-9._:-]{1,64}")
_METHODS = frozenset(method.value for method in HTTPMethod)


@dataclass(slots=True)
class Total:
    requests: int = 0
    seconds: float = 0


class Traffic:
    """Totals by method, route and status. A client chooses none of these words, so there are only so many."""

    def __init__(self) -> None:
        self.totals: defaultdict[tuple[str, str, int], Total] = defaultdict(Total)


def observed(app: ASGIApp, traffic: Traffic, log: Log) -> ASGIApp:
    """Only the route's pattern is recorded, since a path or a query string can hold anything."""

    async def observe(scope: Scope, receive: Receive, send: Send) -> None:
        started, its_id, status = perf_counter(), _id_for(scope), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, its_id.encode())]
            await send(message)

        request_id.set(its_id)
        try:
            await app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "unknown")
            total = traffic.totals[method, route, status]
            total.requests += 1
            total.seconds += seconds
            fields = {
                "request_id": its_id,
                "method": method,
                "route": route,
                "status": status,
                "seconds": int(seconds * 1e6) / 1e6,
                "caller": scope.get("caller") or None,
                "client": scope["client"] and scope["client"][0],
            }
            log.add(logging.INFO if status < 500 else logging.WARNING, "request", fields)

    return observe


def _id_for(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == _HEADER and _HARMLESS_ID.fullmatch(value):
            return str(value, "ascii")
    return random.randbytes(12).hex()
