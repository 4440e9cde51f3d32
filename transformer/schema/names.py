"""Where a spec's rows are stored: its tables and their index."""

from collections.abc import Iterable

from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote
from cubemill.transformer.schema.indexes import Index

WORKINGS = "cubemill_workings"

PROVENANCE = (Column("_file_id", "_file_id", Type.INTEGER), Column("_version", "_version", Type.INTEGER))


def table(name: str) -> str:
    return quote("ingestion", name)


def working_table(spec: Spec, purpose: str) -> str:
    return quote(WORKINGS, f"{spec.id}_{purpose}")


def replaced_table(spec: Spec) -> str:
    """Rows that a later one replaced. `_row` orders those of one file, and is NULL for the file's last."""
    return working_table(spec, "replaced")


def index_of(spec: Spec) -> Index:
    decimals = sum(
        column.type is Type.NUMBER for column in spec.unique_columns
    )  # two can be too long for an index entry
    return Index(
        table(spec.table), spec.unique_columns, is_key=bool(spec.definition.key) and not spec.plan and decimals < 2
    )


def column_list(columns: Iterable[Column]) -> str:
    return ", ".join(f"{quote(column.name)} {column.type}" for column in columns)
