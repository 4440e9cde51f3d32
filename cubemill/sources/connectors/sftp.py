"""Files on an SFTP server that shows the expected host key. Nothing of the machine's own SSH set-up is used."""

import asyncio
import os
import re
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, TypeVar, cast

import asyncssh
from asyncssh.constants import FILEXFER_TYPE_DIRECTORY, FILEXFER_TYPE_REGULAR

from cubemill.core.errors import Invalid
from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import InvalidField, Item, Pull, SourceError, Writer
from cubemill.sources.connectors.remote_dirs import Entry, Tree, TreeConfig, decode_path
from cubemill.sources.labels import PASSWORD, Label, Secret
from cubemill.sources.net.sockets import Port, Server

T = TypeVar("T")

_PUBLIC_KEY = re.compile(r"(?:ssh|ecdsa)-\S+ +AAAA\S+")


class Config(TreeConfig, frozen=True, kw_only=True):
    SECRETS = (
        PASSWORD,
        Secret("private_key", "Private key", multiline=True),
        Secret("passphrase", "Passphrase"),
    )

    port: Port = 22
    username: Annotated[str, Label("User name")]
    host_key: Annotated[
        str, Label("Host key", "Confirm it with the server's owner.", example="ssh-ed25519 AAAA...", multiline=True)
    ]


def check(config: Config, pull: Pull) -> None:
    _host_keys(config)
    if not _client_keys(pull):
        pull.secret("password")


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Site"]:
    server = Server(config.host, config.port, pull, (asyncssh.Error,))
    with asyncio.Runner() as runner, server.connect() as sock:
        session = _Session(server, runner)
        login = asyncssh.connect(
            sock=sock,
            known_hosts=(_host_keys(config), [], []),
            username=config.username,
            password=pull.secrets.get("password"),
            client_keys=_client_keys(pull),
            config=None,
            agent_path=None,
            gss_host=None,
            x509_trusted_certs=None,
            x509_trusted_cert_paths=[],
        )
        with server.attempting("log in"):
            try:
                connection = session.wait_for(login)
            except asyncssh.HostKeyNotVerifiable:
                raise SourceError(
                    f"{server} shows another key than host_key. If its owner confirms a new one, put that in host_key"
                ) from None
        try:
            with server.attempting("start SFTP"):
                client = session.wait_for(connection.start_sftp_client())
            yield Site(config, session, client)
        finally:
            connection.abort()
            session.wait_for(connection.wait_closed())


def _host_keys(config: Config) -> list[asyncssh.SSHKey]:
    keys = _PUBLIC_KEY.findall(config.host_key) or [""]  # with no key, the import fails as for a malformed one
    try:
        return [asyncssh.import_public_key(key) for key in keys]
    except asyncssh.KeyImportError:
        raise InvalidField(
            "host_key",
            "host_key must be the server's public key, such as 'ssh-ed25519 AAAA...'. "
            "Get it from the server's owner, or with ssh-keyscan",
        ) from None


def _client_keys(pull: Pull) -> list[asyncssh.SSHKey] | None:
    """The source's private key, or None. Given an empty list instead, asyncssh would offer the keys in ~/.ssh."""
    if "private_key" not in pull.secrets:
        return None
    try:
        return [asyncssh.import_private_key(pull.secrets["private_key"], pull.secrets.get("passphrase"))]
    except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError) as error:
        raise Invalid(f"The private_key of the source's data_credentials cannot be read: {error}") from None


class _Session:
    """Runs asyncssh's coroutines from blocking code, each within the time limit."""

    def __init__(self, server: Server, runner: asyncio.Runner) -> None:
        self.server = server
        self._runner = runner

    def wait_for(self, answer: Awaitable[T]) -> T:
        return self._runner.run(asyncio.wait_for(answer, self.server.pull.timeout_seconds))


class Site:
    """The files of an SFTP server that has been logged in to."""

    def __init__(self, config: Config, session: _Session, client: asyncssh.SFTPClient) -> None:
        self._server = session.server
        self._wait_for = session.wait_for
        self._client = client
        self._tree = Tree(config, self._server.pull, self._list_folder)

    def items(self) -> Iterator[Item]:
        return self._tree.walk()

    def fetch(self, item: Item, out: Writer) -> None:
        path = self._tree.locations[item.path]
        with self._server.attempting(f"fetch {item.path}"):
            try:
                file: asyncssh.SFTPClientFile = self._wait_for(self._client.open(path, "rb"))
            except asyncssh.SFTPNoSuchFile:
                raise FileNotFoundError(item.path) from None
            try:
                while chunk := cast(bytes, self._wait_for(file.read(MIB))):
                    out.write(chunk)
                if _entry(path, self._wait_for(file.stat())).version != item.version:
                    raise FileNotFoundError(item.path)
            finally:
                self._wait_for(file.close())

    def _list_folder(self, folder: bytes) -> list[Entry]:
        with self._server.attempting(f"list {decode_path(folder)}"):
            # A folder that may be read but not entered is listed as empty by OpenSSH. This raises for one.
            self._wait_for(self._client.stat(folder.rstrip(b"/") + b"/."))
            names = self._wait_for(self._client.readdir(folder))
        kinds = (FILEXFER_TYPE_REGULAR, FILEXFER_TYPE_DIRECTORY)
        return [_entry(os.fsencode(name.filename), name.attrs) for name in names if name.attrs.type in kinds]


def _entry(name: bytes, attributes: asyncssh.SFTPAttrs) -> Entry:
    modified = None
    if attributes.mtime is not None:
        modified = datetime.fromtimestamp(attributes.mtime, UTC)
    return Entry(name, attributes.type == FILEXFER_TYPE_DIRECTORY, attributes.size, modified)
