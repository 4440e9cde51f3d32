"""Checks where a sink writes: by the rules for a source of the same type, and outside Cubemill's own folders."""

import asyncio
from pathlib import Path
from urllib.parse import urlsplit

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.receive.inbox import INBOX
from cubemill.sinks.model import Definition
from cubemill.sources import model as sources
from cubemill.sources.config import ConfigCheck, ConfigLoader
from cubemill.sources.connectors import folder
from cubemill.sources.connectors.base import BaseConfig, Pull
from cubemill.store.db.connection import Connection
from cubemill.store.files.local import Folder


async def load_destination(loader: ConfigLoader, connection: Connection, definition: Definition) -> ConfigCheck:
    """The sink's connector, config and secrets. Raises if it may not write there. Nothing is contacted."""
    settings = loader.store.settings
    as_source = sources.Definition(
        definition.name,
        source_type=definition.sink_type,
        source_config=definition.sink_config,
        data_credentials=definition.data_credentials,
    )
    check = await loader.load_config(connection, as_source, Pull(settings, writes=True))
    for messages in check.errors.values():
        messages[:] = [message.replace("source_config", "sink_config") for message in messages]
    check.raise_errors()
    if await asyncio.to_thread(_is_in_data_folders, check.config, settings):
        raise Invalid("A sink may not write into Cubemill's own data folders; choose another place")
    return check


def _is_in_data_folders(config: BaseConfig, settings: Settings) -> bool:
    if isinstance(config, folder.Config):
        path = Path(config.path).resolve()
        own_folders = [settings.private_dir, *(settings.data_dir / name for name in (*Folder, INBOX))]
        return any(path.is_relative_to(own.resolve()) for own in own_folders)

    own_url = settings.files_url or settings.archive_url
    if not own_url:
        return False
    # Hosts are not compared, since one store may have many names.
    own = urlsplit(own_url)
    own_root = _joined(own.netloc, own.path)
    endpoint = urlsplit(getattr(config, "endpoint", None) or "")
    location = _joined(endpoint.path, *(getattr(config, name, "") for name in ("bucket", "container", "prefix")))
    return any(f"{own_root}{name}/" in location for name in Folder)


def _joined(*paths: str) -> str:
    """The paths as one, with a single slash around each part: `a/` and `b` give `/a/b/`."""
    parts = [part for path in paths for part in path.split("/") if part]
    return f"/{'/'.join(parts)}/"
