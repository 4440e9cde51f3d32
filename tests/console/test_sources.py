"""Sources in the console."""

from playwright.sync_api import expect

from cubemill.sources.connectors import SOURCE_TYPES
from tests.console.browsing import SCRIPT, cells, check_page, expect_state, long, press
from tests.harness import schema, unique
from tests.sources.websites import Reply


def box(page, label):
    return page.get_by_label(label, exact=True)


def add_source(page, source_type, spec):
    page.goto("/#/sources/new")
    box(page, "Name").fill(name := unique())
    page.get_by_role("combobox", name="Type").select_option(source_type)
    box(page, "Spec").fill(spec)
    return name


def saved_source(page, puller):
    expect(page.get_by_role("button", name="Preview")).to_be_visible()
    return puller.call("GET", f"/data_sources/{page.url.rpartition('/')[2]}", expand=1)


def test_a_folder_with_the_forms_defaults_is_activated_and_its_rows_load(puller, folder, open_console):
    spec = puller.register(schema(["n"], n="integer", remark="string"))
    (folder / "<b>march.csv").write_text(f"n,remark\n9007199254740993,{SCRIPT}\nx,\n")
    (folder / "notes.doc").write_text("not data")
    page = open_console(puller)
    add_source(page, "Folder", spec)
    box(page, "Name").fill(name := f"{'long' * 30} {SCRIPT}")
    box(page, "Folder").fill("exports")
    page.keyboard.press("Enter")
    expect(box(page, "Folder")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("“Folder” must be absolute")
    assert puller.sql("SELECT id FROM cubemill.sources WHERE name = $1", name) == []
    box(page, "Folder").fill(str(folder))
    press(page, "Save source")
    expect(page.locator("h1")).to_have_text(name)

    press(page, "Preview")
    expect(cells(page, "Files at the source", 2)).to_have_text(["yes", "no"])
    expect(cells(page, "First records", 2)).to_have_text([SCRIPT, ""])
    press(page, "Activate")
    expect(page.get_by_text(f"Its files wait, as {spec} has no schedule")).to_be_visible()
    check_page(page)
    press(page, "Load now")
    expect(cells(page, "Pulls", 1)).to_contain_text(["partial"])
    assert puller.rows(spec, "n") == [(9007199254740993,)]

    press(page, "Sources")
    expect(page.get_by_role("columnheader", name="Pulls")).to_be_in_viewport(ratio=1)
    assert page.evaluate("() => window.ran") is None


@long
def test_a_paused_source_is_pulled_started_over_and_deleted_without_doubling_rows(puller, folder, open_console):
    spec = puller.register(schema(["n"], n="integer"), schedule="@arrival")
    (folder / "march.csv").write_text("n\n1\n")
    (folder / "bad.csv").write_text("n\nx\n")
    source = puller.source("folder", {"path": str(folder)}, spec, on_change="append")
    page = open_console(puller)
    page.goto(f"/#/sources/{source}")
    press(page, "Activate")
    expect(cells(page, "Pulls", 1)).to_contain_text(["partial"])
    expect(page.locator(".figure", has_text="Files failed").locator("strong")).to_have_text("1")
    press(page, "march.csv")
    expect_state(page, "Loaded")
    page.go_back()
    page.get_by_role("button", name="Pause").dblclick(delay=150)
    press(page, "Pull now")
    expect(cells(page, "Pulls", 1)).to_contain_text(["Nothing new", "partial"])
    press(page, "Start over")
    page.get_by_role("dialog").get_by_role("button", name="Start over").click()
    expect(cells(page, "Pulls", 1)).to_contain_text(["failed", "Nothing new", "partial"])  # bad.csv came again
    expect(page.locator(".heading .badge")).to_have_text("paused")

    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Sources")
    check_page(page)
    puller.call("GET", f"/data_sources/{source}", status=404)
    assert puller.rows(spec, "n") == [(1,)]


@long
def test_an_api_is_set_up_with_a_token_headers_and_pages_and_says_why_it_waits(puller, website, open_console):
    site = website(lambda asked: Reply(status=429, headers={"Retry-After": "600"}))
    page = open_console(puller)
    add_source(page, "REST API", unique())
    box(page, "URL").fill(site.url)
    page.get_by_role("combobox", name="Signing in").select_option("Bearer token")
    page.get_by_role("combobox", name="Pages").select_option("By number")
    box(page, "Records on a page").fill("many")
    page.get_by_text("More settings").click()
    press(page, "Add a line to Headers")
    header = page.get_by_role("group", name="Headers", exact=True)
    header.get_by_label("Name").fill("X-Pin")
    header.get_by_label("Value").fill("{credentials.pin}")
    box(page, "Name of another secret").fill("pin")
    page.keyboard.press("Enter")
    page.keyboard.type("4711")
    press(page, "Save source")
    expect(page.get_by_role("alert")).to_contain_text("“Records on a page” must be a whole number from 1")
    check_page(page)
    box(page, "Records on a page").fill("50")
    press(page, "Save source")
    expect(page.get_by_role("alert")).to_contain_text("The secret “Token” is missing")
    box(page, "Token").fill("s3cret")
    press(page, "Save source")
    assert saved_source(page, puller)["source_config"] == {
        "url": site.url,
        "headers": {"X-Pin": "{credentials.pin}"},
        "auth": {"type": "bearer"},
        "pagination": {"type": "page", "size": 50},
    }

    press(page, "Activate")
    expect(cells(page, "Pulls", 1)).to_contain_text(["has asked Cubemill to wait until"])
    assert (site.asked[0].headers["Authorization"], site.asked[0].headers["X-Pin"]) == ("Bearer s3cret", "4711")
    press(page, "Pause")
    expect(page.locator(".heading .badge")).to_have_text("paused")


@long
def test_editing_keeps_what_was_left_alone_and_a_stale_form_changes_nothing(puller, website, open_console):
    site = website(lambda asked: [{"n": 1}])
    auth = {"type": "bearer", "prefix": "Key "}
    config = {"url": site.url, "method": "GET", "auth": auth, "params": {"id": 9007199254740993}, "unnest": False}
    secrets = {"token": "old-secret", "kept": "k", "spare": "s"}
    fields = {"poll_schedule": "0 0 6 ? * 2-6", "timezone": "Asia/Kolkata", "read": {"null_values": ["NA", "a,b"]}}
    path = f"/data_sources/{puller.source('rest', config, unique(), credentials=secrets, **fields)}"
    before = puller.call("GET", path)
    page = open_console(puller)
    page.goto(f"/#/sources/{before['id']}?edit")
    expect(box(page, "Token")).to_have_value("")
    box(page, "Token").fill("new-secret")
    page.get_by_label("Remove spare").check()
    press(page, "Save source")
    press(page, "Preview")
    expect(cells(page, "First records", 1)).to_have_text(["1"])
    assert site.asked[-1].headers["Authorization"] == "Key new-secret"
    assert saved_source(page, puller)["data_credentials"]["secret_names"] == ["kept", "token"]
    assert puller.call("GET", path) | {"updated_at": None} == before | {"updated_at": None}

    press(page, "Edit")
    box(page, "Token").fill("stale-secret")
    puller.call("PUT", path, {"description": "newer"})
    press(page, "Save source")
    expect(page.get_by_role("alert")).to_contain_text("has been changed since you opened it")
    assert puller.call("POST", f"{path}/probe/files")
    assert site.asked[-1].headers["Authorization"] == "Key new-secret"


@long
def test_routes_share_out_a_folders_files_each_with_its_reading_options(puller, folder, open_console):
    pupils, schools = (puller.register(schema(["n"], n="integer"), schedule="@arrival") for _ in range(2))
    (folder / "pupils.csv").write_text("n\n1\n")
    (folder / "schools.csv").write_text("A title\nn\n2\n")
    page = open_console(puller)
    add_source(page, "Folder", pupils)
    box(page, "Folder").fill(str(folder))
    press(page, "Add a route")
    route = page.get_by_role("group", name="route 1")
    box(route, "Files").fill("schools*")
    box(route, "Spec").fill(schools)
    route.get_by_text("Reading options").click()
    box(route, "Header row").fill("2")
    page.get_by_role("combobox", name="When").select_option("Every hour")
    press(page, "Save source")
    assert saved_source(page, puller)["poll_schedule"] == "0 * * * *"
    press(page, "Activate")
    expect(cells(page, "Pulls", 1)).to_contain_text(["complete"])
    assert (puller.rows(pupils, "n"), puller.rows(schools, "n")) == ([(1,)], [(2,)])


@long
def test_a_database_can_be_saved_unfinished_and_its_form_then_shows_what_is_missing(puller, open_console):
    page = open_console(puller)
    add_source(page, "Postgres", unique())
    for label, text in {"Host": "127.0.0.1", "Database": "schools", "User name": "me", "Password": "pw"}.items():
        box(page, label).fill(text)
    box(page, "Port").fill("x")
    press(page, "Save source")
    expect(page.get_by_role("alert")).to_contain_text("“Port” must be a whole number from 1 to 65535")
    box(page, "Port").fill("")
    press(page, "Save unfinished")
    assert saved_source(page, puller)["source_config"] == {"host": "127.0.0.1", "database": "schools", "user": "me"}
    press(page, "Correct them")
    expect(box(page, "Table")).to_have_attribute("aria-invalid", "true")


@long
def test_the_form_of_every_type_is_accessible(puller, open_console):
    page = open_console(puller)
    page.goto("/#/sources/new")
    for name in SOURCE_TYPES:
        page.get_by_role("combobox", name="Type").select_option(name)
        expect(page.locator(".region[aria-busy]")).to_have_count(0)
        page.get_by_text("More settings").click()
        check_page(page)


@long
def test_a_failed_pull_names_a_setting_by_its_label(puller, website, open_console):
    site = website(lambda asked: {"rows": [{"n": 1}]})
    source = puller.source("rest", {"url": site.url, "record_path": "data"}, unique())
    page = open_console(puller)
    page.goto(f"/#/sources/{source}")
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("no list of records at “Path of the records” 'data'")
    press(page, "Pull now")
    expect(cells(page, "Pulls", 1)).to_contain_text(["at “Path of the records”"])
    press(page, "Sources")
    expect(page.get_by_role("table")).to_contain_text("at “Path of the records”")


@long
def test_by_default_a_file_that_changes_loses_no_row_and_doubles_none(puller, folder, open_console):
    spec = puller.register(schema(day="date", school="string", present="integer"), schedule="@arrival")
    rows = [f"2025-03-03,s{number},{number}" for number in range(10)]
    (folder / "today.csv").write_text("\n".join(["day,school,present", *rows, ""]))
    page = open_console(puller)
    add_source(page, "Folder", spec)
    box(page, "Folder").fill(str(folder))
    press(page, "Save source")
    press(page, "Activate")
    expect(cells(page, "Pulls", 1)).to_contain_text(["complete"])

    (folder / "today.csv").write_text("\n".join(["day,school,present", "2025-03-03,s0,99", *rows[1:], ""]))
    press(page, "Pull now")
    expect(cells(page, "Pulls", 1)).to_contain_text(["rows are already in today.csv", "complete"])
    assert puller.sql(f"SELECT count(*), sum(present) FROM ingestion.{spec}") == [(10, 45)]


@long
def test_advice_on_paging_is_in_the_forms_words(puller, website, open_console):
    site = website(lambda asked: {"data": [{"n": 1}], "next": "/?page=2"})
    source = puller.source("rest", {"url": site.url, "record_path": "data"}, unique())
    page = open_console(puller)
    page.goto(f"/#/sources/{source}")
    press(page, "Pull now")
    advice = 'Set “Pages” to “By cursor”, and “Path of the next cursor” to "next", and “It is sent in” to “Place of'
    expect(cells(page, "Pulls", 1)).to_contain_text([advice])
