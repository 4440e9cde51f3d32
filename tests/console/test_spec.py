"""A spec's page: editing and deleting the spec, and who has not reported."""

from playwright.sync_api import expect

from tests.console.browsing import cells, check_page, long, press, type_in
from tests.harness import schema, unique

MEALS = schema(
    ["school"],
    school={"type": "string", "pattern": "^[a-z]$"},
    served={"type": ["integer", "null"], "minimum": 0},
    cook="string",
)


def test_a_spec_is_edited_in_a_form_and_its_rows_and_rules_follow(service, page):
    name = service.register(MEALS, rules=[{"check": "served < 100"}], read={"null_values": ["NA"]})
    service.load(name, "school,served,cook\na,5,Asha\na,7,Ravi\n")
    page.goto(f"/#/specs/{name}")
    press(page, "Edit")
    type_in(page, "Name of served", "meals")
    page.get_by_label("cook is removed").check()
    page.get_by_label("school is in the key").check()
    page.get_by_text("Reshaping").click()
    type_in(page, "Fields in which an empty cell repeats the one above", "school")
    check_page(page)
    press(page, "Save")
    press(page, "Remove them")
    press(page, "Let the later row win")

    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    expect(page.get_by_role("region", name="Rules")).to_contain_text("meals < 100")
    assert service.rows(name, "school, meals") == [("a", 7)]
    saved = service.call("GET", f"/spec/event/{name}")
    assert saved["schema"]["properties"] == {
        "school": MEALS["properties"]["school"],
        "meals": MEALS["properties"]["served"],
    }
    assert saved["read"] == {"null_values": ["NA"], "fill_down": ["school"]}


@long
def test_saving_an_untouched_form_changes_nothing_and_a_stale_one_is_refused(service, page):
    record = schema(grade={"enum": [1, 2]}, day="date", n={"type": "number", "maximum": 0.5}, twice="number")
    read = {"quote": "none", "header_row": [1, 2], "map": {"grade": {"I": 1}}, "columns": {"Notes": None}}
    name = service.register(record, key=["day", "grade"], computed={"twice": "n * 2"}, read=read)
    page.goto(f"/#/specs/{name}?edit")
    press(page, "Save")
    expect(page.get_by_text("Nothing has changed")).to_be_visible()

    press(page, "Edit")
    type_in(page, "Maximum of n", "9")
    service.call("PUT", f"/spec/event/{name}", {"schema": record, "description": "Someone else's"})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    assert service.call("GET", f"/spec/event/{name}")["version"] == 2


@long
def test_what_the_form_cannot_say_is_edited_as_text(service, page):
    event = service.register(schema(n="integer"))
    service.load(event, "n\n1\n5\n")
    dataset = service.derive(event, measures={"large": {"count": "*", "where": "n > 2"}})
    page.goto(f"/#/specs/{dataset}")
    press(page, "Edit")
    text = page.get_by_label("The spec, as JSON")
    document = text.input_value()
    text.fill(document[:-1])
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("not valid JSON")
    check_page(page)
    text.fill(document.replace("n > 2", "n > 0"))
    press(page, "Save")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    assert service.rows(dataset, "large") == [(2,)]


@long
def test_a_spec_is_deleted_only_with_the_rows_that_she_was_told_of(service, page):
    name = service.register(schema(n="integer"))
    service.load(name, "n\n1\n")
    page.goto(f"/#/specs/{name}")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("with 1 row,")
    service.load(name, "n\n2\n")
    press(page, "Delete the spec")
    expect(page.get_by_role("alert")).to_contain_text("nothing was deleted")
    assert service.rows(name, "n") == [(1,), (2,)]

    press(page, "Delete")
    press(page, "Delete the spec")
    expect(page.get_by_role("heading", level=1)).to_have_text("Specs")
    service.call("GET", f"/spec/event/{name}", status=404)


@long
def test_an_event_that_is_told_who_must_report_shows_who_is_missing_by_district(service, page):
    code = unique("code")
    school = service.register(schema(**{code: "string"}, district="string", town="string"), "dimension", key=[code])
    event = service.register(schema(**{code: "string"}, day="date"))
    service.load(school, f"{code},district,town\n1,North,a\n2,North,b\n3,North,c\n4,South,d\n", "dimension")
    service.load(event, f"{code},day\n1,2025-07-01\n4,2025-07-01\n")
    page.goto(f"/#/specs/{event}?edit")
    page.get_by_text("Who must report").click()
    page.get_by_role("combobox", name="Each row of").select_option(school)
    page.get_by_label("Sun", exact=True).uncheck()
    press(page, "Save")

    page.get_by_label("Day", exact=True).fill("2025-07-01")
    expect(cells(page, "Reporting rates", 5)).to_have_text(["33.33", "100"])
    expect(cells(page, "Reporting rates", 1)).to_have_text(["North", "South"])
    expect(cells(page, "Missing", 1)).to_have_text(["2", "3"])
    check_page(page)
    page.get_by_label("Day", exact=True).fill("2025-07-06")
    expect(page.get_by_text("No reports are due then")).to_be_visible()


@long
def test_she_can_say_that_every_file_holds_new_rows(service, page):
    name = service.register(schema(n="integer"))
    page.goto(f"/#/specs/{name}")
    press(page, "Edit")
    page.get_by_label("Every file holds new rows").check()
    press(page, "Save")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    for _ in range(2):
        service.load(name, "n\n1\n")
    assert service.rows(name, "n") == [(1,), (1,)]


@long
def test_an_edited_rule_keeps_the_date_that_decides(service, page):
    record = schema(school="string", since="date")
    school = service.register(record, "dimension", key="school", history={"from": "since"})
    rules = [{"references": school, "as_of": "day"}]
    name = service.register(schema(school="string", day="date", paid="date"), rules=rules)
    page.goto(f"/#/specs/{name}?edit")
    page.get_by_label("If not").select_option("warn")
    press(page, "Save")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    assert service.call("GET", f"/spec/event/{name}")["rules"] == [rules[0] | {"severity": "warn"}]
