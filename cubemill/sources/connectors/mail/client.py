"""Reads a mailbox by IMAP or POP3, without changing anything in it."""

import hashlib
import imaplib
import poplib
import socket
import ssl
from base64 import b64encode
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

LIBRARY_ERRORS = (imaplib.IMAP4.error, ImapToolsError, poplib.error_proto)
_HEADERS_PER_FETCH = 200
_GMAIL_GREETING = b"Gpop"

vars(poplib)["_MAXLINE"] = 20 << 20  # many HTML messages have lines longer than its own limit of 2 kB


@dataclass(frozen=True)
class Account:
    """A mail server, and the login for it."""

    server: Server
    tls: Tls
    tls_context: ssl.SSLContext
    username: str
    secret: str = field(repr=False)  # a password or, with OAuth, an access token
    uses_oauth: bool

    @property
    def key_prefix(self) -> str:
        """Tells this account's messages from those of one that the source read before.

        It is a hash, since the username may be a secret.
        """
        return hashlib.sha256(self.username.encode()).hexdigest()[:8]

    def connect(self) -> socket.socket:
        return self.server.connect(self.tls_context if self.tls == "implicit" else None)


class Mailbox(Protocol):
    """The messages of a mailbox, each with a key that is never given to another message."""

    def keys(self) -> list[str]:
        """The keys of the messages, oldest first."""

    def headers(self, keys: Sequence[str]) -> Iterator[tuple[str, MailMessage]]: ...

    def message(self, key: str) -> MailMessage | None:
        """Downloads a message. Returns None if it has been deleted."""


class Imap(BaseMailBox):
    """A `Mailbox` over IMAP."""

    def __init__(self, account: Account, since: date | None, only_unseen: bool) -> None:
        self._account = account
        self._since = since
        self._only_unseen = only_unseen
        self._prefix = ""
        super().__init__()

    def _get_mailbox_client(self) -> imaplib.IMAP4:
        return _ImapClient(self._account)

    @classmethod
    @contextmanager
    def opened(cls, account: Account, folder: str, since: date | None, *, only_unseen: bool) -> Iterator["Imap"]:
        with account.server.attempting("start a session"):
            mailbox = cls(account, since, only_unseen)
        try:
            with account.server.attempting("log in"):
                if account.tls == "explicit":
                    mailbox.client.starttls(account.tls_context)
                if account.uses_oauth:
                    mailbox.xoauth2(account.username, account.secret, None)
                elif (account.username + account.secret).isascii():
                    mailbox.login(account.username, account.secret, None)
                else:
                    mailbox.login_utf8(account.username, account.secret, None)
            with account.server.attempting(f"open the folder {folder}"):
                mailbox.folder.set(folder, readonly=True)
            # A folder that is recreated numbers its messages from 1 again, under another UIDVALIDITY.
            validity = mailbox.client.response("UIDVALIDITY")[1][-1]
            if not validity:
                raise SourceError(f"{account.server} gives no UIDVALIDITY, so its messages cannot be told apart")
            mailbox._prefix = f"{account.key_prefix}/{folder}/{int(validity)}/"
            yield mailbox
        finally:
            with suppress(OSError):
                mailbox.client.shutdown()

    def keys(self) -> list[str]:
        criteria = "UNSEEN" if self._only_unseen else "ALL"
        if self._since:
            # The server goes by the day of arrival in its own time zone, which can be before the sender's day.
            criteria += f" {AND(date_gte=self._since - timedelta(days=2))}"
        return [self._prefix + uid for uid in sorted(self.uids(criteria, charset=None), key=int)]

    def headers(self, keys: Sequence[str]) -> Iterator[tuple[str, MailMessage]]:
        uids = [key.removeprefix(self._prefix) for key in keys]
        if uids:
            for header in self.fetch(uid_list=uids, mark_seen=False, headers_only=True, bulk=_HEADERS_PER_FETCH):
                yield f"{self._prefix}{header.uid}", header

    def message(self, key: str) -> MailMessage | None:
        return next(self.fetch(uid_list=[key.removeprefix(self._prefix)], mark_seen=False), None)


class _ImapClient(imaplib.IMAP4):
    def __init__(self, account: Account) -> None:
        self._account = account
        super().__init__(account.server.host, account.server.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._account.connect()


class Pop3(poplib.POP3):
    """A `Mailbox` over POP3."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._numbers: dict[str, int] = {}
        super().__init__(account.server.host, account.server.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._account.connect()

    @classmethod
    @contextmanager
    def opened(cls, account: Account) -> Iterator["Pop3"]:
        with account.server.attempting("start a session"):
            mailbox = cls(account)
        try:
            with account.server.attempting("log in"):
                if account.tls == "explicit":
                    mailbox.stls(account.tls_context)
                mailbox._log_in()
            yield mailbox
            # At QUIT, Gmail stops showing what has been downloaded. So that waits until all of it is stored.
            if account.server.pull.completed.is_set():
                with suppress(OSError, poplib.error_proto):
                    mailbox.quit()
        finally:
            with suppress(OSError):  # a failed handshake has closed the socket already
                mailbox.close()

    def _log_in(self) -> None:
        account = self._account
        if account.uses_oauth:
            proof = b64encode(f"user={account.username}\1auth=Bearer {account.secret}\1\1".encode()).decode()
            self._command("AUTH XOAUTH2")
            if not self._command(proof).startswith(b"+OK"):
                self._command("")  # the server has sent details of a failure, and answers this with the error
        else:
            self.user(account.username)
            self.pass_(account.secret)

    def _command(self, line: str) -> bytes:
        """Sends a command for which poplib has no method, and returns the reply."""
        reply: bytes = self._shortcmd(line)  # type: ignore[attr-defined]
        return reply

    def keys(self) -> list[str]:
        listed = [line.split() for line in self.uidl()[1]]
        self._numbers = {f"{self._account.key_prefix}/{quote(uid, safe='')}": int(number) for number, uid in listed}
        return list(self._numbers)

    def headers(self, keys: Sequence[str]) -> Iterator[tuple[str, MailMessage]]:
        return ((key, _parse_message(self.top(self._numbers[key], 0)[1])) for key in keys)

    def message(self, key: str) -> MailMessage:
        lines = self.retr(self._numbers[key])[1]
        if _GMAIL_GREETING not in self.welcome:  # Gmail shows newer mail only once the older counts as downloaded
            self.rset()  # or the server would mark it as read
        return _parse_message(lines)


def _parse_message(lines: list[bytes]) -> MailMessage:
    return MailMessage([(b"", b"\r\n".join([*lines, b""]))])
