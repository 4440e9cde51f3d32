"""The config of a database source, and where and how securely it connects."""

import ssl
from ipaddress import ip_address
from typing import Annotated, Any

from msgspec import Meta

from cubemill.sources.connectors.base import BaseConfig, InvalidField, Pull
from cubemill.sources.connectors.look_back import CURSOR_FIELD, ID_FIELD, LookBack, parse_look_back
from cubemill.sources.labels import PASSWORD, Label
from cubemill.sources.net.sockets import CaCertificate, Port, check_login

# A driver would fill in an empty name from the machine's own settings.
Name = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]


class DatabaseConfig(BaseConfig, frozen=True, kw_only=True):
    SECRETS = (PASSWORD,)

    host: Annotated[Name, Label("Host", example="data.example.org")]
    port: Port
    database: Annotated[Name, Label("Database", example="schools")]
    user: Annotated[Name, Label("User name")]
    table: Annotated[
        Name | None,
        Label("Table", "To see a list of them, save the source unfinished and preview it.", example="attendance"),
    ] = None
    query: Annotated[
        Name | None,
        Label("Query", "In place of a table.", example="SELECT * FROM attendance WHERE grade <= 8", multiline=True),
    ] = None
    tls: Annotated[
        bool | None,
        Label("Encryption (TLS)", "By default it is on, unless the server is on this machine.", advanced=True),
    ] = None
    ca_certificate: CaCertificate = None
    cursor_field: Annotated[Name | None, CURSOR_FIELD] = None
    id_field: Annotated[Name | None, ID_FIELD] = None
    look_back: LookBack = None

    def __post_init__(self) -> None:
        if self.table and self.query:
            raise InvalidField("query", "Give table or query, not both")
        if self.look_back is not None and not self.cursor_field:
            raise InvalidField("look_back", "look_back needs a cursor_field")
        parse_look_back(self.look_back)  # raises if it is malformed

    def table_or_query(self) -> str:
        given = self.table or self.query
        if given is None:
            raise InvalidField("table", "table or query must be given; a preview of the source lists its tables")
        return given

    def tls_context(self, address: str) -> ssl.SSLContext | None:
        """The context with which to connect to this address of the host, or None to connect in the clear."""
        is_local = ip_address(address).is_loopback and not self.ca_certificate
        if self.tls is False or (self.tls is None and is_local):
            return None
        context = _HostContext(ssl.PROTOCOL_TLS_CLIENT)
        context.host = self.host
        if self.ca_certificate:
            context.load_verify_locations(cadata=self.ca_certificate)
        else:
            context.load_default_certs()
        return context


class _HostContext(ssl.SSLContext):
    """Checks the certificate against the host's name, although the driver is given only the address."""

    host: str

    def wrap_bio(self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: Any, **__: Any) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_hostname=self.host)


def check(config: DatabaseConfig, pull: Pull) -> None:
    check_login(pull, config.user, config.ca_certificate)
    if not pull.is_probe:  # the tables can be listed before one is chosen
        config.table_or_query()
