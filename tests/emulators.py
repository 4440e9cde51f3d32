"""Stand-ins for the cloud's object stores, each in a process of its own on loopback."""

import base64
import hashlib
import hmac
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path

import httpx2
from obstore.store import AzureStore, S3Store

from tests.cubemill.tools import tool
from tests.harness import PATIENCE_SECONDS, eventually, unique


@dataclass(frozen=True)
class S3:
    endpoint: str
    access_key_id: str = "emulated-id"
    secret_access_key: str = "emulated-secret"
    region: str = "us-east-1"

    def bucket(self):
        """Makes an empty bucket, and gives its name."""
        name = unique("bucket").replace("_", "-")
        httpx2.put(f"{self.endpoint}/{name}", trust_env=False, timeout=PATIENCE_SECONDS).raise_for_status()
        return name

    def store(self, bucket):
        return S3Store(bucket, **vars(self), client_options={"allow_http": True})


@dataclass(frozen=True)
class Azure:
    endpoint: str
    account_name: str = "emulated"
    account_key: str = base64.b64encode(b"the key of the emulated account").decode()

    def signature(self, *lines):
        digest = hmac.digest(base64.b64decode(self.account_key), "\n".join(lines).encode(), hashlib.sha256)
        return base64.b64encode(digest).decode()

    def container(self):
        """Makes an empty container, and gives its name."""
        name = unique("container").replace("_", "-")
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
        resource = f"/{self.account_name}/{self.account_name}/{name}"
        signed = self.signature("PUT", *[""] * 11, *map(":".join, headers.items()), resource, "restype:container")
        headers["Authorization"] = f"SharedKey {self.account_name}:{signed}"
        httpx2.put(f"{self.endpoint}/{name}?restype=container", headers=headers, trust_env=False).raise_for_status()
        return name

    def store(self, container):
        return AzureStore(container, **vars(self), client_options={"allow_http": True})


@contextmanager
def s3():
    """moto, which takes any credentials."""
    with _listening([sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]) as url:
        yield S3(url)


@contextmanager
def azurite():
    command = [
        *("env", f"AZURITE_ACCOUNTS={Azure.account_name}:{Azure.account_key}", tool("azurite-blob")),
        *("--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--silent"),
        *("--disableTelemetry", "--skipApiVersionCheck"),
    ]
    with _listening(command) as url:
        yield Azure(f"{url}/{Azure.account_name}")


@contextmanager
def _listening(command):
    """Runs a server, and gives the URL that it prints."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder) / "log").open("w") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)

        def url():
            assert server.poll() is None, log.read_text()
            return re.search(r"(http://127\.0\.0\.1:[1-9]\d*)\s", log.read_text())

        try:
            yield eventually(url)[1]
        finally:
            server.kill()
            server.wait()
