from contextlib import ExitStack

import pytest

from tests.access.callers import holding, new_token


@pytest.fixture
def caller(service):
    """Gives the shared service as a new token of a role sees it."""
    with ExitStack() as closing:
        yield lambda role, **given: closing.enter_context(holding(service, new_token(service, role, **given)["token"]))
