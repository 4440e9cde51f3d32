"""The store on its own, with no service at work on it."""

import pytest

from store.database import open_database
from store.folders import Folders


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as opened:
        yield opened


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path)
