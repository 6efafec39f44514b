"""Sign-in, the date picker and the layout on a phone, in a browser."""

from playwright.sync_api import expect

from tests.daemon.web.routes import TOKEN
from tests.support.sample_diary import DAY, name_places

LIST_SMALL_CONTROLS_SCRIPT = """() =>
  [...document.querySelectorAll("a, button, summary, input")]
    .filter((control) => control.tabIndex >= 0 && control.checkVisibility())
    .filter((control) => Math.min(control.offsetWidth, control.offsetHeight) < 44)
    .map((control) => control.outerHTML)"""


def test_sign_in_keeps_link_and_sign_out_hides_diary(sample_data, base_url, page, config):
    config.write_text(f'[web]\ntoken = "{TOKEN}"')
    url = f"{base_url}/day/{DAY}?source=microphone#episode-2"
    page.goto(url)
    page.get_by_label("Token").fill("incorrect")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Incorrect token.")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".episode:target")).to_have_id("episode-2")
    assert page.url == url
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_date_is_chosen_by_keyboard_and_again_after_back(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    for _ in range(2):
        expect(page.locator(".episode")).to_have_count(4)
        page.wait_for_load_state()
        page.keyboard.press("g")
        expect(page.get_by_label("Date", exact=True)).to_be_focused()
        page.keyboard.type("04042026\n")
        expect(page.locator("h1")).to_contain_text("Saturday 4 April")
        page.go_back()


def test_page_updates_while_date_picker_has_focus(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    page.get_by_label("Choose a day").click()
    date_field = page.get_by_label("Date", exact=True)
    date_field.fill("2026-04-04")
    name_places(sample_data, ["Home", "Bus", "Office"])
    expect(page.locator(".episode .name")).to_have_text(["Home", "Bus", "Office", "Home"])
    expect(date_field).to_be_focused()
    expect(date_field).to_have_value("2026-04-04")


def test_phone_shows_whole_names_and_large_touch_targets(sample_data, base_url, page):
    name_places(sample_data, [f"University library, {'very ' * 12}top floor {n}" for n in "ABC"])
    page.set_viewport_size({"width": 375, "height": 700})
    for view in ("week", "day"):
        page.goto(f"{base_url}/{view}/{DAY}")
        if view == "day":
            page.locator(".episode .name").nth(1).click()
        page.locator("#health-summary").click()
        expect(page.locator("#pause")).to_be_visible()
        assert page.evaluate(LIST_SMALL_CONTROLS_SCRIPT) == []
        overflows = page.locator(".name bdi, .legend bdi").evaluate_all(
            "(names) => names.map((name) => name.scrollWidth > name.clientWidth)"
        )
        assert set(overflows) == {False}
