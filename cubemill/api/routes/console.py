"""The web console's static files. They need no token: the console signs in to the API like any other client."""

from pathlib import Path

from starlette.responses import FileResponse, Response

from cubemill.access.roles import PUBLIC
from cubemill.api.request import Endpoint, RequestContext
from cubemill.core.errors import NotFound

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).parents[2] / "console"
# A request is looked up here and never joined to a path, so it cannot reach any other file.
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser refuses to parse any string as markup
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old modules with new
}


async def page(context: RequestContext) -> Response:
    return FileResponse(_FOLDER / "index.html", media_type="text/html", headers=_HEADERS)


async def static_file(context: RequestContext) -> Response:
    return _file_response(context.path("file"))


async def script(context: RequestContext) -> Response:
    return _file_response(f"{context.path('folder')}/{context.path('file')}")


def _file_response(name: str) -> Response:
    path = _FILES.get(name)
    if path is None:
        raise NotFound("There is no such file")
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS)


ENDPOINTS = [
    Endpoint("GET", "/", page, PUBLIC),
    Endpoint("GET", "/console/{file}", static_file, PUBLIC),
    Endpoint("GET", "/console/{folder}/{file}", script, PUBLIC),
]
