"""Keeps a test on loopback, whatever the allowlist does."""

import socket
from ipaddress import ip_address

import pytest


class Resolver(dict):
    """The addresses of each name, or a function that gives them. `asked` lists the names that were looked up."""

    def __init__(self):
        super().__init__(localhost=["127.0.0.1"])
        self.asked = []

    def __call__(self, host, port, *_, **__):
        try:
            addresses = [str(ip_address(host))]
        except ValueError:
            self.asked.append(host)
            if host not in self:
                raise socket.gaierror(socket.EAI_NONAME, "no such host") from None
            addresses = self[host]() if callable(self[host]) else self[host]
        return [
            (socket.AF_INET6 if ":" in each else socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, port))
            for each in addresses
        ]


@pytest.fixture
def resolver(monkeypatch):
    """In this process, no name is really looked up, and only loopback can be connected to."""
    connect, stopped = socket.socket.connect, []

    def on_loopback_only(link, address):
        if link.family != socket.AF_UNIX and not ip_address(address[0]).is_loopback:
            stopped.append(address)
            raise ConnectionRefusedError(address)
        return connect(link, address)

    monkeypatch.setattr(socket.socket, "connect", on_loopback_only)
    monkeypatch.setattr(socket, "getaddrinfo", stub := Resolver())
    yield stub
    assert stopped == []
