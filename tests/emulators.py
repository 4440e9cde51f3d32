"""Stand-ins on loopback for the cloud's object stores and for Kafka."""

import base64
import hashlib
import hmac
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path

import httpx2
from confluent_kafka import Producer
from obstore.store import AzureStore, S3Store

from tests.harness import PATIENCE_SECONDS, eventually, unique
from tests.tools import tool


@dataclass(frozen=True)
class S3:
    endpoint: str
    access_key_id: str = "emulated-id"
    secret_access_key: str = "emulated-secret"
    region: str = "us-east-1"

    def bucket(self):
        """Makes an empty bucket, and gives its name."""
        name = unique("bucket").replace("_", "")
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


@dataclass(frozen=True)
class Kafka:
    address: str
    producer: Producer

    def send(self, topic, values, partitions=1):
        """Deals them out in turn. A topic is made when first used, with four partitions that keep 5 MB each."""
        for index, value in enumerate(values):
            self.producer.produce(topic, value, partition=index % partitions)
        assert self.producer.flush(PATIENCE_SECONDS) == 0


@contextmanager
def kafka(**producing):
    """librdkafka's mock cluster, which lives as long as the producer that asked for it."""
    with Producer(
        {"test.mock.num.brokers": 1, "log_level": 0, "queue.buffering.max.messages": 0, **producing}
    ) as producer:
        (broker,) = producer.list_topics(timeout=PATIENCE_SECONDS).brokers.values()
        yield Kafka(f"{broker.host}:{broker.port}", producer)


@contextmanager
def s3(page_size=1000):
    """moto, which takes any credentials."""
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
    with _listening(command, MOTO_S3_DEFAULT_MAX_KEYS=str(page_size)) as url:
        yield S3(url)


@contextmanager
def azurite():
    command = [
        tool("azurite-blob"),
        *("--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--silent"),
        *("--disableTelemetry", "--skipApiVersionCheck"),
    ]
    with _listening(command, AZURITE_ACCOUNTS=f"{Azure.account_name}:{Azure.account_key}") as url:
        yield Azure(f"{url}/{Azure.account_name}")


@contextmanager
def _listening(command, **environment):
    """Runs a server, and gives the URL that it prints."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder) / "log").open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output)

        def url():
            assert server.poll() is None, log.read_text()
            return re.search(r"(http://127\.0\.0\.1:[1-9]\d*)\s", log.read_text())

        try:
            yield eventually(url)[1]
        finally:
            server.kill()
            server.wait()
