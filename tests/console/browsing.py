"""What a person does in the console, and the checks that every page must pass."""

import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

SCRIPT = "<script>window.ran = 1</script><img src=//elsewhere.invalid onerror='window.ran = 1'>"
PHONE = {"width": 360, "height": 740}

long = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")

expect.set_options(timeout=20_000)


def installed(*names):
    """The path of a browser. Without it the test is skipped, or in CI fails."""
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{names[0]} is not on PATH")
    return program


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, name):
    """Presses a button or follows a link, by keyboard."""
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name, exact=True)).first.press("Enter")


def type_in(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Tab")


def choose_file(page, name, text):
    page.get_by_label("File", exact=True).set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return Path(started.value.path()).read_text()


def cells(page, table, column):
    return page.get_by_role("table", name=table, exact=True).locator(f"td:nth-child({column})")


def expect_state(page, state):
    expect(page.get_by_role("region", name="Timeline").get_by_role("status")).to_have_text(state)


def check_page(page):
    """The page as it stands passes axe-core's checks, and fits a phone's width."""
    expect(page.locator(".region[aria-busy], body:not(:has(dialog)) [aria-busy]")).to_have_count(0)
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert results.violations_count == 0, results.generate_report()
    page.set_viewport_size(size)
