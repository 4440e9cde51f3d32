"""Sinks in the console."""

from playwright.sync_api import expect

from tests.console.browsing import cells, check_page, long, press
from tests.harness import schema, unique


@long
def test_a_sink_is_added_sends_chosen_rows_and_stays_paused_when_it_is_edited(puller, folder, open_console):
    spec = puller.register(schema(grade="integer", pupil="string"))
    puller.load(spec, "grade,pupil\n5,Asha\n6,Ravi\n")
    page = open_console(puller)
    press(page, "Sinks")
    press(page, "Add a sink")
    page.get_by_label("Name", exact=True).fill(name := unique())
    page.get_by_role("combobox", name="Table").select_option(spec)
    page.get_by_role("checkbox", name="pupil").uncheck()
    page.get_by_label("Only rows where").fill("grade >= 6")
    page.get_by_label("Folder", exact=True).fill(str(folder))
    page.get_by_label("File name").fill("grades.txt")
    press(page, "Save sink")
    expect(page.get_by_role("alert")).to_contain_text("“File name” must end in .csv")
    check_page(page)
    page.get_by_label("File name").fill("grades.csv")
    press(page, "Save sink")
    press(page, "Send now")
    expect(cells(page, "Sends", 1)).to_contain_text(["1 row to grades.csv"])
    assert (folder / "grades.csv").read_text().replace('"', "").split() == ["grade", "6"]

    path = f"/data_sinks/{page.url.rpartition('/')[2]}"
    press(page, "Pause")
    expect(page.locator(".heading .badge")).to_have_text("paused")
    check_page(page)
    press(page, "Edit")
    page.get_by_label("After each load").check()
    press(page, "Save sink")
    expect(page.locator(".heading")).to_contain_text("paused After each load")
    stored = puller.call("GET", path)
    assert (stored["paused"], stored["query"]) == (True, {"name": spec, "columns": ["grade"], "where": "grade >= 6"})

    press(page, "Sinks")
    check_page(page)
    press(page, name)
    press(page, "Delete")
    puller.call("PUT", path, {"description": "newer"})
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("has been changed since you opened it")
    page.reload()
    press(page, "Edit")
    expect(page.get_by_label("Description")).to_have_value("newer")
    puller.call("PUT", path, {"description": "newest"})
    press(page, "Save sink")
    expect(page.get_by_role("alert")).to_contain_text("has been changed since you opened it")
    press(page, "Cancel")
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Sinks")
    puller.call("GET", path, status=404)
