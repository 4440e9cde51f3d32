"""Reaching a service's Postgres without opening the service: by a connection, and by pg_dump, pg_restore and psql."""

import asyncio
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, cast
from urllib.parse import unquote, urlsplit

import asyncpg

from cubemill.core.errors import Unavailable
from cubemill.core.settings import Settings
from cubemill.store.db.connection import DRIVER_ERRORS
from cubemill.store.db.embedded import embedded_postgres, program
from cubemill.store.db.pool import set_json_codecs
from cubemill.store.db.requirements import CONNECT_SECONDS

_MESSAGE_LINES = 10
_BUNDLED_LIMITS = "(The bundled programs have no TLS, and read Postgres up to 18. To use others, give --pg-bin.)"


@dataclass
class Program:
    """A running program. Its messages, from standard error, are there once it has ended."""

    input: IO[bytes]
    output: IO[bytes]
    messages: list[str]


@dataclass(frozen=True)
class Postgres:
    """Every method blocks, so that Ctrl-C interrupts it at once and its callers can clean up."""

    _url: str
    _programs: Path | None
    _advice: str  # for when a program fails
    _runner: asyncio.Runner
    _connection: "asyncpg.Connection[asyncpg.Record]"

    def fetch(self, query: str, *arguments: object) -> list[asyncpg.Record]:
        try:
            return self._runner.run(self._connection.fetch(query, *arguments))
        except DRIVER_ERRORS as error:
            raise Unavailable(f"The database gave an error: {error}") from None

    def value(self, query: str, *arguments: object) -> Any:
        return self.fetch(query, *arguments)[0][0]

    @contextmanager
    def running(self, name: str, *options: str) -> Iterator[Program]:
        """Runs a client program on this database. Its password is not in its arguments, which anyone may list."""
        url, password = _without_password(self._url)
        environment = dict(os.environ)
        if password is not None:
            environment["PGPASSWORD"] = password
        path = self._programs / name if self._programs else program(name)
        with running([str(path), "--no-password", "--dbname", url, *options], environment, self._advice) as started:
            yield started


@contextmanager
def open_postgres(settings: Settings, programs: Path | None) -> Iterator[Postgres]:
    """Starts the embedded Postgres if no service is running it. `programs` stands in for the bundled ones' folder."""
    advice = _BUNDLED_LIMITS if settings.database_url and not programs else ""
    with asyncio.Runner() as runner:
        opened = AsyncExitStack()
        try:
            url, connection = runner.run(_connect(settings, opened))
            yield Postgres(url, programs, advice, runner, connection)
        finally:
            runner.run(opened.aclose())


async def _connect(settings: Settings, opened: AsyncExitStack) -> tuple[str, "asyncpg.Connection[asyncpg.Record]"]:
    url = settings.database_url
    if not url:
        url = await opened.enter_async_context(embedded_postgres(settings.private_dir, settings.embedded_host, None))
    try:
        session = {"application_name": "cubemill-backup"}
        connection = await asyncpg.connect(url, timeout=CONNECT_SECONDS, server_settings=session)
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise Unavailable(f"The database cannot be reached: {error}. Check CUBEMILL_DATABASE_URL") from None
    opened.callback(connection.terminate)
    await set_json_codecs(connection)
    return url, connection


@contextmanager
def running(command: Sequence[str], environment: dict[str, str] | None = None, advice: str = "") -> Iterator[Program]:
    """Raises if the program fails. If the block raises, the program is killed before it sees its input end."""
    with TemporaryFile() as errors:
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment)
        started = Program(cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout), [])
        try:
            yield started
        except BaseException:
            process.kill()
            raise
        finally:
            process.communicate()
        errors.seek(0)
        started.messages += errors.read().decode(errors="replace").splitlines()
    if process.returncode:
        lines = [line.strip() for line in started.messages[-_MESSAGE_LINES:]]
        raise Unavailable(" ".join([f"{Path(command[0]).name} failed:", *lines, advice]).strip())


def _without_password(url: str) -> tuple[str, str | None]:
    parts = urlsplit(url)
    password = parts.password
    address = parts.netloc
    if password is not None:
        address = f"{parts.username}@{address.rpartition('@')[2]}"
    parameters = []
    for parameter in filter(None, parts.query.split("&")):
        if parameter.startswith("password="):
            password = parameter.removeprefix("password=")
        else:
            parameters.append(parameter)
    plain_url = f"{parts.scheme}://{address}{parts.path}?{'&'.join(parameters)}".removesuffix("?")
    return plain_url, password and unquote(password)
