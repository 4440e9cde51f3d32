"""Other loaders, none of which validates a row, on the headline file.

dlt and DuckDB are installed into an environment of their own; pgloader is used if it is on the PATH.
"""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance, valid_count
from tests.harness import unique

_TARGETS = {"psql \\copy": 1, "dlt, Arrow and ADBC": 0.5}
_ROOT = Path(__file__).parents[1]
_PACKAGES = [
    "dlt[postgres,parquet,sql_database]",
    "connectorx",
    "pymysql",
    "adbc-driver-postgresql",
    "duckdb",
    "duckdb-extensions",
    "duckdb-extension-postgres-scanner",
]


def peers(bench: Bench) -> Iterator[Result]:
    """The headline upload against psql, dlt, DuckDB and pgloader."""
    rows = attendance(bench.scaled(1_000_000), bad_share=0.01)
    path, python = bench.csv(rows), peer_environment()
    loaders: dict[str, Callable[[], float]] = {
        "psql \\copy": partial(bench.bare_copy, ATTENDANCE, path, rows=rows.height),
        "dlt, Arrow and ADBC": partial(in_python, bench, python, "dlt", path, rows.height),
        "DuckDB": partial(in_python, bench, python, "duckdb", path, rows.height),
    }
    if shutil.which("pgloader"):
        loaders["pgloader"] = partial(_pgloader, bench, path, rows.height)
    ours, *theirs = bench.medians(lambda: bench.fresh_load(ATTENDANCE, path, rows=valid_count(rows)), *loaders.values())
    for name, taken in zip(loaders, theirs, strict=True):
        yield Result(f"Upload of {rows.height:,} rows, 1% bad", ours, name, taken, _TARGETS.get(name))


def peer_environment() -> Path:
    uv, folder = shutil.which("uv") or _ROOT / ".tools/uv/bin/uv", _ROOT / ".tools/peers"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, *_PACKAGES], check=True)
    return folder / "bin/python"


def in_python(bench: Bench, python: Path, loader: str, path: Path | str, rows: int) -> float:
    """The peer times itself, leaving out its start-up as ours is left out."""
    table = f"{unique('peer')}.rows" if loader.startswith("dlt") else bench.plain_table(ATTENDANCE)
    command = [python, "-P", Path(__file__).with_name("peer_load.py"), loader, path, bench.service.database_url, table]
    quiet = {**os.environ, "RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(bench.folder / "dlt")}
    quiet["no_proxy"] = "127.0.0.1"
    taken = float(subprocess.run(command, env=quiet, check=True, stdout=subprocess.PIPE).stdout)
    bench.expect_rows(table, rows)
    bench.service.sql(f"DROP TABLE {table} CASCADE")
    return taken


def _pgloader(bench: Bench, path: Path, rows: int) -> float:
    table, names = bench.plain_table(ATTENDANCE), ", ".join(ATTENDANCE["properties"])
    sockets = bench.service.data_dir / ".cubemill/run"
    script = bench.folder / "peer.load"
    script.write_text(
        f"""LOAD CSV FROM '{path}' HAVING FIELDS ({names})
            INTO postgresql://cubemill@unix:{sockets}:5432/postgres TARGET TABLE {table}
            WITH skip header = 1, fields terminated by ',';"""
    )
    command = ["pgloader", "--quiet", "--root-dir", bench.folder / "pgloader", script]
    taken = seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
    bench.expect_rows(table, rows)
    bench.service.sql(f"DROP TABLE {table} CASCADE")
    return taken
