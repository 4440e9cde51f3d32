"""What the object stores share: listing and fetching through obstore, whose only way out is a guarded tunnel."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, TypedDict
from urllib.parse import urlsplit

import obstore
from msgspec import Meta
from obstore.exceptions import BaseError, PreconditionError
from obstore.store import ObjectStore

from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import FilesConfig, Item, Pull, Writer
from cubemill.sources.net.proxy import Tunnel, tunnel
from cubemill.sources.net.sockets import Server

if TYPE_CHECKING:
    from obstore.store import ClientConfig, RetryConfig

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*\Z")]  # it becomes part of a URL
_TLS_FAULT = re.compile(r"InvalidCertificate\(\s*\w+")

_REFUSAL = re.compile(r"status code: (\d{3}[\w ]*):.*?<Code>(\w+)</Code>\s*<Message>([^<\n]*)", re.DOTALL)


class BucketConfig(FilesConfig, frozen=True, kw_only=True):
    prefix: str = ""
    endpoint: Annotated[str, Meta(pattern=r"^https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./-]*)?\Z")] | None = None
    ca_certificate: str | None = None
    anonymous: bool = False


class Transport(TypedDict):
    client_options: "ClientConfig"
    retry_config: "RetryConfig"


@contextmanager
def opened(
    config: BucketConfig, pull: Pull, endpoint: str, make: Callable[[Transport], ObjectStore], may_grow: bool = False
) -> Iterator["Bucket"]:
    """obstore takes from the environment whatever `make` leaves unsaid, so `make` must say all that could mislead."""
    url = urlsplit(endpoint)
    server = Server(url.hostname or "", url.port or (443 if url.scheme == "https" else 80), pull)
    patience, stack = timedelta(seconds=pull.timeout_seconds), AsyncExitStack()
    with asyncio.Runner() as runner:
        way_out = runner.run(stack.enter_async_context(tunnel(pull.settings, only=(server.host, server.port))))
        try:
            client: ClientConfig = {
                "proxy_url": f"http://127.0.0.1:{way_out.port}",
                "allow_http": url.scheme == "http",
                "connect_timeout": patience,
                "read_timeout": patience,
                "timeout": timedelta(seconds=pull.settings.source_pull_seconds),
            }
            if config.ca_certificate:
                client["root_certificate"] = config.ca_certificate
            store = make({"client_options": client, "retry_config": {"max_retries": 3, "retry_timeout": patience}})
            yield Bucket(store, config.prefix.strip("/"), may_grow, server, way_out, runner)
        finally:
            runner.run(stack.aclose())


@dataclass(frozen=True)
class Bucket:
    store: ObjectStore
    prefix: str
    may_grow: bool
    server: Server
    way_out: Tunnel
    runner: asyncio.Runner

    def items(self) -> list[Item]:
        with self._asked_to("list the objects"):
            return self.runner.run(self._listed())

    def fetch(self, item: Item, out: Writer) -> None:
        with self._asked_to(f"fetch {item.path}"):
            self.runner.run(self._copy(item, out))

    async def _listed(self) -> list[Item]:
        items = []
        async for page in obstore.list(self.store, self.prefix or None, chunk_size=1000):
            self.server.pull.wait()
            for each in page:
                path = each["path"].removeprefix(self.prefix).lstrip("/")
                item = Item(path, each["e_tag"], each["size"], each["last_modified"], self.may_grow)
                if item.size or "." in item.name:  # otherwise it stands for a folder
                    items.append(item)
        return items

    async def _copy(self, item: Item, out: Writer) -> None:
        key = f"{self.prefix}/{item.path}".lstrip("/")
        try:
            reply = await obstore.get_async(self.store, key, options={"if_match": item.version} if item.version else {})
            async for chunk in reply.stream(MIB):
                out.write(chunk)
        except PreconditionError:
            raise FileNotFoundError(item.path) from None

    @contextmanager
    def _asked_to(self, action: str) -> Iterator[None]:
        self.way_out.fault = None
        try:
            yield
        except BaseError as error:
            if self.way_out.fault:
                raise self.way_out.fault from None
            summary, _, details = str(error).partition("\n\nDebug source:")
            with self.server.asked_to(action):
                if "TimedOut" in details:
                    raise TimeoutError from None
                if refusal := _REFUSAL.search(summary):
                    raise ConnectionError(
                        " ".join("it answered {}, {}: {}".format(*refusal.groups()).split())
                    ) from None
                raise ConnectionError(" ".join([*summary.split(), *_TLS_FAULT.findall(details)])[:600]) from None
