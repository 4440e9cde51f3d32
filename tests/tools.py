"""Programs that `.ci/run` installs apart from the project's own environment."""

import os
import shutil
from pathlib import Path

import pytest

_TOOLS = Path(__file__).parents[1] / ".tools"
_FOLDERS = (
    "newman/node_modules/.bin",
    "azurite/node_modules/.bin",
    "schemathesis/bin",
    "servers/usr/sbin",
    "servers/usr/bin",
    "/usr/sbin",
)
_PLACES = os.pathsep.join(str(_TOOLS / folder) for folder in _FOLDERS)


def tool(name):
    """The program's path. Without it the test is skipped, or in CI fails."""
    if program := shutil.which(name, path=_PLACES) or shutil.which(name):
        return program
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"{name} is not installed; .ci/run installs it")
