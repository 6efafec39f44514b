"""A `Recorder` that is fed samples directly, on a fake clock."""

from dataclasses import dataclass

from roomtone_device.capture.paths import CapturePaths
from roomtone_device.capture.recorder import Recorder
from roomtone_device.capture.stream import InputBlock
from roomtone_device.settings import MicrophoneSettings
from tests.support.audio_files import make_stepped_tone
from tests.support.diaries import MONDAY, query_rows, store_messages


@dataclass
class FakeClock:
    boot_id: str = "aaaa"
    boot_time: float = MONDAY
    uptime: float = 0
    is_synchronised: bool = False
    has_hardware_clock: bool = False


def make_recorder(data, send=None):
    data.mkdir(exist_ok=True)
    paths = CapturePaths(data / "audio", data / "capture.json", data / "paused")
    return Recorder(
        MicrophoneSettings(), paths, send or (lambda message: store_messages(data, [message]))
    )


def feed_samples(recorder, fake_clock, seconds, overflow=False):
    for second in range(seconds):
        fake_clock.uptime += 1
        pcm = (make_stepped_tone(1, seed=second % 7) * 32767).astype("<i2").tobytes()
        recorder.process_blocks([InputBlock(pcm, fake_clock.uptime, overflow and second == 0)])


def query_frame_starts(data):
    sql = "SELECT origin + offset FROM frames JOIN recordings ON id = recording_id ORDER BY 1"
    return [round(start - MONDAY) for (start,) in query_rows(data, sql)]


def list_audio_starts(data):
    return sorted(round(path.stat().st_mtime - MONDAY) for path in data.rglob("*.opus"))
