"""A file's page, and the list of files."""

import re

from playwright.sync_api import expect

from tests.console.browsing import cells, check_page, choose_file, download, expect_state, long, press
from tests.harness import schema

MARKS = schema(["school", "marks"], school={"type": "string", "maxLength": 3}, day="date", marks="integer")


def figure(page, label):
    return page.locator(".figure").filter(has_text=label).locator("strong")


def test_rejected_cells_are_checked_as_she_types_and_only_those_that_pass_are_sent(service, page):
    name = service.register(MARKS, schedule="@arrival", rules=[{"check": "marks < 90", "severity": "warn"}])
    rows = 'school,day,marks\n007,25/03/2025,95\n00731,26/03/2025,5\n"=""1",27/03/2025,six\n009,someday,\n'
    pid = service.load(name, rows)["pid"]
    page.goto(f"/#/files/{pid}")
    expect(page.get_by_text("Ready to send: 0 of 3 rows")).to_be_visible()
    expect(page.get_by_label("marks, row 5")).to_have_accessible_description("must not be empty")
    expect(cells(page, "Warnings", 1)).to_have_text(["2"])

    page.get_by_label("school, row 3").fill("731")
    page.get_by_label("marks, row 4").fill("6x")
    expect(page.get_by_text("Ready to send: 1 of 3 rows")).to_be_visible()
    expect(page.get_by_label("marks, row 4")).to_have_accessible_description("must be a whole number")
    check_page(page)
    page.get_by_label("marks, row 4").fill("6")
    expect(page.get_by_text("Ready to send: 2 of 3 rows")).to_be_visible()
    press(page, "Send the corrected rows")
    expect(page.get_by_text("It holds corrected rows of")).to_be_visible()
    expect_state(page, "Loaded")
    loaded = [("2025-03-25", "007", 95), ("2025-03-26", "731", 5), ("2025-03-27", '="1', 6)]
    assert service.rows(name, "day::text, school, marks") == loaded

    press(page, f"file {pid}")
    expect(figure(page, "Still to correct")).to_have_text("1")
    expect(cells(page, "Rows to correct", 1)).to_have_text(["5"])


def test_undo_says_what_it_takes_out_and_brings_back(service, page):
    name = service.register(schema(n="integer"), schedule="@arrival")
    old = service.load(name, "n\n1\n2\n3\n", file_name="first.csv")["pid"]
    page.goto(f"/#/files/{old}")
    press(page, "Replace")
    choose_file(page, "second.csv", "n\n8\n9\n")
    press(page, "Send 2 rows")
    expect(page.get_by_text(f"It replaces file {old}")).to_be_visible()

    press(page, "Undo")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"its 2 rows out.*brings back 3 rows of first\.csv"))
    press(page, "Undo the file")
    expect_state(page, "Taken out")
    assert service.rows(name, "n") == [(1,), (2,), (3,)]

    press(page, "Load again")
    expect_state(page, "Loaded")
    assert service.rows(name, "n") == [(8,), (9,)]


@long
def test_a_question_is_answered_on_the_files_page_but_not_again_from_a_stale_one(service, open_console):
    name = service.register(schema(["day"], day="date"), schedule="@arrival")
    asked = service.wait_for(service.upload(name, "day\n03/04/2025\n")["pid"], "Error")
    page, stale = open_console(service), open_console(service)
    stale.clock.install()
    for each in (page, stale):
        each.goto(f"/#/files/{asked['pid']}")
        expect_state(each, "Needs an answer")
    stale.clock.pause_at(stale.evaluate("() => Date.now() / 1000 + 1"))
    press(page, "4 March 2025")
    expect_state(page, "Loaded")

    press(stale, "3 April 2025")
    expect(stale.get_by_role("alert")).to_contain_text("nothing was done")
    expect_state(stale, "Replaced")
    assert service.rows(name, "day::text") == [("2025-03-04",)]


@long
def test_undo_does_nothing_if_a_correction_has_come_since_it_asked(service, page):
    name = service.register(schema(n="integer"))
    pid = service.load(name, "n\n1\nx\n")["pid"]
    page.goto(f"/#/files/{pid}")
    rejected = download(page, "Download as CSV")
    press(page, "Undo")
    expect(page.get_by_role("dialog")).to_be_visible()
    service.load(name, rejected.replace(",x,", ",2,").replace('"x"', "2"))
    press(page, "Undo the file")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    assert service.rows(name, "n") == [(1,), (2,)]


