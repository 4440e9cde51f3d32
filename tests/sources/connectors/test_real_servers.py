"""A listing that a real server leaves incomplete fails the pull."""

import os

import pytest

from tests.sources.connectors.conftest import csv, loaded
from tests.sources.connectors.real_servers import openssh, pure_ftpd, scratch_folder, vsftpd

pytestmark = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")


@pytest.fixture
def root():
    with scratch_folder() as folder:
        (folder / "deep er").mkdir()
        (folder / "a.csv").write_bytes(csv(1))
        (folder / "deep er/b.csv").write_bytes(csv(2))
        yield folder


@pytest.mark.parametrize("server", [vsftpd, pure_ftpd, openssh])
def test_a_folder_that_cannot_be_listed_fails_the_pull_and_removes_no_row(puller, event, root, server):
    with server(root) as (source_type, config, credentials):
        source = puller.source(source_type, config, event, credentials=credentials, mode="FULL")
        assert puller.pull(source)["error"] is None
        for mode in (0o111, 0o444):
            (root / "deep er").chmod(mode)
            assert "Could not list" in str(puller.pull(source)["error"]), oct(mode)

    assert loaded(puller, event) == [1, 2]


def test_a_listing_that_pure_ftpd_cuts_at_10_000_fails_the_pull(puller, event, root):
    for n in range(10_001):
        (root / f"{n}.png").touch()
    with pure_ftpd(root) as (source_type, config, credentials):
        run = puller.pull(puller.source(source_type, config, event, credentials=credentials, on_change="replace"))

    assert "the listing is incomplete" in str(run["error"])
