"""Servers on loopback that answer as a test tells them to, or not at all."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def serving(converse, host="127.0.0.1"):
    """Calls `converse` with each connection, on a thread of its own. Gives the port."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                converse(self.request)

    with socketserver.ThreadingTCPServer((host, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def answering(status, *headers, tls=None):
    """An HTTP server with one empty reply. Gives its URL, and the list of the requests that it gets."""
    heard = []

    def converse(link):
        with tls.wrap_socket(link, server_side=True) if tls else link as secured:
            heard.append(secured.recv(1 << 16).decode())
            lines = [f"HTTP/1.1 {status}", "Content-Length: 0", "Connection: close", *headers, "", ""]
            secured.sendall("\r\n".join(lines).encode())

    with serving(converse) as port:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{port}", heard


class Silent(socket.socket):
    """Takes calls and never says a word."""

    def __init__(self, host="127.0.0.1"):
        super().__init__()
        self.bind((host, 0))
        self.listen()
        self.port = self.getsockname()[1]

    @property
    def was_called(self):
        return bool(select.select([self], [], [], 0)[0])
