"""The console's frame: signing in, roles, the focus and double clicks."""

from playwright.sync_api import expect

from tests.console.browsing import check_page, choose_file, expect_state, long, press, sign_in
from tests.harness import eventually, schema, unique


@long
def test_a_slow_page_does_not_take_the_focus_from_where_the_user_has_put_it(page):
    held, sign_out = [], page.get_by_role("button", name="Sign out")
    page.route("**/spec/schedule", lambda route: held.append(route))
    page.reload()
    sign_out.focus()
    eventually(lambda: page.title() and held)  # routes are only handled during a call to the page
    held[0].continue_()
    expect(page).to_have_title("Overview · Cubemill")
    expect(sign_out).to_be_focused()


def test_a_link_signs_in_once_and_leaves_the_address(service, open_console):
    code = unique("code")
    service.sql("INSERT INTO cubemill.sign_in_codes VALUES (sha256($1), now() + interval '1 hour')", code.encode())
    page = open_console(service, token=None)
    page.goto(f"/#code={code}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    assert code not in page.url
    page.goto("about:blank")
    page.goto(f"/#code={code}")  # the link is used, but this tab is signed in
    press(page, "Sign out")
    assert page.evaluate("() => sessionStorage.length + localStorage.length") == 0
    page.goto(f"/#code={code}")
    expect(page.get_by_role("alert")).to_contain_text("has been used")


@long
def test_each_role_is_offered_only_what_it_may_do_until_its_token_is_revoked(service, open_console):
    name = service.register(schema(n="integer"))
    tokens = {role: service.call("POST", "/tokens", {"name": unique(), "role": role}) for role in ("ingest", "reader")}
    page = open_console(service, token=None)
    pages, actions = page.get_by_role("navigation").get_by_role("link"), page.locator("main .button")
    sign_in(page, tokens["ingest"]["token"])
    expect(pages).to_have_text(["Upload", "Files", "Specs"])
    choose_file(page, "mine.csv", "n\n1\nx\n")
    page.get_by_role("combobox", name="Spec").select_option(name)
    press(page, "Send 1 row")
    expect(page.get_by_label("n, row 3")).to_have_accessible_description("must be a whole number")
    expect(actions).to_contain_text(["Undo", "Replace", "Send the corrected rows", "Download for Excel"])

    press(page, "Sign out")
    sign_in(page, tokens["reader"]["token"])
    expect(pages).to_have_text(["Overview", "Files", "Data", "Specs", "Schedules"])
    expect_state(page, "Waiting")
    expect(actions).to_have_count(0)
    press(page, "Schedules")
    expect(page.get_by_role("region", name="Pipelines")).to_contain_text(name)
    expect(actions).to_have_count(0)

    service.call("DELETE", f"/tokens/{tokens['reader']['id']}")
    press(page, "Files")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Cubemill")


def test_the_second_click_of_a_double_click_presses_nothing(service, page):
    pipeline = f"{service.register(schema(n='integer'), schedule='0 19 * * *')}_pipeline"
    page.goto("/#/schedules")
    page.get_by_role("button", name=f"Pause: {pipeline}").click()
    resume = page.get_by_role("button", name=f"Resume: {pipeline}")
    resume.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    check_page(page)
    expect(resume).to_be_visible()


@long
def test_a_wrong_token_is_refused_in_plain_words(service, open_console):
    page = open_console(service, token=None)
    page.get_by_label("Token").fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("This service has no such token")
    check_page(page)


@long
def test_a_token_with_several_roles_and_a_scope_opens_each_of_its_pages_without_a_refusal(service, open_console):
    schools = service.register(schema(["id"], id="string", district="string"), kind="dimension", key=["id"])
    service.load(schools, "id,district\na,Agra\nb,Banda\n", kind="dimension")
    scope = {"dimension": schools, "where": {"district": "Agra"}}
    token = service.call("POST", "/tokens", {"name": unique(), "role": ["reader", "editor"], "scope": scope})["token"]
    page = open_console(service, token)
    expect(page.get_by_role("banner")).to_contain_text(f"Reader; Editor{schools}: district is Agra")
    for title in ("Overview", "Upload", "Files", "Data", "Specs", "Schedules"):
        press(page, title)
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        expect(page.locator("[aria-busy], [role=alert]")).to_have_count(0)
    expect(page.get_by_role("listitem").filter(has_text=schools).get_by_role("button")).to_have_text(["Run now"])


@long
def test_the_first_stop_of_tab_skips_the_sidebar(page):
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    page.get_by_role("link", name="Cubemill").press("Shift+Tab")
    expect(page.get_by_role("button", name="Skip to the page")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
