"""Making a stored query, such as a sink's, follow renamed fields."""

from typing import Any

import msgspec

from cubemill.access.visibility import Visibility
from cubemill.queries.conditions import Columns
from cubemill.queries.plans import with_default_using
from cubemill.queries.rows import queried_spec
from cubemill.queries.short_forms import filter_of
from cubemill.spec.following import Changes, DatasetFollower
from cubemill.spec.model import FieldChange

_Query = dict[str, Any]


def follow_query(visibility: Visibility, query: _Query, changes: Changes) -> _Query:
    """The query that means, after the changes, what this one does now. Raises `Conflict` if none does."""
    catalog = visibility.catalog
    spec = queried_spec(visibility, query["name"])
    expectation = visibility.expectation_named(query["name"])
    if expectation:  # a coverage view has its event's id, but the columns of its dimension
        changes = {**changes, spec.id: changes.get(expectation.dimension.id, FieldChange())}
    follower = DatasetFollower(catalog, changes, spec, [spec])
    joins = [with_default_using(join, catalog) for join in query.get("join", ())]
    is_listed = isinstance(query.get("where"), list)
    as_dataset = {part: query[part] for part in ("group_by", "measures") if part in query} | {"join": joins}
    if "where" in query and not is_listed:
        as_dataset["where"] = query["where"]
    parts = dict(follower.follow(as_dataset))

    has_new_key = any(changes.get(dimension.id, FieldChange()).has_new_key for dimension in follower.dimensions)
    if parts["join"] == joins and not has_new_key:
        del parts["join"]  # it can go on leaving `using` to the key
    if is_listed:
        columns = Columns.of_join(spec, (), follower.dimensions, "UTC")
        parts["where"] = [_follow_test(test, columns, follower) for test in query["where"]]
    is_summary = query.get("group_by") or query.get("measures")
    new_name = follower.output if is_summary else follower.column
    if query.get("columns"):
        parts["columns"] = [new_name(name) for name in query["columns"]]
    if query.get("sort"):
        parts["sort"] = [sort | {"column": new_name(sort["column"])} for sort in query["sort"]]
    return query | parts


def _follow_test(test: str | _Query, columns: Columns, follower: DatasetFollower) -> str | _Query:
    """A short filter whose column is renamed is written out in full."""
    if not isinstance(test, str):
        return test | {"column": follower.column(test["column"])}
    if columns.short_filter(test) is None:
        return follower.expression(test)
    written_out = msgspec.to_builtins(filter_of(test))
    followed = _follow_test(written_out, columns, follower)
    return test if followed == written_out else followed
