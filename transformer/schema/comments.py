"""Giving a spec's table and view the spec's descriptions as comments, which BI tools show."""

from cubemill.spec.columns import description_of, value_at
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

_WHOLE = ""  # stands for the table or view itself, among the names of its columns


async def update(connection: Connection, relation: str, before: Spec, after: Spec) -> None:
    """Writes each description that is new, or whose column has no comment. A user's own comment otherwise stays."""
    old, new = _descriptions(before), _descriptions(after)
    names = list(old | new)
    if not names:
        return
    old_texts = [old.get(name) for name in names]
    new_texts = [new.get(name) for name in names]
    for (statement,) in await connection.fetch(SQL["statements"], relation, names, old_texts, new_texts):
        await connection.execute(statement)


def _descriptions(spec: Spec) -> dict[str, str]:
    """By the column's name. NUL is left out, as Postgres cannot hold it."""
    record = spec.definition.schema or {}
    texts = {_WHOLE: spec.definition.description or description_of(record, record)}
    for column in spec.columns:
        texts[column.name] = description_of(value_at(record, "properties", column.field), record)
    return {name: text.replace("\0", "") for name, text in texts.items() if text}
