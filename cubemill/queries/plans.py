"""Plans a query's joins, groups and measures, as those of a dataset that is never stored."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.queries.model import Query
from cubemill.spec.catalog import Catalog
from cubemill.spec.datasets.model import Source
from cubemill.spec.datasets.parser import parse_derivation
from cubemill.spec.datasets.planner import Planned, plan_dataset
from cubemill.spec.datasets.scope import hidden_columns
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.names import format_name

_COUNT_OF_ROWS = {"rows": {"count": "*"}}


def plan_query(catalog: Catalog, source: Spec, query: Query, settings: Settings) -> Planned:
    """The plan has no `where`. With no measures, it counts rows."""

    def find(name: str) -> Spec:
        spec = source if name == source.table else catalog.named(name)
        if spec is None:
            raise Invalid(f"it joins '{format_name(name)}', but there is no such dimension")
        return spec

    document = {
        "from": source.table,
        "join": [with_default_using(join, catalog) for join in query.join],
        "group_by": list(query.group_by),
        "measures": query.measures or _COUNT_OF_ROWS,
        "year_starts": query.year_starts,
    }
    definition = Definition(
        Kind.DATASET,
        "query",
        source=source.table,
        derivation=parse_derivation(document)[1],
        timezone=query.timezone,
        default_timezone=settings.timezone,
    )
    try:
        return plan_dataset(definition, find, has_clock=True)
    except Invalid as cause:
        raise Invalid(f"The query cannot be answered: {cause}") from None


def with_columns_brought(source: Source, spec: Spec, dimensions: Sequence[Spec], names: Iterable[str]) -> Source:
    """The source, whose joins also bring these columns. A name belongs to the first input that has it."""
    wanted = set(names).difference(column.name for column in spec.columns)
    lookups = []
    for lookup, dimension in zip(source.lookups, dimensions, strict=True):
        brought = {column.name: column for column in lookup.dimension.columns}
        offered = (*dimension.columns, *hidden_columns(dimension, ()))
        brought |= {column.name: column for column in offered if column.name in wanted}
        wanted -= brought.keys()
        lookups.append(replace(lookup, dimension=replace(lookup.dimension, columns=tuple(brought.values()))))
    return replace(source, lookups=tuple(lookups))


def with_default_using(join: dict[str, Any], catalog: Catalog) -> dict[str, Any]:
    """A join is on its dimension's key, unless it says otherwise."""
    dimension = catalog.named(str(join.get("dimension")))
    return {"using": list(dimension.definition.key) if dimension else [], **join}
