"""A built wheel holds all that the service reads at run time."""

import shutil
import subprocess
import zipfile

import pytest

from tests.cubemill.commands import ROOT


def test_wheel_holds_the_queries_the_api_description_and_the_example(tmp_path):
    uv = shutil.which("uv") or shutil.which(ROOT / ".tools/uv/bin/uv")
    if uv is None:
        pytest.skip("uv is missing; scripts/setup gets it")
    # Offline, as setting the project up has already fetched the build backend.
    subprocess.run([uv, "build", "--quiet", "--offline", "--wheel", "--out-dir", tmp_path, ROOT], check=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = set(wheel.namelist())
    packages = [marker.parent for marker in ROOT.glob("*/py.typed")]
    queries = {str(path.relative_to(ROOT)) for package in packages for path in package.rglob("*.sql")}
    example = {f"cubemill/{path.relative_to(ROOT)}" for path in ROOT.glob("examples/**/*.*")}
    assert "store/migrations/001_initial.sql" in queries
    assert "cubemill/examples/attendance/specs/attendance.yaml" in example
    assert queries | example | {"cubemill/openapi.yaml"} <= held
