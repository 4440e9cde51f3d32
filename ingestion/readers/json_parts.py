"""Decoding JSON of any length in bounded memory: a long list stays as text, and is decoded a part at a time.

This module only finds where the text can be cut. Each part is checked and decoded by `decode_json` or as columns.
"""

import io
import re
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, is_nested_past
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES, VALUE_BYTES, max_record_bytes, record_too_large
from cubemill.ingestion.readers.json_columns import ColumnDecoder, decoder_of
from cubemill.ingestion.readers.json_frames import FrameDecoder

_Places: TypeAlias = NDArray[np.intp]  # positions in a window, in order

_WINDOW_BYTES = JSON_BATCH_BYTES // 2  # a part of several items lies within two windows
_SHORT_TEXT_BYTES = 4096
_KEY = re.compile(rb'\s*("(?:[^"\\]|\\.)*+")\s*:')
_WHITE_SPACE = b" \t\r\n"
_TO_BRACES = ord("{") - ord("[")  # the one bit in which square brackets differ from braces


class _Span(NamedTuple):
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


# The parts of each long list or object of one text, by where it starts.
Cuts: TypeAlias = MutableMapping[int, list[_Span]]


@dataclass(frozen=True)
class LongList:
    """A JSON list that is decoded again each time that it is read. Reading it raises if its text is not valid."""

    decoder: "_Decoder"
    spans: Sequence[_Span]
    columns: ColumnDecoder | None = None  # with it, a part may be `RecordColumns`

    def parts(self) -> Iterator[Sequence[Any]]:
        return (self.decoder.decode_items(span, self.columns) for span in self.spans)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.parts())

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(map(len, self.parts()))


def parts_of(items: Sequence[Any] | LongList, columns: ColumnDecoder | None = None) -> Iterator[Sequence[Any]]:
    """With `columns`, a part of a long list may be `RecordColumns`."""
    if isinstance(items, LongList):
        return replace(items, columns=columns or items.columns).parts()
    return iter([items])


def decode_text(text: bytes, settings: Settings) -> Any:
    """The value of some JSON, with a `LongList` for each long list that is not inside another list."""
    if len(text) > JSON_BATCH_BYTES:
        return decode_file(io.BytesIO(text), settings, {})
    value = decode_json(text)
    # Counting brackets is far faster than walking the value, and clears nearly every record.
    may_be_too_deep = count_byte(text, b"{") + count_byte(text, b"[") > settings.max_nesting
    if may_be_too_deep and is_nested_past(value, settings.max_nesting, text):
        raise _too_deep(settings)
    return value


def decode_file(file: BinaryIO, settings: Settings, cuts: Cuts) -> Any:
    """Like `decode_text`, for a file of UTF-8. The file must stay open while its lists are in use.

    `cuts` starts empty, and saves finding them again if the same text is decoded later.
    """
    size = file.seek(0, io.SEEK_END)
    if size <= JSON_BATCH_BYTES:
        file.seek(0)
        return decode_text(file.read(), settings)
    return _Decoder(file, settings, cuts).decode(_Span(0, size))


def decoded_size(text: bytes) -> int:
    """Roughly the memory that this JSON takes once decoded."""
    return len(text) + VALUE_BYTES * (count_byte(text, b",") + count_byte(text, b"[") + 2 * count_byte(text, b"{"))


def count_byte(text: bytes, byte: bytes) -> int:
    """`text.count(byte)`, which NumPy does several times as fast once the text is long."""
    if len(text) < _SHORT_TEXT_BYTES:
        return text.count(byte)
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(byte)))


