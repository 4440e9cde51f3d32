"""Moving a cQube v5 tree over."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Result
from cubemill.cli.results import Exit
from tests.commands import CUBEMILL, ROOT
from tests.harness import SHARED, TOKEN


def cqube(bench: Bench) -> Iterator[Result]:
    """`import-cqube`, once and then again, of the tree in CQUBE_TREE, ../shared/cqube/v5 or else examples/cqube."""
    found = next(tree for tree in (SHARED / "cqube/v5", ROOT / "examples/cqube") if tree.is_dir())
    tree = Path(os.environ.get("CQUBE_TREE", found))
    command = [*CUBEMILL, "import-cqube", str(tree), "--url", bench.service.url, "--token", TOKEN]

    def timed_import() -> float:
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode not in (Exit.DONE, Exit.REJECTED):
            raise RuntimeError(f"the import failed: {finished.stderr}")
        return time.perf_counter() - start

    first = timed_import()
    datasets = len(bench.service.call("GET", "/spec/dataset")["specs"])
    yield Result(f"Import a cQube tree of {datasets:,} datasets, with its data", first, at_most=120)
    yield Result("The same again, which changes nothing", timed_import())
