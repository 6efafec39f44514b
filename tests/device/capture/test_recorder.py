"""Timestamping of microphone frames, with a fake clock."""

import numpy as np
import pytest

from roomtone_device.capture.input_format import InputFormat
from roomtone_device.capture.stream import InputBlock
from roomtone_device.features.frame import Frame
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from tests.support.commands import run_json
from tests.support.diaries import MONDAY, store_messages
from tests.support.recorders import (
    feed_samples,
    list_audio_starts,
    make_recorder,
    query_frame_starts,
)


def test_clock_step_shifts_frames_and_audio_of_the_boot(fake_clock, data):
    fake_clock.boot_time = MONDAY - 3 * SECONDS_PER_DAY
    recorder = make_recorder(data)
    feed_samples(recorder, fake_clock, 70)
    recorder.end_recording("paused")
    feed_samples(recorder, fake_clock, 70)
    fake_clock.boot_time, fake_clock.is_synchronised = MONDAY, True
    feed_samples(recorder, fake_clock, 50)
    recorder.end_recording("stopped")
    assert query_frame_starts(data) == list_audio_starts(data) == [0, 60, 70, 130]
    assert [episode["start"] for episode in run_json("episodes")] == ["2026-03-02T09:00:00+00:00"]


def test_clock_step_during_pause_shifts_frames_without_a_new_frame(fake_clock, data):
    fake_clock.boot_time, sent = MONDAY - 3 * SECONDS_PER_DAY, []
    recorder = make_recorder(data, sent.append)
    feed_samples(recorder, fake_clock, 70)
    recorder.end_recording("paused")
    for fake_clock.boot_time in (MONDAY + SECONDS_PER_DAY, MONDAY):
        recorder.check_clock()
    store_messages(data, sent, sent[:3])  # A power failure can cause a redelivery.
    assert query_frame_starts(data) == list_audio_starts(data) == [0, 60]


def test_boot_with_earlier_clock_does_not_overlap_previous_boot(fake_clock, data):
    feed_samples(make_recorder(data), fake_clock, 130)
    fake_clock.boot_id, fake_clock.uptime = "bbbb", 0  # Power failure; the clock restarts.
    recorder = make_recorder(data)
    feed_samples(recorder, fake_clock, 70)
    assert query_frame_starts(data) == list_audio_starts(data) == pytest.approx([0, 60, 121], abs=1)
    fake_clock.boot_time, fake_clock.is_synchronised = MONDAY + SECONDS_PER_DAY, True
    feed_samples(recorder, fake_clock, 60)
    assert (
        query_frame_starts(data)
        == list_audio_starts(data)
        == [0, 60, SECONDS_PER_DAY, SECONDS_PER_DAY + 60]
    )
    assert [gap["cause"] for gap in run_json("gaps")] == ["power cut"]


def test_suspend_and_overflow_create_gaps(fake_clock, data):
    recorder = make_recorder(data)
    feed_samples(recorder, fake_clock, 30)
    fake_clock.uptime += 3600
    feed_samples(recorder, fake_clock, 30)
    fake_clock.uptime += 2
    feed_samples(recorder, fake_clock, 30, overflow=True)
    recorder.end_recording("stopped")
    gaps = [(gap["cause"], gap["seconds"]) for gap in run_json("gaps")]
    assert gaps == [("suspended or stalled", 3600), ("overflow", 2)]
    assert run_json("recent") == []


def test_frame_is_independent_of_sample_rate_and_channel_count(fake_clock, data):
    levels = []
    for rate, channels in (16_000, 1), (48_000, 2), (44_100, 6):
        tone = 8000 * np.sin(2 * np.pi * 1000 * np.arange(10 * rate) / rate)
        sent = []
        recorder = make_recorder(data, sent.append)
        recorder.set_stream_format(InputFormat(rate, channels))
        recorder.process_blocks(
            [InputBlock(tone.astype("<i2").repeat(channels).tobytes(), 10, False)]
        )
        recorder.end_recording("stopped")
        assert sent[0].seconds == pytest.approx(10, abs=0.01)
        levels.append(Frame.unpack(0, 10, sent[0].features)["mean_db"])
    assert {level.argmax() for level in levels} == {levels[0].argmax()}
    assert np.ptp([level.max() for level in levels]) < 0.1
