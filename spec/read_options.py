"""Reading options: what an upload's form, or a spec's `read`, may say about how a file is written."""

import codecs
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.spec.violations import parse_as
from cubemill.store.jobs.cron import time_zone

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"}
_WRITTEN_AS_JSON = {"header_row", "data_row", "max_invalid", "columns", "null_values"}


class ReadOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None  # empty, or "none": nothing is quoted
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    null_values: tuple[str, ...] | None = None
    header_row: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    data_row: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    columns: dict[str, str | None] | None = None
    sheet: str | None = None
    member: str | None = None
    record_path: str | None = None
    max_invalid: Annotated[float, Meta(ge=0)] | None = None

    @classmethod
    def parse(cls, stated: object, within: tuple[str, ...] = ()) -> "ReadOptions":
        plain = msgspec.json.decode(encode_json(stated))  # a share is a float here, not a Decimal
        options = parse_as(plain, cls, within=within)
        delimiter = options.delimiter and _DELIMITER_NAMES.get(options.delimiter.lower(), options.delimiter)
        options = msgspec.structs.replace(
            options, delimiter=delimiter, quote="" if options.quote == "none" else options.quote
        )
        options._check()
        return options

    @classmethod
    def from_form(cls, form: Mapping[str, object]) -> "ReadOptions":
        """Where a value is text, a list is JSON or separated by commas, and a blank is not stated."""
        stated: dict[str, object] = {}
        for name in cls.__struct_fields__:
            if (text := form.get(name)) in (None, ""):
                continue
            if not isinstance(text, str):
                stated[name] = text
            elif name == "null_values" and not text.startswith("["):
                stated[name] = text.split(",")
            elif name in _WRITTEN_AS_JSON:
                stated[name] = _json_or_text(text)
            else:
                stated[name] = text
        return cls.parse(stated)

    def with_defaults(self, defaults: "ReadOptions") -> "ReadOptions":
        return msgspec.structs.replace(defaults, **{name: getattr(self, name) for name in self.stated()})

    def stated(self) -> list[str]:
        return [name for name in self.__struct_fields__ if getattr(self, name) is not None]

    def _check(self) -> None:
        for name, mark in (("delimiter", self.delimiter), ("quote", self.quote or None)):
            if mark is not None and (len(mark.encode()) != 1 or mark in "\r\n\0" or mark.isalnum()):
                raise Invalid(f"{name} must be one punctuation character, not {mark!r}")
        if self.quote and self.quote.isspace():
            raise Invalid("quote must be one punctuation character, or none")
        if self.delimiter is not None and self.delimiter == ('"' if self.quote is None else self.quote):
            raise Invalid("delimiter and quote must differ")
        if self.timezone is not None:
            time_zone(self.timezone)
        if self.header_row and self.data_row and self.data_row <= self.header_row:
            raise Invalid("data_row must come after header_row")
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.date_format is not None:
            _check_date_format(self.date_format)


def _json_or_text(text: str) -> object:
    try:
        return decode_json(text)
    except Invalid:
        return text


def _check_encoding(name: str) -> None:
    try:
        codecs.decode("".encode(name), name)
        is_known = codecs.lookup(name).name not in _NOT_CHARACTER_SETS
    except (LookupError, ValueError):
        is_known = False
    if not is_known:
        raise Invalid(f"encoding '{name}' is unknown; use a name such as utf-8, cp1252 or utf-16")


def _check_date_format(pattern: str) -> None:
    """A pattern must give back the day that it wrote: one that lacks the year would read every date as 1900."""
    day = datetime(2024, 11, 23, tzinfo=time_zone("UTC"))
    try:
        whole = datetime.strptime(day.strftime(pattern), pattern).date() == day.date()
    except Exception:  # strptime raises re.error, too, for a repeated directive
        whole = False
    if not whole:
        raise Invalid(f"date_format '{pattern}' must give the day, month and year, as %d/%m/%Y does")
    if pattern.startswith("%Y-%d-%m"):
        raise Invalid(f"date_format '{pattern}' cannot be told from ISO dates; save the dates in another spelling")
