"""An HTTP request as a config describes it, and as it is sent."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import httpx2
from msgspec import field

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_text, encode_json
from cubemill.sources.connectors.base import BaseConfig, InvalidField
from cubemill.sources.labels import Label
from cubemill.sources.net.http.placeholders import Placeholders, placeholder_names

Method = Literal["GET", "POST"]
RequestPart = Literal["query", "header", "body"]
Url = Annotated[str, Label("URL", example="https://example.org/schools")]
Headers = Annotated[dict[str, str], Label("Headers", "For a secret, write {credentials.NAME}.", advanced=True)]
Parameters = Annotated[dict[str, Any], Label("Parameters", "A value may hold {today} or {last_run}.", advanced=True)]
Body = Annotated[Any, Label("Body", "JSON or plain text, for the method POST.", advanced=True, multiline=True)]

_WEB_ADDRESS = re.compile(r"https?://[^/?#]|\{credentials\.", re.I)
_FORM = "application/x-www-form-urlencoded"


def check_url(url: str, name: str = "url") -> None:
    if not _WEB_ADDRESS.match(url):
        raise InvalidField(name, f"{name} must begin with https:// or http:// and a host")
    placeholder_names(url)  # raises if one is malformed


def parse_url(url: str) -> httpx2.URL:
    try:
        return httpx2.URL(url)
    except httpx2.InvalidURL:  # its text quotes the URL, which may hold a secret
        raise Invalid("The url is not well formed; check its host and port, and remove any line break") from None


class RequestConfig(BaseConfig, frozen=True, kw_only=True):
    """The fields of a config that describe a request. They may hold placeholders."""

    url: Url
    method: Method = "GET"
    headers: Headers = field(default_factory=dict)
    params: Parameters = field(default_factory=dict)
    body: Body = None

    def __post_init__(self) -> None:
        check_url(self.url)
        self.placeholder_names()  # raises if one is malformed
        if self.body is not None and self.method == "GET":
            raise InvalidField("body", "body needs the method POST")

    def placeholder_names(self) -> set[str]:
        return placeholder_names([self.url, self.headers, self.params, self.body])

    def request(self, placeholders: Placeholders) -> "Request":
        url = parse_url(placeholders.fill_url(self.url))
        headers = httpx2.Headers(placeholders.fill(self.headers))
        body = placeholders.fill(self.body)
        return Request(self.method, url, headers, body).with_query(placeholders.fill(self.params))


@dataclass(frozen=True, repr=False)
class Request:
    """A request with its placeholders filled in. It has no repr, since any part may hold a secret."""

    method: Method
    url: httpx2.URL
    headers: httpx2.Headers
    body: Any

    def with_query(self, params: dict[str, Any]) -> "Request":
        if not params:
            return self
        return replace(self, url=self.url.copy_merge_params(_as_text(params)))

    def with_value(self, part: RequestPart, name: str, value: object) -> "Request":
        """A copy with a value set in the query, a header or the body. In the body, `name` may be a dotted path."""
        if part == "query":
            return self.with_query({name: value})
        if part == "body":
            return replace(self, body=_with_member(self.body, name, value))
        headers = self.headers.copy()
        headers[name] = as_text(value)
        return replace(self, headers=headers)

    def build(self, client: httpx2.Client) -> httpx2.Request:
        """Encodes the body: as JSON, as a form if Content-Type says so, or as it is if it is text."""
        headers = self.headers.copy()
        content = self.body
        if content is not None:
            media_type = headers.setdefault("Content-Type", "application/json")
            if isinstance(content, dict) and media_type.startswith(_FORM):
                content = urlencode(_as_text(content), doseq=True)
            elif not isinstance(content, str):
                content = encode_json(content)
        return client.build_request(self.method, self.url, headers=headers, content=content)


def _with_member(body: Any, path: str, value: object) -> dict[str, Any]:
    """A copy of a JSON object with `value` at the dotted path."""
    if not isinstance(body, dict | None):
        raise Invalid("For pagination to add to it, the body must be an object")
    name, _, rest = path.partition(".")
    members = body or {}
    if rest:
        value = _with_member(members.get(name), rest, value)
    return {**members, name: value}


def _as_text(params: dict[str, Any]) -> dict[str, str | list[str]]:
    """Parameters as text, for a query or a form. Those that are null are left out."""
    texts: dict[str, str | list[str]] = {}
    for name, value in params.items():
        if isinstance(value, list):
            texts[name] = [as_text(item) for item in value]
        elif value is not None:
            texts[name] = as_text(value)
    return texts
