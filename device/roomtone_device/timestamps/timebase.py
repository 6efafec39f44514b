"""Timestamps microphone frames on a machine whose wall clock may be wrong.

Frames are positioned by uptime, which is never stepped. A frame's Unix time is its position plus
the boot time, so an NTP step changes one value and shifts all frames of the boot.
"""

from typing import NamedTuple

from msgspec import Struct, field

# The maximum correction per frame: 5,000 ppm, far above the error of a crystal oscillator.
_MAX_SLEW_SECONDS = 0.3
# A clock change larger than this fraction of the uptime is a step and not drift.
_MAX_DRIFT_RATE = 100e-6
MIN_STEP_SECONDS = 2
_MAX_DRIFT_SECONDS = 300


class SystemClockReading(NamedTuple):
    boot_id: str
    boot_time: float
    uptime: float
    is_verified: bool = False
    """Whether NTP or the user has set the time."""
    is_persistent: bool = False
    """Whether the clock kept running while the power was off."""


class Timebase(Struct):
    """The mapping from uptime to Unix time. Each field's `name` is its key in capture.json."""

    boot_id: str = field(default="", name="boot")
    boot_time: float = field(default=0, name="booted")
    """The Unix time of the boot, which frame timestamps are based on."""
    provisional_offset: float = field(default=0, name="doubt")
    """Seconds added to an unsynchronised `boot_time` so that it follows the previous boot."""
    drift: float = field(default=0, name="drift")
    """The sum of small clock corrections in seconds, which frames follow by slewing."""
    position: float = field(default=0, name="position")
    """The end of the last frame, in seconds from `boot_time`."""
    clock_lead: float = field(default=0, name="lead")
    """Seconds by which `position` led the clock. Large only for faster than real-time input."""
    is_trusted: bool = field(default=False, name="trusted")
    """Once set, it holds for the boot: the kernel clears its synchronised flag after some hours."""

    def update_clock(self, reading: SystemClockReading) -> float:
        """Apply `reading`. Return the step, in seconds, to add to this boot's timestamps."""
        boot_id, boot_time, uptime, is_verified, is_persistent = reading
        step = 0.0
        if boot_id != self.boot_id:
            # A Pi has no real-time clock, so it may boot with a time before its last frame.
            lag = self.boot_time + self.position - (boot_time + uptime)
            self.provisional_offset = 0 if is_verified else max(0, lag + MIN_STEP_SECONDS)
            self.boot_id, self.boot_time = boot_id, boot_time + self.provisional_offset
            self.drift = self.position = self.clock_lead = 0
            self.is_trusted = False
        else:
            change = boot_time - (self.boot_time - self.provisional_offset + self.drift)
            max_drift = min(MIN_STEP_SECONDS + _MAX_DRIFT_RATE * uptime, _MAX_DRIFT_SECONDS)
            if abs(change) <= max_drift and not (self.provisional_offset and is_verified):
                self.drift += change
            else:
                step = boot_time - self.drift - self.boot_time
                self.boot_time, self.provisional_offset = self.boot_time + step, 0
        self.is_trusted |= is_verified or (is_persistent and not self.provisional_offset)
        return step

    def get_timestamp(self, uptime: float) -> float:
        return self.boot_time + self.drift + uptime

    def start_recording(self, uptime: float) -> float:
        """Return the position of a recording whose first sample arrived at `uptime`."""
        self.position = max(self.position, uptime + self.drift + max(0, self.clock_lead))
        return self.position

    def position_frame(self, seconds: float, uptime: float, *, slew: bool) -> float:
        """Advance by a frame of `seconds` that ended at `uptime`, and return its start position."""
        start = self.position
        if slew:
            error = uptime + self.drift - (start + seconds)
            start += max(-_MAX_SLEW_SECONDS, min(error, _MAX_SLEW_SECONDS))
        self.position = start + seconds
        self.clock_lead = self.position - (uptime + self.drift)
        return start
