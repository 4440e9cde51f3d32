"""A built wheel has one import name, and holds all that the service reads at run time."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.commands import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, as an installer would."""
    uv = shutil.which("uv") or shutil.which(ROOT / ".tools/uv/bin/uv")
    if uv is None:
        pytest.skip("uv is missing; scripts/setup gets it")
    folder = tmp_path_factory.mktemp("dist")
    # Offline, as setting the project up has already fetched the build backend.
    subprocess.run([uv, "build", "--quiet", "--offline", "--out-dir", folder, ROOT], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as built:
        yield built


def test_wheel_holds_the_code_the_queries_the_api_description_and_the_example(wheel):
    source = {
        str(Path(folder, name).relative_to(ROOT))
        for folder, _, names in os.walk(ROOT / "cubemill", followlinks=True)
        for name in names
        if name.endswith((".py", ".sql", ".js"))
    }
    example = {f"cubemill/{path.relative_to(ROOT)}" for path in ROOT.glob("examples/**/*.*")}
    assert {"cubemill/store/migrations/001_initial.sql", "cubemill/transformer/runs.sql"} <= source
    assert "cubemill/examples/attendance/specs/attendance.yaml" in example
    assert source | example | {"cubemill/openapi.yaml"} <= set(wheel.namelist())


def test_wheel_has_one_import_name(wheel):
    top_level = {name.partition("/")[0] for name in wheel.namelist()}
    assert {name for name in top_level if not name.endswith(".dist-info")} == {"cubemill"}


def test_the_service_imports_beside_a_users_own_modules(wheel, tmp_path):
    wheel.extractall(tmp_path)
    (tmp_path / "spec").mkdir()
    for name in ("store.py", "spec/__init__.py", "ingestion.py", "transformer.py", "sources.py"):
        (tmp_path / name).write_text("raise SystemExit('a module of the user was imported')")

    program = "import cubemill.api.server as server; print(server.__file__)"
    imported = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert imported.stdout.startswith(str(tmp_path)), imported.stderr
