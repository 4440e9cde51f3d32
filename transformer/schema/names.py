"""Where a spec's rows are stored: the names of its tables, and its index."""

from collections.abc import Iterable

from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer.schema.indexes import Index

INTERNAL_SCHEMA = "cubemill_workings"

# The columns that record which file a row came from, and under which version of its spec.
PROVENANCE = (Column("_file_id", "_file_id", Type.INTEGER), Column("_version", "_version", Type.INTEGER))

# The definition of a temporary table's column that numbers its rows in the order in which they are copied.
ROW_NUMBER_COLUMN = "_row bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)"


def table(name: str) -> str:
    """The quoted name of a table that users read."""
    return quote("ingestion", name)


def internal_table(spec: Spec, purpose: str) -> str:
    """The quoted name of a table that Cubemill keeps for its own use beside a spec's table."""
    return quote(INTERNAL_SCHEMA, f"{spec.id}_{purpose}")


def superseded_table(spec: Spec) -> str:
    """The table of rows that a later row with the same key has superseded, kept in case that one is deleted.

    `_row` orders the rows of one file, and is NULL for the file's last row with that key.
    """
    return internal_table(spec, "replaced")


def index_of(spec: Spec) -> Index:
    decimal_count = sum(column.type is Type.NUMBER for column in spec.unique_columns)
    fits_index_entry = decimal_count < 2  # two decimals can be too long for one
    is_key = spec.has_complete_key and fits_index_entry
    return Index(table(spec.table), spec.unique_columns, is_key)


def column_list(columns: Iterable[Column]) -> str:
    """The columns' names and types, as `CREATE TABLE` takes them."""
    return ", ".join(f"{quote(column.name)} {column.type}" for column in columns)


def row_tables(spec: Spec) -> list[str]:
    """The spec's own table, and that of its superseded rows if it has one."""
    if spec.unique_columns and not spec.plan:
        return [table(spec.table), superseded_table(spec)]
    return [table(spec.table)]


def stored_names(spec: Spec) -> list[str]:
    """The names of all the columns in the table of a spec that is sent rows."""
    return [column.name for column in spec.columns + PROVENANCE]
