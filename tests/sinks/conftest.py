"""Sinks use the sources' service, which may reach loopback and a temporary folder."""

from tests.sources.conftest import folder, puller  # noqa: F401
from tests.sources.connectors.conftest import google_key  # noqa: F401
from tests.sources.test_command_line import apply, cubemill  # noqa: F401
