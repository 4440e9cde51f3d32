"""Run in the peers' environment: loads a CSV, an API or a table with dlt or DuckDB, and prints the seconds taken."""

import sys
import time
from collections.abc import Callable


def _pipeline(url: str, schema: str):
    import dlt

    destination = dlt.destinations.postgres(url.replace("@/", ":unused@localhost/"))  # the socket in the query wins
    return dlt.pipeline(schema, destination=destination, dataset_name=schema)


def with_dlt(path: str, url: str, table: str) -> Callable[[], object]:
    import adbc_driver_postgresql.dbapi  # noqa: F401  (dlt's fastest mode, which it takes only if this imports)
    import pyarrow.csv

    schema, _, name = table.partition(".")
    pipeline = _pipeline(url, schema)
    as_text = pyarrow.csv.ConvertOptions(column_types={"school_id": pyarrow.string()})
    return lambda: pipeline.run(
        pyarrow.csv.read_csv(path, convert_options=as_text), table_name=name, loader_file_format="parquet"
    )


def with_dlt_rest(api: str, url: str, table: str) -> Callable[[], object]:
    """By way of CSV, so that dlt loads with COPY and not with its default of INSERT."""
    from dlt.sources.rest_api import rest_api_source

    schema, _, name = table.partition(".")
    endpoint = {"path": "records", "data_selector": "data", "paginator": "header_link"}
    source = rest_api_source({"client": {"base_url": api}, "resources": [{"name": name, "endpoint": endpoint}]})
    pipeline = _pipeline(url, schema)
    return lambda: pipeline.run(source, loader_file_format="csv")


def with_dlt_sql(source_url: str, url: str, table: str) -> Callable[[], object]:
    """Reads the table `attendance` with ConnectorX, its fastest back end, and loads by way of Parquet and ADBC."""
    import adbc_driver_postgresql.dbapi  # noqa: F401
    import connectorx  # noqa: F401  (so that importing it is not timed)
    from dlt.sources.sql_database import sql_database

    schema, _, name = table.partition(".")
    pipeline = _pipeline(url, schema)

    def load() -> object:
        source = sql_database(source_url, table_names=["attendance"], backend="connectorx")
        return pipeline.run(source, table_name=name, loader_file_format="parquet")

    return load


def with_duckdb(path: str, url: str, table: str) -> Callable[[], object]:
    import duckdb
    from duckdb_extensions import import_extension

    import_extension("postgres_scanner")
    duckdb.sql(f"LOAD postgres_scanner; ATTACH '{url}' AS pg (TYPE postgres)")
    return lambda: duckdb.sql(f"INSERT INTO pg.{table} FROM read_csv('{path}', types = {{'school_id': 'text'}})")


if __name__ == "__main__":
    loaders = {"dlt": with_dlt, "dlt-rest": with_dlt_rest, "dlt-sql": with_dlt_sql, "duckdb": with_duckdb}
    load = loaders[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    load()
    print(time.perf_counter() - start)
