"""Decoding JSON records whose keys are known straight into columns, in a third of the time that dicts take.

Values are decoded by the same library and rules as in `decode_json`, so nothing is coerced or rounded. Text with an
unknown key, a record that is no object or any error is left to `decode_json`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from itertools import chain, repeat
from types import NoneType
from typing import Any, TypeAlias

import msgspec
import polars as pl
from msgspec import UNSET, Struct, UnsetType

from cubemill.core.serialization import is_nested_past

# Decodes some text into records of the given struct, or raises as msgspec does.
DecodeAs: TypeAlias = Callable[[type[Struct]], Sequence[Struct]]

DTYPES: Mapping[type, pl.DataType] = {str: pl.String(), int: pl.Int64(), bool: pl.Boolean()}
_MAX_KEYS = 256  # a key is found by comparing it with each of them
_MIN_BYTES_PER_CELL = 4  # records that lack most of the keys would take more memory as columns than as dicts


class FieldValues:
    """What each of some records has under one key."""

    def __init__(self, by_row: list[Any], types: frozenset[type], absent: Sequence[int] = ()) -> None:
        self.by_row = by_row  # None for a null, and where the key is absent
        self.types = types  # of `by_row`
        self.absent = absent  # the indexes of the records that lack the key

    def __len__(self) -> int:
        return len(self.by_row)

    def at(self, indexes: Sequence[int]) -> list[Any]:
        return [self.by_row[index] for index in indexes]

    @cached_property
    def series(self) -> pl.Series | None:
        """The values, if apart from nulls they are all text, all 64-bit integers or all booleans."""
        for value_type, dtype in DTYPES.items():
            if self.types - {NoneType} == {value_type}:
                with suppress(TypeError, OverflowError):
                    return pl.Series(values=self.by_row, dtype=dtype)
        return None

    @cached_property
    def distinct(self) -> pl.Series | None:
        """Each value of `series`, once."""
        return None if self.series is None else self.series.unique()


class SeriesValues(FieldValues):
    """Values that Polars holds, none of them absent. They become Python values only if `by_row` is asked for."""

    def __init__(self, series: pl.Series) -> None:
        self.series: pl.Series = series
        self.types = frozenset([series.dtype.to_python()])
        if series.has_nulls():
            self.types |= {NoneType}
        self.absent = ()

    def __len__(self) -> int:
        return len(self.series)

    def at(self, indexes: Sequence[int]) -> list[Any]:
        return self.series.gather(list(indexes)).to_list()

    @cached_property
    def by_row(self) -> list[Any]:  # type: ignore[override]
        return self.series.to_list()


class RecordColumns(Sequence[Any]):
    """Records that are held by column. As a sequence they are dicts, which are decoded only if they are asked for."""

    def __init__(
        self,
        count: int,
        columns: Callable[[], Mapping[str, FieldValues]],
        dicts: Callable[[], list[Any]],
        *,
        is_flat: bool = False,
        text_size: int = 0,
    ) -> None:
        """`is_flat` says that no value is a list or an object, if that is known without the columns."""
        self.text_size = text_size  # in bytes, of the JSON that they were decoded from
        self._count = count
        self._is_flat = is_flat
        self._columns: Mapping[str, FieldValues] | Callable[[], Mapping[str, FieldValues]] = columns
        self._dicts = cache(dicts)

    @property
    def columns(self) -> Mapping[str, FieldValues]:
        """By key. A key that no record has is left out."""
        return self.arrange()

    def arrange(self) -> Mapping[str, FieldValues]:
        """Makes the columns, unless that has been done. It is fastest while the records are in the CPU's cache."""
        if callable(self._columns):
            made = self._columns()
            self._columns = {key: values for key, values in made.items() if len(values.absent) < self._count}
        return self._columns

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int | slice) -> Any:
        return self._dicts()[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._dicts())

    def renamed(self, names: Mapping[str, str]) -> "RecordColumns":
        """The same records with some keys renamed. No two keys may become one."""

        def rename(by_key: Mapping[str, Any]) -> dict[str, Any]:
            return {names.get(key, key): value for key, value in by_key.items()}

        return RecordColumns(self._count, lambda: rename(self.columns), lambda: list(map(rename, self)))

    def is_nested_past(self, limit: int) -> bool:
        """Whether lists and objects go more than `limit` deep in any record, which itself counts as one."""
        if limit < 1:
            return True
        if self._is_flat:
            return False
        nested = [values.by_row for values in self.columns.values() if values.types & {dict, list}]
        return any(is_nested_past(by_row, limit) for by_row in nested)


