"""Sources in the console."""

from playwright.sync_api import expect

from tests.console.browsing import PHONE, SCRIPT, cells, expect_state, press
from tests.harness import schema, unique


def test_the_source_form_fills_in_a_preset_and_adds_a_secret_on_enter(page):
    page.goto("/#/sources/new")
    page.get_by_role("combobox", name="Pull", exact=True).select_option("Every hour")
    expect(page.get_by_label("Cron rule")).to_have_value("0 * * * *")

    page.get_by_text("Other settings and secrets").click()
    page.get_by_label("Name of another secret").fill("pin")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Secret: pin")).to_be_focused()


def test_from_adding_a_folder_to_its_rows_and_editing_a_source_with_secrets(puller, folder, website, open_console):
    spec = puller.register(schema(["n"], n="integer", remark="string"), schedule="@arrival")
    (folder / "<b>march.csv").write_text(f"n,remark\n9007199254740993,{SCRIPT}\nx,\n")
    (folder / "notes.doc").write_text("not data")
    site = website(lambda asked: [{"n": 1}])
    config = {"url": site.url, "auth": {"type": "bearer", "prefix": "Key "}, "params": {"id": 9007199254740993}}
    api = puller.source("rest", config, spec, credentials={"token": "old-secret", "kept": "k", "spare": "s"})

    page = open_console(puller)
    press(page, "Sources")
    press(page, "Add a source")
    page.get_by_label("Name", exact=True).fill(name := f"{unique()} {SCRIPT}")
    page.get_by_role("textbox", name="Folder").fill(str(folder))
    page.get_by_label("Spec", exact=True).fill(spec)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("on_change must say")
    press(page, "Correct them")
    page.get_by_label("A changed file is").select_option("replace")
    press(page, "Save source")
    expect(page.locator("main")).to_contain_text("The settings are in order")
    expect(page.locator("h1")).to_have_text(name)

    press(page, "Preview")
    expect(cells(page, "Files at the source", 2)).to_have_text(["yes", "no"])
    expect(cells(page, "First records", 2)).to_have_text([SCRIPT, ""])
    press(page, "Activate")
    expect(cells(page, "Pulls", 1)).to_contain_text(["partial"])
    expect(page.locator("main")).to_contain_text(f"From {folder}. Each pull takes only what is new.")
    expect(cells(page, "Files", 3)).to_have_text(["1"])
    (folder / "bad.csv").write_text("n,remark\nx,\n")
    press(page, "Pull now")
    expect(page.locator(".figure", has_text="Files failed").locator("strong")).to_have_text("1")
    press(page, "Pause")
    expect(page.locator(".heading .badge")).to_have_text("paused")
    press(page, "Sources")
    expect(page.locator("tr", has_text=name)).to_contain_text("1 file failed")
    page.go_back()
    press(page, "<b>march.csv")
    expect_state(page, "Loaded")

    page.set_viewport_size(PHONE)
    page.goto(f"/#/sources/{api}?edit")
    expect(page.get_by_label("Secret: token")).to_have_value("")
    assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Secret: token").fill("new-secret")
    page.get_by_label("Remove spare").check()
    press(page, "Save source")
    press(page, "Preview")
    expect(cells(page, "First records", 1)).to_have_text(["1"])
    assert page.evaluate("() => window.ran") is None

    assert puller.rows(spec, "n") == [(9007199254740993,)]
    saved = puller.call("GET", f"/data_sources/{api}", expand=1)
    assert (saved["source_config"], saved["data_credentials"]["secret_names"]) == (config, ["kept", "token"])
    assert site.asked[-1].headers["Authorization"] == "Key new-secret"
