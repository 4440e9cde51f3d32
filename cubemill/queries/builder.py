"""Validates a query against its spec, and builds the clauses of a `SELECT` from it."""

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
from cubemill.core.text import normalized
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions import filters
from cubemill.spec.expressions.tree import Expression, Field
from cubemill.spec.names import format_list, sql_name
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.schema.names import PROVENANCE, superseded_table, table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import all_of

TABLE_INDEX = quote("table?")  # which of the selection's tables a row is in; no field can have this name

_COMPARISONS = {sign: sign for sign in ("=", "!=", "<", "<=", ">", ">=")} | {"equals": "=", "gt": ">", "lt": "<"}
_OPERATORS = [*_COMPARISONS, "like", "ilike", "in", "is_null"]
_IS_DESCENDING = {"asc": False, "ascending": False, "desc": True, "descending": True}
_NUMBER = (r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?", "a number")
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_VALUE_FORMATS = {  # stricter than Postgres, which would guess at 01/02/2023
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
    """The parameters of one SQL statement, in order."""

    def bind(self, text: object, type: str) -> str:
        """Adds a value and returns its placeholder. The value is sent as text, for Postgres to convert exactly."""
        self.append(text)
        sent_as = "text[]" if type.endswith("[]") else "text"
        return f"${len(self)}::{sent_as}::{type}"


class Selection:
    """A validated query: its tables, columns, conditions and order."""

    def __init__(self, catalog: Catalog, query: Query, settings: Settings) -> None:
        spec = catalog.named(query.name)
        if spec is None:
            raise NotFound(f"No event, dimension or dataset is called '{format_list([query.name])}'")
        self.spec = spec
        self._timezone = spec.timezone or settings.timezone_or_utc
        self._available = {column.name: column for column in spec.columns}
        if not spec.plan:
            self._available |= {column.name: column for column in PROVENANCE}
        self.columns = list(dict.fromkeys(map(self._column, query.columns))) or list(spec.columns)
        self.order = [(self._column(sort.column), _is_descending(sort)) for sort in query.sort]
        self.parameters = Parameters()
        self._where = all_of(to_sql(self._condition(test)) for test in query.where).render_with(self.parameters.bind)
        self.tables = [table(spec.table)]
        if query.replaced and spec.unique_columns and not spec.plan:
            self.tables.append(superseded_table(spec))

    def source(self, *conditions: str) -> str:
        """The `FROM` and `WHERE` clauses, with any further conditions. Each row also has `TABLE_INDEX` and `ctid`."""
        union = " UNION ALL ".join(
            f"SELECT {quote_all(self._available)}, {index} AS {TABLE_INDEX}, ctid FROM {name}"
            for index, name in enumerate(self.tables)
        )
        where = " AND ".join([self._where, *conditions])
        return f"FROM ({union}) AS source WHERE {where}"

    def order_by(self) -> str:
        """The `ORDER BY` clause. A row's physical position breaks ties, so the order is the same on every page."""
        keys = []
        for column, is_descending in self.order:
            direction = "DESC" if is_descending else "ASC"
            keys.append(f"source.{quote(column.name)} {direction} NULLS LAST")
        return f"ORDER BY {', '.join([*keys, TABLE_INDEX, 'source.ctid'])}"

    def _column(self, name: str) -> Column:
        column = self._available.get(sql_name(name[:500]))
        if column is None:
            raise Invalid(
                f"The {self.spec} has no column '{format_list([name])}'; it has {format_list(self._available)}"
            )
        return column

    def _comparison(self, column: Field, operator: str, values: list[object]) -> Expression:
        texts = [_as_text(column.name, column.type, value) for value in values]
        try:
            return filters.comparison(column, operator, texts, self._timezone)
        except ValueError:
            raise Invalid(f"The query holds a wrong value: {format_list(texts)} is no date or time") from None

    def _condition(self, condition: Filter) -> Expression:
        found = self._column(condition.column)
        column = Field(found.name, found.type)
        operator = condition.operator.lower()
        value = condition.value
        if operator in _COMPARISONS:
            return self._comparison(column, _COMPARISONS[operator], [value])
        if operator in ("like", "ilike"):
            return filters.pattern_test(column, operator, _as_text(column.name, Type.TEXT, value))
        if operator == "in":
            if not isinstance(value, list):
                raise Invalid(f"The value of 'in' on {column.name} must be a list")
            return self._comparison(column, operator, value)
        if operator == "is_null":
            is_null = value is None or _as_text("is_null", Type.BOOLEAN, value) == "true"
            return filters.null_test(column, is_null=is_null)
        raise Invalid(
            f"There is no operator '{format_list([condition.operator])}'; use one of {format_list(_OPERATORS)}"
        )


@asynccontextmanager
async def snapshot(store: Store, selection: Selection) -> AsyncIterator[Connection]:
    """A read-only transaction on one snapshot. Errors that the query itself causes become client errors."""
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
        message = settings.limit_message("query_seconds", "The query's time in seconds")
        raise Invalid(f"{message}; narrow it with where, or leave out sort") from None


def _is_descending(sort: Sort) -> bool:
    if sort.direction.lower() not in _IS_DESCENDING:
        raise Invalid(f"direction must be asc or desc, not '{format_list([sort.direction])}'")
    return _IS_DESCENDING[sort.direction.lower()]


def _as_text(name: str, type: Type, value: object) -> str:
    """Validates a filter's value against the column's type, and returns it as text."""
    if value is None:
        raise Invalid(f"The filter on {name} has no value; to find empty cells, use the operator is_null")
    value = normalized(value)
    if type is Type.JSON:
        return encode_json_text(value)
    pattern, description = _VALUE_FORMATS[type]
    text = as_text(value)
    if not isinstance(value, str | int | Decimal) or not re.fullmatch(pattern, text):
        raise Invalid(f"The value for {name} must be {description}, not {format_list([text])}")
    return text
