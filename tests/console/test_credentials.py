"""Saved credentials in the console."""

from playwright.sync_api import expect

from tests.console.browsing import check_page, long, press
from tests.harness import unique


@long
def test_a_secret_is_added_replaced_for_its_source_and_deleted_once_unused(puller, website, open_console):
    site = website(lambda asked: [{"n": 1}])
    page = open_console(puller)
    press(page, "Credentials")
    press(page, "Add credentials")
    page.get_by_label("Name", exact=True).fill(name := unique())
    page.get_by_label("Name of another secret").fill("token")
    page.keyboard.press("Enter")
    page.keyboard.type("first")
    check_page(page)
    page.keyboard.press("Enter")
    entry = page.get_by_role("row").filter(has_text=name)
    expect(entry).to_contain_text("tokenNothing")

    [(credentials_id,)] = puller.sql("SELECT id FROM cubemill.credentials WHERE name = $1", name)
    config = {"url": site.url, "auth": {"type": "bearer"}}
    path = f"/data_sources/{puller.source('rest', config, unique(), data_credentials=credentials_id)}"
    press(page, f"Change: {name}")
    page.get_by_label("token", exact=True).fill("second")
    press(page, "Save credentials")
    expect(entry.get_by_role("link")).to_be_visible()
    expect(entry.get_by_role("button")).to_have_text(["Change"])
    check_page(page)
    puller.call("POST", f"{path}/probe/files")
    assert site.asked[-1].headers["Authorization"] == "Bearer second"

    press(page, f"Change: {name}")
    puller.call("PUT", f"/data_credentials/{credentials_id}", {"description": "newer"})
    puller.call("DELETE", path)
    press(page, "Save credentials")
    expect(page.get_by_role("alert")).to_contain_text("has been changed since you opened it")
    press(page, "Cancel")
    press(page, f"Delete: {name}")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(entry).to_have_count(0)
    puller.call("GET", f"/data_credentials/{credentials_id}", status=404)
