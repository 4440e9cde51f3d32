"""The console's overview, and its picture of what feeds what."""

from playwright.sync_api import expect

from tests.console.browsing import check_page, long
from tests.harness import schema, unique

# The arrows that pass through a box, tried at every few pixels.
CROSSINGS = """() => [...document.querySelectorAll(".edge path")].flatMap((path) => {
    const points = Array.from({length: path.getTotalLength() / 3 - 1}, (_, n) => path.getPointAtLength(3 * n + 3));
    const boxes = [...document.querySelectorAll(".node rect")];
    return boxes.some((box) => points.some((point) => box.isPointInFill(point))) ? path.parentNode.textContent : [];
})"""


@long
def test_the_overview_keeps_up_to_date_counts_its_failures_and_shows_a_paused_schedule(start_service, open_console):
    service = start_service()
    name = service.register(schema(["n"], n="integer"), schedule="0 19 * * *")
    page = open_console(service, token=None)
    page.clock.install()
    page.get_by_label("Token").fill(service.settings["admin_token"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("No files yet")).to_be_visible()

    service.call("PUT", f"/spec/schedule/{name}_pipeline/pause")
    for number in range(7):
        service.wait_for(service.upload(name, f"n\nx{number}\n")["pid"], "Error")
    page.clock.fast_forward(10_000)
    failures = page.get_by_role("region", name="Recent failures")
    expect(failures).to_contain_text("7 files failed in this period; these are the latest 5.")
    expect(page.get_by_role("region", name="Next runs")).to_contain_text("At 19:00, every day (UTC)paused")
    page.clock.resume()
    check_page(page)

    page.get_by_text("As a table").click()
    service.upload(name, "n\n1\n")
    page.clock.fast_forward(10_000)
    expect(page.locator(".figure strong").first).to_have_text("8")
    expect(page.get_by_role("table", name="Rows by day")).to_be_visible()

    service.stop()
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("status")).to_contain_text("This may be out of date")


@long
def test_the_picture_of_specs_has_whole_names_and_no_arrow_behind_a_box(service, page):
    places = service.register(schema(["place"], place="string", area="string"), kind="dimension", key=["place"])
    event = service.register(schema(place="string", n="integer"))
    prefix = unique("attendance_by_district_and_grade")
    measures = {"n": {"sum": "n"}}
    source, names = event, [f"{prefix}_{ending}" for ending in ("daily", "monthly", "yearly")]
    for name in names:
        join = [{"dimension": places, "using": "place"}]
        dataset = {"dataset_name": name, "from": source, "join": join, "group_by": ["place"], "measures": measures}
        service.call("POST", "/spec/dataset", dataset)
        source = name

    page.goto(f"/#/specs/{names[-1]}")
    expect(page.locator(".node.dataset text:not(.kind)")).to_have_text(names)
    expect(page.locator(".edge")).to_have_count(6)
    assert page.evaluate(CROSSINGS) == []
