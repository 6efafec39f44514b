"""The playback controls, in a browser."""

import re
import wave

import pytest
from playwright.sync_api import expect

from tests.support.edits import get_episodes
from tests.support.sample_diary import DAY

PLAYING = re.compile("playing")


def seek_in_chunk(page, seconds):
    page.wait_for_selector("body.playing")
    page.locator("audio").evaluate(
        """async (audio, seconds) => {
          while (audio.readyState < 2) await new Promise((resolve) => setTimeout(resolve, 20));
          audio.currentTime = seconds;
        }""",
        seconds,
    )


def test_row_button_and_space_resume_without_restarting(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    button, chunk_urls = page.locator(".episode .play").nth(1), []
    button.click()
    seek_in_chunk(page, 3)
    source = page.locator("audio").get_attribute("src")
    for toggle_playback in (button.click, lambda: page.keyboard.press("Space")):
        toggle_playback()
        expect(page.locator("body")).not_to_have_class(PLAYING)
        toggle_playback()
        expect(page.locator("body")).to_have_class(PLAYING)
        chunk_urls.append(page.locator("audio").get_attribute("src"))
        assert page.locator("audio").evaluate("audio => audio.currentTime") >= 3
    assert chunk_urls == [source, source]


def test_space_pauses_after_skip_and_in_next_episode(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    page.locator(".episode .play").first.click()
    page.get_by_label("Forward 30 seconds").click()
    expect(page.locator("#player-time")).to_contain_text("09:19:3")
    page.keyboard.press("Space")
    expect(page.locator("body")).not_to_have_class(PLAYING)

    page.locator(".episode .play").first.click()
    page.locator("audio").evaluate("audio => (audio.defaultPlaybackRate = audio.playbackRate = 16)")
    expect(page.locator(".episode .play").nth(1)).to_be_focused()


def test_playback_and_download_cross_midnight(sample_data, base_url, page, timezone_setter):
    timezone_setter("<+1440>-14:40:30")  # Midnight is at 09:19:30 UTC, in the first episode.
    page.goto(f"{base_url}/day/{DAY}")
    page.locator(".episode .play").click()
    page.locator("audio").evaluate("audio => (audio.defaultPlaybackRate = audio.playbackRate = 16)")
    expect(page.locator("#player-time")).to_have_text(re.compile("00:00:(29|30)"))

    page.locator(".episode .name").click()
    with page.expect_download() as download_info:
        page.get_by_role("link", name="Save audio").click()
    episode = get_episodes(sample_data)[0]
    with wave.open(str(download_info.value.path())) as wav_file:
        assert wav_file.getnframes() / 16_000 == pytest.approx(episode.end - episode.start)


def test_click_near_boundary_starts_at_boundary(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    box = page.locator("#spectrogram .boundary").first.bounding_box()
    with page.expect_request("**/audio.wav?*") as request_info:
        page.mouse.click(box["x"] - 2, box["y"] + 50)
    start = float(re.search(r"start=([\d.]+)", request_info.value.url)[1])
    assert start == get_episodes(sample_data)[1].start


def test_zoomed_viewport_follows_playhead(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    for _ in range(5):
        page.keyboard.press("+")
    page.locator(".episode .play").first.click()
    expect(page.locator("#playhead")).to_be_in_viewport()
    page.locator("#viewport").evaluate("(viewport) => (viewport.scrollLeft -= 400)")
    page.locator("audio").evaluate("audio => (audio.defaultPlaybackRate = audio.playbackRate = 16)")
    expect(page.locator("#player-time")).to_contain_text("09:20:")
    page.keyboard.press("Space")
    expect(page.locator("#playhead")).to_be_in_viewport()
