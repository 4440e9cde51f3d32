import pytest

from tests.access.conftest import caller  # noqa: F401
from tests.cli.test_cli import cubemill  # noqa: F401
from tests.history.register import Register


@pytest.fixture
def register(service):
    return Register(service)
