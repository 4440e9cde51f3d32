"""Filtering, summarising, charting and downloading a table."""

import io
from decimal import Decimal
from pathlib import Path

import polars as pl
from playwright.sync_api import expect

from tests.console.browsing import cells, check_page, expect_state, long, press, type_in
from tests.harness import schema, unique

REGISTER = Path(__file__).parents[2] / "examples" / "register" / "register.xlsx"


def add_filter(page, column, test, value):
    page.get_by_role("combobox", name="Column").select_option(column)
    page.get_by_role("combobox", name="Test").select_option(test)
    page.get_by_role("textbox", name="Value").fill(value)
    page.keyboard.press("Enter")


def add(page, noun, **choices):
    """Adds a group or a measure, and chooses from its lists by their labels."""
    press(page, f"Add a {noun}")
    line = page.get_by_role("group", name=noun).last
    for label, option in choices.items():
        line.get_by_role("combobox", name=label.replace("_", " "), exact=True).select_option(option)


def open_panel(page, title):
    page.locator("summary").filter(has_text=title).press("Enter")


def bars(page):
    return page.locator("figure li")


def downloaded(page, name):
    with page.expect_download() as started:
        press(page, f"Download as {name}")
    return Path(started.value.path()).read_bytes()


def test_a_new_user_gets_from_an_untidy_workbook_to_a_chart_by_district(start_service, open_console):
    service = start_service()
    page = open_console(service)
    press(page, "Upload your first file")
    page.get_by_label("File", exact=True).set_input_files(REGISTER)
    type_in(page, "Name of value", "present")
    press(page, "Create it and send")
    expect_state(page, "Loaded")

    press(page, "register")
    press(page, "Browse its data")
    open_panel(page, "Summarise")
    add(page, "group", Group_by="district")
    add(page, "measure", Of="present")
    expect(page.get_by_role("columnheader")).to_have_text(["district", "present"])
    page.get_by_label("Name of the dataset").fill("by_district")
    press(page, "Save as a dataset")
    press(page, "Browse its data")
    open_panel(page, "Chart")

    totals = service.sql("SELECT district, sum(present) FROM ingestion.register GROUP BY 1 ORDER BY 1")
    assert sum(total for _, total in totals) == 7553  # the workbook's own grand total
    assert service.rows("by_district", "district, present") == totals
    expect(bars(page)).to_have_text([f"{district}{total}" for district, total in totals])
    check_page(page)


def test_filters_take_local_days_months_and_lists_and_survive_a_reload(service, open_console):
    name = service.register(schema(at="date-time", who="string"))
    rows = "2025-03-01T19:00:00Z,Asha\n2025-03-02T18:00:00Z,\n2025-03-02T19:00:00Z,O'Neil\n2025-03-31T19:00:00Z,Ravi\n"
    service.load(name, "at,who\n" + rows)
    page = open_console(service, timezone_id="Asia/Kolkata")
    page.goto(f"/#/data/{name}")
    add_filter(page, "at", "is", "2025-03-02")
    expect(cells(page, "Rows", 1)).to_have_text(["2025-03-02 00:30:00", "2025-03-02 23:30:00"])
    press(page, "Remove: at is 2025-03-02")

    add_filter(page, "at", "is", "2025-03")
    add_filter(page, "who", "is not", "Asha")
    page.reload()
    expect(cells(page, "Rows", 2)).to_have_text(["", "O'Neil"])
    add_filter(page, "who", "is one of", "Ravi, O'Neil")
    add_filter(page, "at", "is above", "2025-03-03 00:00")
    expect(page.get_by_role("button", name="Remove: at is above")).to_be_visible()
    expect(cells(page, "Rows", 2)).to_have_text(["O'Neil"])
    add_filter(page, "at", "is", "2025-02-30")
    expect(page.get_by_role("alert")).to_contain_text("not a day, a month or a year")


@long
def test_rows_are_paged_sorted_and_downloaded_and_charted_whole_or_not_at_all(service, page):
    name = service.register(schema(place="string", kind="string", amount="number"))
    few = "a,5%,0.1\na,5%,0.2\nपुणे,5%,9007199254740993\nपुणे,5%,-2\nc,5%,\n"
    service.load(name, "place,kind,amount\n" + few + "".join(f"z{number},50,1\n" for number in range(600)))
    page.goto(f"/#/data/{name}")
    press(page, "Next")
    expect(page.get_by_text("Rows 51 to 100")).to_be_visible()
    open_panel(page, "Chart")
    expect(page.get_by_text("more than 500 bars")).to_be_visible()

    add_filter(page, "kind", "contains", "5%")
    expect(bars(page)).to_have_text(["a0.3", "c", "पुणे9007199254740991"])
    press(page, "amount")
    expect(cells(page, "Rows", 3)).to_have_text(["-2", "0.1", "0.2", "9007199254740993", ""])
    expect(page.get_by_role("button", name="amount")).to_be_focused()
    expect(bars(page)).to_have_text(["a0.3", "पुणे9007199254740991", "c"])

    places = ["पुणे", "a", "a", "पुणे", "c"]
    assert pl.read_excel(io.BytesIO(downloaded(page, "Excel")))["place"].to_list() == places
    header, *lines = downloaded(page, "CSV").decode().splitlines()
    assert (header, [line.split(",")[0] for line in lines]) == ("\ufeffplace,kind,amount", places)
    add_filter(page, "amount", "is above", "many")
    expect(page.get_by_role("alert")).to_contain_text("'many' is not a number")


