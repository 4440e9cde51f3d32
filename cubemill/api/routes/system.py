"""Routes about the service itself, which need no token: its health, and the API's description."""

import asyncio
import importlib.util
from pathlib import Path

from starlette.responses import FileResponse, HTMLResponse, Response

from cubemill.access.roles import PUBLIC
from cubemill.api.request import Endpoint, RequestContext
from cubemill.core.errors import Busy, NotFound, Unavailable
from cubemill.runtime.resources import bundled

_HEALTH_SECONDS = 3
_SWAGGER_FILES = {"swagger-ui.css", "swagger-ui-bundle.js", "favicon-32x32.png"}
_DOCS_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Cubemill API</title>
<link rel="icon" href="docs/favicon-32x32.png">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "openapi.yaml", dom_id: "#api", validatorUrl: null})</script>
</html>
"""


async def health(context: RequestContext) -> object:
    store = context.service.store
    try:
        async with asyncio.timeout(_HEALTH_SECONDS), store.database.connection() as connection:
            await connection.execute("SELECT")
    except (Busy, Unavailable, TimeoutError):
        raise Unavailable("The database cannot be reached") from None
    try:
        async with asyncio.timeout(_HEALTH_SECONDS):
            await asyncio.to_thread(store.folders.check_writable)
    except OSError as error:
        raise Unavailable(f"The data folders cannot be written to: {error.strerror or 'no answer'}") from None
    return {"status": "ok"}


async def openapi(context: RequestContext) -> Response:
    return FileResponse(bundled("openapi.yaml"), media_type="application/yaml")


async def docs(context: RequestContext) -> Response:
    return HTMLResponse(_DOCS_PAGE)


async def docs_file(context: RequestContext) -> Response:
    package = importlib.util.find_spec("swagger_ui")
    if context.path("file") not in _SWAGGER_FILES or package is None or package.origin is None:
        raise NotFound("There is no such file")
    return FileResponse(Path(package.origin).with_name("static") / context.path("file"))


ENDPOINTS = [
    Endpoint("GET", "/health", health, PUBLIC),
    Endpoint("GET", "/openapi.yaml", openapi, PUBLIC),
    Endpoint("GET", "/docs", docs, PUBLIC),
    Endpoint("GET", "/docs/{file}", docs_file, PUBLIC),
]
