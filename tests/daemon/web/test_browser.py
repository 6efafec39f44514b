"""The web UI in Chromium, against a `roomtone serve` process."""

import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from roomtone.common.data_directory import DataDirectory
from roomtone.transport.client import open_sender
from roomtone_device.capture import pause
from tests.support.audio_files import encode_audio, make_stepped_tone, write_test_file
from tests.support.commands import run_service_process
from tests.support.diaries import MONDAY, make_context, make_features, make_frame_messages
from tests.support.edits import get_episodes
from tests.support.in_process import invoke_roomtone
from tests.support.sample_diary import DAY, SPECIAL_NAMES, TONE_START, name_places

# Decodes WAV bytes in the browser, and converts the peak frequency to a stepped-tone offset.
MEASURE_TONE_OFFSET_SCRIPT = """async (bytes) => {
  const context = new OfflineAudioContext(1, 16000, 16000);
  const buffer = await context.decodeAudioData(Uint8Array.from(bytes).buffer);
  const source = new AudioBufferSourceNode(context, { buffer });
  const analyser = new AnalyserNode(context, { fftSize: 4096 });
  source.connect(analyser).connect(context.destination);
  source.start();
  await context.startRendering();
  const levels = new Float32Array(2048);
  analyser.getFloatFrequencyData(levels);
  return ((levels.indexOf(Math.max(...levels)) * 16000) / 4096 - 200) / 20;
}"""


def measure_playback_offset(page, action):
    """Call `action`, wait for playback, and return the stepped-tone offset at which it started."""
    with page.expect_request("**/audio.wav?*") as request_info:
        action()
    page.locator("audio").evaluate(
        "audio => new Promise(resolve => audio.ontimeupdate = () => audio.currentTime && resolve())"
    )
    return page.evaluate(
        MEASURE_TONE_OFFSET_SCRIPT, list(page.request.get(request_info.value.url).body()[:40_044])
    )


def test_day_view_plays_audio_from_episode_start(sample_data, server_factory, page):
    base_url, requested_urls = server_factory(), []
    page.on("request", lambda request: requested_urls.append(request.url.removeprefix("blob:")))
    page.goto(base_url)
    expect(page.locator(".week a.block")).to_have_count(4)
    page.locator(f"#on-{DAY}").click()
    expect(page.locator("h1")).to_contain_text("Monday 2 March")
    expect(page.locator("#spectrogram .boundary")).to_have_count(3)
    expect(page.locator("#spectrogram img")).to_have_js_property("naturalHeight", 21)

    bus_episode = get_episodes(sample_data)[1]
    offset = measure_playback_offset(page, page.locator(f"#play-{bus_episode.id}").click)
    assert offset == pytest.approx(bus_episode.start - TONE_START, abs=1.1)
    expect(page.locator(".episode.current")).to_have_id(f"episode-{bus_episode.id}")
    expect(page.locator("#player-time")).to_contain_text("09:20:")

    # Playback continues into the next chunk, and stops at the end of the audio.
    page.locator("audio").evaluate("audio => (audio.defaultPlaybackRate = audio.playbackRate = 16)")
    expect(page.locator("#player-time")).to_have_text(re.compile("09:21:00|09:20:59"))
    expect(page.locator("body")).not_to_have_class(re.compile("playing"))
    page.locator(".episode .play").last.click(force=True)
    expect(page.locator("#notification")).to_contain_text("no audio")
    assert all(url.startswith(base_url) for url in requested_urls)


