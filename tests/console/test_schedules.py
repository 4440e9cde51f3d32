"""Schedules and runs in the console."""

from playwright.sync_api import expect

from tests.console.browsing import check_page, long, press
from tests.harness import schema


def stored_schedules(service, pipeline):
    return service.sql("SELECT scheduled_at, timezone, paused FROM cubemill.schedules WHERE name = $1", pipeline)


def test_the_form_shows_the_saved_rule_and_saving_leaves_a_paused_schedule_paused(service, page):
    pipeline = f"{service.register(schema(n='integer'))}_pipeline"
    page.goto("/#/schedules")
    press(page, f"Set a schedule: {pipeline}")
    page.get_by_label("When").select_option("By a cron rule…")
    page.get_by_label("Cron rule", exact=True).fill("every evening")
    press(page, "Save schedule")
    expect(page.get_by_role("alert")).to_contain_text("“Cron rule” 'every evening' is not a cron expression")
    page.get_by_label("When").select_option("Monday to Friday")
    page.get_by_label("At", exact=True).fill("19:00")
    page.get_by_label("Time zone").fill("Asia/Kolkata")
    check_page(page)
    page.get_by_role("button", name="Save schedule").dblclick()
    entry = page.get_by_role("listitem").filter(has_text=pipeline)
    expect(entry).to_contain_text("At 19:00, every Monday to Friday (Asia/Kolkata)")
    expect(entry.locator("time")).to_contain_text(["19:00"] * 3)

    press(page, f"Pause: {pipeline}")
    expect(entry).to_contain_text("paused")
    expect(entry).to_be_focused()  # so that a second Enter does not resume it
    press(page, f"Change: {pipeline}")
    expect(page.get_by_label("At", exact=True)).to_have_value("19:00")
    press(page, "Save schedule")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert stored_schedules(service, pipeline) == [("0 19 * * MON-FRI", "Asia/Kolkata", True)]

    press(page, f"Remove: {pipeline}")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(entry).to_contain_text("No schedule of its own")
    assert stored_schedules(service, pipeline) == []


@long
def test_a_stale_page_neither_overwrites_nor_removes_a_newer_schedule(service, page):
    pipeline = f"{service.register(schema(n='integer'), schedule='@arrival')}_pipeline"
    page.goto("/#/schedules")
    for rule, action, verb in (("0 19 * * *", "Change", "Save schedule"), ("0 20 * * *", "Remove", "Remove")):
        press(page, f"{action}: {pipeline}")
        service.call("POST", "/spec/schedule", {"pipeline_name": pipeline, "scheduled_at": rule})
        page.get_by_role("dialog").get_by_role("button", name=verb).click()
        expect(page.get_by_role("alert")).to_contain_text("has been changed since you opened it")
        assert stored_schedules(service, pipeline) == [(rule, "UTC", False)]
        page.keyboard.press("Escape")
        expect(page.get_by_role("listitem").filter(has_text=pipeline)).to_contain_text(f"At {rule.split()[1]}:00")


@long
def test_a_failed_run_names_its_file_and_idle_runs_do_not_push_it_off_the_list(service, page):
    name = service.register(schema(n="integer"))
    pid = service.wait_for(service.upload(name, "n\n1\n", file_name="march.csv")["pid"], "Uploaded")["pid"]
    service.sql(f"ALTER TABLE ingestion.{name} ADD CHECK (n > 1)")
    page.goto("/#/schedules")
    press(page, f"Run now: {name}_pipeline")
    expect(page.get_by_role("alert")).to_contain_text(f"Nothing could be loaded:march.csv (file {pid})")

    for _ in range(16):
        service.run(name)
    page.reload()
    expect(page.get_by_role("table", name="Runs").get_by_role("row").filter(has_text=name)).to_have_count(1)
    check_page(page)
    press(page, f"file {pid}")
    expect(page.get_by_role("heading", level=1)).to_contain_text("march.csv")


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
