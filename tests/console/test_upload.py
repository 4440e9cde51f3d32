"""Sending a file from the console."""

import re

from playwright.sync_api import expect

from tests.console.browsing import SCRIPT, cells, check_page, choose_file, expect_state, long, press, type_in
from tests.harness import schema, unique

VISITS = (
    "day,school,pupils,2024,remark\n"
    f"03/04/2025,00731,9007199254740993,0.10,{SCRIPT}\n"
    "04/04/2025,00745,twenty,1.5,\n"
    "05/04/2025,00731,7,2,late\n"
)


def propose(page, text):
    page.goto("/#/upload")
    choose_file(page, "visits.csv", text)
    page.get_by_role("combobox", name="Spec").select_option("new spec")


def test_a_proposed_spec_keeps_her_edits_through_a_question_and_is_tried_before_it_is_registered(service, page):
    name = unique("visits")
    propose(page, VISITS)
    type_in(page, "Name", name)
    type_in(page, "Name of remark", "comment")
    page.get_by_label("Type of pupils").select_option("whole number")
    for field in ("day", "pupils"):
        page.get_by_label(f"{field} is in the key").uncheck()
    page.get_by_label("school is in the key").check()
    page.get_by_label("2024 is in the key").check()
    press(page, "April 2025")

    expect(page.get_by_label("Type of day")).to_have_value("date")
    expect(page.locator("td.invalid")).to_have_text(["twentymust be a whole number"])
    check_page(page)
    page.get_by_label("2024 is in the key").uncheck()
    expect(cells(page, "Rows with one key", 1)).to_have_text(["2, 4"])
    service.call("GET", f"/spec/event/{name}", status=404)

    page.get_by_label("day is in the key").check()
    press(page, "Create it and send 2 rows")
    expect_state(page, "Loaded")
    assert service.call("GET", f"/spec/event/{name}")["key"] == ["day", "school"]
    assert service.rows(name, 'day::text, school, pupils, "2024"::text, comment') == [
        ("2025-04-03", "00731", 9007199254740993, "0.10", SCRIPT),
        ("2025-04-05", "00731", 7, "2", "late"),
    ]
    assert page.evaluate("() => window.ran") is None


def test_a_file_that_repeats_another_asks_in_the_preview_and_replaces_it_by_a_button(service, page):
    name = service.register(schema(day="date", school="string", present="integer"), schedule="@arrival")
    rows = "day,school,present\n" + "".join(f"2025-01-06,s{number},{number}\n" for number in range(1, 31))
    service.load(name, rows, file_name="jan.csv")
    page.goto(f"/#/upload?spec={name}")
    choose_file(page, "jan2.csv", rows.replace("s30,30", "s30,130"))
    expect(page.get_by_role("button", name="Replace jan.csv")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(re.compile("Every row passes|Send 30|replaces|force|pid"))

    press(page, "These are new rows")
    press(page, "Take back: These are new rows")
    press(page, "Replace jan.csv")
    press(page, "Send 30 rows")
    expect_state(page, "Loaded")
    assert service.sql(f"SELECT count(*), sum(present) FROM ingestion.{name}") == [(30, 565)]


@long
def test_a_send_that_is_repeated_after_a_lost_reply_stores_the_file_once(service, page):
    name = service.register(schema(n="integer"), append_only=True, schedule="@arrival")
    page.goto(f"/#/upload?spec={name}")
    page.locator(".drop-zone").drop({"files": {"name": "n.csv", "mimeType": "", "buffer": b"n\n1\n"}})
    page.evaluate("""() => {
        const real = window.fetch;
        window.fetch = async (path, options) => {
            const reply = await real(path, options);
            if (path !== "ingestion/csv") return reply;
            window.fetch = real;
            throw new TypeError("lost");
        };
    }""")
    press(page, "Send 1 row")
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    press(page, "Send 1 row")
    expect_state(page, "Loaded")
    assert len(service.call("GET", "/ingestion/files", ingestion_name=name)["files"]) == 1


@long
def test_a_wrong_header_is_matched_to_its_field_in_the_reading_options(service, page):
    name = service.register(schema(["school_id"], school_id="string", open="boolean"), key=["school_id"])
    page.goto(f"/#/upload?spec={name}")
    choose_file(page, "schools.csv", "UDISE,open\n007,O\n008,O\n007,X\n")
    expect(page.get_by_role("alert")).to_contain_text("The header lacks school_id")
    page.get_by_text("Reading options", exact=True).click()
    press(page, "Add a column")
    page.keyboard.type("UDISE")
    page.get_by_role("group", name="column 1").get_by_label("Field").fill("school_id")
    page.get_by_text("Reshaping").click()
    for number, (word, meaning) in enumerate({"O": "yes", "X": "no"}.items(), start=1):
        press(page, "Add a word")
        for label, text in {"Field": "open", "Word": word, "Means": meaning}.items():
            page.get_by_role("group", name=f"word {number}").get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Tab")
    expect(cells(page, "Rows with one key", 1)).to_have_text(["2, 4"])
    check_page(page)

    press(page, "Send 3 rows")
    expect(page.locator("main")).to_contain_text(f"No schedule loads {name}")
    expect(page.locator("main")).not_to_contain_text("POST")
    press(page, "Load now")
    expect(page.locator(".figures").last).to_have_text(re.compile(r"New rows.*2.*Replaced rows.*0.*Repeated keys.*1"))
    assert service.rows(name, "school_id, open") == [("007", False), ("008", True)]


@long
def test_a_mistake_in_a_proposed_spec_is_named_and_nothing_can_be_registered(service, page):
    taken = service.register(schema(n="integer"))
    name = unique()
    propose(page, "enrolled,present\n30,28\n30,31\n")
    type_in(page, "Name", taken)
    expect(page.get_by_role("alert")).to_contain_text("already exists")
    type_in(page, "Name", name)
    type_in(page, "Maximum of present", "many")
    expect(page.get_by_role("alert")).to_contain_text("'many' cannot be a limit")
    type_in(page, "Maximum of present", "")
    page.get_by_text("Rules", exact=True).click()
    press(page, "Add a rule")
    type_in(page, "Condition", "presnt <= enrolled")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'present'")
    expect(page.get_by_role("button", name="Create")).to_have_count(0)

    type_in(page, "Condition", "present <= enrolled")
    expect(cells(page, "Rejected rows", 1)).to_have_text(["3"])
    press(page, "Create the spec only")
    expect(page.get_by_role("combobox", name="Spec")).to_have_value(name)
    press(page, "Send 1 row")
    expect_state(page, "Loaded")
    assert service.rows(name, "present") == [(28,)]
