"""Decides which addresses a source may connect to: public ones, and those that the operator lists."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from cubemill.core.settings import Settings
from cubemill.sources.connectors.base import SourceError

Address = IPv4Address | IPv6Address

_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Clouds serve a machine's own data in these networks, which Python may count as global.
_HOST_SERVICES = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


class Refused(SourceError):
    """A request would go where a source may not, or would take credentials to another origin."""


def allowed_address(settings: Settings, host: str, port: int) -> str:
    """The first allowed IP address of `host`. Connect to this address, since a second look-up may give another."""
    return allowed_addresses(settings, host, port)[0]


def allowed_addresses(settings: Settings, host: str, port: int) -> list[str]:
    """Looks `host` up, and returns the addresses that a source may reach, IPv4 first. Raises if there is none."""
    try:
        answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise SourceError(f"The host {host} was not found") from None
    distinct = dict.fromkeys(ip_address(socket_address[0]) for *_, socket_address in answers)
    addresses = sorted(distinct, key=lambda address: address.version)
    allowed = [str(address) for address in addresses if is_allowed(settings, host, address)]
    if not allowed:
        raise Refused(
            f"{host} is not a public address. To let sources reach it, add it to CUBEMILL_SOURCE_ALLOWED_HOSTS"
        )
    return allowed


def is_allowed(settings: Settings, host: str, address: Address) -> bool:
    """Whether a source may connect to this address of `host`."""
    return _is_public(address) or _is_listed(settings, host, address)


def _is_public(address: Address) -> bool:
    """Whether the address is on the public internet. An IPv6 address that wraps an IPv4 one counts as that one."""
    if isinstance(address, IPv4Address):
        is_host_service = any(address in network for network in _HOST_SERVICES)
        return address.is_global and not address.is_multicast and not is_host_service
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    wrapped = address.ipv4_mapped or address.sixtofour
    if wrapped:
        return _is_public(wrapped)
    return address.is_global and address in _PUBLIC_IPV6


def _is_listed(settings: Settings, host: str, address: Address) -> bool:
    """Whether CUBEMILL_SOURCE_ALLOWED_HOSTS has the host's name, or a network that holds the address."""
    for entry in settings.source_allowed_hosts:
        with suppress(ValueError):
            if address in ip_network(entry.strip("[]"), strict=False):
                return True
        if entry.lower().rstrip(".") == host.lower().rstrip("."):
            return True
    return False
