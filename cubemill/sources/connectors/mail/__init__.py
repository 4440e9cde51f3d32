"""The attachments of the messages in a mailbox. Each is a new file, and the mail stays unread."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from email.errors import MessageError
from pathlib import PureWindowsPath
from typing import Literal

from imap_tools.message import MailAttachment, MailMessage

from cubemill.sources.connectors.base import FilesConfig, Item, Pull, Writer
from cubemill.sources.connectors.mail.client import VIOLATIONS, Account, Imap, Mailbox, Pop3
from cubemill.sources.net.sockets import Port, Server, Tls, check_login, trusting

_PORTS = {"imap": (143, 993), "pop3": (110, 995)}
_MALFORMED = (MessageError, ValueError, LookupError, RecursionError)
_NO_DATE = date(1900, 1, 1)  # what imap_tools makes of a missing one
_LONGEST_NAME = 200

log = logging.getLogger(__name__)


class Config(FilesConfig, frozen=True, kw_only=True):
    host: str
    username: str
    protocol: Literal["imap", "pop3"] = "imap"
    port: Port | None = None
    tls: Tls = "implicit"
    ca_certificate: str | None = None
    folder: str = "INBOX"
    sender: str | None = None
    subject: str | None = None
    since: date | None = None

    def __post_init__(self) -> None:
        if self.protocol == "pop3" and self.folder != "INBOX":
            raise ValueError("POP3 has no folders; leave folder out, or use the protocol imap")
        if self.sender is not None and "@" not in self.sender:
            raise ValueError("sender must be an address, such as office@example.org, or a domain, such as @example.org")


def check(config: Config, pull: Pull) -> None:
    check_login(pull, config.username, config.ca_certificate)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Attachments"]:
    server = Server(config.host, config.port or _PORTS[config.protocol][config.tls == "implicit"], pull, VIOLATIONS)
    account = Account(server, config.tls, trusting(config.ca_certificate), config.username, pull.secret("password"))
    opened = Imap.opened(account, config.folder, config.since) if config.protocol == "imap" else Pop3.opened(account)
    with opened as mailbox:
        yield Attachments(config, server, mailbox)


@dataclass(frozen=True)
class Attachments:
    """An item's path is `<message's key>/<number>/<file name>`.

    Its version names all the message's attachments. So once one was seen, the others can be listed without a download.
    """

    config: Config
    server: Server
    mailbox: Mailbox

    def items(self) -> Iterator[Item]:
        known = {path.rsplit("/", 2)[0]: json.loads(version) for path, version in self.server.pull.seen.items()}
        with self.server.asked_to("list the mail"):
            keys = self.mailbox.keys()
            heads = self.mailbox.headers([key for key in keys if key not in known])
            unwanted = {key for key, head in heads if not self._wants(key, head)}
            for key in keys:
                if key not in unwanted:
                    names = known.get(key) or self._names_in(key)
                    yield from (Item(f"{key}/{n}/{name}", json.dumps(names)) for n, name in enumerate(names, 1))

    def fetch(self, item: Item, out: Writer) -> None:
        key, number, _ = item.path.rsplit("/", 2)
        with self.server.asked_to(f"fetch {item.path}"):
            message = self.mailbox.message(key)
        if message is None:
            raise FileNotFoundError(item.path)
        out.write(_attached(message)[int(number) - 1].payload)

    def _wants(self, key: str, message: MailMessage) -> bool:
        self.server.pull.wait()
        sender, subject, since = self.config.sender, self.config.subject, self.config.since
        with _passing_over_malformed(key):
            return (
                (not sender or sender.lower() in _address_and_domain(message.from_.lower()))
                and (not subject or _folded(subject) in _folded(message.subject))
                and (not since or not _NO_DATE < message.date.date() < since)
            )
        return False

    def _names_in(self, key: str) -> list[str]:
        with _passing_over_malformed(key):
            if (message := self.mailbox.message(key)) and self._wants(key, message):
                return [_file_name(each.filename) for each in _attached(message)]
        return []


@contextmanager
def _passing_over_malformed(key: str) -> Iterator[None]:
    """Anyone can send mail, and one message must not stop the rest."""
    try:
        yield
    except _MALFORMED as error:
        log.warning("The message %s is malformed, and was passed over: %r", key, error)


def _attached(message: MailMessage) -> list[MailAttachment]:
    return [each for each in message.attachments if each.filename]


def _address_and_domain(address: str) -> tuple[str, str]:
    return address, "@" + address.rpartition("@")[2]


def _folded(text: str) -> str:
    """A long header is broken into lines at its spaces."""
    return " ".join(text.casefold().split())


def _file_name(stated: str) -> str:
    """Some programs state a whole path, with either kind of slash."""
    name = " ".join(PureWindowsPath(stated).name.split())[-_LONGEST_NAME:]
    return "".join(each if each.isprintable() else "_" for each in name)
