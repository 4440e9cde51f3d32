"""Validates and loads files on a Dask cluster.

The service still finds and claims the work. A task validates or loads one file, by the same function that the service
would call, on a connection of its own. It keeps nothing and returns nothing, so Dask may repeat it or lose it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from distributed import Client, KilledWorker, get_worker
from distributed.client import FutureCancelledError

from cubemill.core.errors import CubemillError, Unavailable, is_transient
from cubemill.core.settings import Settings
from cubemill.ingestion.output.earlier_files import current_rows
from cubemill.runtime import data_folder
from cubemill.runtime.schema_evolution import make_validation_job
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store, folders_of
from cubemill.store.db.connection import Connection
from cubemill.store.db.pool import open_database
from cubemill.store.files.local import Folder
from cubemill.store.tracker.model import File
from cubemill.transformer.load.loader import Loader
from cubemill.transformer.runs import Runner

_CONNECT_SECONDS = 10
_SECRETS_NEEDED = ("files_url", "archive_url", "bucket_options")

_Job = Callable[..., Awaitable[None]]


class Cluster:
    """Submits validation and loading to the Dask scheduler that the settings name."""

    def __init__(self, settings: Settings, database_url: str) -> None:
        """Workers get the service's settings, so that they apply its limits, but only the secrets that they need."""
        shared = {
            name: getattr(settings, name)
            for name, field in Settings.model_fields.items()
            if field.repr or name in _SECRETS_NEEDED
        }
        self._settings = Settings.model_construct(**shared, database_url=database_url)
        logging.getLogger("distributed").setLevel(logging.WARNING)

    async def validate(self, _: Connection, pid: int) -> None:
        await self._submit(_validate, pid)

    async def load(self, _: Connection, run_id: int, file: File) -> None:
        await self._submit(_load, run_id, file)

    async def _submit(self, job: _Job, *arguments: object) -> None:
        """Runs one task and waits for it. Each task has its own client, so a restarted scheduler needs no reconnect."""
        options = {"asynchronous": True, "set_as_default": False, "timeout": _CONNECT_SECONDS}
        try:
            async with Client(self._settings.dask_scheduler, **options) as client:  # type: ignore[no-untyped-call]
                await client.submit(_run_on_worker, self._settings, job, *arguments, pure=False)
        except (OSError, KilledWorker, FutureCancelledError) as error:
            raise Unavailable(f"The cluster in CUBEMILL_DASK_SCHEDULER failed ({type(error).__name__})") from None


def _run_on_worker(settings: Settings, job: _Job, *arguments: object) -> None:
    if settings.files_url:
        settings = settings.model_copy(update={"data_dir": Path(get_worker().local_directory)})
    elif not (settings.data_dir / Folder.INPUT).is_dir():  # or else `folders_of` would make empty ones
        raise Unavailable(f"A Dask worker cannot see {settings.data_dir}; share it, or set CUBEMILL_FILES_URL")
    folders = folders_of(settings)

    async def run_job() -> None:
        async with open_database(settings.database_url or "", settings.takeover_seconds) as database:
            store = Store(settings, database, folders)
            async with database.connection() as connection:
                await data_folder.verify_marker(store, connection)
                await job(store, CatalogCache(), connection, *arguments)

    try:
        asyncio.run(run_job())
    except CubemillError:
        raise
    except Exception as error:  # its text may quote a cell, and Dask would log it
        message = f"A Dask worker had an error ({type(error).__name__})"
        if is_transient(error) or isinstance(error, PermissionError):
            raise Unavailable(message) from None
        raise CubemillError(message) from None


async def _validate(store: Store, catalogs: CatalogCache, connection: Connection, pid: int) -> None:
    await make_validation_job(store, catalogs).validate(connection, pid)


async def _load(store: Store, catalogs: CatalogCache, connection: Connection, run_id: int, file: File) -> None:
    await Runner(store, catalogs, Loader(store, catalogs, current_rows)).load(connection, run_id, file)
