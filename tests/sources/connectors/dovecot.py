"""Debian's Dovecot on loopback, with a mailbox for any name."""

import grp
import imaplib
import os
import pwd
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.harness import PATIENCE_SECONDS, eventually
from tests.tools import tool

PASSWORD = "sesame-opens"
_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap pop3
ssl_cert = <{certificate}
ssl_key = <{certificate}
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:{folder}/mail/%u
passdb {{
  driver = static
  args = nodelay=y password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
"""
_LOGIN = """
service {protocol}-login {{
  chroot =
  inet_listener {protocol} {{
    port = {explicit}
  }}
  inet_listener {protocol}s {{
    port = {implicit}
  }}
}}
"""


class Dovecot:
    def __init__(self):
        with ExitStack() as held:
            taken = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(4)]
        self.ports = {each: {"explicit": taken.pop(), "implicit": taken.pop()} for each in ("imap", "pop3")}

    def log_in(self, username):
        client = imaplib.IMAP4("127.0.0.1", self.ports["imap"]["explicit"], PATIENCE_SECONDS)
        client.login(username, PASSWORD)
        return client

    def is_up(self):
        with suppress(ConnectionRefusedError), self.log_in("anyone"):
            return True
        return False


@contextmanager
def dovecot(certificate):
    program, server = tool("dovecot"), Dovecot()
    user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")  # it keeps no mail as root
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user.pw_uid, user.pw_gid)
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        config = _CONFIG.format(folder=folder, certificate=certificate.path, password=PASSWORD, **names)
        config += "".join(_LOGIN.format(protocol=protocol, **ports) for protocol, ports in server.ports.items())
        (path := Path(folder) / "dovecot.conf").write_text(config)
        with subprocess.Popen([program, "-F", "-c", path], start_new_session=True) as process:
            try:
                eventually(lambda: process.poll() is not None or server.is_up())
                assert process.poll() is None
                yield server
            finally:
                os.killpg(process.pid, signal.SIGKILL)  # an orderly stop takes seconds
