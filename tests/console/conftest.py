"""A real Chromium, with tabs at the console."""

import pytest
from playwright.sync_api import sync_playwright

from tests.console.browsing import installed, sign_in
from tests.harness import TOKEN
from tests.sources.conftest import folder, puller, resolver, website  # noqa: F401


@pytest.fixture(scope="module")  # no wider: while Playwright runs, its event loop keeps async tests from running
def browser():
    program = installed("chromium", "chromium-browser")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as launched:
        yield launched


@pytest.fixture
def open_console(browser):
    """Opens a tab at a service's console, signed in unless `token` is None. Other options go to Playwright.

    The tab must raise no error, break no policy and ask nothing of another origin.
    """
    pages, problems = [], []

    def opened(service, token=TOKEN, **options):
        def check_request(request):
            if not request.url.startswith(f"{service.url}/") or TOKEN in request.url:
                problems.append(request.url)

        page = browser.new_page(base_url=service.url, **{"locale": "en-GB", "timezone_id": "UTC", **options})
        pages.append(page)
        page.on("request", check_request)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.goto("/")
        if token:
            sign_in(page, token)
        return page

    yield opened
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def page(open_console, service):
    """A tab at the shared service, signed in as its admin."""
    return open_console(service)
