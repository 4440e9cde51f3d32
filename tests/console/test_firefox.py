"""A shorter pass over the console, in Firefox."""

import pytest

from tests.console.browsing import installed, long
from tests.console.firefox import ENTER, firefox_tab
from tests.console.test_overview import CROSSINGS
from tests.harness import TOKEN, eventually, schema, unique

pytestmark = long


@pytest.fixture
def tab(puller, tmp_path):
    with firefox_tab(installed("firefox-esr", "firefox"), tmp_path) as tab:
        tab.goto(puller.url)
        tab.wait_for("Sign in to Cubemill")
        tab.keys(TOKEN + ENTER)
        tab.wait_for("What has come in")
        yield tab
        assert tab.errors == []


def test_a_file_is_sent_corrected_browsed_and_downloaded_with_every_digit(puller, tab, tmp_path):
    name = puller.register(schema(["n"], day="date", n="integer"), schedule="@arrival")
    dataset = puller.derive(name, group_by=["day"], measures={"total": {"sum": "n"}})
    (upload := tmp_path / "march.csv").write_text("day,n\n03/04/2025,9007199254740993\n04/04/2025,six\n")
    tab.goto(f"{puller.url}/#/upload?spec={name}")
    tab.choose_file(upload)
    tab.wait_for("3 April 2025")
    tab.click("button", next(text for text in tab.texts("button") if "3 April 2025" in text))
    tab.click("button", "Send 1 row", times=2)
    tab.type("textbox", "n, row 3", "6")
    tab.wait_for("Ready to send: 1 of 1")
    tab.click("button", "Send the corrected rows")
    eventually(lambda: puller.rows(name, "day::text, n") == [("2025-04-03", 9007199254740993), ("2025-04-04", 6)])

    tab.goto(f"{puller.url}/#/data/{dataset}")
    eventually(lambda: tab.texts("td.numeric") == ["9007199254740993", "6"])
    tab.click("button", "Download as CSV")
    saved = tmp_path / f"{dataset}.csv"
    eventually(lambda: saved.exists() and "9007199254740993" in saved.read_text())

    tab.goto(f"{puller.url}/#/specs/{dataset}")
    eventually(lambda: tab.texts(".node tspan") == [name, dataset])
    assert tab.evaluate(CROSSINGS) == []


def test_a_source_is_added_and_its_spec_scheduled_and_the_admins_pages_open(puller, folder, tab):
    spec = puller.register(schema(n="integer"))
    (folder / "march.csv").write_text("n\n1\n")
    tab.goto(f"{puller.url}/#/sources/new")
    tab.type("textbox", "Name", unique())
    tab.type("combobox", "Spec", spec)
    tab.type("textbox", "Folder", "exports" + ENTER)
    tab.wait_for("“Folder” must be absolute")
    tab.type("textbox", "Folder", str(folder) + ENTER)
    tab.click("button", "Activate", times=2)
    tab.click("button", "Load now")
    eventually(lambda: puller.rows(spec, "n") == [(1,)])

    tab.click("link", "Schedules")
    tab.click("button", f"Set a schedule: {spec}_pipeline")
    tab.type("combobox", "When", "Mon")
    tab.click("button", "Save schedule")
    tab.click("button", f"Pause: {spec}_pipeline", times=2)
    tab.find("button", f"Resume: {spec}_pipeline")
    stored = puller.sql("SELECT scheduled_at, paused FROM cubemill.schedules WHERE name = $1", f"{spec}_pipeline")
    assert stored == [("0 6 * * MON-FRI", True)]

    for link, title in {
        "Sinks": "Sinks",
        "Credentials": "Credentials",
        "Tokens": "Tokens",
        "Audit": "Audit log",
    }.items():
        tab.click("link", link)
        tab.find("heading", title)
        assert tab.texts("[role=alert]") == []