@long
def test_a_total_and_a_row_with_extra_cells_load_only_once_she_says_so(service, page):
    name = service.register(schema(place="string", n="integer"), schedule="@arrival")
    totalled = service.load(name, "place,n\na,10\nb,20\nTotal,30\n")["pid"]
    page.goto(f"/#/files/{totalled}")
    expect(page.get_by_text("nothing to correct")).to_be_visible()
    expect(figure(page, "Still to correct")).to_have_text("0")
    page.get_by_text("Look at them").click()
    expect(page.get_by_text("Ready to send: 0 of 1 row")).to_be_visible()
    page.get_by_label("Row 4 is data").check()
    page.get_by_label("place, row 4").fill("Totalpur")
    expect(page.get_by_text("Ready to send: 1 of 1 row")).to_be_visible()

    ragged = service.load(name, "place,n\nc,1\nd,1,200\n")["pid"]
    page.goto(f"/#/files/{ragged}")
    page.get_by_label("n, row 3").fill("1200")
    expect(page.get_by_text("Ready to send: 0 of 1 row")).to_be_visible()
    page.get_by_label("Extra cells, row 3").fill("")
    expect(page.get_by_text("Ready to send: 1 of 1 row")).to_be_visible()
    press(page, "Send the corrected rows")
    expect(page.get_by_text("It holds corrected rows of")).to_be_visible()
    expect_state(page, "Loaded")
    assert service.rows(name, "place, n") == [("a", 10), ("b", 20), ("c", 1), ("d", 1200)]


@long
def test_a_long_list_is_corrected_in_the_download(service, page):
    name = service.register(schema(id="integer", n="integer"), key=["id"], schedule="@arrival")
    pid = service.load(name, "id,n\n0,0\n" + "".join(f"{number},none\n" for number in range(1, 151)))["pid"]
    page.goto(f"/#/files/{pid}")
    expect(cells(page, "Errors", 3)).to_have_text(["150"])
    expect(page.get_by_text("Ready to send: 0 of 100 rows")).to_be_visible()
    rejected = download(page, "Download as CSV")
    press(page, "Upload corrected rows")
    choose_file(page, "corrected.csv", rejected.replace("none", "2"))
    press(page, "Send 150 rows")
    expect_state(page, "Loaded")
    assert service.sql(f"SELECT sum(n) FROM ingestion.{name}") == [(300,)]


@long
def test_the_list_shows_numbers_and_back_keeps_its_page(service, page):
    name = service.register(schema(n="integer"), append_only=True)
    pids = [
        service.upload(name, f"n\n{number}\n", file_name=f"{'long' * 20}{number}.csv")["pid"] for number in range(26)
    ]
    page.goto("/#/files")
    page.get_by_role("combobox", name="Spec").select_option(name)
    press(page, "Older")
    expect(cells(page, "Files", 1)).to_have_text([str(pids[0])])
    check_page(page)
    cells(page, "Files", 2).get_by_role("link").click()
    expect_state(page, "Waiting")
    page.go_back()
    expect(cells(page, "Files", 1)).to_have_text([str(pids[0])])


@long
def test_a_missing_file_is_asked_for_once(page):
    asked = []
    page.on("request", lambda request: "ingestion/files/99" in request.url and asked.append(request))
    page.clock.install()
    page.goto("/#/files/999999999")
    expect(page.get_by_role("heading", level=1)).to_have_text("No such file")
    page.clock.run_for(60_000)
    check_page(page)
    assert len(asked) == 1


@long
def test_a_file_with_no_valid_row_is_corrected_after_its_field_has_been_renamed(service, page):
    name = service.register(schema(day="date", n="integer"), schedule="@arrival")
    pid = service.load(name, "day,n\nsoon,1\n")["pid"]
    service.call("PUT", f"/spec/event/{name}", {"schema": schema(held="date", n="integer"), "renamed": {"day": "held"}})
    page.goto(f"/#/files/{pid}")
    expect_state(page, "Failed")
    expect(cells(page, "Rows to correct", 2)).to_contain_text("held: must be a date")
    page.get_by_label("day, row 2").fill("03/04/2025")
    press(page, "3 April 2025")
    expect(page.get_by_text("Ready to send: 1 of 1 row")).to_be_visible()
    press(page, "Send the corrected rows")
    expect_state(page, "Loaded")
    assert service.rows(name, "held::text") == [("2025-04-03",)]
