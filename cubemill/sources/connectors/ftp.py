"""Files on an FTP server, over TLS unless that is turned off."""

import ftplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import Item, Pull, Writer
from cubemill.sources.connectors.remote_dirs import Entry, Tree, TreeConfig, shown
from cubemill.sources.net.sockets import Port, Server, Tls, check_login, trusting

_WIRE = "latin-1"  # a character to a byte, so that a name in any encoding goes back as it came
_UNKNOWN_COMMAND = ("500", "502")


class Config(TreeConfig, frozen=True, kw_only=True):
    port: Port | None = None
    username: str | None = None
    tls: Tls = "explicit"
    ca_certificate: str | None = None


def check(config: Config, pull: Pull) -> None:
    check_login(pull, config.username, config.ca_certificate)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Site"]:
    server = Server(config.host, config.port or (990 if config.tls == "implicit" else 21), pull, (ftplib.Error,))
    username, password = (config.username, pull.secret("password")) if config.username else ("anonymous", "")
    tls = trusting(config.ca_certificate)
    with closing(_Client(context=tls, timeout=pull.timeout_seconds, encoding=_WIRE)) as client:
        with server.asked_to("start a session"):
            client.begin(server, config.tls)
        with server.asked_to("log in"):
            client.login(username.encode().decode(_WIRE), password.encode().decode(_WIRE), secure=False)
            if config.tls != "none":
                client.prot_p()
        yield Site(config, server, client)


class _Client(ftplib.FTP_TLS):
    trust_server_pasv_ipv4_address = False  # data comes from the checked address, whichever one the server names

    def begin(self, server: Server, tls: Tls) -> None:
        self.sock = server.dial(self.context if tls == "implicit" else None)
        self.host, self.af, self.file = server.host, self.sock.family, self.sock.makefile(encoding=_WIRE)
        self.getresp()
        if tls == "explicit":
            self.auth()

    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        """Many servers take only a data connection that resumes the TLS session, which ftplib's does not."""
        link, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        if isinstance(self.sock, ssl.SSLSocket):
            link = self.context.wrap_socket(link, server_hostname=self.host, session=self.sock.session)
        return link, size


class Site:
    def __init__(self, config: Config, server: Server, client: ftplib.FTP) -> None:
        self._server, self._client = server, client
        self._tree = Tree(config, server.pull, self._entries_of)

    def items(self) -> Iterator[Item]:
        return self._tree.walk()

    def fetch(self, item: Item, out: Writer) -> None:
        path = self._tree.locations[item.path].decode(_WIRE)
        with self._server.asked_to(f"fetch {item.path}"):
            if (before := self._modified(path)) is None:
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
        """The server's last word on a transfer that we broke off would be taken for the answer to the next command."""
        with suppress(*ftplib.all_errors):
            self._client.getresp()

    def _entries_of(self, folder: bytes) -> list[Entry]:
        path = folder.decode(_WIRE)
        with self._server.asked_to(f"list {shown(folder)}"):
            try:
                listed = list(self._client.mlsd(path))
            except ftplib.error_perm as error:
                if not str(error).startswith(_UNKNOWN_COMMAND):
                    raise
                return list(self._asked_one_by_one(path))
        return [
            Entry(name.encode(_WIRE), kind == "dir", _size(facts.get("size")), _time(facts.get("modify")))
            for name, facts in listed
            if (kind := facts.get("type", "").lower()) in ("file", "dir")
        ]

    def _asked_one_by_one(self, folder: str) -> Iterator[Entry]:
        """For servers with no MLSD, such as vsftpd and IIS. Only a file has a SIZE, and only in binary mode."""
        home = self._client.pwd()
        self._client.cwd(folder)
        names = self._client.nlst()
        self._client.voidcmd("TYPE I")
        for name in names:
            self._server.pull.wait()
            try:
                size = self._client.size(name)
            except ftplib.error_perm:
                yield Entry(name.encode(_WIRE), is_folder=True)
            else:
                yield Entry(name.encode(_WIRE), False, size, _time(self._modified(name)))
        self._client.cwd(home)

    def _modified(self, path: str) -> str | None:
        """None if there is no such file."""
        try:
            return self._client.voidcmd(f"MDTM {path}")[4:]
        except ftplib.error_perm as error:
            if str(error).startswith("550"):
                return None
            raise


def _size(fact: str | None) -> int | None:
    return int(fact) if fact else None


def _time(fact: str | None) -> datetime | None:
    return datetime.fromisoformat(f"{fact[:8]}T{fact[8:]}").replace(tzinfo=UTC) if fact else None
