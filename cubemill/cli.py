"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

if TYPE_CHECKING:
    from store.settings import Settings

app = App(name="cubemill", help="Schema-validated ingestion into Postgres.")


@app.command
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
    from cubemill import server

    server.serve(_settings(data_dir=data_dir, host=host, port=port))


@app.command
def db_url(*, data_dir: Path | None = None) -> None:
    """Print the database's URL, for psql and other clients."""
    from store.embedded import embedded_url

    settings = _settings(data_dir=data_dir)
    print(settings.database_url or embedded_url(settings.private_dir))


def _settings(**stated: object) -> "Settings":
    from pydantic import ValidationError

    from store.errors import Invalid
    from store.settings import Settings

    try:
        return Settings(**{name: value for name, value in stated.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        raise Invalid(
            "; ".join(f"CUBEMILL_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        ) from None


def main() -> None:
    try:
        app()
    except Exception as error:
        from store.errors import CubemillError

        if not isinstance(error, CubemillError | OSError):
            raise
        sys.exit(f"cubemill: {error}")
