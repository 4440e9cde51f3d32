"""Connects a socket to a server through the allowlist, with or without TLS, and explains the server's errors."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta

from cubemill.sources.connectors.base import InvalidField, Pull, SourceError
from cubemill.sources.labels import Label
from cubemill.sources.net.allowlist import allowed_addresses

Port = Annotated[int, Meta(ge=1, le=65535)]
Host = Annotated[str, Label("Host", example="data.example.org")]
CaCertificate = Annotated[
    str | None, Label("Certificate of your own authority", "As PEM text.", advanced=True, multiline=True)
]
_TLS_CHOICES = {"explicit": "Started after connecting", "implicit": "From the first byte", "none": "None: in the clear"}
Tls = Annotated[Literal["implicit", "explicit", "none"], Label("Encryption (TLS)", choices=_TLS_CHOICES)]

# A server must send this much within each time limit, so that a trickle of bytes cannot hold a pull for ever.
MIN_PROGRESS_BYTES = 64 << 10


@dataclass(frozen=True)
class Server:
    """A host and port that a connector talks to."""

    host: str
    port: int
    pull: Pull
    library_errors: tuple[type[Exception], ...] = ()  # what the protocol's library raises

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def connect(self, tls: ssl.SSLContext | None = None) -> socket.socket:
        """Connects to an address that the allowlist has passed. With `tls`, the certificate must match the name."""
        connection = self._open()
        if tls is None:
            return connection
        return tls.wrap_socket(connection, server_hostname=self.host)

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
    def attempting(self, action: str) -> Iterator[None]:
        """Turns a network or protocol error in the block into a `SourceError` that names the action."""
        error_types: tuple[type[Exception], ...] = (ConnectionError, EOFError, ssl.SSLError, *self.library_errors)
        try:
            yield
        except TimeoutError:
            raise timeout_error(f"The attempt to {action} at {self}", self.pull) from None
        except ssl.SSLCertVerificationError as error:
            raise SourceError(
                f"The certificate of {self} is not trusted: {error.verify_message.rstrip('.')}. "
                "If your own authority signed it, give that authority's certificate as ca_certificate"
            ) from None
        except error_types as error:
            raise SourceError(f"Could not {action} at {self}: {_describe(error)}") from None


def timeout_error(what: str, pull: Pull) -> SourceError:
    """The error for a wait on the network that ran out of time."""
    return SourceError(f"{what} timed out after {pull.timeout_seconds:g} s (CUBEMILL_SOURCE_TIMEOUT_SECONDS)")


def _describe(error: Exception) -> str:
    """A library's error as text. The mail libraries give a server's answer as bytes."""
    if isinstance(error, ssl.SSLError) and getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
        return "it did not answer with TLS. Check port; if the server starts TLS on request, set tls to explicit"
    answer = error.args
    if hasattr(error, "command_result"):
        answer = error.command_result[1]
    if answer and all(isinstance(part, bytes) for part in answer):
        return b" ".join(answer).decode(errors="replace")
    return str(error) or "it closed the connection"


@cache
def system_tls_context() -> ssl.SSLContext:
    """A context that trusts the system's certificates, or those of SSL_CERT_FILE."""
    return ssl.create_default_context()


def tls_context_for(ca_certificate: str | None) -> ssl.SSLContext:
    """A context that trusts only the given authority or, if none is given, those of the system."""
    if not ca_certificate:
        return system_tls_context()
    try:
        return ssl.create_default_context(cadata=ca_certificate)
    except (ssl.SSLError, TypeError):
        raise InvalidField(
            "ca_certificate", "ca_certificate must be a certificate as PEM text, from -----BEGIN CERTIFICATE-----"
        ) from None


def check_login(pull: Pull, username: str | None, ca_certificate: str | None) -> None:
    """Checks, without connecting, that a username has a password and that the certificate can be read."""
    tls_context_for(ca_certificate)
    if username:
        pull.secret("password")