def test_cursor_seek_and_zoom_controls(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    page.locator("#spectrogram").press("ArrowRight")
    expect(page.locator("#cursor")).to_have_text("09:20:00")
    offset = measure_playback_offset(page, lambda: page.keyboard.press("Enter"))
    assert offset == pytest.approx(60, abs=1.1)
    page.locator("#toggle-playback").click()
    expect(page.locator("body")).not_to_have_class(re.compile("playing"))
    page.get_by_label("Back 30 seconds").click()
    page.locator("#toggle-playback").click()
    expect(page.locator("#player-time")).to_contain_text("09:19:")

    page.locator(".episode .name").first.click()
    page.locator(".use-playback-time").click()
    expect(page.get_by_label("Split at")).to_have_value(re.compile("09:19:"))

    width = page.locator("#timeline").bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert page.locator("#timeline").bounding_box()["width"] == pytest.approx(2 * width, abs=1)


def test_spectrogram_click_plays_undated_wma(base_url, page, tmp_path):
    invoke_roomtone(
        "ingest",
        write_test_file(
            tmp_path / "walk.wma",
            encode_audio(make_stepped_tone(100), "asf", "wmav2", 22_050, 32_000),
        ),
    )
    page.goto(base_url)
    page.get_by_text("walk.wma").click()
    assert measure_playback_offset(page, page.locator("#spectrogram").click) == pytest.approx(
        50, abs=1.1
    )
    expect(page.locator("#player-time")).to_contain_text("0:00:5")


def test_places_are_named_and_merged_by_keyboard(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    names = page.locator(".episode .name")
    for key in "je":
        page.keyboard.press(key)
    page.keyboard.type("Jake's wee den\n")  # Contains the shortcut keys k, e, w and d.
    page.get_by_role("button", name="All 2 visits").click()
    expect(names).to_have_text(["Jake's wee den", "place 2", "place 3", "Jake's wee den"])

    for key in "jje":
        page.keyboard.press(key)
    page.keyboard.type("jake's wee den\n")
    page.get_by_role("button", name="Merge the places").click()
    expect(names.nth(2)).to_have_text("Jake's wee den")
    # The merge joins the last two episodes, which are now adjacent visits to one place.
    expected_places = ["Jake's wee den", "place 2", "Jake's wee den"]
    assert [episode.place for episode in get_episodes(sample_data)] == expected_places
    page.keyboard.press("w")
    expect(page.locator(".legend li")).to_have_count(2)


def test_boundaries_are_moved_added_and_removed(sample_data, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    rows = page.locator(".episode")

    def submit_edit(row_index, label, text, button_name):
        rows.nth(row_index).locator(".name").click()
        page.get_by_label(label).fill(text)
        page.get_by_role("button", name=button_name, exact=True).click()

    submit_edit(1, "Boundary at", "25:00", "Move")
    expect(page.locator(".editor .error")).to_contain_text("like 14:05")
    page.keyboard.press("Escape")
    submit_edit(1, "Boundary at", "9:22", "Move")
    expect(rows.nth(0)).to_contain_text("09:00 – 09:22")
    submit_edit(0, "Split at", "09:10:30", "Split")
    expect(rows).to_have_count(5)
    submit_edit(4, "Boundary at", "", "Remove")
    expect(rows).to_have_count(4)
    starts = [episode.start - MONDAY for episode in get_episodes(sample_data)]
    assert starts == [0, 630, 22 * 60, pytest.approx(35 * 60, abs=5)]


def test_new_boundary_appears_without_reload(server_factory, page, data, config):
    # Use a timezone in which it is about noon, so that the frames do not cross midnight.
    config.write_text(f'zone = "Etc/GMT{time.gmtime().tm_hour - 12:+}"')
    frames = make_frame_messages(
        make_features(("Home", 20), ("Bus", 12)), origin=time.time() - 32 * 60
    )
    page.goto(f"{server_factory()}/day/today")
    expect(page.get_by_text("Nothing was recorded")).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    with (
        run_service_process("detect"),
        open_sender(make_context(data), "test") as sender,
    ):
        sender.send(frames[:20])
        expect(page.locator(".episode")).to_have_count(1)
        sender.send(frames[20:])
        expect(page.locator("#spectrogram .boundary")).to_have_count(1)
    expect(page.locator(".episode").nth(1)).to_contain_text("now")
    assert page.evaluate("window.neverReloaded")


def test_special_characters_in_names_are_escaped_and_fit_narrow_viewport(
    sample_data, base_url, page
):
    name_places(sample_data, SPECIAL_NAMES)
    page.set_viewport_size({"width": 340, "height": 700})
    for view, selector in (("week", ".block bdi"), ("day", ".episode .name")):
        page.goto(f"{base_url}/{view}/{DAY}")
        expect(page.locator(selector)).to_have_text([*SPECIAL_NAMES, "=1+1"])
        expect(page.locator("script")).to_have_count(1)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.locator(".episode .name").nth(1).click()
    expect(page.get_by_label("Place", exact=True)).to_have_value(SPECIAL_NAMES[1])
    with page.expect_download() as download_info:
        page.get_by_role("link", name="CSV").click()
    assert ",'=1+1," in Path(download_info.value.path()).read_text()


def test_sign_in_then_pause_and_resume_capture(server_factory, page, data, config):
    config.write_text('[web]\ntoken = "sixteen letters or more"')
    page.goto(server_factory())
    page.get_by_label("Token").fill("sixteen letters or more")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your diary is still empty")).to_be_visible()
    page.locator("#health-summary").click()
    page.get_by_role("button", name="15 min").click()
    expect(page.locator("#health-summary")).to_have_text("Paused")
    assert pause.get_pause_end(DataDirectory(data).pause_path) == pytest.approx(
        time.time() + 900, abs=60
    )
    page.get_by_role("button", name="Resume listening").click()
    expect(page.locator("#health-summary")).to_have_text("Not listening")
    assert pause.get_pause_end(DataDirectory(data).pause_path) is None