@long
def test_a_summary_through_a_dimension_is_saved_edited_and_lists_its_unmatched_keys(service, page):
    code, dataset = unique("code"), unique("rates")
    school = service.register(schema(**{code: "string"}, district="string"), "dimension", key=[code])
    event = service.register(schema(**{code: "string"}, day="date", present="integer", marked="integer"))
    service.load(school, f"{code},district\n1,North\n2,South\n", "dimension")
    rows = "1,2025-03-31,1,3\n2,2025-04-01,2,3\n9,2025-04-01,5,5\n1,2024-01-01,0,9\n"
    service.load(event, f"{code},day,present,marked\n{rows}")
    page.goto(f"/#/data/{event}")
    page.get_by_label(f"Add the columns of {school}").check()
    expect(page.get_by_role("columnheader", name="district")).to_be_visible()
    add_filter(page, "day", "is", "2025")
    open_panel(page, "Summarise")
    add(page, "group", Group_by="district")
    add(page, "measure", Work_out="Percentage", Of="present", Out_of="marked")
    expect(cells(page, "Rows", 4)).to_have_text(["33.33", "66.67", "100"])
    check_page(page)
    page.get_by_label("Name of the dataset").fill(dataset)
    press(page, "Save as a dataset")
    expect(cells(page, "Rows with no match", 1)).to_have_text([f"{code} 9"])
    check_page(page)
    assert service.rows(dataset, "district, present") == [("North", 1), ("South", 2), (None, 5)]

    press(page, "Edit")
    page.get_by_role("combobox", name="Group by").select_option("day")
    page.get_by_role("combobox", name="Period").select_option("year")
    page.get_by_role("combobox", name="The year starts in").select_option("April")
    expect(cells(page, "Rows", 1)).to_have_text(["2024-04-01", "2025-04-01"])
    press(page, "Save the changes")
    expect(page.get_by_text("Version 2, stored")).to_be_visible()
    assert service.rows(dataset, "year::text, present_percentage::numeric(5, 2)") == [
        ("2024-04-01", Decimal("33.33")),
        ("2025-04-01", Decimal("87.50")),
    ]

    pid = service.load(event, f"{code},day,present,marked\n8,2025-05-01,1,1\n")["pid"]
    page.goto(f"/#/files/{pid}")
    expect(page.get_by_text(f"{dataset} finds no match for 2 rows")).to_be_visible()
    press(page, "See its rows")
    expect(cells(page, "Rows", 1)).to_have_text(["8"])


@long
def test_a_shared_datasets_sums_are_added_up_whatever_their_case_and_its_rates_are_not(service, open_console):
    event = service.register(schema(place="string", grade="integer", present="integer"), projects=["theirs"])
    measures = {"Pupils Present": {"sum": "present"}, "Mean": {"avg": "present"}}
    dataset = service.derive(event, group_by=["place", "grade"], measures=measures, projects=["ours"], shared=True)
    service.load(event, "place,grade,present\na,1,1\na,2,2\nb,1,9\n")
    token = service.call("POST", "/tokens", {"name": unique(), "role": "reader", "projects": ["ours"]})["token"]
    page = open_console(service, token)
    page.goto(f"/#/data/{dataset}")
    open_panel(page, "Chart")
    page.get_by_role("combobox", name="Bars").select_option("Sum by place")
    expect(page.get_by_text("mean cannot be added up")).to_be_visible()
    page.get_by_role("combobox", name="Measure").select_option("pupils_present")
    expect(bars(page)).to_have_text(["a3", "b9"])
    page.reload()
    expect(bars(page)).to_have_text(["a3", "b9"])
    expect(page.get_by_role("alert")).to_have_count(0)


@long
def test_a_summary_of_one_files_rows_is_saved_once_she_has_removed_that_filter(service, page):
    name, dataset = service.register(schema(district="string", n="integer")), unique()
    service.load(name, "district,n\nNorth,1\n")
    pid = service.load(name, "district,n\nSouth,2\n")["pid"]
    page.goto(f"/#/files/{pid}")
    press(page, "See its rows")
    open_panel(page, "Summarise")
    add(page, "group", Group_by="district")
    add(page, "measure", Of="n")
    page.get_by_label("Name of the dataset").fill(dataset)
    press(page, "Save as a dataset")
    expect(page.get_by_role("alert")).to_contain_text(f"Remove the filter “file is {pid}”")
    press(page, f"Remove: file is {pid}")
    expect(cells(page, "Rows", 1)).to_have_text(["North", "South"])
    press(page, "Save as a dataset")
    expect(page.get_by_role("link", name="Browse its data")).to_be_visible()
    assert service.rows(dataset, "district, n") == [("North", 1), ("South", 2)]
