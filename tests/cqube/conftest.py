import shutil

import pytest

from cubemill.cli import main
from tests.cli.test_cli import Result
from tests.commands import ROOT
from tests.harness import TOKEN


@pytest.fixture
def tree(tmp_path):
    """A copy of the example tree, which a test may change."""
    return shutil.copytree(ROOT / "examples/cqube", tmp_path / "tree")


@pytest.fixture
def cubemill(capsys):
    def run(service, *arguments, token=TOKEN):
        return Result(main([*map(str, arguments), "--url", service.url, "--token", token]), *capsys.readouterr())

    return run
