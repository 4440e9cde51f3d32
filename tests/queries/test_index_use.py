"""A query's filters reach Postgres in a form that an index can serve."""

import pytest

from cubemill.access.roles import ADMIN
from cubemill.access.visibility import Visibility
from cubemill.core.settings import Settings
from cubemill.queries.builder import Selection
from cubemill.queries.model import Filter, Query
from cubemill.spec.catalog import Catalog, Stored
from cubemill.spec.model import Definition, Kind
from tests.harness import schema, unique

RECORD = schema(id="integer", code="string", at={"type": "string", "format": "date-time"})


@pytest.fixture(scope="module")
def indexed(service):
    name = unique()
    service.sql(
        f"""CREATE TABLE ingestion.{name} AS
            SELECT n::bigint AS id, n::text AS code, '2020-01-01'::timestamptz + n * interval '1 hour' AS at,
                   1 AS _file_id, 1 AS _version
            FROM generate_series(1, 20000) AS n"""
    )
    for column in RECORD["properties"]:
        service.sql(f"CREATE INDEX ON ingestion.{name} ({column})")
    service.sql(f"ANALYZE ingestion.{name}")
    yield name
    service.sql(f"DROP TABLE ingestion.{name} CASCADE")


@pytest.mark.parametrize(
    "test",
    [
        Filter("id", "=", 7),
        Filter("id", "in", [7, 8]),
        Filter("id", "is_null"),
        Filter("code", "<", "10"),
        Filter("code", "in", ["7"]),
        Filter("at", "=", "2020-02-02"),
    ],
    ids=str,
)
def test_a_filter_uses_its_columns_index(service, indexed, test):
    catalog = Catalog([Stored(1, 1, Definition(Kind.EVENT, indexed, RECORD))], [], [])
    selection = Selection(Visibility(ADMIN, catalog), Query(indexed, where=(test,)), Settings())
    plan = service.sql(f"EXPLAIN SELECT * {selection.source()}", *selection.parameters)
    assert any("Index Cond" in line for (line,) in plan)
