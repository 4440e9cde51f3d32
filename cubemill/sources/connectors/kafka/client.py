"""Connects to a Kafka cluster, and reads ranges of offsets from its partitions."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import ClusterMetadata  # type: ignore[attr-defined]
from msgspec import Meta

from cubemill.sources.connectors.base import BaseConfig, Pull, SourceError
from cubemill.sources.connectors.kafka.guard import guarded_consumer
from cubemill.sources.labels import PASSWORD, Label
from cubemill.sources.net.allowlist import allowed_address
from cubemill.sources.net.sockets import CaCertificate, Server

_Address = Annotated[str, Meta(pattern=r"^([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}\Z")]
_PERMANENT_ERRORS = (KafkaError._AUTHENTICATION, KafkaError._SSL)
_FIRST_WAIT_SECONDS = 0.25
_CONSUMER_OPTIONS = {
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
    SECRETS = (PASSWORD,)

    brokers: Annotated[tuple[_Address, ...], Meta(min_length=1), Label("Brokers", example="kafka.example.org:9093")]
    tls: Annotated[bool, Label("Encryption (TLS)")] = True
    ca_certificate: CaCertificate = None
    username: Annotated[str | None, Label("User name")] = None
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Label("SASL mechanism")] = "PLAIN"
    group_id: Annotated[str | None, Label("Consumer group", advanced=True)] = None

    @property
    def group(self) -> str:
        """The consumer's group. librdkafka needs one, even if nothing is committed."""
        return self.group_id or "cubemill"


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.number}"


@dataclass(frozen=True)
class Cluster:
    """A consumer that is connected to a cluster."""

    server: Server
    config: ClusterConfig
    consumer: Consumer
    metadata: ClusterMetadata

    def offsets(self, partition: Partition) -> range:
        """The offsets that the partition holds now."""
        timeout = self.server.pull.timeout_seconds
        with self.server.attempting(f"look at {partition}"):
            return range(*self.consumer.get_watermark_offsets(TopicPartition(*partition), timeout))

    def read(self, ranges: Mapping[Partition, range]) -> Iterator[tuple[Partition, Message | int]]:
        """Yields each range's messages in order, and then the offset where it ended. Not every offset has a message."""
        pull = self.server.pull
        unfinished = {(partition.topic, partition.number): (partition, span) for partition, span in ranges.items()}
        with self.server.attempting("read"):
            self.consumer.assign([TopicPartition(*partition, span.start) for partition, span in ranges.items()])
            last_message_at = time.monotonic()
            while unfinished:
                pull.wait()
                if time.monotonic() - last_message_at > pull.timeout_seconds:
                    raise TimeoutError
                for message in self.consumer.consume(5000, 0.02):
                    error = message.error()
                    _raise_for_error(error, self.config)
                    key = cast(tuple[str, int], (message.topic(), message.partition()))
                    if key not in unfinished:
                        continue
                    partition, span = unfinished[key]
                    offset = message.offset() or 0
                    last_message_at = time.monotonic()
                    if error:  # the end of the partition
                        del unfinished[key]
                        yield partition, min(offset, span.stop)
                        continue
                    if offset in span:
                        yield partition, message
                    if offset + 1 >= span.stop:
                        del unfinished[key]
                        yield partition, span.stop


@contextmanager
def open_cluster(config: ClusterConfig, pull: Pull) -> Iterator[Cluster]:
    """Connects to the cluster. The consumer cannot reach a refused broker; the checks here give the reason."""
    server = _first_reachable(_check_allowed(config.brokers, pull))
    errors: list[KafkaError] = []
    options = _options(config, pull) | {"error_cb": errors.append}
    with guarded_consumer(config.brokers, options, pull.settings) as consumer:
        with server.attempting("start a session"):
            metadata = _metadata(consumer, config, errors, pull)
        _check_allowed([f"{broker.host}:{broker.port}" for broker in metadata.brokers.values()], pull)
        yield Cluster(server, config, consumer, metadata)


def _check_allowed(addresses: Sequence[str], pull: Pull) -> list[Server]:
    """Turns each `host:port` into a `Server`, and raises if the allowlist refuses one."""
    parts = [address.rpartition(":") for address in addresses]
    servers = [Server(host.strip("[]"), int(port), pull, (KafkaException,)) for host, _, port in parts]
    for server in servers:
        allowed_address(pull.settings, server.host, server.port)
    return servers


def _first_reachable(servers: list[Server]) -> Server:
    for server in servers[:-1]:
        with suppress(SourceError), server.connect():
            return server
    with servers[-1].connect():
        return servers[-1]


def _options(config: ClusterConfig, pull: Pull) -> dict[str, Any]:
    protocol = "SSL" if config.tls else "PLAINTEXT"
    options: dict[str, Any] = {
        **_CONSUMER_OPTIONS,
        "group.id": config.group,
        "security.protocol": protocol,
        "client.id": "cubemill",
        "enable.metrics.push": False,
        "log_level": 0,
    }
    if config.ca_certificate:
        options["ssl.ca.pem"] = config.ca_certificate
    if config.username:
        options["security.protocol"] = f"SASL_{protocol}"
        options["sasl.mechanism"] = config.sasl_mechanism
        options["sasl.username"] = config.username
        options["sasl.password"] = pull.secret("password")
    return options


def _metadata(consumer: Consumer, config: ClusterConfig, errors: list[KafkaError], pull: Pull) -> ClusterMetadata:
    """The cluster's brokers and topics. librdkafka retries even a wrong password, so `errors` is read between waits."""
    deadline = time.monotonic() + pull.timeout_seconds
    seconds = _FIRST_WAIT_SECONDS
    while time.monotonic() < deadline and not any(error.code() in _PERMANENT_ERRORS for error in errors):
        pull.wait()
        with suppress(KafkaException):
            return cast(ClusterMetadata, consumer.list_topics(timeout=seconds))
        seconds = min(2 * seconds, max(deadline - time.monotonic(), 0))
        message = consumer.poll(0)  # which also fills `errors`
        if message is not None:
            _raise_for_error(message.error(), config)
    causes = [error for error in errors if error.code() != KafkaError._ALL_BROKERS_DOWN]
    if causes:
        raise ConnectionError(causes[-1].str())
    raise TimeoutError


def _raise_for_error(error: KafkaError | None, config: ClusterConfig) -> None:
    """Raises for an error that the consumer delivers in place of a message. The end of a partition is none."""
    if error is None or error.code() == KafkaError._PARTITION_EOF:
        return
    if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        raise SourceError(
            f"The account has no rights on the consumer group '{config.group}', which the client needs even to read "
            "without committing. Grant it Describe and Read on that group, or set group_id to one that it may use"
        )
    raise KafkaException(error)
