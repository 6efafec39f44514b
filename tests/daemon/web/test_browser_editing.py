"""Editors, confirmation dialogs and span selection, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_features,
    make_upload_messages,
    store_messages,
)
from tests.support.edits import get_episodes
from tests.support.sample_diary import DAY, name_places


def drag_across_spectrogram(page, start_minute, end_minute):
    """Drag between two minutes after 09:00, on the sample diary's two-hour scale."""
    box = page.locator("#spectrogram").bounding_box()
    start_x, end_x = (
        box["x"] + box["width"] * minute / 120 for minute in (start_minute, end_minute)
    )
    page.mouse.move(start_x, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(end_x, box["y"] + 50, steps=3)
    page.mouse.up()


def test_enter_asks_before_renaming_several_visits(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    names = page.locator(".episode .name")
    names.first.click()
    page.keyboard.type("Garden\n")
    expect(page.get_by_role("dialog")).to_contain_text("has 2 visits, 35 min in all")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Place", exact=True)).to_have_value("Garden")
    assert "Garden" not in [episode.place for episode in get_episodes(sample_data)]
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_text("Only this visit")).to_be_focused()
    page.keyboard.press("Enter")
    expect(names.first).to_have_text("Garden")
    expect(names.last).not_to_have_text("Garden")


def test_merge_dialog_states_what_changes(sample_data, base_url, page):
    name_places(sample_data, ["Home", "Bus", "Office"])
    page.goto(f"{base_url}/day/{DAY}")
    page.locator(".episode .name").nth(2).click()
    page.keyboard.type("home")
    page.get_by_role("button", name="Name every visit").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("1 visit (20 min) will move to “Home”, which has 2 visits")
    expect(dialog).to_contain_text("“Office” will no longer exist")
    dialog.get_by_role("button", name="Merge the places").click()
    expect(page.locator(".legend li bdi")).to_have_text(["Home", "Bus"])


def test_pause_keeps_open_editor_and_its_text(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    page.locator(".episode .name").first.click()
    page.keyboard.type("Half a na")
    page.locator("#health-summary").click()
    page.get_by_role("button", name="15 min").click()
    expect(page.locator("#health-summary")).to_have_text("Paused")
    expect(page.get_by_label("Place", exact=True)).to_have_value("Half a na")


def test_dragged_span_is_forgotten_after_confirmation(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    drag_across_spectrogram(page, 49.5, 40.5)
    expect(page.get_by_label("From", exact=True)).to_have_value(re.compile("09:40:"))
    expect(page.locator("#selection")).to_be_visible()
    expect(page.locator("#notification")).to_be_hidden()  # The drag did not count as a click.
    page.get_by_role("button", name="Forget…").click()
    expect(page.get_by_role("dialog")).to_contain_text("cannot be undone")
    assert count_frames(sample_data) == 70
    page.get_by_role("button", name="Forget permanently").click()
    expect(page.get_by_text("Forgotten for 10 min")).to_be_visible()
    assert count_frames(sample_data) == 60


def test_forgetting_stops_playback_of_buffered_audio(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    page.locator(".episode .play").nth(1).click()
    expect(page.locator("#player")).to_be_visible()
    page.keyboard.press("s")
    page.get_by_label("From", exact=True).fill("9:15")
    page.get_by_label("To", exact=True).fill("9:25")
    page.get_by_role("button", name="Forget…").click()
    page.get_by_role("button", name="Forget permanently").click()
    expect(page.locator("#player")).to_be_hidden()
    expect(page.locator("audio")).to_have_js_property("paused", True)


def test_dragged_span_is_assigned(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    drag_across_spectrogram(page, 5, 12)
    page.get_by_label("Place", exact=True).fill("Garden")
    page.keyboard.press("Enter")
    expect(page.locator(".episode .name").nth(1)).to_have_text("Garden")
    garden = get_episodes(sample_data)[1]
    assert (garden.start - MONDAY, garden.end - MONDAY) == pytest.approx((300, 720), abs=10)


def test_undated_file_is_given_a_start_time(data, base_url, page):
    store_messages(data, make_upload_messages(make_features(("Bus", 5)), "walk", None))
    page.goto(base_url)
    page.get_by_text("walk.wav").click()
    page.get_by_label("Recording started at").fill(f"{DAY}T09:00")
    page.get_by_role("button", name="Add to the calendar").click()
    expect(page.locator("h1")).to_contain_text("Monday 2 March")
    assert get_episodes(data)[0].start == MONDAY
