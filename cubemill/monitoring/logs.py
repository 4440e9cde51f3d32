"""The log on standard error: JSON lines, or text on a terminal, written by a thread so that no one waits for it."""

import json
import logging
import os
import re
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import asyncpg
import msgspec

from cubemill.core.errors import Unavailable

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STDERR = 2
_OUR_PACKAGE = "cubemill"
_MAX_QUEUED_LINES = 20_000
_FLUSH_SECONDS = 0.05
_CLOSE_TIMEOUT_SECONDS = 2
_NEEDS_NO_QUOTES = re.compile(r"[\w./:{}@+-]+", re.ASCII)

Line = dict[str, object]


class Log(logging.Handler):
    """A handler that queues lines for a writer thread. When the queue is full, lines are dropped and counted."""

    def __init__(self, descriptor: int, level: int) -> None:
        super().__init__(level)
        self._descriptor = descriptor
        self._render = _as_text if os.isatty(descriptor) else _as_json
        self._queue: deque[tuple[float, int, str, Mapping[str, object]]] = deque()
        self._dropped = self._dropped_reported = 0
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._flush_until_closed, name="log", daemon=True)
        self._writer.start()

    def add(self, level: int, message: str, fields: Mapping[str, object]) -> None:
        """Queues a line. The busiest callers use this directly, as a `LogRecord` costs ten times as much."""
        if level < self.level:
            return
        if len(self._queue) < _MAX_QUEUED_LINES:
            self._queue.append((time.time(), level, message, fields))
        else:
            self._dropped += 1

    def emit(self, record: logging.LogRecord) -> None:
        """Queues a record. Whatever it has in `extra={"fields": ...}` becomes fields of its line."""
        fields: Line = dict(getattr(record, "fields", {}))
        current = request_id.get()
        if current:
            fields["request_id"] = current
        if record.exc_info and record.exc_info[1]:
            fields["traceback"] = _traceback_lines(record.exc_info[1])
        self.add(record.levelno, _message(record), fields)

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._writer.join(_CLOSE_TIMEOUT_SECONDS)
        super().close()

    def _flush_until_closed(self) -> None:
        while not self._closing.wait(_FLUSH_SECONDS):
            self._write_queued()
        self._write_queued()

    def _write_queued(self) -> None:
        entries = [self._queue.popleft() for _ in range(len(self._queue))]
        dropped = self._dropped - self._dropped_reported
        if dropped:
            self._dropped_reported += dropped
            entries.append((time.time(), logging.WARNING, "The log fell behind", {"dropped_lines": dropped}))
        unwritten = memoryview(b"".join([self._render(_line(*entry)) for entry in entries]))
        with suppress(OSError):  # a closed pipe or a full disk must not end the log for good
            while unwritten:
                unwritten = unwritten[os.write(self._descriptor, unwritten) :]


@contextmanager
def logging_to_stderr(level_name: str) -> Iterator[Log]:
    """Sets up the log. Libraries log only warnings and above: below that, they quote URLs and bodies."""
    log = Log(_STDERR, logging.getLevelNamesMapping()[level_name.upper()])
    logging.basicConfig(level=logging.WARNING, handlers=[log], force=True)
    logging.captureWarnings(True)
    logging.getLogger(_OUR_PACKAGE).setLevel(log.level)
    try:
        yield log
    finally:
        logging.getLogger().removeHandler(log)
        log.close()


def _message(record: logging.LogRecord) -> str:
    """A record's message, without the parts that may quote a user's data."""
    if record.name.partition(".")[0] != _OUR_PACKAGE:
        # What a library quotes comes in its arguments, in brackets or quotes, or on a later line.
        return f"{record.name}: " + re.split(r"""[\n(<\['"]""", str(record.msg), maxsplit=1)[0].strip()
    if not record.args or not isinstance(record.args, tuple):
        return record.getMessage()
    return str(record.msg) % tuple(_safe_argument(argument) for argument in record.args)


def _safe_argument(argument: object) -> object:
    if isinstance(argument, BaseException):
        return _describe_error(argument)
    return argument


def _describe_error(error: BaseException) -> str:
    """Names an error without its own text, which may quote a cell."""
    name = type(error).__name__
    if isinstance(error, Unavailable):
        return str(error)
    if isinstance(error, asyncpg.PostgresError):
        return f"{name} (SQLSTATE {error.sqlstate})"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name} ({os.strerror(error.errno)})"
    return name


def _traceback_lines(error: BaseException) -> list[str]:
    """The error and where it was raised, innermost last; then the same for each of its causes."""
    lines: list[str] = []
    errors = [error]
    for current in errors:  # the list grows as causes are found
        lines.append(_describe_error(current))
        for frame, number in traceback.walk_tb(current.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{number} in {frame.f_code.co_name}")
        errors.extend(cause for cause in _causes(current) if cause not in errors)
    return lines


def _causes(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return list(error.exceptions)
    cause = error.__cause__ or error.__context__
    return [cause] if cause else []


def _line(timestamp: float, level: int, message: str, fields: Mapping[str, object]) -> Line:
    return {
        "time": datetime.fromtimestamp(timestamp, UTC),
        "level": logging.getLevelName(level).lower(),
        "message": message,
        **fields,
    }


def _as_json(line: Line) -> bytes:
    try:
        return msgspec.json.encode(line) + b"\n"
    except UnicodeEncodeError:  # a name on disk need not be Unicode
        return json.dumps(line, default=datetime.isoformat).encode() + b"\n"


def _as_text(line: Line) -> bytes:
    """Renders a line for a terminal. Whatever could move the cursor, or pass for another line or field, is escaped."""
    fields = msgspec.to_builtins(line)
    timestamp = fields.pop("time")
    level = fields.pop("level")
    message = fields.pop("message")
    trace = fields.pop("traceback", ())
    if not message.isprintable():
        message = repr(message)
    pairs = [f"{name}={_quoted(value)}" for name, value in fields.items() if value is not None]
    head = " ".join([f"{timestamp[:19]}Z", f"{level.upper():7}", message, *pairs])
    return "\n  ".join([head, *trace]).encode() + b"\n"


def _quoted(value: object) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(str(value)):
        return str(value)
    return repr(value)
