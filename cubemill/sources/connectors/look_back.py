"""The setting `look_back`: how far behind the highest cursor value a record may still turn up."""

from cubemill.sources.connectors.base import InvalidField
from cubemill.sources.net.http.placeholders import span_seconds


def parse_look_back(look_back: int | str | None) -> int | None:
    """`look_back` as a number: seconds for a time, or else in the units of the cursor."""
    if look_back is None:
        return None
    span = span_seconds(look_back) if isinstance(look_back, str) else look_back
    if span is None or span < 0:
        raise InvalidField("look_back", "look_back must be a whole number from 0, or a span such as 90s, 15m, 2h or 7d")
    return span
