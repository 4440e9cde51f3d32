"""Calling a service with a token of one's own."""

import copy
from contextlib import contextmanager

from tests.harness import schema, unique

MARKS = schema(["school"], school="string", marks="integer")
TOTALS = {"group_by": ["school"], "measures": {"total": {"sum": "marks"}}}


def new_token(service, role, **given):
    return service.call("POST", "/tokens", {"name": unique(), "role": role, **given})


@contextmanager
def holding(service, token):
    """The service, as the holder of a token speaks to it."""
    holder = copy.copy(service)
    with service.client(token) as holder.http:
        yield holder
