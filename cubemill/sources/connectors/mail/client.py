"""Reading a mailbox by IMAP or POP3, without changing anything in it."""

import hashlib
import imaplib
import poplib
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Protocol
from urllib.parse import quote

from imap_tools.errors import ImapToolsError
from imap_tools.mailbox import BaseMailBox
from imap_tools.message import MailMessage
from imap_tools.query import AND

from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.sockets import Server, Tls

VIOLATIONS = (imaplib.IMAP4.error, ImapToolsError, poplib.error_proto)
_HEADERS_AT_ONCE = 200

vars(poplib)["_MAXLINE"] = 20 << 20  # its own limit, 2 kB, is passed by many a message in HTML


@dataclass(frozen=True)
class Account:
    server: Server
    tls: Tls
    trust: ssl.SSLContext
    username: str
    password: str = field(repr=False)

    @property
    def tag(self) -> str:
        """Tells this account's messages from those of one that the source read before. Its name may be a secret."""
        return hashlib.sha256(self.username.encode()).hexdigest()[:8]

    def dial(self) -> socket.socket:
        return self.server.dial(self.trust if self.tls == "implicit" else None)


class Mailbox(Protocol):
    """A message's key stands for that message for ever."""

    def keys(self) -> list[str]:
        """Oldest first."""

    def headers(self, keys: Sequence[str]) -> Iterator[tuple[str, MailMessage]]: ...

    def message(self, key: str) -> MailMessage | None:
        """None if it has been deleted."""


class Imap(BaseMailBox):
    def __init__(self, account: Account, since: date | None) -> None:
        self._account, self._since, self._prefix = account, since, ""
        super().__init__()

    def _get_mailbox_client(self) -> imaplib.IMAP4:
        return _ImapClient(self._account)

    @classmethod
    @contextmanager
    def opened(cls, account: Account, folder: str, since: date | None) -> Iterator["Imap"]:
        with account.server.asked_to("start a session"):
            box = cls(account, since)
        try:
            with account.server.asked_to("log in"):
                if account.tls == "explicit":
                    box.client.starttls(account.trust)
                log_in = box.login if (account.username + account.password).isascii() else box.login_utf8
                log_in(account.username, account.password, None)
            with account.server.asked_to(f"open the folder {folder}"):
                box.folder.set(folder, readonly=True)
            # A folder that is made anew numbers its messages from 1 again, under another UIDVALIDITY.
            if not (validity := box.client.response("UIDVALIDITY")[1][-1]):
                raise SourceError(f"{account.server} gives no UIDVALIDITY, so its messages cannot be told apart")
            box._prefix = f"{account.tag}/{folder}/{int(validity)}/"
            yield box
        finally:
            with suppress(OSError):
                box.client.shutdown()

    def keys(self) -> list[str]:
        # The server goes by the day of arrival in its own time zone, which can be before the sender's day.
        criteria = AND(date_gte=self._since - timedelta(days=2)) if self._since else "ALL"
        return [self._prefix + uid for uid in sorted(self.uids(criteria, charset=None), key=int)]

    def headers(self, keys: Sequence[str]) -> Iterator[tuple[str, MailMessage]]:
        if uids := [key.removeprefix(self._prefix) for key in keys]:
            for head in self.fetch(uid_list=uids, mark_seen=False, headers_only=True, bulk=_HEADERS_AT_ONCE):
                yield f"{self._prefix}{head.uid}", head

    def message(self, key: str) -> MailMessage | None:
        return next(self.fetch(uid_list=[key.removeprefix(self._prefix)], mark_seen=False), None)


class _ImapClient(imaplib.IMAP4):
    def __init__(self, account: Account) -> None:
        self._account = account
        super().__init__(account.server.host, account.server.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._account.dial()


class Pop3(poplib.POP3):
    def __init__(self, account: Account) -> None:
        self._account = account
        self._numbers: dict[str, int] = {}
        super().__init__(account.server.host, account.server.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._account.dial()

    @classmethod
    @contextmanager
    def opened(cls, account: Account) -> Iterator["Pop3"]:
        with account.server.asked_to("start a session"):
            box = cls(account)
        try:
            with account.server.asked_to("log in"):
                if account.tls == "explicit":
                    box.stls(account.trust)
                box.user(account.username)
                box.pass_(account.password)
            yield box
        finally:
            with suppress(OSError):  # a failed handshake has closed the socket already
                box.close()

    def keys(self) -> list[str]:
        listed = map(bytes.split, self.uidl()[1])
        self._numbers = {f"{self._account.tag}/{quote(uid, safe='')}": int(number) for number, uid in listed}
        return list(self._numbers)

    def headers(self, keys: Sequence[str]) -> Iterator[tuple[str, MailMessage]]:
        return ((key, _parsed(self.top(self._numbers[key], 0)[1])) for key in keys)

    def message(self, key: str) -> MailMessage:
        lines = self.retr(self._numbers[key])[1]
        self.rset()  # or the server would mark it as read
        return _parsed(lines)


def _parsed(lines: list[bytes]) -> MailMessage:
    return MailMessage([(b"", b"\r\n".join([*lines, b""]))])
