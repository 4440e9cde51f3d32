"""Makes a consumer whose every connection passes the allowlist.

librdkafka resolves names and opens connections itself, to whichever brokers a cluster names at any time. It can hand
each `connect` to a callback, which confluent-kafka does not offer, so the callback is set here through the C API.
"""

import ctypes
import errno
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from ipaddress import ip_address
from typing import Any

from confluent_kafka import Consumer, cimpl

from cubemill.core.settings import Settings
from cubemill.sources.net.allowlist import is_allowed

# int connect_cb(int socket, const struct sockaddr *address, int length, const char *broker, void *opaque)
_ConnectCallback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p
)
# Where a `struct sockaddr` holds its port and its address.
_PORT = slice(2, 4)
_ADDRESS = {socket.AF_INET: slice(4, 8), socket.AF_INET6: slice(8, 24)}

_librdkafka = ctypes.CDLL(cimpl.__file__)
_librdkafka.rd_kafka_conf.restype = ctypes.c_void_p


@contextmanager
def guarded_consumer(brokers: Sequence[str], options: dict[str, Any], settings: Settings) -> Iterator[Consumer]:
    """A consumer of the cluster at `brokers`. It learns their addresses only once the callback is in place."""
    callback = _ConnectCallback(partial(_connect, settings))  # must outlive the consumer
    with closing(Consumer(options)) as consumer:
        handle = ctypes.c_void_p.from_address(id(consumer) + object.__basicsize__)  # the object's first C field
        config = ctypes.c_void_p(_librdkafka.rd_kafka_conf(handle))
        _librdkafka.rd_kafka_conf_set_connect_cb(config, callback)
        _librdkafka.rd_kafka_brokers_add(handle, ",".join(brokers).encode())
        yield consumer


def _connect(settings: Settings, descriptor: int, pointer: int, length: int, broker: bytes, _opaque: int) -> int:
    """Starts to connect librdkafka's socket if the address is allowed. Returns 0 or an error number."""
    sockaddr = ctypes.string_at(pointer, length)
    host = broker.decode(errors="replace").rpartition(":")[0].strip("[]")
    connection = socket.socket(fileno=descriptor)
    try:
        address = ip_address(sockaddr[_ADDRESS[connection.family]])
        if not is_allowed(settings, host, address):
            return errno.EACCES
        result = connection.connect_ex((str(address), int.from_bytes(sockaddr[_PORT])))
    finally:
        connection.detach()
    return 0 if result == errno.EINPROGRESS else result
