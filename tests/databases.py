"""Postgres and MariaDB on a loopback port, for a source to read. Its user may write, which a source must not."""

import asyncio
import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import asyncpg
from asyncmy.connection import Connection
from asyncmy.errors import MySQLError

from cubemill.store.db.embedded import _unprivileged_user, program
from tests.harness import eventually
from tests.proxies import free_port
from tests.tools import tool

PASSWORD = "pässword of the school's database"


@dataclass(frozen=True)
class DatabaseServer:
    source_type: str
    port: int

    @property
    def config(self):
        return {"host": "127.0.0.1", "port": self.port, "database": "school", "user": "clerk"}

    @contextmanager
    def session(self):
        """Gives a function that runs one statement as the administrator."""
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            if self.source_type == "postgres":
                connection = runner.run(
                    asyncpg.connect(host="127.0.0.1", port=self.port, user="root", database="school")
                )
                run, close = connection.execute, connection.close
            else:
                connection = runner.run(self._mysql_connection())
                run, close = connection.query, connection.ensure_closed

            async def execute(statement):
                await run(statement)

            try:
                yield lambda statement: runner.run(execute(statement))
            finally:
                runner.get_loop().run_until_complete(close())

    async def _mysql_connection(self):
        connection = Connection(host="127.0.0.1", port=self.port, user="root", database="school", autocommit=True)
        await connection.connect()
        return connection

    def execute(self, *statements):
        with self.session() as execute:
            for statement in statements:
                execute(statement)

    def is_up(self):
        try:
            self.execute()
        except (OSError, asyncpg.PostgresError, MySQLError):
            return False
        return True


@contextmanager
def _running(command, server, stop_signal):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd="/", **quiet) as process:
        try:
            eventually(lambda: process.poll() is not None or server.is_up())
            assert process.poll() is None
            yield
        finally:
            process.send_signal(stop_signal)


@contextmanager
def postgres(*options, password=PASSWORD):
    server = DatabaseServer("postgres", free_port())
    with tempfile.TemporaryDirectory() as folder:
        prefix, owner = _unprivileged_user(Path(folder))
        os.chown(folder, owner, -1)
        data = Path(folder) / "data"
        initdb = [program("initdb"), "-D", data, "-U", "root", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([*prefix, *initdb], check=True, capture_output=True, cwd="/")
        (data / "pg_hba.conf").write_text("host all root 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        command = [*prefix, program("postgres"), "-F", "-D", data]
        create = [*prefix, program("postgres"), "--single", "-F", "-D", data, "postgres"]
        subprocess.run(create, input=b"CREATE DATABASE school\n", check=True, capture_output=True, cwd="/")
        with _running(
            [*command, "-h", "127.0.0.1", "-p", str(server.port), "-k", "", *options], server, signal.SIGQUIT
        ):
            server.execute(
                f"CREATE ROLE clerk LOGIN PASSWORD $${password}$$ IN ROLE pg_read_all_data, pg_write_all_data"
            )
            yield server


@contextmanager
def mariadb(*options, password=PASSWORD):
    server = DatabaseServer("mysql", free_port())
    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-flush-log-at-trx-commit=0"]
        if os.geteuid() == 0:
            common.append("--user=root")
        install = [tool("mariadb-install-db"), *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        (init := Path(folder) / "init.sql").write_text("CREATE DATABASE school CHARACTER SET utf8mb4;\n")
        listening = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={folder}/socket"]
        command = [tool("mariadbd"), *common, *listening, f"--init-file={init}", f"--secure-file-priv={folder}"]
        with _running([*command, *options], server, signal.SIGKILL):
            server.execute(f'GRANT ALL ON school.* TO clerk IDENTIFIED BY "{password}"')
            yield server
