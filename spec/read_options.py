"""Parsing and validating read options, from a spec's `read` or an upload's form."""

import codecs
from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import decode_json, encode_json
from cubemill.core.time_zones import time_zone
from cubemill.spec.columns import Column
from cubemill.spec.names import format_list, sql_name
from cubemill.spec.violations import parse_as

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"}
_WRITTEN_AS_JSON = {
    "as_typed",
    "header_row",
    "data_row",
    "max_invalid",
    "columns",
    "null_values",
    "fill_down",
    "unpivot",
    "values",
    "cells",
    "map",
}


def parse_read_options(raw: object, within: tuple[str, ...] = ()) -> ReadOptions:
    """The options in a JSON object. `within` is the object's path in its document, for error messages."""
    with_floats = msgspec.json.decode(encode_json(raw))  # `max_invalid` is a float here, not a Decimal
    options = parse_as(with_floats, ReadOptions, within=within)
    if options.delimiter:
        delimiter = _DELIMITER_NAMES.get(options.delimiter.lower(), options.delimiter)
        options = msgspec.structs.replace(options, delimiter=delimiter)
    if options.quote == "none":
        options = msgspec.structs.replace(options, quote="")
    _validate(options)
    return options


def read_options_from_form(form: Mapping[str, object]) -> ReadOptions:
    """The options among a form's fields. A list is JSON or separated by commas, and a blank field is ignored."""
    raw: dict[str, object] = {}
    for name in ReadOptions.__struct_fields__:
        value = form.get(name)
        if value in (None, ""):
            continue
        if not isinstance(value, str):
            raw[name] = value
        elif name in ("null_values", "fill_down") and not value.startswith("["):
            raw[name] = value.split(",")
        elif name == "header_row" and "," in value and not value.startswith("["):
            raw[name] = _json_or_text(f"[{value}]")
        elif name in _WRITTEN_AS_JSON:
            raw[name] = _json_or_text(value)
        else:
            raw[name] = value
    return parse_read_options(raw)


def check_reshaped_fields(options: ReadOptions, columns: Sequence[Column]) -> None:
    """Raises if a reshaping option names a field that the spec lacks."""
    names = {column.name for column in columns}
    unknown = [field for field in options.reshaped_fields() if sql_name(field) not in names]
    if unknown:
        fields = format_list(column.field for column in columns)
        raise Invalid(f"The reading options name {format_list(unknown)}, but the fields are {fields}")


def _validate(options: ReadOptions) -> None:
    if options.delimiter is not None:
        _validate_punctuation("delimiter", options.delimiter)
    if options.quote:
        _validate_punctuation("quote", options.quote)
        if options.quote.isspace():
            raise Invalid("quote must be one punctuation character, or none")
    quote = '"' if options.quote is None else options.quote
    if options.delimiter == quote:
        raise Invalid("delimiter and quote must differ")
    if options.timezone is not None:
        time_zone(options.timezone)
    if options.header_rows != tuple(sorted(set(options.header_rows))):
        raise Invalid("header_row must list its rows from the top down")
    if options.unpivot and options.unpivot.names_to == options.unpivot.values_to:
        raise Invalid("unpivot needs two different fields for names_to and values_to")
    if options.header_rows and options.data_row and options.data_row <= options.header_rows[-1]:
        raise Invalid("data_row must come after header_row")
    if options.encoding is not None:
        _validate_encoding(options.encoding)
    if options.date_format is not None:
        _validate_date_format(options.date_format)


def _validate_punctuation(option: str, character: str) -> None:
    if len(character.encode()) != 1 or character in "\r\n\0" or character.isalnum():
        raise Invalid(f"{option} must be one punctuation character, not {character!r}")


def _json_or_text(text: str) -> object:
    try:
        return decode_json(text)
    except Invalid:
        return text


def _validate_encoding(name: str) -> None:
    try:
        codecs.decode("".encode(name), name)
        is_known = codecs.lookup(name).name not in _NOT_CHARACTER_SETS
    except (LookupError, ValueError):
        is_known = False
    if not is_known:
        raise Invalid(f"encoding '{name}' is unknown; use a name such as utf-8, cp1252 or utf-16")


def _validate_date_format(pattern: str) -> None:
    """A pattern must give back the day that it wrote: one that lacks the year would read every date as 1900."""
    day = datetime(2024, 11, 23, tzinfo=time_zone("UTC"))
    try:
        round_trips = datetime.strptime(day.strftime(pattern), pattern).date() == day.date()
    except Exception:  # strptime raises re.error, too, for a repeated directive
        round_trips = False
    if not round_trips:
        raise Invalid(f"date_format '{pattern}' must give the day, month and year, as %d/%m/%Y does")
    if pattern.startswith("%Y-%d-%m"):
        raise Invalid(f"date_format '{pattern}' cannot be told from ISO dates; save the dates in another format")
