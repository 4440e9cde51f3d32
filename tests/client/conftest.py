import pytest

import cubemill
from tests.harness import TOKEN, schema


@pytest.fixture
def client(service):
    with cubemill.Client(service.url, TOKEN) as connected:
        yield connected


@pytest.fixture
def marks(service):
    return service.register(schema(["id"], id="integer", name="string", score={"type": "number", "maximum": 100}))
