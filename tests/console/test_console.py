"""The web console, in a real Chromium."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import TOKEN, eventually, schema, unique

SCRIPT = "<script>window.ran = 1</script><img src=//elsewhere.invalid onerror='window.ran = 1'>"
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=20_000)


@contextmanager
def browsing(service):
    """A page at the console. It must raise no error, break no policy and ask nothing of another origin."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(base_url=service.url, locale="en-GB", timezone_id="UTC")
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.goto("/")
        yield page
        assert errors == []
        assert [url for url in requests if not url.startswith(f"{service.url}/") or TOKEN in url] == []


@pytest.fixture
def page(service):
    with browsing(service) as page:
        sign_in(page, TOKEN)
        yield page


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name, exact=True)).first.press("Enter")


def choose_file(page, name, text):
    page.get_by_label("File", exact=True).set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return Path(started.value.path()).read_text()


def cells(page, table, column):
    return page.get_by_role("table", name=table, exact=True).locator(f"td:nth-child({column})")


def expect_state(page, state):
    expect(page.get_by_role("region", name="Timeline").get_by_role("status")).to_have_text(state)


def add_filter(page, column, test, value):
    page.get_by_role("combobox", name="Column").select_option(column)
    page.get_by_role("combobox", name="Test").select_option(test)
    page.get_by_role("textbox", name="Value").fill(value)
    page.keyboard.press("Enter")


def test_from_an_empty_service_to_corrected_and_loaded_rows(start_service):
    service = start_service()
    visits = (
        "day,school,pupils,2024,remark\n"
        f"03/04/2025,00731,9007199254740993,0.10,{SCRIPT}\n"
        "04/04/2025,00745,twenty,1.5,\n"
        "05/04/2025,01102,<script>,2,late\n"
    )
    with browsing(service) as page:
        sign_in(page, TOKEN)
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


def test_a_question_is_answered_on_the_files_page(service, page):
    name = service.register(schema(["day"], day="date"), schedule="@arrival")
    asked = service.wait_for(service.upload(name, "day\n03/04/2025\n")["pid"], "Error")
    page.goto(f"/#/files/{asked['pid']}")
    press(page, "4 March 2025")
    expect_state(page, "Archived")
    assert service.call("POST", "/query", {"name": name})["rows"] == [{"day": "2025-03-04"}]


def test_repeated_keys_are_marked_before_a_file_is_sent_and_counted_after(service, page):
    name = service.register(schema(["id"], id="integer"), key=["id"], schedule="@arrival")
    page.goto(f"/#/upload?spec={name}")
    choose_file(page, "ids.csv", "id\n7\n8\n7\n")
    expect(cells(page, "Rows with one key", 1)).to_have_text(["2, 4"])
    press(page, "Send 3 rows")
    expect_state(page, "Archived")
    expect(page.locator(".figures").last).to_have_text(re.compile(r"New rows.*2.*Replaced rows.*0.*Repeated keys.*1"))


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


def test_the_source_form_fills_in_a_preset_and_adds_a_secret_on_enter(page):
    page.goto("/#/sources/new")
    page.get_by_role("combobox", name="Pull", exact=True).select_option("Every hour")
    expect(page.get_by_label("Cron rule")).to_have_value("0 * * * *")

    page.get_by_text("Other settings and secrets").click()
    page.get_by_label("Name of another secret").fill("pin")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Secret: pin")).to_be_focused()


def test_a_slow_page_does_not_take_the_focus_from_where_the_user_has_put_it(page):
    held, sign_out = [], page.get_by_role("button", name="Sign out")
    page.route("**/spec/schedule", lambda route: held.append(route))
    page.reload()
    sign_out.focus()
    eventually(lambda: page.title() and held)  # routes are only handled during a call to the page
    held[0].continue_()
    expect(page).to_have_title("Overview · Cubemill")
    expect(sign_out).to_be_focused()


def test_a_link_signs_in_once_and_leaves_the_address(service):
    code = unique("code")
    service.sql("INSERT INTO cubemill.sign_in_codes VALUES (sha256($1), now() + interval '1 hour')", code.encode())
    with browsing(service) as page:
        page.goto(f"/#code={code}")
        expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
        assert code not in page.url
        page.reload()
        press(page, "Sign out")
        assert page.evaluate("() => sessionStorage.length + localStorage.length") == 0
        page.goto(f"/#code={code}")
        expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_each_role_is_offered_only_what_it_may_do_until_its_token_is_revoked(service):
    name = service.register(schema(n="integer"))
    tokens = {role: service.call("POST", "/tokens", {"name": unique(), "role": role}) for role in ("ingest", "reader")}
    with browsing(service) as page:
        pages, actions = page.get_by_role("navigation").get_by_role("link"), page.locator("main .button")
        sign_in(page, tokens["ingest"]["token"])
        expect(pages).to_have_text(["Upload", "Files", "Specs"])
        choose_file(page, "mine.csv", "n\n1\nx\n")
        page.get_by_role("combobox", name="Spec").select_option(name)
        press(page, "Send 1 row")
        expect(cells(page, "Errors", 2)).to_have_text(["must be integer"])
        expect(actions).to_have_text(
            ["Undo", "Replace", "Download for Excel", "Download as CSV", "Send corrected rows"]
        )

        press(page, "Sign out")
        sign_in(page, tokens["reader"]["token"])
        expect(pages).to_have_text(["Overview", "Files", "Data", "Specs", "Schedules"])
        expect_state(page, "Uploaded")
        expect(actions).to_have_count(0)
        press(page, "Schedules")
        expect(page.get_by_role("region", name="Pipelines")).to_contain_text(name)
        expect(actions).to_have_count(0)

        service.call("DELETE", f"/tokens/{tokens['reader']['id']}")
        press(page, "Files")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Cubemill")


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


@pytest.mark.parametrize(
    "path", ["/", "/api/", "/console/main.js", "/api/console/layout.css", "/api/console/lib/api.js"]
)
def test_its_files_are_public_and_forbid_everything_from_elsewhere(service, path):
    with service.client(None) as stranger:
        reply = stranger.get(path)
    assert reply.status_code == 200
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "unsafe" not in reply.headers["content-security-policy"]


@pytest.mark.parametrize(
    "name",
    [
        "nothing.js",
        "..%2Fapp.py",
        "%2E%2E",
        "..%5Capp.py",
        "%00",
        "lib",
        "lib/nothing.js",
        "lib/..%2Fmain.js",
        "%2E%2E/__init__.py",
    ],
)
def test_no_other_file_is_served(service, name):
    assert service.http.get(f"/console/{name}").status_code == 404
