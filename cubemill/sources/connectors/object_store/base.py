"""Lists, fetches and writes objects with obstore, which reaches the network only through the allowlist's proxy."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict
from urllib.parse import urlsplit

import obstore
from msgspec import Meta
from obstore.exceptions import BaseError, PreconditionError
from obstore.store import ObjectStore

from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import FilesConfig, Item, Pull, Writer
from cubemill.sources.labels import Label
from cubemill.sources.net.proxy import Proxy, open_proxy
from cubemill.sources.net.sockets import CaCertificate, Server

if TYPE_CHECKING:
    from obstore import GetOptions
    from obstore.store import ClientConfig, RetryConfig

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*\Z")]  # it becomes part of a URL
_Endpoint = Annotated[str, Meta(pattern=r"^https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./-]*)?\Z")]

_DEFAULT_PORTS = {"http": 80, "https": 443}
_TLS_ERROR = re.compile(r"InvalidCertificate\(\s*\w+")
_ERROR_RESPONSE = re.compile(r"status code: (\d{3}[\w ]*):.*?<Code>(\w+)</Code>\s*<Message>([^<\n]*)", re.DOTALL)


class BucketConfig(FilesConfig, frozen=True, kw_only=True):
    prefix: Annotated[str, Label("Folder", example="exports/daily")] = ""
    endpoint: Annotated[_Endpoint | None, Label("Another server", example="https://store.example.org")] = None
    ca_certificate: CaCertificate = None
    anonymous: Annotated[bool, Label("It is public, and needs no secret", advanced=True)] = False


class Transport(TypedDict):
    """The arguments of a store that set its proxy, time limits and retries."""

    client_options: "ClientConfig"
    retry_config: "RetryConfig"


@contextmanager
def open_bucket(
    config: BucketConfig,
    pull: Pull,
    endpoint: str,
    make_store: Callable[[Transport], ObjectStore],
    may_grow: bool = False,
) -> Iterator["Bucket"]:
    """Opens the store that `make_store` builds, with a proxy that lets it reach only the endpoint.

    obstore reads from the environment each option that is not given, so `make_store` must give all that matter.
    """
    url = urlsplit(endpoint)
    server = Server(url.hostname or "", url.port or _DEFAULT_PORTS[url.scheme], pull)
    timeout = timedelta(seconds=pull.timeout_seconds)
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        proxy = runner.run(stack.enter_async_context(open_proxy(pull.settings, only=(server.host, server.port))))
        try:
            client: ClientConfig = {
                "proxy_url": f"http://127.0.0.1:{proxy.port}",
                "allow_http": url.scheme == "http",
                "connect_timeout": timeout,
                "read_timeout": timeout,
                "timeout": timedelta(seconds=pull.settings.source_pull_seconds),
            }
            if config.ca_certificate:
                client["root_certificate"] = config.ca_certificate
            store = make_store({"client_options": client, "retry_config": {"max_retries": 3, "retry_timeout": timeout}})
            yield Bucket(store, config.prefix.strip("/"), may_grow, server, proxy, runner)
        finally:
            runner.run(stack.aclose())


@dataclass(frozen=True)
class Bucket:
    """The objects below a prefix."""

    store: ObjectStore
    prefix: str
    may_grow: bool
    server: Server
    proxy: Proxy
    runner: asyncio.Runner

    def items(self) -> list[Item]:
        with self._attempting("list the objects"):
            return self.runner.run(self._list())

    def fetch(self, item: Item, out: Writer) -> None:
        with self._attempting(f"fetch {item.path}"):
            self.runner.run(self._copy(item, out))

    def put(self, name: str, content: Path) -> None:
        with self._attempting(f"write {name}"):
            self.runner.run(self._upload(name, content))

    async def _upload(self, name: str, content: Path) -> None:
        """A large file goes in parts, which the store shows only once it has them all."""
        await obstore.put_async(self.store, f"{self.prefix}/{name}".lstrip("/"), content, max_concurrency=4)

    def key_of(self, item: Item) -> str:
        return f"{self.prefix}/{item.path}".lstrip("/")

    async def _list(self) -> list[Item]:
        items = []
        async for page in obstore.list(self.store, self.prefix or None, chunk_size=1000):
            self.server.pull.wait()
            for entry in page:
                path = entry["path"].removeprefix(self.prefix).lstrip("/")
                item = Item(path, entry["e_tag"], entry["size"], entry["last_modified"], self.may_grow)
                if not await self._is_folder_marker(item):
                    items.append(item)
        return items

    async def _is_folder_marker(self, item: Item) -> bool:
        """Whether the item stands for a folder. obstore lists the key `export.csv/` as `export.csv`, which is none."""
        if item.size:
            return False
        if "." not in item.name:
            return True
        try:
            await obstore.head_async(self.store, self.key_of(item))
        except FileNotFoundError:
            return True
        return False

    async def _copy(self, item: Item, out: Writer) -> None:
        options: GetOptions = {}
        if item.version:
            options["if_match"] = item.version
        try:
            response = await obstore.get_async(self.store, self.key_of(item), options=options)
            async for chunk in response.stream(MIB):
                out.write(chunk)
        except PreconditionError:
            raise FileNotFoundError(item.path) from None

    @contextmanager
    def _attempting(self, action: str) -> Iterator[None]:
        """Turns an error of obstore into a `SourceError`. If the proxy refused a connection, that is the cause."""
        self.proxy.last_error = None
        try:
            yield
        except BaseError as error:
            if self.proxy.last_error:
                raise self.proxy.last_error from None
            with self.server.attempting(action):
                raise _translate(error) from None


def _translate(error: BaseError) -> OSError:
    """Python's own error for one of obstore's, which gives the cause only as text."""
    summary, _, details = str(error).partition("\n\nDebug source:")
    if "TimedOut" in details:
        return TimeoutError()
    response = _ERROR_RESPONSE.search(summary)
    if response:
        status, code, message = response.groups()
        return ConnectionError(" ".join(f"it answered {status}, {code}: {message}".split()))
    return ConnectionError(" ".join([*summary.split(), *_TLS_ERROR.findall(details)])[:600])
