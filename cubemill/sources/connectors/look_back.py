"""The setting `look_back`: how far behind the highest cursor value a record may still turn up."""

from typing import Annotated

from cubemill.sources.connectors.base import InvalidField
from cubemill.sources.labels import Label
from cubemill.sources.net.http.placeholders import span_seconds

CURSOR_FIELD = Label(
    "Cursor field", "A number or time that grows, so that only what is new is taken.", example="changed_at"
)
ID_FIELD = Label("Id field", "It tells the records apart.", example="id")
LookBack = Annotated[
    int | str | None, Label("Look back", "How late a record may still turn up.", example="2h", advanced=True)
]


def parse_look_back(look_back: int | str | None) -> int | None:
    """`look_back` as a number: seconds for a time, or else in the units of the cursor."""
    if look_back is None:
        return None
    span = span_seconds(look_back) if isinstance(look_back, str) else look_back
    if span is None or span < 0:
        raise InvalidField("look_back", "look_back must be a whole number from 0, or a span such as 90s, 15m, 2h or 7d")
    return span
