"""Files on an FTP server, over TLS unless that is turned off."""

import ftplib
import re
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Annotated

from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import Item, Pull, Writer
from cubemill.sources.connectors.remote_dirs import Entry, Tree, TreeConfig, decode_path
from cubemill.sources.labels import PASSWORD, Label
from cubemill.sources.net.sockets import CaCertificate, Port, Server, Tls, check_login, tls_context_for

_ENCODING = "latin-1"  # one character for each byte, so that a name in any encoding goes back as it came
_UNKNOWN_COMMAND = ("500", "502")
_NO_SUCH_FILE = "550"
# vsftpd and Pure-FTPd end a listing with 226, the code for success, also when it is not whole.
_INCOMPLETE_LISTING = re.compile(r"failed to open directory|output truncated", re.I)
_DEFAULT_PORTS: dict[Tls, int] = {"implicit": 990, "explicit": 21, "none": 21}


class Config(TreeConfig, frozen=True, kw_only=True):
    SECRETS = (PASSWORD,)

    port: Annotated[Port | None, Label("Port", "If empty, the usual one.")] = None
    username: Annotated[str | None, Label("User name", "If empty, it logs in anonymously.")] = None
    tls: Tls = "explicit"
    ca_certificate: CaCertificate = None


def check(config: Config, pull: Pull) -> None:
    check_login(pull, config.username, config.ca_certificate)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Site"]:
    server = Server(config.host, config.port or _DEFAULT_PORTS[config.tls], pull, (ftplib.Error,))
    username = config.username or "anonymous"
    password = pull.secret("password") if config.username else ""
    tls = tls_context_for(config.ca_certificate)
    with closing(_Client(context=tls, timeout=pull.timeout_seconds, encoding=_ENCODING)) as client:
        with server.attempting("start a session"):
            client.start_session(server, config.tls)
        with server.attempting("log in"):
            client.login(username.encode().decode(_ENCODING), password.encode().decode(_ENCODING), secure=False)
            if config.tls != "none":
                client.prot_p()
        yield Site(config, server, client)


class _Client(ftplib.FTP_TLS):
    """ftplib's client, made to connect through the allowlist."""

    trust_server_pasv_ipv4_address = False  # data comes from the allowed address, whichever one the server names

    def start_session(self, server: Server, tls: Tls) -> None:
        self.sock = server.connect(self.context if tls == "implicit" else None)
        self.host = server.host
        self.af = self.sock.family
        self.file = self.sock.makefile(encoding=_ENCODING)
        self.getresp()
        if tls == "explicit":
            self.auth()

    def retrlines(self, cmd: str, callback: Callable[[str], object] | None = None) -> str:
        """Receives a listing, and raises if the server's last reply says that files are missing from it."""
        reply = super().retrlines(cmd, callback)
        if _INCOMPLETE_LISTING.search(reply):
            raise ftplib.Error(f"the listing is incomplete: {' '.join(reply.split())}")
        return reply

    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        """Opens a data connection that resumes the TLS session, which many servers require and ftplib does not do."""
        connection, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        if isinstance(self.sock, ssl.SSLSocket):
            connection = self.context.wrap_socket(connection, server_hostname=self.host, session=self.sock.session)
        return connection, size


class Site:
    """The files of an FTP server that has been logged in to."""

    def __init__(self, config: Config, server: Server, client: ftplib.FTP) -> None:
        self._server = server
        self._client = client
        self._tree = Tree(config, server.pull, self._list_folder)

    def items(self) -> Iterator[Item]:
        return self._tree.walk()

    def fetch(self, item: Item, out: Writer) -> None:
        path = self._tree.locations[item.path].decode(_ENCODING)
        with self._server.attempting(f"fetch {item.path}"):
            before = self._modified(path)
            if before is None:
                raise FileNotFoundError(item.path)
            try:
                self._client.retrbinary(f"RETR {path}", out.write, MIB)
            except ftplib.Error:
                raise
            except Exception:
                self._skip_reply()
                raise
            if self._modified(path) != before:
                raise FileNotFoundError(item.path)

    def _skip_reply(self) -> None:
        """Discards the reply to an aborted transfer, which would be taken for the reply to the next command."""
        with suppress(*ftplib.all_errors):
            self._client.getresp()

    def _list_folder(self, folder: bytes) -> list[Entry]:
        path = folder.decode(_ENCODING)
        with self._server.attempting(f"list {decode_path(folder)}"):
            try:
                listed = list(self._client.mlsd(path))
            except ftplib.error_perm as error:
                if _reply_code(error) not in _UNKNOWN_COMMAND:
                    raise
                return list(self._list_without_mlsd(path))
        entries = []
        for name, facts in listed:
            kind = facts.get("type", "").lower()
            if kind in ("file", "dir"):
                size = _parse_size(facts.get("size"))
                entries.append(Entry(name.encode(_ENCODING), kind == "dir", size, _parse_time(facts.get("modify"))))
        return entries

    def _list_without_mlsd(self, folder: str) -> Iterator[Entry]:
        """Lists a folder of a server such as vsftpd or IIS. Only a file has a SIZE, and only in binary mode."""
        previous_folder = self._client.pwd()
        self._client.cwd(folder)
        names = self._client.nlst()
        self._client.voidcmd("TYPE I")
        for name in names:
            self._server.pull.wait()
            try:
                size = self._client.size(name)
            except ftplib.error_perm:
                yield Entry(name.encode(_ENCODING), is_folder=True)
            else:
                yield Entry(name.encode(_ENCODING), size=size, modified=_parse_time(self._modified(name)))
        self._client.cwd(previous_folder)

    def _modified(self, path: str) -> str | None:
        """The file's time stamp as the server gives it, or None if there is no such file."""
        try:
            return self._client.voidcmd(f"MDTM {path}")[4:]
        except ftplib.error_perm as error:
            if _reply_code(error) == _NO_SUCH_FILE:
                return None
            raise


def _reply_code(error: ftplib.Error) -> str:
    """The server's three-digit code. ftplib keeps it only as the start of the reply."""
    return str(error)[:3]


def _parse_size(text: str | None) -> int | None:
    if not text:
        return None
    return int(text)


def _parse_time(text: str | None) -> datetime | None:
    """Parses a time such as `20250307093000`, which is in UTC."""
    if not text:
        return None
    return datetime.fromisoformat(f"{text[:8]}T{text[8:]}").replace(tzinfo=UTC)
