"""Tokens, and the audit log that records them, in the console."""

from playwright.sync_api import expect

from tests.console.browsing import SCRIPT, cells, check_page, long, press
from tests.harness import eventually, schema, unique


def test_a_token_with_roles_and_a_scope_is_made_shown_once_and_revoked(service, page):
    schools = service.register(schema(["id"], id="string", district="string"), kind="dimension", key=["id"])
    page.goto("/#/tokens/new")
    page.get_by_label("Name").fill(name := unique())
    press(page, "Add a role")
    page.get_by_role("group", name="role 2").get_by_role("combobox", name="Role").select_option("Sender")
    page.get_by_label("In the project").last.fill("north")
    page.get_by_label("Confined by").select_option(schools)
    page.get_by_role("combobox", name="Column").select_option("district")
    page.get_by_label("Is", exact=True).fill("Agra, East")
    press(page, "Make the token")
    expect(page.get_by_role("alert")).to_contain_text("Name a project for each role, or for none")
    check_page(page)
    page.get_by_label("In the project").first.fill("south")
    page.get_by_role("button", name="Make the token").dblclick()
    with service.client(page.get_by_label("Copy it now").input_value()) as client:
        me = client.get("/me").json()
        assert me["role"] == {"south": "reader", "north": "ingest"}
        assert me["scope"] == {"dimension": schools, "where": {"district": ["Agra, East"]}}

        press(page, "Done")
        entry = page.get_by_role("row").filter(has_text=name)
        expect(entry).to_contain_text(f"Reader in south{schools}: district is Agra, East")
        press(page, f"Revoke: {name}")
        page.get_by_role("dialog").get_by_role("button", name="Revoke").press("Enter")
        expect(entry).to_have_count(0)
        eventually(lambda: client.get("/me").status_code == 401)


@long
def test_the_audit_log_is_in_plain_words_and_keeps_its_filters_in_the_address(service, page):
    name = unique()
    service.call("POST", "/tokens", {"name": name, "role": ["ingest", "reader"]})
    service.call("POST", "/tokens", {"name": name, "role": SCRIPT, "scope": 7}, status=400)
    press(page, "Tokens")
    expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Sender; Reader")
    check_page(page)
    press(page, "Audit")
    page.get_by_label("Its name or number").fill(name)
    page.keyboard.press("Enter")
    expect(cells(page, "Audit log", 4)).to_have_text(["refused", "done"])
    expect(cells(page, "Audit log", 1)).to_contain_text([SCRIPT, f"Made token {name}role: Sender; Reader"])
    check_page(page)

    page.get_by_role("combobox", name="Outcome").select_option("Done")
    page.get_by_label("To", exact=True).fill(service.sql("SELECT current_date::text")[0][0])
    press(page, "Filter")
    page.reload()
    expect(cells(page, "Audit log", 4)).to_have_text(["done"])
    page.get_by_label("To", exact=True).fill("2020-01-01")
    press(page, "Filter")
    expect(page.get_by_text("No entry matches")).to_be_visible()
