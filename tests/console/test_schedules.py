"""Schedules in the console."""

from playwright.sync_api import expect

from tests.console.browsing import PHONE, press
from tests.harness import schema


def test_lineage_schedules_and_percentages_on_a_phone(service, page):
    event = service.register(schema(place="string", present="integer", marked="integer"))
    measures = {"p": {"sum": "present"}, "m": {"sum": "marked"}, "share": {"percent": ["p", "m"]}}
    dataset = service.derive(event, group_by=["place"], measures=measures)
    pid = service.upload(event, "place,present,marked\na,1,2\nb,x,2\n", file_name=f"{'long' * 30}.csv")["pid"]
    page.set_viewport_size(PHONE)

    page.goto("/#/schedules")
    page.get_by_role("combobox", name="Pipeline").select_option(f"{event}_pipeline")
    page.get_by_label("Cron rule").fill("0 0 19 ? * 2-6")
    press(page, "Save schedule")
    entry = page.get_by_role("listitem").filter(has_text=f"{event}_pipeline")
    expect(entry).to_contain_text("At 19:00, every Monday to Friday")
    expect(entry.locator("time")).to_contain_text(["19:00"] * 3)
    press(page, f"Pause: {event}_pipeline")
    expect(entry).to_contain_text("paused")
    press(page, f"Run now: {event}_pipeline")
    expect(page.get_by_role("status")).to_contain_text("1 file, 1 row")

    page.goto(f"/#/specs/{event}")
    page.get_by_role("link", name=dataset).click()
    press(page, "Browse its data")
    expect(page.get_by_role("heading", level=1)).to_have_text(dataset)
    page.get_by_text("Chart a measure").click()
    expect(page.locator("figure .numeric")).to_contain_text(["50"])
    page.get_by_role("combobox", name="Bars").select_option("Sum by place")
    expect(page.get_by_text("share cannot be added up")).to_be_visible()

    for path in ("overview", "upload", "files", f"files/{pid}", "specs", f"specs/{event}", "schedules", "data"):
        page.goto(f"/#/{path}")
        expect(page.get_by_role("heading", level=1)).to_be_focused()
        assert page.evaluate("() => document.documentElement.scrollWidth") == PHONE["width"], path


def test_a_preset_fills_in_the_cron_rule_and_a_schedule_is_removed_once_confirmed(service, page):
    pipeline = f"{service.register(schema(n='integer'))}_pipeline"
    page.goto("/#/schedules")
    page.get_by_role("combobox", name="Pipeline").select_option(pipeline)
    page.get_by_role("combobox", name="When").select_option("Every hour")
    expect(page.get_by_label("Cron rule")).to_have_value("0 * * * *")
    press(page, "Save schedule")
    entry = page.get_by_role("listitem").filter(has_text=pipeline)
    expect(entry).to_contain_text("Every hour (UTC)")

    press(page, f"Remove: {pipeline}")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(entry).to_contain_text("No schedule of its own")


def test_a_schedule_is_put_in_words_exactly_or_left_as_it_is(page):
    worded = {
        "0 19 * * 1-5": "At 19:00, every Monday to Friday",
        "0 0 19 ? * 1-5": "At 19:00, every Sunday to Thursday",
        "30 6,18 ? * MON,7 *": "At 06:30 and 18:30, every Monday and Saturday",
        "0 15 10 ? * 6L": "At 10:15, on the last Friday of each month",
        "0 15 10 ? * 2#3": "At 10:15, on the third Monday of each month",
        "0 0 2 L * ?": "At 02:00, on the last day of each month",
        "@monthly": "At 00:00, on day 1 of each month",
        "*/15 * * * *": "Every 15 minutes",
        "0/10 * * * * ?": "Every 10 seconds",
        "5 */6 * * *": "Every 6 hours at 5 past",
    }
    others = ["*/7 * * * *", "0 0 1 1 *", "0 0 1 * 1", "0 0 9 ? * 2/2", "0 0 9 LW * ?", "0 0 9 * * ? 2031"]
    expected = worded | {rule: f"By the rule {rule}" for rule in others}
    in_words = """async (rules) => {
        const { inWords } = await import("/console/lib/cron-words.js");
        return rules.map((rule) => inWords({ scheduled_at: rule, timezone: "UTC" }));
    }"""
    assert page.evaluate(in_words, list(expected)) == [f"{words} (UTC)" for words in expected.values()]
