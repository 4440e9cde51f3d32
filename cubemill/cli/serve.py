"""The commands that run the service or look into its data folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from cubemill.core.errors import Invalid

if TYPE_CHECKING:
    from cubemill.core.settings import Settings


def serve(*, data_dir: Path | None = None, host: str | None = None, port: int | None = None) -> None:
    """Run the service.

    Parameters
    ----------
    data_dir
        Where the data folders and the embedded database are kept. [default: .]
    host
        The address to listen on. [default: 127.0.0.1]
    port
        The port to listen on; 0 picks a free one. [default: 3000]
    """
    from cubemill.api import server

    server.serve(read_settings(data_dir=data_dir, host=host, port=port))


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
