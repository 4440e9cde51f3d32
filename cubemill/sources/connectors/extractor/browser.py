"""Taking an extractor's steps in a new Chromium, whose only way out is the guard's tunnel."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from playwright.async_api import Error, Page, async_playwright

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.registry import extension_of, is_known
from cubemill.sources.connectors.base import Pull, SourceError
from cubemill.sources.connectors.extractor.steps import Click, Download, Fill, GoTo, Step, TakeTable, Wait
from cubemill.sources.net.allowlist import LEAST_BYTES, Refused, too_slow
from cubemill.sources.net.http.placeholders import Placeholders
from cubemill.sources.net.http.requests import parsed_url
from cubemill.sources.net.proxy import Tunnel, tunnel
from cubemill.store.jobs.queue import POLL_SECONDS

_FLAGS = [
    "--disable-gpu",
    "--autofill-server-url=about:blank",  # or each form is described to Google
    # What would go round the tunnel: UDP, Chromium's own look-ups, and its requests outside our context.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--proxy-server=socks5://nowhere.invalid",
]
# Ids and links often differ with each visit, and would make the same table look new.
_BARE_TABLE = """element => {
    const table = element.cloneNode(true), kept = ["colspan", "rowspan", "hidden", "style", "class"];
    for (const each of [table, ...table.querySelectorAll("*")])
        for (const name of each.getAttributeNames()) if (!kept.includes(name)) each.removeAttribute(name);
    return '<meta charset="utf-8">' + table.outerHTML;
}"""


def chromium(settings: Settings) -> str:
    for name in [settings.chromium] if settings.chromium else ["chromium", "chromium-browser", "google-chrome"]:
        if program := shutil.which(name):
            return program
    raise Invalid("An extractor needs Chromium. Install it on the service's machine, or name it in CUBEMILL_CHROMIUM")


class Visit:
    def __init__(self, name: str, pull: Pull, placeholders: Placeholders, folder: Path) -> None:
        self._name, self._pull, self._placeholders, self._folder = name, pull, placeholders, folder
        self._files: dict[str, Path] = {}
        self._home = ""  # the URL of the last `goto`

    async def take(self, steps: Sequence[Step]) -> dict[str, Path]:
        """The files that the steps give, by name."""
        async with tunnel(self._pull.settings) as way_out, self._page(way_out) as page:
            for number, step in enumerate(steps, 1):
                try:
                    await self._watch(step, asyncio.create_task(self._take(step, page)), way_out)
                except (Error, SourceError) as error:
                    cause = str(error).partition("\n")[0].partition(" at http")[0]  # the rest quotes URLs and values
                    hint = f". A request of the page failed: {way_out.fault}" if way_out.fault else ""
                    raise SourceError(f"Step {number} ({step.action}) of {self._name}: {cause}{hint}") from None
        return self._files

    @asynccontextmanager
    async def _page(self, way_out: Tunnel) -> AsyncIterator[Page]:
        async with (
            async_playwright() as playwright,
            await playwright.chromium.launch(
                executable_path=chromium(self._pull.settings),
                args=_FLAGS,
                env={name: value for name, value in os.environ.items() if not name.startswith("CUBEMILL_")},
                chromium_sandbox=os.geteuid() != 0,  # as root, Chromium does not start with one
                downloads_path=self._folder / "downloads",
            ) as browser,
        ):
            # Unless told so, Chromium takes no proxy to loopback and link-local addresses.
            context = await browser.new_context(proxy={"server": way_out.url, "bypass": "<-loopback>"})
            context.set_default_timeout(0)
            yield await context.new_page()

    async def _watch(self, step: Step, taking: asyncio.Task[None], way_out: Tunnel) -> None:
        """Playwright's own time limits do not cover a download, or a page whose script never ends."""
        pull, received = self._pull, way_out.received
        pause = step.seconds if isinstance(step, Wait) else None
        due = time.monotonic() + pull.timeout_seconds + (pause or 0)
        try:
            while not taking.done():
                await asyncio.wait([taking], timeout=POLL_SECONDS)
                pull.wait()
                if way_out.received > pull.settings.max_upload_bytes:
                    raise SourceError(pull.settings.limit_message("max_upload_bytes", "What the site sends"))
                if isinstance(step, Download) and way_out.received - received >= LEAST_BYTES:
                    due, received = time.monotonic() + pull.timeout_seconds, way_out.received
                if time.monotonic() > due and not taking.done():
                    raise too_slow(f"Waiting for {getattr(step, 'selector', None) or 'the page'}", pull)
            taking.result()
        finally:
            taking.cancel()
            await asyncio.gather(taking, return_exceptions=True)

    async def _take(self, step: Step, page: Page) -> None:
        match step:
            case GoTo():
                self._home = self._placeholders.in_url(step.url)
                if (reply := await page.goto(self._home)) and not reply.ok:
                    raise SourceError(f"The site answered {reply.status}")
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
        """A handle dies with its page, so no other page can come between the check of the origin and the typing."""
        stated = self._placeholders.within(step.value)
        value = self._pull.fill_secrets(stated)
        await page.locator(step.selector).wait_for()
        control = await page.locator(step.selector).element_handle()
        frame = await control.owner_frame()
        here = httpx2.URL(frame.url if frame else "about:blank")
        if value != stated and not (here.host and here.origin == parsed_url(step.origin or self._home).origin):
            raise Refused(
                f"The field is on {here.scheme}://{here.netloc.decode()}, which is not the origin of the last goto. "
                "If it may be given the secret, state it as the step's origin"
            )
        if await control.evaluate("control => control.tagName") == "SELECT":
            await control.select_option(value)
        else:
            await control.fill(value)

    async def _download(self, step: Download, page: Page) -> None:
        async with page.expect_download() as begun:
            await page.locator(step.selector).click()
        download = await begun.value
        # The site's name for it may hold a date, and would then pass for another file's.
        name = step.file_name or f"{self._name}.{extension_of(download.suggested_filename)}"
        if not is_known(name):
            raise SourceError("The download's name does not tell its format; give the step a file_name")
        self._files[name] = (await download.path()).rename(self._folder / str(len(self._files)))

    async def _take_table(self, step: TakeTable, page: Page) -> None:
        table = page.locator(step.selector)
        await table.locator("td").first.wait_for(state="attached")  # a script may still have to fill it
        await page.wait_for_load_state()
        path = self._files[step.file_name or f"{self._name}.html"] = self._folder / str(len(self._files))
        path.write_text(await table.evaluate(_BARE_TABLE), encoding="utf-8")