def field_values(records: Sequence[Any], key: str) -> FieldValues:
    """One column of these records, which must all be objects."""
    if isinstance(records, RecordColumns):
        if key in records.columns:
            return records.columns[key]
        return FieldValues([None] * len(records), frozenset([NoneType]), range(len(records)))
    by_row = list(map(dict.get, records, repeat(key)))  # `map` loops in C, which JSON's throughput depends on
    types = frozenset(map(type, by_row))
    if NoneType not in types:
        return FieldValues(by_row, types)
    return FieldValues(by_row, types, [index for index, record in enumerate(records) if key not in record])


def objects_of(records: Sequence[Any]) -> Sequence[Any]:
    """The records with an empty object in place of each that is no object. If there is none, the same sequence."""
    if isinstance(records, RecordColumns) or set(map(type, records)) == {dict}:
        return records
    return [record if isinstance(record, dict) else {} for record in records]


def joined(parts: Sequence[RecordColumns]) -> RecordColumns:
    """The records of all the parts, in order."""

    def join(key: str) -> FieldValues:
        pieces = [field_values(part, key) for part in parts]
        series = [values.series for values in pieces if isinstance(values, SeriesValues)]
        if len(series) == len(pieces) and len({each.dtype for each in series}) == 1:
            return SeriesValues(pl.concat(series, rechunk=True))
        by_row: list[Any] = []
        types: set[type] = set()
        absent: list[int] = []
        for values in pieces:
            absent += [len(by_row) + index for index in values.absent]
            by_row += values.by_row
            types |= values.types
        return FieldValues(by_row, frozenset(types), absent)

    keys = {key for part in parts for key in part.columns}
    return RecordColumns(
        sum(map(len, parts)), lambda: {key: join(key) for key in keys}, lambda: list(chain.from_iterable(parts))
    )


class ColumnDecoder:
    """Decodes batch after batch of records that have no keys but these.

    It remembers the keys that have always had one type, as msgspec checks that for less than it costs to look.
    """

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self.expect(keys)

    def expect(self, keys: Iterable[str]) -> None:
        self.keys = tuple(keys)
        self._types: Mapping[str, type] | None = None

    def decode(
        self, decode_as: DecodeAs, dicts: Callable[[], list[Any]], *, size: int, max_count: int
    ) -> RecordColumns | None:
        """The records, or None if they must be decoded as `dicts`. They have `size` bytes of text."""
        if not 0 < len(self.keys) <= _MAX_KEYS or len(self.keys) * max_count * _MIN_BYTES_PER_CELL > size:
            return None
        known = self._types
        if known is not None:
            records = self._decode_with(known, decode_as, dicts, size)
            if records is not None or not known:
                return records
        records = self._decode_with({}, decode_as, dicts, size)
        if records is not None:
            self._types = {
                key: value_type
                for key, values in records.columns.items()
                for value_type in DTYPES
                if values.types == {value_type} and (known is None or known.get(key) is value_type)
            }
        return records

    def _decode_with(
        self, types: Mapping[str, type], decode_as: DecodeAs, dicts: Callable[[], list[Any]], size: int
    ) -> RecordColumns | None:
        fields = tuple((key, types.get(key)) for key in self.keys)
        try:
            structs = decode_as(_struct_of(fields))
        except (ValueError, ArithmeticError, RecursionError):  # also of a key that a struct cannot have
            return None
        if not structs:
            return None

        def columns() -> dict[str, FieldValues]:
            cells = list(chain.from_iterable(map(msgspec.structs.astuple, structs)))
            return {key: _column(cells[place :: len(fields)], known) for place, (key, known) in enumerate(fields)}

        return RecordColumns(len(structs), columns, dicts, is_flat=len(types) == len(fields), text_size=size)


@lru_cache(maxsize=256)
def decoder_of(target_type: Any) -> "msgspec.json.Decoder[Any]":
    """Like `decode_json`, it reads each fraction as a `Decimal`."""
    return msgspec.json.Decoder(target_type, float_hook=Decimal)


@lru_cache(maxsize=256)
def _struct_of(fields: tuple[tuple[str, type | None], ...]) -> type[Struct]:
    """A key with a type is required. Any other may have any value, or be absent."""
    attributes: list[Any] = []
    for place, (key, value_type) in enumerate(fields):
        if value_type is None:
            attributes.append((f"field_{place}", Any, msgspec.field(name=key, default=UNSET)))
        else:
            attributes.append((f"field_{place}", value_type, msgspec.field(name=key)))
    return msgspec.defstruct("Record", attributes, kw_only=True, forbid_unknown_fields=True, gc=False)


def _column(by_row: list[Any], known_type: type | None) -> FieldValues:
    if known_type is not None:
        return FieldValues(by_row, frozenset([known_type]))
    types = frozenset(map(type, by_row))
    if UnsetType not in types:
        return FieldValues(by_row, types)
    absent = [index for index, value in enumerate(by_row) if value is UNSET]
    for index in absent:
        by_row[index] = None
    return FieldValues(by_row, types - {UnsetType} | {NoneType}, absent)
