"""Browsing, charting and exporting rows in the console."""

from playwright.sync_api import expect

from tests.console.browsing import cells, download, press
from tests.harness import schema


def add_filter(page, column, test, value):
    page.get_by_role("combobox", name="Column").select_option(column)
    page.get_by_role("combobox", name="Test").select_option(test)
    page.get_by_role("textbox", name="Value").fill(value)
    page.keyboard.press("Enter")


def test_data_is_paged_sorted_filtered_and_exported_and_charted_whole_or_not_at_all(service, page):
    name = service.register(schema(place="string", kind="string", amount="number"))
    few = "a,5%,0.1\na,5%,0.2\nb,5%,9007199254740993\nb,5%,-2\nc,5%,\n"
    service.load(name, "place,kind,amount\n" + few + "z,50,1\n" * 10_000)
    page.goto(f"/#/data/{name}")
    press(page, "Next")
    expect(page.get_by_text("Rows 51 to 100")).to_be_visible()
    page.get_by_text("Chart a measure").click()
    expect(page.get_by_text("More than 10,000 rows match")).to_be_visible()
    expect(page.get_by_role("figure")).to_have_count(0)

    add_filter(page, "kind", "contains", "5%")
    expect(page.locator("figure .numeric")).to_have_text(["0.3", "9007199254740991", ""])
    press(page, "amount")
    expect(cells(page, "Rows", 3)).to_have_text(["-2", "0.1", "0.2", "9007199254740993", ""])
    expect(page.get_by_role("button", name="amount")).to_be_focused()
    exported = download(page, "Export as CSV").splitlines()
    assert [line.split(",")[0] for line in exported[1:]] == ["b", "a", "a", "b", "c"]

    add_filter(page, "amount", "is above", "many")
    expect(page.get_by_role("alert").first).to_contain_text("must be a number")
