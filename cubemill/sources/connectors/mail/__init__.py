"""The attachments of the messages in a mailbox. Each is a new file, and the mail stays unread."""

import json
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import date
from email.errors import MessageError
from pathlib import PureWindowsPath
from typing import Annotated, Literal

from imap_tools.message import MailAttachment, MailMessage

from cubemill.sources.connectors.base import FilesConfig, InvalidField, Item, Pull, Writer
from cubemill.sources.connectors.mail.client import LIBRARY_ERRORS, Account, Imap, Mailbox, Pop3
from cubemill.sources.labels import PASSWORD, Label
from cubemill.sources.net.http.auth import OAuth2
from cubemill.sources.net.sockets import CaCertificate, Host, Port, Server, Tls, check_login, tls_context_for

_PLAIN_PORTS = {"imap": 143, "pop3": 110}
_TLS_PORTS = {"imap": 993, "pop3": 995}
_MALFORMED = (MessageError, ValueError, LookupError, RecursionError)
_NO_DATE = date(1900, 1, 1)  # what imap_tools makes of a missing one
_MAX_NAME_LENGTH = 200

log = logging.getLogger(__name__)


class Config(FilesConfig, frozen=True, kw_only=True):
    SECRETS = (PASSWORD,)

    host: Host
    username: Annotated[str, Label("User name")]
    protocol: Annotated[Literal["imap", "pop3"], Label("Protocol", choices={"imap": "IMAP", "pop3": "POP3"})] = "imap"
    port: Annotated[Port | None, Label("Port", "If empty, the usual one.")] = None
    tls: Tls = "implicit"
    ca_certificate: CaCertificate = None
    folder: str = "INBOX"
    sender: Annotated[str | None, Label("Sender", example="@schools.example.org")] = None
    subject: Annotated[str | None, Label("Subject contains")] = None
    since: Annotated[date | None, Label("Earliest day")] = None
    until: Annotated[date | None, Label("Latest day")] = None
    unseen: Annotated[bool, Label("Only unread mail")] = False
    auth: Annotated[
        OAuth2 | None, Label("Signing in", "By default, with the password.", choices={"oauth2": "OAuth 2"})
    ] = None

    def __post_init__(self) -> None:
        if self.protocol == "pop3" and self.folder != "INBOX":
            raise InvalidField("folder", "POP3 has no folders; leave folder out, or use the protocol imap")
        if self.protocol == "pop3" and self.unseen:
            raise InvalidField("unseen", "POP3 cannot tell what has been read; leave unseen out, or use imap")
        if self.since and self.until and self.until < self.since:
            raise InvalidField("until", "until must not be before since")
        if self.sender is not None and "@" not in self.sender:
            raise InvalidField(
                "sender", "sender must be an address, such as office@example.org, or a domain, such as @example.org"
            )


def check(config: Config, pull: Pull) -> None:
    if config.auth:
        config.auth.check(pull)
        tls_context_for(config.ca_certificate)
    else:
        check_login(pull, config.username, config.ca_certificate)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Attachments"]:
    default_ports = _TLS_PORTS if config.tls == "implicit" else _PLAIN_PORTS
    server = Server(config.host, config.port or default_ports[config.protocol], pull, LIBRARY_ERRORS)
    secret = config.auth.access_token(pull) if config.auth else pull.secret("password")
    tls_context = tls_context_for(config.ca_certificate)
    account = Account(server, config.tls, tls_context, config.username, secret, uses_oauth=config.auth is not None)
    with _open_mailbox(config, account) as mailbox:
        yield Attachments(config, server, mailbox)


def _open_mailbox(config: Config, account: Account) -> AbstractContextManager[Mailbox]:
    if config.protocol == "imap":
        return Imap.opened(account, config.folder, config.since, only_unseen=config.unseen)
    return Pop3.opened(account)


@dataclass(frozen=True)
class Attachments:
    """The attachments in a mailbox, each with the path `<message's key>/<number>/<file name>`.

    An item's version lists all the attachments of its message. So once one has been fetched, the others can be
    listed without downloading the message again.
    """

    config: Config
    server: Server
    mailbox: Mailbox

    def items(self) -> Iterator[Item]:
        known = {path.rsplit("/", 2)[0]: json.loads(version) for path, version in self.server.pull.seen.items()}
        with self.server.attempting("list the mail"):
            keys = self.mailbox.keys()
            headers = self.mailbox.headers([key for key in keys if key not in known])
            unwanted = {key for key, header in headers if not self._is_wanted(key, header)}
            for key in keys:
                if key not in unwanted:
                    names = known.get(key) or self._attachment_names(key)
                    for number, name in enumerate(names, 1):
                        yield Item(f"{key}/{number}/{name}", json.dumps(names))

    def fetch(self, item: Item, out: Writer) -> None:
        key, number, _ = item.path.rsplit("/", 2)
        with self.server.attempting(f"fetch {item.path}"):
            message = self.mailbox.message(key)
        if message is None:
            raise FileNotFoundError(item.path)
        out.write(_attachments(message)[int(number) - 1].payload)

    def _is_wanted(self, key: str, message: MailMessage) -> bool:
        """Whether the message has the sender, subject and date that the config asks for."""
        self.server.pull.wait()
        config = self.config
        with _skipping_malformed(key):
            if config.sender and config.sender.lower() not in _address_and_domain(message.from_.lower()):
                return False
            if config.subject and _normalize(config.subject) not in _normalize(message.subject):
                return False
            if not config.since and not config.until:
                return True
            day = message.date.date()
            return day <= _NO_DATE or (config.since or date.min) <= day <= (config.until or date.max)
        return False

    def _attachment_names(self, key: str) -> list[str]:
        with _skipping_malformed(key):
            message = self.mailbox.message(key)
            if message and self._is_wanted(key, message):
                return [_file_name(attachment.filename) for attachment in _attachments(message)]
        return []


@contextmanager
def _skipping_malformed(key: str) -> Iterator[None]:
    """Logs and skips a message that cannot be parsed. Anyone can send mail, and one message must not stop the rest."""
    try:
        yield
    except _MALFORMED as error:
        log.warning("The message %s is malformed, and was skipped: %r", key, error)


def _attachments(message: MailMessage) -> list[MailAttachment]:
    return [attachment for attachment in message.attachments if attachment.filename]


def _address_and_domain(address: str) -> tuple[str, str]:
    return address, "@" + address.rpartition("@")[2]


def _normalize(text: str) -> str:
    """The text in lower case with single spaces, since a long header is broken into lines at its spaces."""
    return " ".join(text.casefold().split())


def _file_name(given: str) -> str:
    """A safe name for an attachment. Some programs give a whole path, with either kind of slash."""
    name = " ".join(PureWindowsPath(given).name.split())[-_MAX_NAME_LENGTH:]
    return "".join(char if char.isprintable() else "_" for char in name)