class _Decoder:
    def __init__(self, file: BinaryIO, settings: Settings, cuts: Cuts) -> None:
        self._file = file
        self._known_cuts = cuts
        self._settings = settings
        self._frame_decoder = cache(FrameDecoder)  # one for each set of keys
        self._held_bytes = 0  # of all that is decoded outside the long lists

    def decode(self, span: _Span) -> Any:
        """The one value that fills this span."""
        start = self._skip_space(span)
        opening = self._read(_Span(start, start + 1))
        if opening not in (b"[", b"{"):
            return self._decode_and_hold(span, b"")
        if start not in self._known_cuts:
            self._known_cuts[start] = list(self._parts(start + 1))
        parts = self._known_cuts[start]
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

    def decode_items(self, span: _Span, columns: ColumnDecoder | None) -> Sequence[Any]:
        """The items in one part of a list."""
        text = self._within_limit(span, b"[]")

        def as_list() -> list[Any]:
            items: list[Any] = decode_json(text, offset=span.start - 1)
            return items

        def decode_as(record: Any) -> Any:
            return decoder_of(list[record]).decode(text)

        if columns is None:
            return as_list()
        uniform = self._frame_decoder(columns.keys).decode(text, as_list)
        if uniform:
            return uniform
        return columns.decode(decode_as, as_list, size=len(text), max_count=count_byte(text, b"{")) or as_list()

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
        text = self._within_limit(span, brackets)
        self._held_bytes += decoded_size(text)
        if self._held_bytes > max_record_bytes(self._settings):
            raise record_too_large(self._settings, "The JSON outside any long list")
        return decode_json(text, offset=span.start - len(brackets[:1]))

    def _within_limit(self, span: _Span, brackets: bytes) -> bytes:
        """The span's text between these brackets. Raises if it is a single value that is too large to decode."""
        limit = max_record_bytes(self._settings)
        if span.size <= limit:
            text = b"".join([brackets[:1], self._read(span), brackets[1:]])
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
            if b"\\" in window:
                window = window.replace(b"\\\\", b"__").replace(b'\\"', b"__").removesuffix(b"\\")
            if not window:
                raise _syntax_error("it ends too soon", position)
            codes = np.frombuffer(window, np.uint8)
            quotes = _Quotes(codes, is_in_string)
            braces = codes | _TO_BRACES
            brackets = quotes.outside(np.flatnonzero((braces == ord("{")) | (braces == ord("}"))))
            # The depth before the first bracket, and after each.
            depths = np.cumsum(np.append(depth, np.where(braces[brackets] == ord("{"), 1, -1)))
            closing = brackets[depths[1:] < 0][:1]
            length = closing[0] if len(closing) else len(codes)
            if depths[: brackets.searchsorted(length) + 1].max() >= self._settings.max_nesting:
                raise _too_deep(self._settings)
            is_between_items = np.repeat(depths == 0, np.diff(brackets, prepend=0, append=len(codes)))
            between_items = np.flatnonzero(((codes == ord(",")) & is_between_items)[:length])
            cuts = np.append(quotes.outside(between_items), closing)
            if len(cuts):
                yield position + int(cuts[0]), position + int(cuts[-1])
            if len(closing):
                return
            position += len(window)
            depth = int(depths[-1])
            is_in_string = quotes.ends_in_string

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


class _Quotes:
    """Where the quotes of a window are. As one bit for each byte, they are counted far faster than as a list."""

    def __init__(self, codes: NDArray[np.uint8], starts_in_string: bool) -> None:
        bits = np.packbits(codes == ord('"'), bitorder="little")
        self._words = np.pad(bits, (0, -len(bits) % 8)).view("<u8")
        self._counts_before = np.cumsum(np.append(starts_in_string, np.bitwise_count(self._words)))  # each word
        self.ends_in_string = bool(self._counts_before[-1] % 2)

    def outside(self, places: _Places) -> _Places:
        """Those of the places that are in no string."""
        words = places >> 6
        earlier_bits = (np.uint64(1) << (places & 63).astype(np.uint64)) - np.uint64(1)
        counts = self._counts_before[words] + np.bitwise_count(self._words[words] & earlier_bits)
        outside: _Places = places[counts & 1 == 0]
        return outside


def _syntax_error(problem: str, position: int) -> Invalid:
    return Invalid(f"Not valid JSON: {problem} (byte {position})")


def _too_deep(settings: Settings) -> Invalid:
    return Invalid(settings.limit_message("max_nesting", "The JSON's nesting"))
