"""A front for librdkafka's mock broker, which has neither TLS nor SASL of its own."""

import socket
import struct
from contextlib import contextmanager

from tests.sources.connectors.listeners import serving

_VERSIONS, _HANDSHAKE, _AUTHENTICATE, _FIND_COORDINATOR = 18, 17, 36, 10
_UNSUPPORTED_VERSION, _AUTHENTICATION_FAILED, _GROUP_AUTHORIZATION_FAILED = 35, 58, 30


@contextmanager
def gate(cluster, tls=None, login=None, advertised=None, allows_groups=True):
    """Gives its address. `login` is a name and a password. It names itself as the broker, or else `advertised`."""

    def answer(request, far):
        kind, version = struct.unpack_from(">hh", request)
        if kind == _VERSIONS and version > 2:
            return request[4:8] + struct.pack(">hihhh", _UNSUPPORTED_VERSION, 1, _VERSIONS, 0, 2)
        if kind == _HANDSHAKE:
            return request[4:8] + struct.pack(">hih", 0, 1, 5) + b"PLAIN"
        if kind == _AUTHENTICATE:
            is_right = request.endswith("\0".join(["", *login]).encode())
            return request[4:8] + struct.pack(">hh8si", 0 if is_right else _AUTHENTICATION_FAILED, 8, b"Not you!", 0)
        _send(far, request)
        reply = _receive(far)
        if kind == _VERSIONS:
            count = int.from_bytes(reply[6:10]) + 2
            return reply[:6] + struct.pack(">i6h", count, _HANDSHAKE, 0, 1, _AUTHENTICATE, 0, 0) + reply[10:]
        if kind == _FIND_COORDINATOR and not allows_groups:
            at = {0: 4, 1: 8, 2: 8, 3: 9}[version]
            return reply[:at] + _GROUP_AUTHORIZATION_FAILED.to_bytes(2) + reply[at + 2 :]
        return reply.replace(_on_the_wire(*far.getpeername()), _on_the_wire(*(advertised or ("127.0.0.1", port))))

    def converse(plain):
        link = tls.wrap_socket(plain, server_side=True) if tls else plain
        with link, socket.create_connection(tuple(cluster.address.split(":"))) as far:
            is_known = not login
            while True:
                kind = int.from_bytes((request := _receive(link))[:2])
                if not is_known and kind not in (_VERSIONS, _HANDSHAKE, _AUTHENTICATE):
                    return
                _send(link, reply := answer(request, far))
                is_known |= kind == _AUTHENTICATE and reply[4:6] == bytes(2)

    with serving(converse) as port:
        yield f"127.0.0.1:{port}"


def _on_the_wire(host, port):
    return host.encode() + port.to_bytes(4)


def _send(link, frame):
    link.sendall(len(frame).to_bytes(4) + frame)


def _receive(link):
    def exactly(count):
        received = b""
        while len(received) < count:
            if not (more := link.recv(count - len(received))):
                raise ConnectionError
            received += more
        return received

    return exactly(int.from_bytes(exactly(4)))
