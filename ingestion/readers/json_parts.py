"""Decoding JSON of any length in bounded memory: a long list stays as text, and is decoded a part at a time.

This module only finds where the text can be cut. Each part is checked and decoded by `decode_json`.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, is_nested_past
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES, VALUE_BYTES, max_record_bytes, record_too_large

_WINDOW_BYTES = JSON_BATCH_BYTES // 2  # a part of several items lies within two windows
_SHORT_TEXT_BYTES = 4096
_KEY = re.compile(rb'\s*("(?:[^"\\]|\\.)*+")\s*:')
_WHITE_SPACE = b" \t\r\n"
_DEPTH_CHANGES = np.zeros(256, np.int8)  # by byte
_DEPTH_CHANGES[list(b"[{")] = 1
_DEPTH_CHANGES[list(b"]}")] = -1


class _Span(NamedTuple):
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class LongList:
    """A JSON list that is decoded again each time that it is read. Reading it raises if its text is not valid."""

    decoder: "_Decoder"
    spans: Sequence[_Span]

    def parts(self) -> Iterator[list[Any]]:
        return (self.decoder.decode_whole(span, b"[]") for span in self.spans)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.parts())

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(map(len, self.parts()))


def parts_of(items: list[Any] | LongList) -> Iterator[list[Any]]:
    if isinstance(items, LongList):
        return items.parts()
    return iter([items])


def decode_text(text: bytes, settings: Settings) -> Any:
    """The value of some JSON, with a `LongList` for each long list that is not inside another list."""
    if len(text) > JSON_BATCH_BYTES:
        return decode_file(io.BytesIO(text), settings)
    value = decode_json(text)
    # Counting brackets is far faster than walking the value, and clears nearly every record.
    may_be_too_deep = _count(text, b"{") + _count(text, b"[") > settings.max_nesting
    if may_be_too_deep and is_nested_past(value, settings.max_nesting, text):
        raise _too_deep(settings)
    return value


def decode_file(file: BinaryIO, settings: Settings) -> Any:
    """Like `decode_text`, for a file of UTF-8. The file must stay open while its lists are in use."""
    size = file.seek(0, io.SEEK_END)
    if size <= JSON_BATCH_BYTES:
        file.seek(0)
        return decode_text(file.read(), settings)
    return _Decoder(file, settings).decode(_Span(0, size))


def decoded_size(text: bytes) -> int:
    """Roughly the memory that this JSON takes once decoded."""
    return len(text) + VALUE_BYTES * (_count(text, b",") + _count(text, b"[") + 2 * _count(text, b"{"))


def _count(text: bytes, byte: bytes) -> int:
    """`text.count(byte)`, which NumPy does several times as fast once the text is long."""
    if len(text) < _SHORT_TEXT_BYTES:
        return text.count(byte)
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(byte)))


class _Decoder:
    def __init__(self, file: BinaryIO, settings: Settings) -> None:
        self._file = file
        self._settings = settings
        self._held_bytes = 0  # of all that is decoded outside the long lists

    def decode(self, span: _Span) -> Any:
        """The one value that fills this span."""
        start = self._skip_space(span)
        opening = self._read(_Span(start, start + 1))
        if opening not in (b"[", b"{"):
            return self._decode_and_hold(span, b"")
        parts = list(self._parts(start + 1))
        end = parts[-1].end
        if opening + self._read(_Span(end, end + 1)) not in (b"[]", b"{}"):
            raise _syntax_error("the wrong closing bracket", end)
        if self._skip_space(_Span(end + 1, span.end)) < span.end:
            raise _syntax_error("trailing characters", end + 1)
        for part in parts:
            if len(parts) > 1 and self._skip_space(part) == part.end:
                raise _syntax_error("a comma with no value beside it", part.start)
        if opening == b"[":
            return LongList(self, parts)
        return self._decode_object(parts)

    def decode_whole(self, span: _Span, brackets: bytes) -> Any:
        return decode_json(self._within_limit(span, brackets), offset=span.start - len(brackets[:1]))

    def _decode_object(self, parts: Sequence[_Span]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for part in parts:
            key = None
            if part.size > JSON_BATCH_BYTES:  # so it is a single member
                key = _KEY.match(self._read(_Span(part.start, part.start + _WINDOW_BYTES)))
            if key:
                members[decode_json(key[1], offset=part.start)] = self.decode(_Span(part.start + key.end(), part.end))
            else:
                members |= self._decode_and_hold(part, b"{}")
        return members

    def _decode_and_hold(self, span: _Span, brackets: bytes) -> Any:
        self._held_bytes += decoded_size(self._within_limit(span, brackets))
        if self._held_bytes > max_record_bytes(self._settings):
            raise record_too_large(self._settings, "The JSON outside any long list")
        return self.decode_whole(span, brackets)

    def _within_limit(self, span: _Span, brackets: bytes) -> bytes:
        """The span's text between these brackets. Raises if it is a single value that is too large to decode."""
        limit = max_record_bytes(self._settings)
        if span.size <= limit:
            text = brackets[:1] + self._read(span) + brackets[1:]
            if span.size <= JSON_BATCH_BYTES or decoded_size(text) <= limit:
                return text
        raise record_too_large(self._settings, f"The JSON record at byte {span.start:,}")

    def _parts(self, start: int) -> Iterator[_Span]:
        """Cuts a list or object, whose content begins here, at its commas. A long item is a part by itself."""
        for first_cut, last_cut in self._cuts(start):
            if first_cut - start > _WINDOW_BYTES and first_cut < last_cut:
                yield _Span(start, first_cut)
                start = first_cut + 1
            yield _Span(start, last_cut)
            start = last_cut + 1

    def _cuts(self, position: int) -> Iterator[tuple[int, int]]:
        """For each window of the text, where the first and the last of the items that end in it do so."""
        depth = 0
        is_in_string = False
        while True:
            window = self._read(_Span(position, position + _WINDOW_BYTES))
            # With escapes blanked, every quote opens or closes a string. Half an escape waits for the next window.
            window = window.replace(b"\\\\", b"__").replace(b'\\"', b"__").removesuffix(b"\\")
            if not window:
                raise _syntax_error("it ends too soon", position)
            codes = np.frombuffer(window, np.uint8)
            in_string = np.logical_xor.accumulate(codes == ord('"')) ^ is_in_string
            depths = depth + np.cumsum(_DEPTH_CHANGES.take(codes) * ~in_string, dtype=np.int32)
            closing = np.flatnonzero(depths < 0)[:1]
            length = closing[0] if len(closing) else len(codes)
            if depths[:length].max(initial=0) >= self._settings.max_nesting:
                raise _too_deep(self._settings)
            is_cut = (codes == ord(",")) & (depths == 0) & ~in_string
            cuts = np.append(np.flatnonzero(is_cut[:length]), closing)
            if len(cuts):
                yield position + int(cuts[0]), position + int(cuts[-1])
            if len(closing):
                return
            position += len(window)
            depth = int(depths[-1])
            is_in_string = bool(in_string[-1])

    def _skip_space(self, span: _Span) -> int:
        """Where the span's first character other than white space is, or else its end."""
        for start in range(span.start, span.end, io.DEFAULT_BUFFER_SIZE):
            end = min(start + io.DEFAULT_BUFFER_SIZE, span.end)
            rest = self._read(_Span(start, end)).lstrip(_WHITE_SPACE)
            if rest:
                return end - len(rest)
        return span.end

    def _read(self, span: _Span) -> bytes:
        self._file.seek(span.start)
        return self._file.read(span.size)


def _syntax_error(problem: str, position: int) -> Invalid:
    return Invalid(f"Not valid JSON: {problem} (byte {position})")


def _too_deep(settings: Settings) -> Invalid:
    return Invalid(settings.limit_message("max_nesting", "The JSON's nesting"))
