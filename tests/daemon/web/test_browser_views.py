"""Undo, and the Places, Review, Sources and History views, in a browser."""

import re

from playwright.sync_api import expect

from tests.support.diaries import MONDAY, make_features, make_frame_messages, store_messages
from tests.support.edits import assign_minutes, get_visits
from tests.support.sample_diary import DAY, name_places


def test_undo_reverts_only_the_edit_that_it_was_offered_for(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    name, notification = page.locator(".episode .name").nth(1), page.locator("#notification")
    name.click()
    page.keyboard.type("<b>Bus\n")
    expect(notification).to_contain_text("Named 1 visit.")
    page.keyboard.press("z")
    expect(notification).to_contain_text("“<b>Bus”")
    expect(name).to_have_text("place 2")
    notification.get_by_role("button", name="Redo").click()
    expect(name).to_have_text("<b>Bus")
    expect(notification.get_by_role("button", name="Undo")).to_be_visible()
    assign_minutes(sample_data, 3, 9, "Garden")
    notification.get_by_role("button", name="Undo").click()
    expect(notification).to_contain_text("Another edit has been made since")
    assert ("Garden", 3) in get_visits(sample_data)
    page.keyboard.press("h")
    page.locator("main").get_by_role("button", name="Undo").click()
    expect(page.locator(".undone")).to_contain_text("Garden")
    assert "Garden" not in dict(get_visits(sample_data))


def test_places_are_played_named_merged_and_opened(sample_data, base_url, page):
    name_places(sample_data, ["Home", "Bus", "Café"])
    page.goto(f"{base_url}/places")
    names = page.locator(".name:visible")
    expect(page.locator("#place-1")).to_contain_text(
        "2 visits · 35 min · speech not measured · last Mon 2 Mar 2026"
    )
    with page.expect_response("**/place/sample.wav?*") as response_info:
        page.get_by_label("Play a sample of Home").click()
    assert response_info.value.ok
    page.get_by_label("Play a sample of Café").click()
    expect(page.locator("#notification")).to_contain_text("No audio")
    page.get_by_label("Find a place").fill("cafe")
    expect(names).to_have_text(["Café"])
    names.click()
    page.keyboard.type("bus\n")
    expect(page.get_by_role("dialog")).to_contain_text("Adjacent visits to the two are joined")
    page.get_by_role("button", name="Merge the places").click()
    expect(names).to_have_count(0)
    page.get_by_label("Find a place").clear()
    page.get_by_label("Visits to Home").click()
    names.click()
    page.get_by_role("button", name="Remove name").click()
    expect(names).to_have_text("place 1")
    page.locator("#visits a").first.click()
    expect(page.locator(".episode:target time").first).to_have_text("09:55")


def store_park_visits(data, *hours):
    for hour in hours:
        features = make_features(("Park", 30))
        store_messages(data, make_frame_messages(features, f"park-{hour}", MONDAY + 3600 * hour))


def test_review_is_answered_by_single_keys(sample_data, base_url, page):
    assign_minutes(sample_data, 0, 20, "Home")
    assign_minutes(sample_data, 20, 35, "Bus")
    store_park_visits(sample_data, 2, 3, 4, 5)
    assign_minutes(sample_data, 120, 150, "Park")  # One sound, stated to be two places.
    assign_minutes(sample_data, 180, 210, "Garden")
    page.goto(f"{base_url}/review")
    heading, notification = page.locator(".question h2"), page.locator("#notification")
    expect(heading).to_have_text("This sounds like somewhere new. Where was it?")
    page.keyboard.press("e")
    page.keyboard.type("Flat\n")
    expect(page.locator(".heading")).to_contain_text("Question 2 of 5")
    expect(heading).to_have_text(re.compile(r"Was this (Park|Garden)\?"))
    page.keyboard.press("n")
    expect(page.locator(".heading")).to_contain_text("Question 3 of 5")
    expect(notification).to_contain_text("as not “")
    page.keyboard.press("y")
    expect(notification).to_contain_text("Assigned")
    assert "Flat" in dict(get_visits(sample_data))


def test_guess_is_marked_and_confirmed_with_one_tap(sample_data, base_url, page):
    store_park_visits(sample_data, 2, 3)
    assign_minutes(sample_data, 120, 150, "Park")
    page.goto(f"{base_url}/day/{DAY}")
    row = page.locator(".episode").last
    expect(row.locator(".name")).to_have_text("Park?")
    expect(row).to_contain_text("99% sure")
    row.locator(".name").click()
    row.locator(".candidates").get_by_role("button", name="Park").click()
    expect(row.locator(".name")).to_have_text("Park")


def test_source_is_renamed_removed_and_restored(sample_data, base_url, page):
    page.goto(f"{base_url}/sources")
    page.locator("#source-list .name").click()
    page.keyboard.type("Hall\n")
    expect(page.locator("#source-list")).to_contain_text("formerly microphone")
    page.locator("#recording-list .name").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#source-list")).to_contain_text("1 removed")
    assert get_visits(sample_data) == []
    page.locator("#source-list .name").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("#recording-list")).to_contain_text("Hall")
    assert len(get_visits(sample_data)) == 4
    page.locator("#relink input").fill(str(sample_data / "absent"))
    page.keyboard.press("Enter")
    expect(page.locator("#relink .error")).to_contain_text("There is no file or directory")


def test_moved_boundary_keeps_names_and_cannot_pass_the_next(data, base_url, page):
    visits = ("Home", 20), ("Street", 6), ("Park", 30)
    store_messages(data, make_frame_messages(make_features(*visits)))
    for start, end, name in ((0, 20, "Home"), (20, 26, "Street"), (26, 56, "Park")):
        assign_minutes(data, start, end, name)
    page.goto(f"{base_url}/day/{DAY}")

    def move_boundary(index, time_text):
        page.locator(".episode .name").nth(index).click()
        page.get_by_label("Boundary at").fill(time_text)
        page.keyboard.press("Enter")

    move_boundary(2, "9:36")
    expect(page.locator(".episode").nth(1)).to_contain_text("09:20 – 09:36")
    move_boundary(1, "9:40")
    expect(page.locator(".editor .error")).to_contain_text("visit to Street, which would be lost")
    page.get_by_label("Split at").fill("9:21")
    page.keyboard.press("Enter")
    expect(page.locator(".episode .name")).to_have_text(["Home", "Street", "Street", "Park"])
    page.locator(".episode .name").nth(2).click()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator(".episode")).to_have_count(3)
    assert get_visits(data) == [("Home", 0), ("Street", 20), ("Park", 36)]
