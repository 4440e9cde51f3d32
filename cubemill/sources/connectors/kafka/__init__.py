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
from cubemill.sources.connectors.base import Progress, Pull, SourceError, Writer
from cubemill.sources.connectors.kafka.client import Cluster, ClusterConfig, Partition, reached
from cubemill.sources.net.sockets import check_login

_FILE_BYTES = 64 * MIB
_PROBED_MESSAGES = 100
_VALIDATOR = msgspec.json.Decoder(msgspec.Raw)


class Config(ClusterConfig, frozen=True, kw_only=True):
    topics: tuple[str, ...] = ()
    topic_pattern: str | None = None
    on_gap: Literal["fail", "oldest"] = "fail"
    messages_per_file: Annotated[int, msgspec.Meta(ge=1)] = 200_000

    def __post_init__(self) -> None:
        if bool(self.topics) == bool(self.topic_pattern):
            raise ValueError("give either topics or topic_pattern")
        try:
            re.compile(self.topic_pattern or "")
        except re.error as error:
            raise ValueError(f"topic_pattern is not a regular expression: {error}") from None


class Position(msgspec.Struct, frozen=True):
    """How far a partition has been read. Its last message is the witness that it is still the same partition."""

    next: int
    last: int = -1
    last_mark: str = ""


def check(config: Config, pull: Pull) -> None:
    check_login(pull, config.username, config.ca_certificate)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Topics"]:
    with reached(config, pull) as cluster:
        yield Topics(config, pull, cluster)


class Topics:
    """A pull reads up to where each partition ended when it began."""

    def __init__(self, config: Config, pull: Pull, cluster: Cluster) -> None:
        self._config, self._pull, self._cluster = config, pull, cluster
        self._held = {partition: cluster.held(partition) for partition in self._partitions()}

    def read(self, cursor: object, out: Writer) -> Progress:
        stored = msgspec.convert(cursor or {}, dict[str, Position])
        positions = self._resumed(stored)
        stretches = {each: range(positions[each].next, held.stop) for each, held in self._held.items()}
        stretches = {each: span for each, span in stretches.items() if span}
        latest, ended = self._copy(stretches, out)
        for partition, message in latest.items():
            offset = message.offset() or 0
            positions[partition] = Position(offset + 1, offset, _mark(message))
        for partition, end in ended.items():
            positions[partition] = msgspec.structs.replace(positions[partition], next=end)
        return Progress(
            stored | {str(partition): position for partition, position in positions.items()},
            has_more=len(ended) < len(stretches) and not self._pull.is_probe,
            is_new=True,
            acknowledge=partial(self._commit, positions) if self._config.group_id and stretches else None,
        )

    def _partitions(self) -> Iterator[Partition]:
        topics, names = self._cluster.metadata.topics, self._config.topics
        if pattern := self._config.topic_pattern:
            names = tuple(name for name in topics if re.fullmatch(pattern, name) and not name.startswith("__"))
        for name in names:
            if name not in topics or not topics[name].partitions:
                raise SourceError(f"{self._cluster.server} has no topic '{name}' that this account may read")
            yield from (Partition(name, number) for number in topics[name].partitions)

    def _resumed(self, stored: dict[str, Position]) -> dict[Partition, Position]:
        positions = {each: stored.get(str(each), Position(held.start)) for each, held in self._held.items()}
        for partition, gap in self._gaps(positions).items():
            if self._config.on_gap == "fail":
                raise SourceError(f"{partition} {gap}. To go on from its oldest message, set on_gap to oldest")
            positions[partition] = Position(self._held[partition].start)
        return positions

    def _gaps(self, positions: dict[Partition, Position]) -> dict[Partition, str]:
        """What keeps each partition from being read on where it was left."""
        remade = "no longer holds what was read from it: its topic was made anew, or cut back"
        gaps, witnesses = {}, {}
        for partition, position in positions.items():
            held = self._held[partition]
            if position.next < held.start:
                gaps[partition] = f"deleted the offsets {position.next} to {held.start - 1} before they were read"
            elif position.next > held.stop:
                gaps[partition] = remade
            elif position.next < held.stop and position.last in held:
                witnesses[partition] = range(position.last, position.last + 1)
        for partition, message in self._cluster.read(witnesses):
            if isinstance(message, Message) and _mark(message) != positions[partition].last_mark:
                gaps[partition] = remade
        return gaps

    def _copy(
        self, stretches: dict[Partition, range], out: Writer
    ) -> tuple[dict[Partition, Message], dict[Partition, int]]:
        """Writes one file's worth. Gives each partition's last message, and the end of each that was finished."""
        latest, ended, lines = {}, {}, bytearray()
        most = _PROBED_MESSAGES if self._pull.is_probe else self._config.messages_per_file
        for partition, message in islice(self._cluster.read(stretches), most):
            if isinstance(message, int):
                ended[partition] = message
                continue
            latest[partition] = message
            lines += _line(message)
            if len(lines) > MIB:
                out.write(bytes(lines))
                lines.clear()
                if out.size > _FILE_BYTES:
                    break
        out.write(bytes(lines))
        return latest, ended

    def _commit(self, positions: dict[Partition, Position]) -> None:
        """Only so that Kafka's own tools can show the lag. It is never read back."""
        offsets = [TopicPartition(*partition, position.next) for partition, position in positions.items()]
        self._cluster.consumer.commit(offsets=offsets, asynchronous=False)


def _mark(message: Message) -> str:
    return f"{message.timestamp()[1]}-{zlib.crc32(message.value() or b'')}"


def _line(message: Message) -> bytes:
    """What is not JSON becomes a line of text that says where it came from, and which ingestion rejects."""
    value = message.value() or b""
    try:
        _VALIDATOR.decode(value.decode())
    except (ValueError, RecursionError):
        return f"{message.topic()}/{message.partition()} offset {message.offset()}: {value!r}\n".encode()
    return value.translate(None, b"\r\n") + b"\n"
