"""The recorder panel, in a browser."""

import time

import pytest
from playwright.sync_api import expect

from roomtone.common.data_directory import DataDirectory
from roomtone.common.recorder_time import get_current_time
from roomtone.common.service_locks import acquire_service_lock
from roomtone_device.capture import state
from roomtone_device.system import clock
from tests.support.diaries import make_context


@pytest.fixture
def data_directory(data):
    """Return a data directory whose stored capture state is `listening`."""
    directory = DataDirectory(data)
    directory.create()
    capture_state = state.CaptureState(condition=state.LISTENING, expected_from=time.time())
    state.save_state(directory.capture_state_path, capture_state)
    return directory


def test_panel_follows_resume_and_stopped_capture(data_directory, base_url, page, monkeypatch):
    monkeypatch.setattr(clock, "is_synchronised", lambda: True)
    summary = page.locator("#health-summary")
    with acquire_service_lock(data_directory, "capture"):
        page.goto(base_url)
        summary.click()
        page.get_by_role("button", name="Until I resume").click()
        expect(summary).to_have_text("Paused")
        page.get_by_role("button", name="Resume listening").click()
        expect(summary).to_have_text("Listening")
        expect(page.locator("#problems")).to_contain_text("detect service is not running")
    expect(summary).to_have_text("Not running")


def test_time_is_set_from_browser(data_directory, data, base_url, page, monkeypatch, request):
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    monkeypatch.setattr(clock, "matches_hardware_clock", lambda: False)
    true_time = time.time() + 3 * 86_400
    page.clock.set_fixed_time(true_time)
    request.addfinalizer(lambda: page.clock.set_system_time(time.time()))  # The page is shared.
    page.goto(base_url)
    page.get_by_text("Check the time").click()
    page.get_by_role("button", name="Use this device").click()
    expect(page.locator("#notification")).to_contain_text("later")
    expect(page.locator("#clock")).to_be_hidden()
    assert get_current_time(make_context(data)) == pytest.approx(true_time, abs=60)
