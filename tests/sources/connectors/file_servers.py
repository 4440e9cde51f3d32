"""An FTP and an SFTP server on loopback, each serving one folder."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import asyncssh
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.harness import PATIENCE_SECONDS

USERNAME, PASSWORD = "clerk", "opén sesame"


@contextmanager
def ftp_server(root, certificate, tls="explicit", without=(), **traits):
    """Gives the config of a source. `without` names commands that it does not know; `traits` are pyftpdlib's."""

    class Handler(TLS_FTPHandler):
        authorizer, certfile, auth_failed_timeout = DummyAuthorizer(), str(certificate.path), 0.001
        tls_control_required = tls_data_required = tls != "none"
        proto_cmds = {name: each for name, each in TLS_FTPHandler.proto_cmds.items() if name not in without}  # noqa: RUF012

        def handle(self):
            self.secure_connection(self.ssl_context) if tls == "implicit" else super().handle()

        def handle_ssl_established(self):
            if tls == "implicit":
                super().handle()

    Handler.authorizer.add_user(USERNAME, PASSWORD, str(root))
    server = FTPServer(("127.0.0.1", 0), type("Handler", (Handler,), traits), IOLoop())
    ending = threading.Event()

    def serve():
        while not ending.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    (thread := threading.Thread(target=serve)).start()
    try:
        config = {"host": "127.0.0.1", "port": server.address[1], "username": USERNAME}
        yield config | {"tls": tls, "ca_certificate": certificate.text}
    finally:
        ending.set()
        thread.join()


@contextmanager
def sftp_server(root, client_key=None, offered=None):
    """Gives the config of a source. Each password and key that a client tries is added to `offered`."""
    host_key, offered = asyncssh.generate_private_key("ssh-ed25519"), [] if offered is None else offered

    class Doorman(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def public_key_auth_supported(self):
            return True

        def validate_password(self, username, password):
            offered.append(password)
            return (username, password) == (USERNAME, PASSWORD)

        def validate_public_key(self, username, key):
            offered.append(key)
            return client_key is not None and key.public_data == client_key.public_data

    async def serve():
        def files(channel):
            return asyncssh.SFTPServer(channel, chroot=bytes(root))

        options = {"server_factory": Doorman, "server_host_keys": [host_key], "sftp_factory": files, "gss_host": None}
        async with asyncssh.listen("127.0.0.1", 0, **options) as server:
            port.set_result(server.get_port())
            await asyncio.wrap_future(ending)

    port, ending = Future(), Future()
    (thread := threading.Thread(target=asyncio.run, args=(serve(),))).start()
    try:
        config = {"host": "127.0.0.1", "port": port.result(PATIENCE_SECONDS), "username": USERNAME}
        yield config | {"host_key": f"127.0.0.1 {host_key.export_public_key().decode()}"}
    finally:
        ending.set_result(None)
        thread.join()
