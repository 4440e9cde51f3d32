"""The steps that an extractor takes in a browser."""

import re
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from cubemill.core.errors import Invalid
from cubemill.core.serialization import encode_json
from cubemill.ingestion.readers.registry import extension_of, is_known
from cubemill.sources.connectors.base import BaseConfig
from cubemill.sources.net.http.placeholders import placeholder_names
from cubemill.sources.net.http.requests import check_url
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as

Selector = Annotated[str, Meta(min_length=1)]
FileName = Annotated[str, Meta(pattern=r"^[^./\\][^/\\]*$", max_length=200)]

_PASSWORD_SELECTOR = re.compile(r"pass(?:word|wd|phrase)|pwd|\bpass\b", re.IGNORECASE)


class _Step(BaseConfig, frozen=True, kw_only=True, tag_field="action", omit_defaults=True):
    @property
    def action(self) -> str:
        return str(self.__struct_config__.tag)


class GoTo(_Step, frozen=True, kw_only=True, tag="goto"):
    url: str

    def __post_init__(self) -> None:
        check_url(self.url)
        if "{credentials." in self.url:
            raise ValueError("A secret may be used only in a fill; a browser passes URLs on to other sites")


class Fill(_Step, frozen=True, kw_only=True, tag="fill"):
    selector: Selector
    value: str
    origin: str | None = None  # where a secret may be typed, if not at the origin of the last `goto`

    def __post_init__(self) -> None:
        placeholder_names(self.value)  # raises if one is malformed
        if self.value and _PASSWORD_SELECTOR.search(self.selector) and "{credentials." not in self.value:
            raise ValueError("Steps are not encrypted, so give a password as {credentials.password}")
        if self.origin is not None:
            check_url(self.origin, "origin")


class Click(_Step, frozen=True, kw_only=True, tag="click"):
    selector: Selector


class Wait(_Step, frozen=True, kw_only=True, tag="wait"):
    selector: Selector | None = None
    seconds: Annotated[float, Meta(gt=0, le=600)] | None = None

    def __post_init__(self) -> None:
        if (self.selector is None) == (self.seconds is None):
            raise ValueError("wait takes either a selector or seconds")


class Download(_Step, frozen=True, kw_only=True, tag="download"):
    selector: Selector
    file_name: FileName | None = None

    def __post_init__(self) -> None:
        if self.file_name is not None and not is_known(self.file_name):
            raise ValueError("file_name must end in the extension of the file's format, such as .csv")


class TakeTable(_Step, frozen=True, kw_only=True, tag="table"):
    selector: Selector = "table"
    file_name: FileName | None = None

    def __post_init__(self) -> None:
        if self.file_name is not None and extension_of(self.file_name) != "html":
            raise ValueError("The file_name of a table must end in .html")


Step = GoTo | Fill | Click | Wait | Download | TakeTable

_BY_ACTION: dict[str, type[Step]] = {str(shape.__struct_config__.tag): shape for shape in get_args(Step)}


def parse_steps(given: list[dict[str, Any]]) -> tuple[Step, ...]:
    """Parses and validates an extractor's steps, as they are given in JSON."""
    steps = tuple(_parse(step, number) for number, step in enumerate(given, 1))
    names = [step.file_name for step in steps if isinstance(step, Download | TakeTable)]
    if not names or not isinstance(steps[0], GoTo):
        raise Invalid("The steps must begin with a goto, and include a download or a table")
    distinct_names = {name for name in names if name}
    if len(names) > 1 and len(distinct_names) < len(names):
        raise Invalid("With several downloads or tables, each needs a file_name of its own")
    return steps


def _parse(given: dict[str, Any], number: int) -> Step:
    shape = _BY_ACTION.get(str(given.get("action")))
    if shape is None:
        raise Invalid(f"Step {number} needs an action, one of {format_list(_BY_ACTION)}")
    try:
        return parse_as(msgspec.json.decode(encode_json(given)), shape)  # seconds are a float, not a Decimal
    except (Invalid, msgspec.ValidationError) as error:
        raise Invalid(f"Step {number}: {error}") from None
