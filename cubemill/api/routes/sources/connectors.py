"""Routes that list the connectors, and describe the settings and secrets that each one takes."""

import asyncio

from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.core.errors import NotFound
from cubemill.sinks.model import SINK_TYPES
from cubemill.sources.config_fields import settings_of
from cubemill.sources.connectors import SOURCE_TYPES, connector_for
from cubemill.sources.connectors.base import FilesConfig


async def list_connectors(context: RequestContext) -> object:
    return {"connectors": [_entry(name) for name in SOURCE_TYPES]}


async def describe(context: RequestContext) -> object:
    name = context.path("name")
    if name not in SOURCE_TYPES:
        raise NotFound(f"There is no connector '{name}'")
    config = (await asyncio.to_thread(connector_for, name)).Config
    settings = settings_of(config)
    for_files = [each for each in settings if each.name in FilesConfig.__struct_fields__]
    return _entry(name) | {
        "has_files": issubclass(config, FilesConfig),
        "settings": [each for each in settings if each not in for_files],
        "file_settings": for_files,
        "secrets": config.SECRETS,
    }


def _entry(name: str) -> dict[str, object]:
    """What can be said of a connector without importing its library."""
    known = SOURCE_TYPES[name]
    return {"name": name, "title": known.title, "files_change": known.files_change, "can_write": name in SINK_TYPES}


ENDPOINTS = [
    Endpoint("GET", "/connectors", list_connectors, ADMINS),
    Endpoint("GET", "/connectors/{name}", describe, ADMINS),
]
