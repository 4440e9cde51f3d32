"""The store on its own, with no service at work on it."""

import pytest

from cubemill.store.db.pool import open_database
from cubemill.store.files.local import Folders


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as opened:
        yield opened


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path)
