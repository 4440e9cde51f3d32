"""The commands that run the service or look into its data folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from cubemill.core.errors import Invalid

if TYPE_CHECKING:
    from cubemill.core.settings import Settings


def serve(
    *, data_dir: Path | None = None, host: str | None = None, port: int | None = None, workers: int | None = None
) -> None:
    """Run the service.

    Parameters
    ----------
    data_dir
        Where the data folders and the embedded database are kept. [default: .]
    host
        The address to listen on. [default: 127.0.0.1]
    port
        The port to listen on; 0 picks a free one. [default: 3000]
    workers
        How many processes answer requests, validate and load. [default: 1]
    """
    from cubemill.api import server

    server.serve(read_settings(data_dir=data_dir, host=host, port=port, workers=workers))


def worker(*, data_dir: Path | None = None) -> None:
    """Validate, load and pull beside a service, without answering requests. Give it the service's settings.

    Parameters
    ----------
    data_dir
        Where the data folders and the embedded database are kept. [default: .]
    """
    import uvloop

    from cubemill.monitoring.logs import logging_to_stderr
    from cubemill.runtime.processes import stop_event
    from cubemill.runtime.service import open_service

    settings = read_settings(data_dir=data_dir)
    if not settings.database_url and not settings.private_dir.exists():
        raise Invalid(f"No service has run in {settings.data_dir}; give its --data-dir, or CUBEMILL_DATABASE_URL")

    async def work() -> None:
        stopping = stop_event()
        async with open_service(settings):
            print("Cubemill's worker has started", flush=True)
            await stopping.wait()

    with logging_to_stderr(settings.log_level):
        uvloop.run(work())


def db_url(*, data_dir: Path | None = None) -> None:
    """Print the database's URL, for psql and other clients."""
    from cubemill.store.db.embedded import embedded_url

    settings = read_settings(data_dir=data_dir)
    print(settings.database_url or embedded_url(settings.private_dir))


def adopt_folder(*, data_dir: Path | None = None) -> None:
    """Go on with this data folder when the database's own is lost. Stop every service first.

    Waiting files that the folder lacks end in Error and are listed, for their senders to send again.
    """
    import asyncio

    from cubemill.runtime import data_folder
    from cubemill.runtime.service import open_store

    async def adopt() -> None:
        async with open_store(read_settings(data_dir=data_dir)) as store:
            lost = await data_folder.adopt(store)
        print(f"The folder now belongs to this database. Files to send again: {len(lost)}")
        for file in lost:
            print(f"  {data_folder.describe_file(file)}")

    asyncio.run(adopt())


def read_settings(**given: object) -> "Settings":
    from pydantic import ValidationError

    from cubemill.core.settings import Settings

    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        raise Invalid(
            "; ".join(f"CUBEMILL_{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in error.errors())
        ) from None
