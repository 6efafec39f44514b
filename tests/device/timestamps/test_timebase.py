import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone_device.timestamps.timebase import SystemClockReading, Timebase
from tests.support.diaries import MONDAY


@pytest.mark.parametrize("ppm", [-300, 0, 300])
def test_drift_error_stays_below_one_second_for_a_month(ppm):
    timebase, max_error = Timebase(), 0
    timebase.update_clock(SystemClockReading("a", MONDAY, 0, True))
    for minute in range(1, 31 * 1440):
        uptime = 60 * minute * (1 + ppm / 1e6)
        boot_time = MONDAY + uptime * 20e-6  # NTP also slews the wall clock.
        assert timebase.update_clock(SystemClockReading("a", boot_time, uptime, True)) == 0
        start = timebase.boot_time + timebase.position_frame(60, uptime, slew=True)
        max_error = max(max_error, abs(start + 60 - (boot_time + uptime)))
    assert max_error < 1


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 5000)), max_size=30))
def test_recordings_of_one_boot_never_overlap(steps):
    timebase, uptime, end = Timebase(), 0, 0
    for restart, wait in steps:
        uptime += wait
        if restart:
            timebase.start_recording(uptime)
        start = timebase.position_frame(60, uptime, slew=False)
        assert start >= end
        end = start + 60
