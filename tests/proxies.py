"""PgBouncer and Caddy, the real programs, on loopback."""

import os
import pwd
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.harness import eventually
from tests.tools import tool

CADDYFILE = Path(__file__).parents[1] / "Caddyfile"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def _running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None
            yield
        finally:
            process.kill()


@contextmanager
def _relay(socket_path):
    """A port that leads to the embedded Postgres, whose socket is private: PgBouncer may run as another user."""

    def carry(source, destination):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                destination.sendall(chunk)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RDWR)

    def join(client):
        with client, socket.socket(socket.AF_UNIX) as server:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.connect(socket_path)
            replies = threading.Thread(target=carry, args=(server, client), daemon=True)
            replies.start()
            carry(client, server)
            replies.join()

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=join, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def pgbouncer(database_url, **settings):
    """Gives the URL of the database through it. Whatever `settings` leave out has PgBouncer's default."""
    program, url, port = tool("pgbouncer"), urlsplit(database_url), free_port()
    user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")  # it will not run as root
    settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "auth_type": "any"}
    with _relay(f"{parse_qs(url.query)['host'][0]}/.s.PGSQL.5432") as upstream, tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user.pw_uid, user.pw_gid)
        lines = ["[databases]", f"pooled = host=127.0.0.1 port={upstream} dbname={url.path[1:]} user=cubemill"]
        lines += ["[pgbouncer]", *(f"{name} = {value}" for name, value in settings.items())]
        config = Path(folder) / "pgbouncer.ini"
        config.write_text("\n".join(lines) + "\n")
        with _running([program, config], port, user=user.pw_uid):
            yield f"postgresql://cubemill@127.0.0.1:{port}/pooled"


@contextmanager
def caddy(folder, upstreams):
    """Runs the project's Caddyfile, with no TLS, and gives its URL."""
    program, port = tool("caddy"), free_port()
    url = f"http://127.0.0.1:{port}"
    config = folder / "Caddyfile"
    config.write_text("{\nadmin off\nauto_https off\ndefault_bind 127.0.0.1\n}\n" + CADDYFILE.read_text())
    environment = {"HOME": str(folder), "DOMAIN": url, "UPSTREAMS": " ".join(upstreams)}
    with _running([program, "run", "--config", config], port, env=environment):
        yield url
