"""Runs an extractor's steps in a new Chromium, which reaches the network only through the allowlist's proxy."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from playwright.async_api import Error, Page, async_playwright

from cubemill.core.settings import Settings
from cubemill.ingestion.readers.registry import extension_of, is_known
from cubemill.sources.connectors.base import InvalidField, Pull, SourceError
from cubemill.sources.connectors.extractor.steps import Click, Download, Fill, GoTo, Step, TakeTable, Wait
from cubemill.sources.net.allowlist import Refused
from cubemill.sources.net.http.placeholders import Placeholders
from cubemill.sources.net.http.requests import parse_url
from cubemill.sources.net.proxy import Proxy, open_proxy
from cubemill.sources.net.sockets import MIN_PROGRESS_BYTES, timeout_error
from cubemill.store.jobs.queue import POLL_SECONDS

_FLAGS = [
    "--disable-gpu",
    "--autofill-server-url=about:blank",  # otherwise each form is described to Google
    # These stop what would bypass the proxy: UDP, Chromium's own look-ups, and its requests outside our context.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--proxy-server=socks5://nowhere.invalid",
]
# A table's HTML without most attributes. Ids and links often differ with each visit, and would make it look new.
_BARE_TABLE = """element => {
    const table = element.cloneNode(true), kept = ["colspan", "rowspan", "hidden", "style", "class"];
    for (const node of [table, ...table.querySelectorAll("*")])
        for (const name of node.getAttributeNames()) if (!kept.includes(name)) node.removeAttribute(name);
    return '<meta charset="utf-8">' + table.outerHTML;
}"""


def find_chromium(settings: Settings) -> str:
    """The path of the Chromium that the settings name, or else of one on PATH."""
    names = ["chromium", "chromium-browser", "google-chrome"]
    if settings.chromium:
        names = [settings.chromium]
    for name in names:
        program = shutil.which(name)
        if program:
            return program
    raise InvalidField(
        "extractor", "An extractor needs Chromium. Install it on the service's machine, or name it in CUBEMILL_CHROMIUM"
    )


class BrowserRun:
    """One run of the extractor `name`, which saves its files in `folder`."""

    def __init__(self, name: str, pull: Pull, placeholders: Placeholders, folder: Path) -> None:
        self._name = name
        self._pull = pull
        self._placeholders = placeholders
        self._folder = folder
        self._files: dict[str, Path] = {}
        self._last_goto_url = ""

    async def run(self, steps: Sequence[Step]) -> dict[str, Path]:
        """Runs the steps, and returns the files that they saved, by name."""
        async with open_proxy(self._pull.settings) as proxy, self._page(proxy) as page:
            for number, step in enumerate(steps, 1):
                try:
                    await self._run_within_limits(step, page, proxy)
                except (Error, SourceError) as error:
                    cause = str(error).partition("\n")[0].partition(" at http")[0]  # the rest quotes URLs and values
                    if proxy.last_error:
                        cause += f". A request of the page failed: {proxy.last_error}"
                    raise SourceError(f"Step {number} ({step.action}) of {self._name}: {cause}") from None
        return self._files

    @asynccontextmanager
    async def _page(self, proxy: Proxy) -> AsyncIterator[Page]:
        async with (
            async_playwright() as playwright,
            await playwright.chromium.launch(
                executable_path=find_chromium(self._pull.settings),
                args=_FLAGS,
                env={name: value for name, value in os.environ.items() if not name.startswith("CUBEMILL_")},
                chromium_sandbox=os.geteuid() != 0,  # as root, Chromium does not start with one
                downloads_path=self._folder / "downloads",
            ) as browser,
        ):
            # By default Chromium bypasses the proxy for loopback and link-local addresses.
            context = await browser.new_context(proxy={"server": proxy.url, "bypass": "<-loopback>"})
            context.set_default_timeout(0)
            yield await context.new_page()

    async def _run_within_limits(self, step: Step, page: Page, proxy: Proxy) -> None:
        """Applies the time and size limits. Playwright's own do not cover a download, or a script that never ends."""
        pull = self._pull
        received = proxy.received
        deadline = time.monotonic() + pull.timeout_seconds
        if isinstance(step, Wait) and step.seconds:
            deadline += step.seconds
        task = asyncio.create_task(self._run_step(step, page))
        try:
            while not task.done():
                await asyncio.wait([task], timeout=POLL_SECONDS)
                pull.wait()
                if proxy.received > pull.settings.max_upload_bytes:
                    raise SourceError(pull.settings.limit_message("max_upload_bytes", "What the site sends"))
                if isinstance(step, Download) and proxy.received - received >= MIN_PROGRESS_BYTES:
                    deadline = time.monotonic() + pull.timeout_seconds
                    received = proxy.received
                if time.monotonic() > deadline and not task.done():
                    raise timeout_error(f"Waiting for {getattr(step, 'selector', None) or 'the page'}", pull)
            task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _run_step(self, step: Step, page: Page) -> None:
        match step:
            case GoTo():
                self._last_goto_url = self._placeholders.fill_url(step.url)
                response = await page.goto(self._last_goto_url)
                if response and not response.ok:
                    raise SourceError(f"The site answered {response.status}")
            case Fill():
                await self._fill(step, page)
            case Click():
                await page.locator(step.selector).click()
            case Wait(selector=str(selector)):
                await page.wait_for_selector(selector)
            case Wait():
                await asyncio.sleep(step.seconds or 0)
            case Download():
                await self._download(step, page)
            case TakeTable():
                await self._take_table(step, page)

    async def _fill(self, step: Fill, page: Page) -> None:
        """Types a value into a field, and a secret only on the expected origin.

        It types through an element handle, which dies with its page. So the page cannot change after the check.
        """
        template = self._placeholders.fill(step.value)
        value = self._pull.fill_secrets(template)
        has_secret = value != template
        await page.locator(step.selector).wait_for()
        control = await page.locator(step.selector).element_handle()
        frame = await control.owner_frame()
        here = httpx2.URL(frame.url if frame else "about:blank")
        if has_secret and not (here.host and here.origin == parse_url(step.origin or self._last_goto_url).origin):
            raise Refused(
                f"The field is on {here.scheme}://{here.netloc.decode()}, which is not the origin of the last goto. "
                "If it may be given the secret, state it as the step's origin"
            )
        if await control.evaluate("control => control.tagName") == "SELECT":
            await control.select_option(value)
        else:
            await control.fill(value)

    async def _download(self, step: Download, page: Page) -> None:
        async with page.expect_download() as started:
            await page.locator(step.selector).click()
        download = await started.value
        # The site's own name for it may hold a date, which would make a changed file look like a new one.
        name = step.file_name or f"{self._name}.{extension_of(download.suggested_filename)}"
        if not is_known(name):
            raise SourceError("The download's name does not tell its format; give the step a file_name")
        downloaded = await download.path()
        self._files[name] = downloaded.rename(self._next_path())

    async def _take_table(self, step: TakeTable, page: Page) -> None:
        table = page.locator(step.selector)
        await table.locator("td").first.wait_for(state="attached")  # a script may still have to fill it
        await page.wait_for_load_state()
        path = self._next_path()
        path.write_text(await table.evaluate(_BARE_TABLE), encoding="utf-8")
        self._files[step.file_name or f"{self._name}.html"] = path

    def _next_path(self) -> Path:
        return self._folder / str(len(self._files))
