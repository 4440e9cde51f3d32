"""A query as it is asked, checked against a spec and turned into the parts of a `SELECT`."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from typing import Annotated, Any

import asyncpg
from msgspec import Meta, Struct

from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.core.serialization import as_text, encode_json_text
from cubemill.core.settings import Settings
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column, Type
from cubemill.spec.names import format_list, sql_name
from cubemill.store.context import Store
from cubemill.store.db.pool import Connection, quote, quote_all
from cubemill.transformer.schema.names import PROVENANCE, replaced_table, table

PART = quote("part?")  # which of the selection's tables a row is in; no field can have this name

_COMPARISONS = {each: each for each in ("=", "!=", "<", "<=", ">", ">=")} | {"equals": "=", "gt": ">", "lt": "<"}
_OPERATORS = [*_COMPARISONS, "like", "ilike", "in", "is_null"]
_IS_DESCENDING = {"asc": False, "ascending": False, "desc": True, "descending": True}
_NUMBER = (r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?", "a number")
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_SPELLINGS = {  # stricter than Postgres, which would guess at 01/02/2023
    Type.INTEGER: _NUMBER,
    Type.NUMBER: _NUMBER,
    Type.BOOLEAN: ("true|false", "true or false"),
    Type.DATE: (_DAY, "a date such as 2023-02-13"),
    Type.TIMESTAMP: (f"{_DAY}([Tt ][0-9:.]+([Zz]|[+-][0-9:]+)?)?", "a time such as 2023-02-13T09:30:00Z"),
    Type.TEXT: (r"(?s)[^\0]*", "text with no NUL character"),
}


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    operator: str = "="
    value: Any = None


class Sort(Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    direction: str = "asc"


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    columns: tuple[str, ...] = ()
    where: Annotated[tuple[Filter, ...], Meta(max_length=100)] = ()
    sort: Annotated[tuple[Sort, ...], Meta(max_length=32)] = ()
    limit: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    cursor: str | None = None
    replaced: bool = False


class Parameters(list[object]):
    def bind(self, text: object, type: str) -> str:
        """Sends a value as text, for Postgres to read exactly, and gives the SQL that stands for it."""
        self.append(text)
        return f"${len(self)}::text{'[]' if type.endswith('[]') else ''}::{type}"


class Selection:
    def __init__(self, catalog: Catalog, query: Query) -> None:
        if (spec := catalog.named(query.name)) is None:
            raise NotFound(f"No event, dimension or dataset is called '{format_list([query.name])}'")
        self.spec = spec
        self._offered = {column.name: column for column in spec.columns + (() if spec.plan else PROVENANCE)}
        self.columns = list(dict.fromkeys(map(self._column, query.columns))) or list(spec.columns)
        self.order = [(self._column(each.column), _is_descending(each)) for each in query.sort]
        self.parameters = Parameters()
        self._conditions = [self._condition(each) for each in query.where]
        has_replaced = query.replaced and spec.unique_columns and not spec.plan
        self.tables = [table(spec.table), *([replaced_table(spec)] if has_replaced else [])]

    def source(self, *conditions: str) -> str:
        """`FROM` and `WHERE`. Each row also has its `PART` and `ctid`."""
        parts = " UNION ALL ".join(
            f"SELECT {quote_all(self._offered)}, {part} AS {PART}, ctid FROM {name}"
            for part, name in enumerate(self.tables)
        )
        return f"FROM ({parts}) AS source WHERE {' AND '.join([*self._conditions, *conditions]) or 'true'}"

    def order_by(self) -> str:
        """A row's place settles ties, so that no two rows are level."""
        keys = [f"source.{quote(c.name)} {'DESC' if descending else 'ASC'} NULLS LAST" for c, descending in self.order]
        return f"ORDER BY {', '.join([*keys, PART, 'source.ctid'])}"

    def _column(self, name: str) -> Column:
        if (column := self._offered.get(sql_name(name[:500]))) is None:
            raise Invalid(f"The {self.spec} has no column '{format_list([name])}'; it has {format_list(self._offered)}")
        return column

    def _condition(self, stated: Filter) -> str:
        column, operator, value = self._column(stated.column), stated.operator.lower(), stated.value
        name, bind = quote(column.name), self.parameters.bind
        if operator in _COMPARISONS:
            text = _as_text(column.name, column.type, value)
            return f"{name} {_COMPARISONS[operator]} {bind(text, _compared_as(column, [text]))}"
        if operator in ("like", "ilike"):
            return f"{name}::text {operator} {bind(_as_text(column.name, Type.TEXT, value), Type.TEXT)}"
        if operator == "in":
            if not isinstance(value, list):
                raise Invalid(f"The value of 'in' on {column.name} must be a list")
            texts = [_as_text(column.name, column.type, each) for each in value]
            return f"{name} = ANY({bind(texts, f'{_compared_as(column, texts)}[]')})"
        if operator == "is_null":
            is_null = value is None or _as_text("is_null", Type.BOOLEAN, value) == "true"
            return f"{name} IS {'' if is_null else 'NOT '}NULL"
        raise Invalid(f"There is no operator '{format_list([stated.operator])}'; use one of {format_list(_OPERATORS)}")


@asynccontextmanager
async def snapshot(store: Store, selection: Selection) -> AsyncIterator[Connection]:
    """A read-only transaction that sees one moment, and in which a query's own faults are the client's."""
    async with (
        store.database.connection() as connection,
        connection.transaction(isolation="repeatable_read", readonly=True),
    ):
        try:
            # Locking comes first: to a snapshot from before a new version rewrote it, a table looks empty.
            async with time_limit(store.settings):
                await connection.execute(
                    f"LOCK {', '.join(selection.tables)} IN ACCESS SHARE MODE; "
                    "SET LOCAL plan_cache_mode = force_custom_plan"
                )
            yield connection
        except asyncpg.DataError as error:
            raise Invalid(f"The query holds a wrong value: {str(error).splitlines()[0][:200]}") from None
        except (asyncpg.UndefinedTableError, asyncpg.UndefinedColumnError, asyncpg.UndefinedFunctionError):
            raise Conflict("The spec changed while the query ran; send it again") from None


@asynccontextmanager
async def time_limit(settings: Settings) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(settings.query_seconds):
            yield
    except TimeoutError:
        past = settings.limit_message("query_seconds", "The query's time in seconds")
        raise Invalid(f"{past}; narrow it with where, or leave out sort") from None


def _is_descending(sort: Sort) -> bool:
    if sort.direction.lower() not in _IS_DESCENDING:
        raise Invalid(f"direction must be asc or desc, not '{format_list([sort.direction])}'")
    return _IS_DESCENDING[sort.direction.lower()]


def _as_text(name: str, type: Type, value: object) -> str:
    if value is None:
        raise Invalid(f"The filter on {name} has no value; to find empty cells, use the operator is_null")
    if type is Type.JSON:
        return encode_json_text(value)
    pattern, words = _SPELLINGS[type]
    text = as_text(value)
    if not isinstance(value, str | int | Decimal) or not re.fullmatch(pattern, text):
        raise Invalid(f"The value for {name} must be {words}, not {format_list([text])}")
    return text


def _compared_as(column: Column, texts: list[str]) -> Type:
    """An integer may be compared with 2.5, but is quicker compared with its own kind."""
    fits = column.type is not Type.INTEGER or all(re.fullmatch("-?[0-9]{1,18}", text) for text in texts)
    return column.type if fits else Type.NUMBER
