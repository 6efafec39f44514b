import numpy as np
import pytest

from roomtone_device.audio.reader import read_samples
from roomtone_device.capture.paths import CapturePaths
from roomtone_device.capture.recorder import Recorder
from roomtone_device.capture.stream import InputBlock
from roomtone_device.protocol.messages import FrameMessage
from roomtone_device.settings import MicrophoneSettings
from tests.support.speech import SPOKEN_SAMPLES, make_spoken_minute


def record_spoken_minute(directory, fake_clock, **settings):
    paths = CapturePaths(directory / "audio", directory / "capture.json", directory / "paused")
    messages = []
    recorder = Recorder(MicrophoneSettings(**settings), paths, messages.append)
    for second in (make_spoken_minute() * 32767).astype("<i2").reshape(60, -1):
        fake_clock.uptime += 1
        recorder.process_blocks([InputBlock(second.tobytes(), fake_clock.uptime, False)])
    recorder.end_recording("stopped")
    (frame,) = (message for message in messages if isinstance(message, FrameMessage))
    return frame


@pytest.mark.parametrize("mute_speech", [False, True])
def test_mute_speech_changes_the_archive_but_not_the_frame(tmp_path, fake_clock, mute_speech):
    frame = record_spoken_minute(tmp_path, fake_clock, mute_speech=mute_speech)
    samples = np.concatenate(list(read_samples(next(tmp_path.rglob("*.opus")))))
    assert (samples[SPOKEN_SAMPLES].std() < 1e-4) == mute_speech
    assert samples[: SPOKEN_SAMPLES.start // 2].std() > 1e-3
    assert frame.speech_mask.bit_count() >= 16


def test_speech_is_measured_without_keep_audio(tmp_path, fake_clock):
    assert record_spoken_minute(tmp_path, fake_clock, keep_audio=False).speech_mask
    assert not list(tmp_path.rglob("*.opus"))
