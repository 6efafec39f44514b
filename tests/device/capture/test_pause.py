from roomtone_device.capture import pause
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY


def test_clock_step_does_not_shorten_a_pause(fake_clock, tmp_path, monkeypatch):
    monkeypatch.setattr(pause.time, "time", lambda: fake_clock.boot_time + fake_clock.uptime)
    pause.start_pause(tmp_path / "paused", 600)
    fake_clock.boot_time += 3 * SECONDS_PER_DAY
    assert pause.get_pause_end(tmp_path / "paused") is not None
    fake_clock.uptime += 601
    assert pause.get_pause_end(tmp_path / "paused") is None
