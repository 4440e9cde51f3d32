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
_MOST_WAITING = 20_000
_GATHER_SECONDS = 0.05
_FAREWELL_SECONDS = 2
_PLAIN = re.compile(r"[\w./:{}@+-]+", re.ASCII)

Line = dict[str, object]


class Log(logging.Handler):
    """Lines that come faster than `descriptor` takes them are dropped and counted."""

    def __init__(self, descriptor: int, level: int) -> None:
        super().__init__(level)
        self._descriptor = descriptor
        self._render = _as_text if os.isatty(descriptor) else _as_json
        self._waiting: deque[tuple[float, int, str, Mapping[str, object]]] = deque()
        self._dropped = self._dropped_and_told = 0
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="log", daemon=True)
        self._writer.start()

    def add(self, level: int, message: str, fields: Mapping[str, object]) -> None:
        """The way in for the busiest callers: a `LogRecord` costs ten times as much."""
        if level < self.level:
            return
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append((time.time(), level, message, fields))
        else:
            self._dropped += 1

    def emit(self, record: logging.LogRecord) -> None:
        """A record's `extra={"fields": ...}` become fields of its line."""
        fields: Line = dict(getattr(record, "fields", {}))
        if current := request_id.get():
            fields["request_id"] = current
        if record.exc_info and record.exc_info[1]:
            fields["traceback"] = _trace(record.exc_info[1])
        self.add(record.levelno, _message(record), fields)

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._writer.join(_FAREWELL_SECONDS)
        super().close()

    def _keep_writing(self) -> None:
        while not self._closing.wait(_GATHER_SECONDS):
            self._write_waiting()
        self._write_waiting()

    def _write_waiting(self) -> None:
        entries = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if dropped := self._dropped - self._dropped_and_told:
            self._dropped_and_told += dropped
            entries.append((time.time(), logging.WARNING, "The log fell behind", {"dropped_lines": dropped}))
        rest = memoryview(b"".join([self._render(_line(*entry)) for entry in entries]))
        with suppress(OSError):  # a closed pipe or a full disk must not end the log for good
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]


@contextmanager
def logging_to_stderr(level_name: str) -> Iterator[Log]:
    """Libraries are heard only from warnings up: below that they quote URLs and bodies."""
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
    if record.name.partition(".")[0] != _OUR_PACKAGE:
        # What a library quotes comes in its arguments, in brackets or quotes, or on a later line.
        return f"{record.name}: " + re.split(r"""[\n(<\['"]""", str(record.msg), maxsplit=1)[0].strip()
    if not record.args or not isinstance(record.args, tuple):
        return record.getMessage()
    return str(record.msg) % tuple(_named(each) if isinstance(each, BaseException) else each for each in record.args)


def _named(error: BaseException) -> str:
    """An error without its own text, which may quote a cell."""
    name = type(error).__name__
    if isinstance(error, Unavailable):
        return str(error)
    if isinstance(error, asyncpg.PostgresError):
        return f"{name} (SQLSTATE {error.sqlstate})"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name} ({os.strerror(error.errno)})"
    return name


def _trace(error: BaseException) -> list[str]:
    """The error and where it was raised, innermost last; then the same for each error behind it."""
    lines: list[str] = []
    errors = [error]
    for each in errors:
        lines.append(_named(each))
        for frame, number in traceback.walk_tb(each.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{number} in {frame.f_code.co_name}")
        behind = each.exceptions if isinstance(each, BaseExceptionGroup) else [each.__cause__ or each.__context__]
        errors.extend(cause for cause in behind if cause is not None and cause not in errors)
    return lines


def _line(at: float, level: int, message: str, fields: Mapping[str, object]) -> Line:
    return {
        "time": datetime.fromtimestamp(at, UTC),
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
    """Whatever could move the cursor, or pass for another line or field, is escaped."""
    fields = msgspec.to_builtins(line)
    at, level, message, trace = (fields.pop(name, ()) for name in ("time", "level", "message", "traceback"))
    pairs = [
        f"{name}={value if _PLAIN.fullmatch(str(value)) else repr(value)}"
        for name, value in fields.items()
        if value is not None
    ]
    shown = message if message.isprintable() else repr(message)
    head = " ".join([f"{at[:19]}Z", f"{level.upper():7}", shown, *pairs])
    return "\n  ".join([head, *trace]).encode() + b"\n"
