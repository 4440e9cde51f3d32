"""Sending a file from the console."""

import re

from playwright.sync_api import expect

from tests.console.browsing import SCRIPT, cells, choose_file, download, expect_state, press
from tests.harness import schema


def test_from_an_empty_service_to_corrected_and_loaded_rows(start_service, open_console):
    service = start_service()
    visits = (
        "day,school,pupils,2024,remark\n"
        f"03/04/2025,00731,9007199254740993,0.10,{SCRIPT}\n"
        "04/04/2025,00745,twenty,1.5,\n"
        "05/04/2025,01102,<script>,2,late\n"
    )
    page = open_console(service)
    press(page, "Upload your first file")
    choose_file(page, "visits.csv", visits)
    press(page, "April 2025")
    expect(page.get_by_label("Type of day")).to_have_value("date")
    page.get_by_label("Type of pupils").select_option("whole number")
    press(page, "Create spec")

    expect(page.locator("td.invalid")).to_have_text(["twentymust be integer", "<script>must be integer"])
    assert service.call("GET", "/ingestion/files")["files"] == []
    press(page, "Send 1 row")
    expect(page.locator("main")).to_contain_text("No schedule loads visits")
    expect(page.locator("main")).not_to_contain_text("POST")
    press(page, "Load now")
    expect_state(page, "Archived")
    expect(cells(page, "Errors", 3)).to_have_text(["2"])
    expect(page.locator("main")).not_to_contain_text("POST")

    rejected = download(page, "Download as CSV")
    press(page, "Send corrected rows")
    choose_file(page, "corrected.csv", rejected.replace("twenty", "20").replace("<script>", "30"))
    press(page, "Send 2 rows")
    press(page, "Load now")
    expect_state(page, "Archived")

    press(page, "Data")
    page.get_by_role("link", name="visits").click()
    expect(cells(page, "Rows", 1)).to_have_text(["2025-04-03", "2025-04-04", "2025-04-05"])
    expect(cells(page, "Rows", 2)).to_have_text(["00731", "00745", "01102"])
    expect(cells(page, "Rows", 3)).to_have_text(["9007199254740993", "20", "30"])
    expect(cells(page, "Rows", 4)).to_have_text(["0.10", "1.5", "2"])
    expect(cells(page, "Rows", 5)).to_have_text([SCRIPT, "", "late"])
    assert page.evaluate("() => window.ran") is None

    press(page, "Overview")
    expect(page.locator(".figure strong")).to_have_text(["2", "3", "2", "0"])


def test_an_ambiguous_date_is_resolved_by_a_click_and_a_file_is_replaced_and_undone(service, page):
    name = service.register(schema(["day"], day="date"), schedule="@arrival")
    page.goto(f"/#/upload?spec={name}")
    page.locator(".drop-zone").drop({"files": {"name": "first.csv", "mimeType": "", "buffer": b"day\n03/04/2025\n"}})
    press(page, "4 March 2025")
    press(page, "Send 1 row")
    expect_state(page, "Archived")
    assert service.call("POST", "/query", {"name": name})["rows"] == [{"day": "2025-03-04"}]

    press(page, "Replace")
    choose_file(page, "wrong.csv", "other\n1\n")
    expect(page.get_by_role("alert")).to_contain_text("day")
    choose_file(page, "second.csv", "day\n2025-05-06\n")
    press(page, "Send 1 row")
    expect_state(page, "Archived")
    assert service.call("POST", "/query", {"name": name})["rows"] == [{"day": "2025-05-06"}]

    press(page, "Undo")
    press(page, "Undo the file")
    expect_state(page, "Deleted")
    assert service.call("POST", "/query", {"name": name})["rows"] == [{"day": "2025-03-04"}]

    press(page, "Load again")
    expect_state(page, "Archived")
    assert service.call("POST", "/query", {"name": name})["rows"] == [{"day": "2025-05-06"}]


def test_repeated_keys_are_marked_before_a_file_is_sent_and_counted_after(service, page):
    name = service.register(schema(["id"], id="integer"), key=["id"], schedule="@arrival")
    page.goto(f"/#/upload?spec={name}")
    choose_file(page, "ids.csv", "id\n7\n8\n7\n")
    expect(cells(page, "Rows with one key", 1)).to_have_text(["2, 4"])
    press(page, "Send 3 rows")
    expect_state(page, "Archived")
    expect(page.locator(".figures").last).to_have_text(re.compile(r"New rows.*2.*Replaced rows.*0.*Repeated keys.*1"))
