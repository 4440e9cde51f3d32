"""A server that a connector speaks to over a socket: reaching it through the guard, and explaining its faults."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import Pull, SourceError
from cubemill.sources.net.allowlist import allowed_addresses, tls_context, too_slow

Port = Annotated[int, Meta(ge=1, le=65535)]
Tls = Literal["implicit", "explicit", "none"]  # from the first byte; after a command that asks for it; never


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    pull: Pull
    faults: tuple[type[Exception], ...] = ()  # what the protocol's library raises

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def dial(self, tls: ssl.SSLContext | None = None) -> socket.socket:
        """Connects to the very address that was checked. The certificate must still be that of the name."""
        link = self._open()
        return tls.wrap_socket(link, server_hostname=self.host) if tls else link

    def _open(self) -> socket.socket:
        *earlier, last = allowed_addresses(self.pull.settings, self.host, self.port)
        for address in earlier:
            with suppress(OSError):
                return socket.create_connection((address, self.port), self.pull.timeout_seconds)
        try:
            return socket.create_connection((last, self.port), self.pull.timeout_seconds)
        except OSError as error:
            raise SourceError(f"Could not connect to {self}: {error}") from None

    @contextmanager
    def asked_to(self, action: str) -> Iterator[None]:
        faults: tuple[type[Exception], ...] = (ConnectionError, EOFError, ssl.SSLError, *self.faults)
        try:
            yield
        except TimeoutError:
            raise too_slow(f"The attempt to {action} at {self}", self.pull) from None
        except ssl.SSLCertVerificationError as error:
            raise SourceError(
                f"The certificate of {self} is not trusted: {error.verify_message.rstrip('.')}. "
                "If your own authority signed it, give that authority's certificate as ca_certificate"
            ) from None
        except faults as error:
            raise SourceError(f"Could not {action} at {self}: {_in_words(error)}") from None


def _in_words(error: Exception) -> str:
    """The mail libraries give a server's answer as bytes."""
    if isinstance(error, ssl.SSLError) and getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
        return "it did not answer with TLS. Check port; if the server starts TLS on request, set tls to explicit"
    said = error.command_result[1] if hasattr(error, "command_result") else error.args
    if said and all(isinstance(each, bytes) for each in said):
        return b" ".join(said).decode(errors="replace")
    return str(error) or "it closed the connection"


def trusting(ca_certificate: str | None) -> ssl.SSLContext:
    """Trusts the given authority alone, or without one those of the system."""
    try:
        return ssl.create_default_context(cadata=ca_certificate) if ca_certificate else tls_context()
    except (ssl.SSLError, TypeError):
        raise Invalid("ca_certificate must be a certificate as PEM text, from -----BEGIN CERTIFICATE-----") from None


def check_login(pull: Pull, username: str | None, ca_certificate: str | None) -> None:
    """Refuses, without connecting, a name that has no password or a certificate that cannot be read."""
    trusting(ca_certificate)
    if username:
        pull.secret("password")
