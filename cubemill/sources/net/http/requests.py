"""A request as a config states it, and as it is sent."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import urlencode

import httpx2
from msgspec import field

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_text, encode_json
from cubemill.sources.connectors.base import BaseConfig
from cubemill.sources.net.http.placeholders import Placeholders, names_in

Method = Literal["GET", "POST"]
Part = Literal["query", "header", "body"]

_WEB_ADDRESS = re.compile(r"https?://[^/?#]|\{credentials\.", re.I)
_FORM = "application/x-www-form-urlencoded"


def check_url(url: str, name: str = "url") -> None:
    if not _WEB_ADDRESS.match(url):
        raise ValueError(f"{name} must begin with https:// or http:// and a host")
    names_in(url)


def parsed_url(url: str) -> httpx2.URL:
    try:
        return httpx2.URL(url)
    except httpx2.InvalidURL:  # its text quotes the URL, which may hold a secret
        raise Invalid("The url is not well formed; check its host and port, and remove any line break") from None


class RequestConfig(BaseConfig, frozen=True, kw_only=True):
    url: str
    method: Method = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    body: Any = None

    def __post_init__(self) -> None:
        check_url(self.url)
        self.placeholder_names()
        if self.body is not None and self.method == "GET":
            raise ValueError("body needs the method POST")

    def placeholder_names(self) -> set[str]:
        return names_in([self.url, self.headers, self.params, self.body])

    def request(self, placeholders: Placeholders) -> "Request":
        url = parsed_url(placeholders.in_url(self.url))
        headers, body = httpx2.Headers(placeholders.within(self.headers)), placeholders.within(self.body)
        return Request(self.method, url, headers, body).with_query(placeholders.within(self.params))


@dataclass(frozen=True, repr=False)
class Request:
    method: Method
    url: httpx2.URL
    headers: httpx2.Headers
    body: Any

    def with_query(self, params: dict[str, Any]) -> "Request":
        return replace(self, url=self.url.copy_merge_params(_as_text(params))) if params else self

    def with_value(self, part: Part, name: str, value: object) -> "Request":
        """In the body, `name` may be a dotted path."""
        if part == "query":
            return self.with_query({name: value})
        if part == "body":
            return replace(self, body=_with_member(self.body, name, value))
        headers = self.headers.copy()
        headers[name] = as_text(value)
        return replace(self, headers=headers)

    def built_by(self, client: httpx2.Client) -> httpx2.Request:
        headers, content = self.headers.copy(), self.body
        if content is not None:
            media_type = headers.setdefault("Content-Type", "application/json")
            if isinstance(content, dict) and media_type.startswith(_FORM):
                content = urlencode(_as_text(content), doseq=True)
            elif not isinstance(content, str):
                content = encode_json(content)
        return client.build_request(self.method, self.url, headers=headers, content=content)


def _with_member(body: Any, path: str, value: object) -> dict[str, Any]:
    if not isinstance(body, dict | None):
        raise Invalid("For pagination to add to it, the body must be an object")
    name, _, rest = path.partition(".")
    members = body or {}
    return {**members, name: _with_member(members.get(name), rest, value) if rest else value}


def _as_text(params: dict[str, Any]) -> dict[str, str | list[str]]:
    return {
        name: [as_text(each) for each in value] if isinstance(value, list) else as_text(value)
        for name, value in params.items()
        if value is not None
    }
