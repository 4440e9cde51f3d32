"""Debian's vsftpd, Pure-FTPd and OpenSSH on loopback. Each serves one folder, and gives the config of a source."""

import os
import pwd
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import asyncssh
import pytest

from tests.harness import eventually
from tests.tools import tool

PASSWORD = "sesame-opens"
_USER = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")  # root could read any folder
_AS_USER = {} if os.geteuid() else {"user": _USER.pw_uid, "group": _USER.pw_gid, "extra_groups": []}


@contextmanager
def scratch_folder():
    """A folder that the servers' user owns."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, _USER.pw_uid, _USER.pw_gid)
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def vsftpd(root):
    port = _free_port()
    options = {"listen": "YES", "listen_address": "127.0.0.1", "listen_port": port, "run_as_launching_user": "YES"}
    options |= {"anonymous_enable": "YES", "anon_root": root, "ftp_username": _USER.pw_name, "seccomp_sandbox": "NO"}
    with _running([tool("vsftpd"), *(f"-o{name}={value}" for name, value in options.items())], port, **_AS_USER):
        yield "ftp", {"host": "127.0.0.1", "port": port, "tls": "none"}, {}


@contextmanager
def pure_ftpd(root):
    if os.geteuid():
        pytest.skip("Pure-FTPd runs only as root")
    port = _free_port()
    with scratch_folder() as own:
        account = ["clerk", "-u", str(_USER.pw_uid), "-g", str(_USER.pw_gid), "-d", root, "-f", own / "users"]
        subprocess.run([tool("pure-pw"), "useradd", *account], input=f"{PASSWORD}\n" * 2, text=True, check=True)
        subprocess.run([tool("pure-pw"), "mkdb", own / "users.pdb", "-f", own / "users"], check=True)
        options = ["-S", f"127.0.0.1,{port}", "-l", f"puredb:{own}/users.pdb", "-g", own / "pid", "-f", "none", "-EH"]
        with _running([tool("pure-ftpd"), *options], port):
            config = {"host": "127.0.0.1", "port": port, "tls": "none", "username": "clerk"}
            yield "ftp", config, {"password": PASSWORD}


@contextmanager
def openssh(root):
    port = _free_port()
    host_key, client_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    with scratch_folder() as own:
        host_key.write_private_key(own / "host")
        os.chown(own / "host", _USER.pw_uid, _USER.pw_gid)
        (own / "host").chmod(0o600)
        client_key.write_public_key(own / "clients")
        (own / "config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {own}/host\nAuthorizedKeysFile {own}/clients\n"
            "UsePAM yes\nPidFile none\nStrictModes no\nSubsystem sftp internal-sftp\nForceCommand internal-sftp\n"
        )
        with _running([tool("sshd"), "-De", "-f", own / "config"], port, **_AS_USER):
            config = {"host": "127.0.0.1", "port": port, "username": _USER.pw_name, "path": str(root)}
            config["host_key"] = host_key.export_public_key().decode()
            yield "sftp", config, {"private_key": client_key.export_private_key().decode()}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


@contextmanager
def _running(command, port, **options):
    def is_up():
        assert process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            eventually(is_up)
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
