"""Reaching a Kafka cluster, and reading stretches of its partitions."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]
from msgspec import Meta

from cubemill.sources.connectors.base import BaseConfig, Pull, SourceError
from cubemill.sources.net.allowlist import allowed_address
from cubemill.sources.net.sockets import Server

_Address = Annotated[str, Meta(pattern=r"^([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}\Z")]
_LASTING = (KafkaError._AUTHENTICATION, KafkaError._SSL)
_CONSUMING = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "check.crcs": True,
    "queued.max.messages.kbytes": 8 << 10,
    "queued.min.messages": 20_000,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 50,
}


class ClusterConfig(BaseConfig, frozen=True, kw_only=True):
    brokers: Annotated[tuple[_Address, ...], Meta(min_length=1)]
    tls: bool = True
    ca_certificate: str | None = None
    username: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    group_id: str | None = None


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.number}"


@dataclass(frozen=True)
class Cluster:
    server: Server
    consumer: Consumer
    metadata: ClusterMetadata

    def held(self, partition: Partition) -> range:
        """The offsets that it has now."""
        with self.server.asked_to(f"look at {partition}"):
            return range(
                *self.consumer.get_watermark_offsets(TopicPartition(*partition), self.server.pull.timeout_seconds)
            )

    def read(self, stretches: Mapping[Partition, range]) -> Iterator[tuple[Partition, Message | int]]:
        """Each stretch's messages in order, and then the offset at which it ended. Not every offset has a message."""
        pull, left = self.server.pull, {(each.topic, each.number): (each, span) for each, span in stretches.items()}
        with self.server.asked_to("read"):
            self.consumer.assign([TopicPartition(*each, span.start) for each, span in stretches.items()])
            heard = time.monotonic()
            while left:
                pull.wait()
                if time.monotonic() - heard > pull.timeout_seconds:
                    raise TimeoutError
                for message in self.consumer.consume(5000, 0.02):
                    if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
                        raise KafkaException(error)
                    if (key := cast(tuple[str, int], (message.topic(), message.partition()))) not in left:
                        continue
                    (partition, span), offset, heard = left[key], message.offset() or 0, time.monotonic()
                    if not error and offset in span:
                        yield partition, message
                    if error or offset + 1 >= span.stop:
                        del left[key]
                        yield partition, min(offset, span.stop) if error else span.stop


@contextmanager
def reached(config: ClusterConfig, pull: Pull) -> Iterator[Cluster]:
    """librdkafka opens its own connections, so every broker is checked before there is a consumer to call on them."""
    server, options = _first_to_answer(_checked(config.brokers, pull)), _options(config, pull)
    with server.asked_to("start a session"):
        _checked(_advertised(options, pull), pull)
    with closing(Consumer({**options, **_CONSUMING, "group.id": config.group_id or "cubemill"})) as consumer:
        with server.asked_to("list the topics"):
            metadata = consumer.list_topics(timeout=pull.timeout_seconds)
        _checked([f"{broker.host}:{broker.port}" for broker in metadata.brokers.values()], pull)
        yield Cluster(server, consumer, metadata)


def _checked(addresses: Sequence[str], pull: Pull) -> list[Server]:
    parts = [address.rpartition(":") for address in addresses]
    servers = [Server(host.strip("[]"), int(port), pull, (KafkaException,)) for host, _, port in parts]
    for server in servers:
        allowed_address(pull.settings, server.host, server.port)
    return servers


def _first_to_answer(servers: list[Server]) -> Server:
    for server in servers[:-1]:
        with suppress(SourceError), server.dial():
            return server
    with servers[-1].dial():
        return servers[-1]


def _options(config: ClusterConfig, pull: Pull) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap.servers": ",".join(config.brokers),
        "security.protocol": ("SASL_" if config.username else "") + ("SSL" if config.tls else "PLAINTEXT"),
        "client.id": "cubemill",
        "enable.metrics.push": False,
        "log_level": 0,
    }
    if config.ca_certificate:
        options["ssl.ca.pem"] = config.ca_certificate
    if config.username:
        login = {"mechanism": config.sasl_mechanism, "username": config.username, "password": pull.secret("password")}
        options |= {f"sasl.{name}": value for name, value in login.items()}
    return options


def _advertised(options: dict[str, Any], pull: Pull) -> list[str]:
    """Any request may be sent to an advertised broker, so this makes none, and reads the client's statistics.

    An idle client learns the brokers as it connects, and with this back-off calls on none of them for a second.
    """
    errors: list[KafkaError] = []
    reports: list[str] = []
    idling: dict[str, Any] = {"statistics.interval.ms": 10, "reconnect.backoff.ms": 2000}
    idling |= {"error_cb": errors.append, "stats_cb": reports.append}
    deadline = time.monotonic() + pull.timeout_seconds
    with AdminClient(options | idling) as client:
        while time.monotonic() < deadline and not any(error.code() in _LASTING for error in errors):
            pull.wait()
            client.poll(0.01)
            while reports:
                brokers = json.loads(reports.pop())["brokers"].values()
                if learned := [broker["nodename"] for broker in brokers if broker["source"] == "learned"]:
                    return learned
    if causes := [error for error in errors if error.code() != KafkaError._ALL_BROKERS_DOWN]:
        raise ConnectionError(causes[-1].str())
    raise TimeoutError
