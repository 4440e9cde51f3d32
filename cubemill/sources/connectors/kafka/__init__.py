"""JSON messages from Kafka topics. The offsets are the source's cursor, so they move only with the data."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Annotated, Literal

import msgspec
from confluent_kafka import Message, TopicPartition

from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import InvalidField, Progress, Pull, SourceError, Writer
from cubemill.sources.connectors.kafka.client import Cluster, ClusterConfig, Partition, open_cluster
from cubemill.sources.labels import Label
from cubemill.sources.net.sockets import check_login

_MAX_FILE_BYTES = 64 * MIB
_PROBE_MESSAGES = 100
_JSON_VALIDATOR = msgspec.json.Decoder(msgspec.Raw)


class Config(ClusterConfig, frozen=True, kw_only=True):
    topics: Annotated[tuple[str, ...], Label("Topics", example="attendance")] = ()
    topic_pattern: Annotated[
        str | None, Label("Pattern of topics", "In place of their names.", example="attendance-.*")
    ] = None
    on_gap: Annotated[
        Literal["fail", "oldest"],
        Label(
            "If unread messages have expired",
            choices={"fail": "Fail the pull", "oldest": "Go on from the oldest"},
            advanced=True,
        ),
    ] = "fail"
    messages_per_file: Annotated[int, msgspec.Meta(ge=1), Label("Messages in a file", advanced=True)] = 200_000

    def __post_init__(self) -> None:
        if bool(self.topics) == bool(self.topic_pattern):
            raise InvalidField("topics", "give either topics or topic_pattern")
        try:
            re.compile(self.topic_pattern or "")
        except re.error as error:
            raise InvalidField("topic_pattern", f"topic_pattern is not a regular expression: {error}") from None


class Position(msgspec.Struct, frozen=True):
    """How far a partition has been read. The last message's fingerprint shows whether it has been replaced since."""

    next: int  # the offset to read next
    last: int = -1  # the offset of the last message that was read
    last_fingerprint: str = msgspec.field(name="last_mark", default="")


def check(config: Config, pull: Pull) -> None:
    check_login(pull, config.username, config.ca_certificate)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Topics"]:
    with open_cluster(config, pull) as cluster:
        yield Topics(config, pull, cluster)


class Topics:
    """The messages of a source's topics, up to where each partition ended when the pull began."""

    def __init__(self, config: Config, pull: Pull, cluster: Cluster) -> None:
        self._config = config
        self._pull = pull
        self._cluster = cluster
        self._offsets = {partition: cluster.offsets(partition) for partition in self._partitions()}

    def read(self, cursor: object, out: Writer) -> Progress:
        stored = msgspec.convert(cursor or {}, dict[str, Position])
        positions = self._start_positions(stored)
        ranges = {
            partition: range(positions[partition].next, offsets.stop)
            for partition, offsets in self._offsets.items()
            if positions[partition].next < offsets.stop
        }
        last_messages, ends = self._copy(ranges, out)
        for partition, message in last_messages.items():
            offset = message.offset() or 0
            positions[partition] = Position(offset + 1, offset, _fingerprint(message))
        for partition, end in ends.items():
            positions[partition] = msgspec.structs.replace(positions[partition], next=end)
        acknowledge = None
        if self._config.group_id and ranges:
            acknowledge = partial(self._commit, positions)
        return Progress(
            stored | {str(partition): position for partition, position in positions.items()},
            has_more=len(ends) < len(ranges) and not self._pull.is_probe,
            is_new=True,
            acknowledge=acknowledge,
        )

    def _partitions(self) -> Iterator[Partition]:
        topics = self._cluster.metadata.topics
        names = self._config.topics
        pattern = self._config.topic_pattern
        if pattern:
            names = tuple(name for name in topics if re.fullmatch(pattern, name) and not name.startswith("__"))
        for name in names:
            if name not in topics or not topics[name].partitions:
                raise SourceError(f"{self._cluster.server} has no topic '{name}' that this account may read")
            yield from (Partition(name, number) for number in topics[name].partitions)

    def _start_positions(self, stored: dict[str, Position]) -> dict[Partition, Position]:
        """Where to start reading each partition: its stored position, or else its oldest message."""
        positions = {
            partition: stored.get(str(partition), Position(offsets.start))
            for partition, offsets in self._offsets.items()
        }
        for partition, gap in self._gaps(positions).items():
            if self._config.on_gap == "fail":
                raise SourceError(f"{partition} {gap}. To go on from its oldest message, set on_gap to oldest")
            positions[partition] = Position(self._offsets[partition].start)
        return positions

    def _gaps(self, positions: dict[Partition, Position]) -> dict[Partition, str]:
        """The partitions that cannot be resumed at their position, each with the reason."""
        replaced = "no longer holds what was read from it: its topic was made anew, or cut back"
        gaps = {}
        last_read = {}
        for partition, position in positions.items():
            offsets = self._offsets[partition]
            if position.next < offsets.start:
                gaps[partition] = f"deleted the offsets {position.next} to {offsets.start - 1} before they were read"
            elif position.next > offsets.stop:
                gaps[partition] = replaced
            elif position.next < offsets.stop and position.last in offsets:
                last_read[partition] = range(position.last, position.last + 1)
        for partition, message in self._cluster.read(last_read):
            if isinstance(message, Message) and _fingerprint(message) != positions[partition].last_fingerprint:
                gaps[partition] = replaced
        return gaps

    def _copy(
        self, ranges: dict[Partition, range], out: Writer
    ) -> tuple[dict[Partition, Message], dict[Partition, int]]:
        """Writes one file of messages. Returns each partition's last message, and the end of each that was finished."""
        last_messages = {}
        ends = {}
        lines = bytearray()
        limit = _PROBE_MESSAGES if self._pull.is_probe else self._config.messages_per_file
        for partition, message in islice(self._cluster.read(ranges), limit):
            if isinstance(message, int):
                ends[partition] = message
                continue
            last_messages[partition] = message
            lines += _json_line(message)
            if len(lines) > MIB:
                out.write(bytes(lines))
                lines.clear()
                if out.size > _MAX_FILE_BYTES:
                    break
        out.write(bytes(lines))
        return last_messages, ends

    def _commit(self, positions: dict[Partition, Position]) -> None:
        """Commits the offsets to the group, only so that Kafka's tools can show the lag. They are never read back."""
        offsets = [TopicPartition(*partition, position.next) for partition, position in positions.items()]
        self._cluster.consumer.commit(offsets=offsets, asynchronous=False)


def _fingerprint(message: Message) -> str:
    return f"{message.timestamp()[1]}-{zlib.crc32(message.value() or b'')}"


def _json_line(message: Message) -> bytes:
    """A message as a line. One that is not JSON becomes text that says where it came from, which ingestion rejects."""
    value = message.value() or b""
    try:
        _JSON_VALIDATOR.decode(value.decode())
    except (ValueError, RecursionError):
        return f"{message.topic()}/{message.partition()} offset {message.offset()}: {value!r}\n".encode()
    return value.translate(None, b"\r\n") + b"\n"
