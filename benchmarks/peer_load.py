"""Run in the peers' environment: loads a CSV with dlt or DuckDB, and prints the seconds that it took."""

import sys
import time
from collections.abc import Callable


def with_dlt(path: str, url: str, table: str) -> Callable[[], object]:
    import adbc_driver_postgresql.dbapi  # noqa: F401  (dlt's fastest mode, which it takes only if this imports)
    import dlt
    import pyarrow.csv

    schema, _, name = table.partition(".")
    destination = dlt.destinations.postgres(url.replace("@/", ":unused@localhost/"))  # the socket in the query wins
    pipeline = dlt.pipeline(schema, destination=destination, dataset_name=schema)
    as_text = pyarrow.csv.ConvertOptions(column_types={"school_id": pyarrow.string()})
    return lambda: pipeline.run(
        pyarrow.csv.read_csv(path, convert_options=as_text), table_name=name, loader_file_format="parquet"
    )


def with_duckdb(path: str, url: str, table: str) -> Callable[[], object]:
    import duckdb
    from duckdb_extensions import import_extension

    import_extension("postgres_scanner")
    duckdb.sql(f"LOAD postgres_scanner; ATTACH '{url}' AS pg (TYPE postgres)")
    return lambda: duckdb.sql(f"INSERT INTO pg.{table} FROM read_csv('{path}', types = {{'school_id': 'text'}})")


if __name__ == "__main__":
    load = {"dlt": with_dlt, "duckdb": with_duckdb}[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    load()
    print(time.perf_counter() - start)
